#include "tinyml/profiler/context.hpp"

#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "profiler/query/query.hpp"
#include "recording/run_hook.hpp"
#include "tinyml/core/host.hpp"

namespace tinyml {
namespace detail {

class ContextState {
 public:
  struct Decision {
    std::int64_t number = 0;
    bool alone = false;  ///< No other thread was in a step when it began.
    bool recorded = false;
    bool dumped = false;
  };

  ContextState(std::string directory, const ProfileContextOptions& options)
      : directory_(std::move(directory)), options_(options) {
    if (!options.enabled) return;
    require_steps("dump_steps", options.dump_steps.steps);
    dump_steps_.insert(options.dump_steps.steps.begin(), options.dump_steps.steps.end());
    if (options.dump_steps.is_automatic) dump_steps_ = {last_sampled_step + 1};
    add_trace_steps("trace_steps", options.trace_steps.steps);
  }

  [[nodiscard]] bool enabled() const { return options_.enabled; }

  void add_query(View view, const ProfileOptions& options, const std::vector<std::int64_t>& steps) {
    const Query trial(view, options);
    const std::scoped_lock lock(mutex_);
    add_trace_steps("add_auto_profiling", steps);
    queries_.push_back({view, options, {steps.begin(), steps.end()}});
  }

  [[nodiscard]] std::map<std::int64_t, ProfileTree> answers(View view) {
    const std::scoped_lock lock(mutex_);
    return answers_[view];
  }

  void check() {
    const std::scoped_lock lock(mutex_);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  [[nodiscard]] Decision begin_step(const void* graph) {
    check();
    const std::scoped_lock lock(mutex_);
    Decision step{.number = next_step_++, .alone = open_steps_++ == 0};
    const bool asked = trace_next.exchange(false) || trace_steps_.contains(step.number);
    step.recorded = step.alone && recorded_steps_ < options_.max_traced_steps && (asked || chooses(step.number, graph));
    step.dumped = dump_next.exchange(false) || dump_steps_.contains(step.number);
    if (step.recorded) ++recorded_steps_;
    if (options_.debug) {
      const std::string line = fmt::format("ProfileContext: step {} is {}traced{}", step.number,
                                           step.recorded ? "" : "not ", step.dumped ? ", and is dumped" : "");
      log_sink() != nullptr ? write_log(line) : fmt::print(stderr, "{}\n", line);
    }
    return step;
  }

  /// Its record is in the profiler by now.
  void end_step(const Decision& step) noexcept {
    const std::scoped_lock lock(mutex_);
    --open_steps_;
    try {
      if (step.recorded && options_.debug) {
        Profiler alone;
        alone.add_step(step.number, profiler.trace(step.number));
        alone.save(file_for("trace", step.number));
      }
      if (step.dumped) profiler.save(file_for("profile", step.number));
      for (const AutoQuery& query : queries_) {
        if (query.steps.contains(step.number))
          answers_[query.view][step.number] = profiler.profile(query.view, query.options);
      }
    } catch (...) {
      if (!error_) error_ = std::current_exception();
    }
  }

  Profiler profiler;
  std::atomic<bool> trace_next = false;
  std::atomic<bool> dump_next = false;
  std::thread::id owner = std::this_thread::get_id();

 private:
  struct AutoQuery {
    View view;
    ProfileOptions options;
    std::set<std::int64_t> steps;
  };
  static constexpr std::int64_t last_warm_up_step = 10;
  static constexpr std::int64_t last_sampled_step = 99;

  static void require_steps(std::string_view list, const std::vector<std::int64_t>& steps) {
    for (const std::int64_t step : steps) {
      if (step < 0) throw ValueError("ProfileContext: {}: a step must be 0 or more, got {}", list, step);
    }
  }

  void add_trace_steps(std::string_view list, const std::vector<std::int64_t>& steps) {
    require_steps(list, steps);
    std::set<std::int64_t> all = trace_steps_;
    all.insert(steps.begin(), steps.end());
    if (std::ssize(all) > options_.max_traced_steps) {
      throw ValueError("ProfileContext: {}: {} steps are to be traced, and max_traced_steps is {}", list, all.size(),
                       options_.max_traced_steps);
    }
    trace_steps_ = std::move(all);
  }

  /// The automatic choice. It leaves room under the limit for the steps that are still to be traced by request.
  [[nodiscard]] bool chooses(std::int64_t step, const void* graph) {
    if (!options_.trace_steps.is_automatic || step <= last_warm_up_step) return false;
    if (recorded_steps_ + std::distance(trace_steps_.upper_bound(step), trace_steps_.end()) >=
        options_.max_traced_steps)
      return false;
    if (graphs_seen_.insert(graph).second) return true;
    return step <= last_sampled_step && sampler_() % 5 == 0 && profiler.coverage() < 0.5;
  }

  [[nodiscard]] std::string file_for(std::string_view kind, std::int64_t step) const {
    std::error_code failure;
    if (!directory_.empty()) std::filesystem::create_directories(directory_, failure);
    if (failure) throw FileError("ProfileContext: cannot make the folder '{}': {}", directory_, failure.message());
    return (std::filesystem::path(directory_) / fmt::format("{}_{}", kind, step)).string();
  }

  std::string directory_;
  ProfileContextOptions options_;

  std::mutex mutex_;
  std::set<std::int64_t> trace_steps_;
  std::set<std::int64_t> dump_steps_;
  std::set<const void*> graphs_seen_;
  std::minstd_rand sampler_;
  std::vector<AutoQuery> queries_;
  std::map<View, std::map<std::int64_t, ProfileTree>> answers_;
  std::int64_t next_step_ = 0;
  std::int64_t recorded_steps_ = 0;
  int open_steps_ = 0;
  std::exception_ptr error_;
};

namespace {

constinit thread_local bool in_context_step = false;

class ContextStep {
 public:
  ContextStep(std::shared_ptr<ContextState> state, const void* graph)
      : state_(std::move(state)), decision_(state_->begin_step(graph)) {
    if (decision_.recorded) recording_.reset(new Profiler::Step(state_->profiler.record(decision_.number)));
    in_context_step = true;
  }
  ContextStep(const ContextStep&) = delete;
  ContextStep& operator=(const ContextStep&) = delete;
  ~ContextStep() {
    recording_.reset();
    state_->end_step(decision_);
    in_context_step = false;
  }

 private:
  std::shared_ptr<ContextState> state_;
  ContextState::Decision decision_;
  std::unique_ptr<Profiler::Step> recording_;
};

/// The enabled ones, oldest first.
struct OpenContexts {
  std::mutex mutex;
  std::vector<std::shared_ptr<ContextState>> states;

  [[nodiscard]] std::shared_ptr<ContextState> of_this_thread() const {
    const auto own = std::find_if(states.begin(), states.end(),
                                  [](const auto& state) { return state->owner == std::this_thread::get_id(); });
    return own == states.end() ? nullptr : *own;
  }
};

OpenContexts& open_contexts() {
  static OpenContexts& contexts = *new OpenContexts();  // Static destructors may still use it.
  return contexts;
}

std::shared_ptr<void> begin_context_step(const std::shared_ptr<ContextState>& state, const void* graph) {
  if (in_context_step || state == nullptr || !state->enabled()) return nullptr;
  return std::allocate_shared<ContextStep>(PoolAllocator<ContextStep>(), state, graph);
}

std::shared_ptr<void> on_observed_run(const void* graph) {
  if (in_context_step) return nullptr;
  OpenContexts& contexts = open_contexts();
  std::unique_lock lock(contexts.mutex);
  std::shared_ptr<ContextState> state = contexts.of_this_thread();
  if (state == nullptr && !contexts.states.empty()) state = contexts.states.front();
  lock.unlock();
  return begin_context_step(state, graph);
}

}  // namespace
}  // namespace detail

StepList StepList::automatic() {
  StepList list;
  list.is_automatic = true;
  return list;
}

ProfileContext::ProfileContext(std::string directory, const ProfileContextOptions& options)
    : state_(std::make_shared<detail::ContextState>(std::move(directory), options)) {
  if (!options.enabled) return;
  detail::OpenContexts& contexts = detail::open_contexts();
  const std::scoped_lock lock(contexts.mutex);
  if (contexts.of_this_thread() != nullptr)
    throw StateError("ProfileContext: this thread has one already; they do not nest");
  contexts.states.push_back(state_);
  detail::run_hook = detail::on_observed_run;
}

ProfileContext::~ProfileContext() {
  detail::OpenContexts& contexts = detail::open_contexts();
  const std::scoped_lock lock(contexts.mutex);
  std::erase(contexts.states, state_);
  if (contexts.states.empty()) detail::run_hook = nullptr;
}

ProfileContext::Step ProfileContext::step() { return Step(detail::begin_context_step(state_, nullptr)); }
void ProfileContext::trace_next_step() { state_->trace_next = true; }
void ProfileContext::dump_next_step() { state_->dump_next = true; }
Profiler& ProfileContext::profiler() const { return state_->profiler; }
void ProfileContext::check() const { state_->check(); }

void ProfileContext::add_auto_profiling(View view, const ProfileOptions& options,
                                        const std::vector<std::int64_t>& steps) {
  if (state_->enabled()) state_->add_query(view, options, steps);
}

std::map<std::int64_t, ProfileTree> ProfileContext::get_profiles(View view) const {
  check();
  return state_->answers(view);
}

}  // namespace tinyml
