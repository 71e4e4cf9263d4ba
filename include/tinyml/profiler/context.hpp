// ProfileContext: profiles chosen runs of a program without a change to the code that runs them.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tinyml/profiler/profiler.hpp"

namespace tinyml {

namespace detail {
class ContextState;
}

/// Step numbers: `{10, 20}`, or `{}` for none.
struct StepList {
  StepList() = default;
  StepList(std::initializer_list<std::int64_t> listed) : steps(listed) {}
  StepList(std::vector<std::int64_t> listed) : steps(std::move(listed)) {}

  /// Leaves the choice to the context.
  [[nodiscard]] static StepList automatic();

  std::vector<std::int64_t> steps;
  bool is_automatic = false;
};

struct ProfileContextOptions {
  /// By default, steps 0 to 10 warm up. Then the first run of each graph is traced, and before step 100, for as long as
  /// the coverage is under 0.5, a repeatable one run in five.
  StepList trace_steps = StepList::automatic();
  StepList dump_steps = StepList::automatic();  ///< After each, "profile_<step>" is saved. By default, step 100.
  bool enabled = true;
  bool debug = false;  ///< Prints each decision to standard error, and saves each trace alone as "trace_<step>".
  std::int64_t max_traced_steps = 100;
};

/// While it lives, each run of a model or a compiled function is a step, numbered from 0. A thread's runs go to its own
/// context, or else to the oldest in the process. A run that overlaps another thread's is not traced.
///
/// Files are written and queries made as a step ends. If that fails, the next step or `check` throws the error.
class ProfileContext {
 public:
  /// `directory` is made when it is first needed. Throws StateError if this thread has a context already, and
  /// ValueError for a negative step or too many to trace.
  explicit ProfileContext(std::string directory, const ProfileContextOptions& options = {});
  ProfileContext(const ProfileContext&) = delete;
  ProfileContext& operator=(const ProfileContext&) = delete;
  ~ProfileContext();

  /// It must end on the thread that began it.
  class Step {
   public:
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step() = default;

   private:
    friend class ProfileContext;
    explicit Step(std::shared_ptr<void> open) : open_(std::move(open)) {}

    std::shared_ptr<void> open_;
  };

  /// Makes one step of all that this thread runs while the result lives: for eager code.
  [[nodiscard]] Step step();

  void trace_next_step();
  void dump_next_step();
  /// Traces these steps, and makes the query after each. Throws ValueError for bad options or too many steps.
  void add_auto_profiling(View view, const ProfileOptions& options, const std::vector<std::int64_t>& steps);
  /// The answers so far, by step. Calls `check` first.
  [[nodiscard]] std::map<std::int64_t, ProfileTree> get_profiles(View view) const;

  [[nodiscard]] Profiler& profiler() const;
  /// Throws, once, the first error that the end of a step has met.
  void check() const;

 private:
  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace tinyml
