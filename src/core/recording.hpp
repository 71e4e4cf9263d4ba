// Collects the execution records of one TraceRecorder.
#pragma once
#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/hooks.hpp"
#include "core/node_namer.hpp"

namespace tinyml::detail {

[[nodiscard]] inline std::chrono::nanoseconds steady_time() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

/// Records the calling thread from its construction to `finish`.
class Recording {
 public:
  Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  [[nodiscard]] Trace finish();

  /// Fills in the thread.
  void add(Execution execution);
  void add_arena(std::int64_t bytes);
  /// An eager op: names its inputs by their producers.
  void add_op(const std::shared_ptr<NodeInfo>& info, TensorSpan inputs, TensorSpan outputs, Execution execution);
  /// An eager read, which counts once in each run.
  void add_read(const Variable& variable, const Tensor& value);

  /// See `RunScope`. Returns false if a run is open already.
  [[nodiscard]] bool begin_run();
  void end_run();

 private:
  struct Read {
    Variable variable;  ///< Held, so that its id stays its own.
    std::string name;
  };
  struct Names {
    NodeNamer namer;
    std::unordered_map<const void*, Read> reads;
  };

  void unlink();

  Recording* outer_;
  bool linked_ = true;
  bool in_run_ = false;
  Names names_;
  Names names_outside_run_;
  std::unordered_map<std::uint64_t, std::string> producers_;
  Trace trace_;
};

/// The record of a variable, a constant or an input being handed on.
[[nodiscard]] Execution source_execution(const NodeInfoPointer& info);

}  // namespace tinyml::detail
