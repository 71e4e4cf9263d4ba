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
  /// By default it skips steps 0 to 10, then records the next run of each graph. Until step 100 it also records about
  /// one run in five, for as long as fewer than half of the known nodes have been seen to run.
  StepList trace_steps = StepList::automatic();
  StepList dump_steps = StepList::automatic();  ///< After each, "profile_<step>" is saved. By default, step 100.
  bool enabled = true;
  bool debug = false;  ///< Prints each decision to standard error, and saves each trace alone as "trace_<step>".
  std::int64_t max_traced_steps = 100;
};

/// While it lives, each run of a model or a compiled function is a step, numbered from 0. A thread's runs go to its own
/// context, or else to the oldest in the process. A run that starts during another thread's is not recorded.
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

  /// For eager code: everything that this thread runs until the result is destroyed counts as one step.
  [[nodiscard]] Step step();

  void trace_next_step();
  void dump_next_step();
  /// Traces these steps, and makes the query after each. Throws ValueError for bad options or too many steps.
  void add_auto_profiling(View view, const ProfileOptions& options, const std::vector<std::int64_t>& steps);
  /// The answers so far, by step. Calls `check` first.
  [[nodiscard]] std::map<std::int64_t, ProfileTree> get_profiles(View view) const;

  [[nodiscard]] Profiler& profiler() const;
  /// Throws the first error that occurred at the end of a step, if any, and then forgets it.
  void check() const;

 private:
  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace tinyml
