// Guards that give the library's own work a node in a profile. They do nothing unless the thread is recording.
#pragma once
#include <cstdint>
#include <string_view>

#include "recording/recording.hpp"

namespace tinyml::detail {

namespace phases {
inline constexpr std::string_view untracked = "_untracked";
inline constexpr std::string_view dispatch = "_dispatch";
inline constexpr std::string_view compile = "_compile";
inline constexpr std::string_view trace = "_compile/trace";
inline constexpr std::string_view retrace = "_compile/retrace";
inline constexpr std::string_view analyze = "_compile/analyze";
inline constexpr std::string_view plan = "_compile/plan";
inline constexpr std::string_view bind = "_compile/bind";
inline constexpr std::string_view pack = "_compile/pack";
inline constexpr std::string_view data = "_data";
inline constexpr std::string_view callbacks = "_callbacks";
inline constexpr std::string_view load = "_load";
inline constexpr std::string_view save = "_save";
inline constexpr std::string_view values = "_values";
inline constexpr std::string_view build = "_build";
inline constexpr std::string_view copy = "_tensors/copy";
inline constexpr std::string_view fill = "_tensors/fill";
inline constexpr std::string_view read = "_tensors/read";

/// The name is that of a node, which may be in a region.
[[nodiscard]] constexpr bool is_a_trace(std::string_view name) {
  return name.ends_with(trace) || name.ends_with(retrace) || name.ends_with(analyze);
}
}  // namespace phases

/// Takes the time of a call of the library that nothing inside it takes.
class DispatchPhase {
 public:
  DispatchPhase() : span_(modes().recording == nullptr ? 0 : Recording::begin_dispatch()) {}
  DispatchPhase(const DispatchPhase&) = delete;
  DispatchPhase& operator=(const DispatchPhase&) = delete;
  ~DispatchPhase() {
    if (span_ != 0) Recording::end_span(span_);
  }

 private:
  std::uint64_t span_;
};

/// For work that runs the user's code. As in a region, what is inside it is named under it.
class NamingPhase {
 public:
  explicit NamingPhase(std::string_view name, const SourceLocation& location = nowhere)
      : span_(modes().recording == nullptr
                  ? 0
                  : Recording::begin_span(phase_site(name, location, {}), RunLog::Entry::region_begin)) {}
  NamingPhase(const NamingPhase&) = delete;
  NamingPhase& operator=(const NamingPhase&) = delete;
  ~NamingPhase() {
    if (span_ != 0) Recording::end_span(span_);
  }

 private:
  std::uint64_t span_;
};

/// For work that is one node: the ops and phases inside it are not recorded.
class WholePhase {
 public:
  explicit WholePhase(std::string_view name, SpecSpan inputs = {}) : WholePhase(name, inputs, modes().recording) {}
  /// For work on so many elements. On a few, it takes less time than its node would.
  WholePhase(std::string_view name, std::int64_t elements)
      : WholePhase(name, {}, elements < 1024 ? nullptr : modes().recording) {}
  WholePhase(const WholePhase&) = delete;
  WholePhase& operator=(const WholePhase&) = delete;
  ~WholePhase() {
    if (hidden_ == nullptr) return;
    modes().recording = hidden_;
    Recording::end_span(span_);
  }

 private:
  WholePhase(std::string_view name, SpecSpan inputs, Recording* hidden) : hidden_(hidden) {
    if (hidden_ == nullptr) return;
    span_ = Recording::begin_span(phase_site(name, nowhere, inputs), RunLog::Entry::phase_begin);
    modes().recording = nullptr;
  }

  Recording* hidden_;
  std::uint64_t span_ = 0;
};

}  // namespace tinyml::detail
