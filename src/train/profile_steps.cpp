#include "tinyml/train/profile_steps.hpp"

#include <algorithm>
#include <utility>

#include "tinyml/core/atomic_file.hpp"
#include "train/rank_profiles.hpp"

namespace tinyml::callbacks {

ProfileSteps::ProfileSteps(ProfileStepsOptions options) : options_(std::move(options)) {
  std::sort(options_.steps.begin(), options_.steps.end());
  if (!options_.steps.empty() && options_.steps.front() < 0) {
    throw ValueError("ProfileSteps: a step must be 0 or more, got {}", options_.steps.front());
  }
}

Profiler& ProfileSteps::profiler() {
  open_step_.reset();  // Open only if its batch threw.
  return merged_ ? *merged_ : profiler_;
}

void ProfileSteps::on_train_begin() {
  open_step_.reset();
  merged_.reset();
  // A name that cannot be written is better found before the training than after it.
  for (const std::string& path : {options_.filepath, options_.html}) {
    if (!path.empty() && context().strategy.is_chief()) const detail::AtomicFile trial(path);
  }
}

void ProfileSteps::on_train_batch_begin(std::int64_t /*batch*/) {
  const std::int64_t step = next_step_++;
  if (std::binary_search(options_.steps.begin(), options_.steps.end(), step)) {
    open_step_.reset(new Profiler::Step(profiler_.record(step)));  // A step cannot be moved.
  }
}

void ProfileSteps::on_train_batch_end(std::int64_t /*batch*/, const Logs& /*logs*/) { open_step_.reset(); }

void ProfileSteps::on_train_end(const Logs& /*logs*/) {
  const Strategy& strategy = context().strategy;
  if (strategy.num_ranks() > 1) merged_ = detail::gather_profiles(strategy, profiler_);
  if (!strategy.is_chief()) return;
  if (!options_.filepath.empty()) profiler().save(options_.filepath);
  if (!options_.html.empty()) profiler().save_html_report(options_.html);
}

}  // namespace tinyml::callbacks
