#include "tinyml/train/profile_steps.hpp"

#include <algorithm>
#include <utility>

#include "tinyml/core/atomic_file.hpp"
#include "train/rank_profiles.hpp"

namespace tinyml::callbacks {

ProfileSteps::ProfileSteps(ProfileStepsOptions options) : options_(std::move(options)), profiler_(options_.profiler) {
  std::sort(options_.steps.begin(), options_.steps.end());
  if (!options_.steps.empty() && options_.steps.front() < 0) {
    throw ValueError("ProfileSteps: a step must be 0 or more, got {}", options_.steps.front());
  }
}

Profiler& ProfileSteps::profiler() {
  open_step_.reset();  // Open only if a batch of a loop other than `fit` threw.
  return merged_ ? *merged_ : profiler_;
}

void ProfileSteps::on_train_begin() {
  open_step_.reset();
  merged_.reset();
  in_whole_step_ = false;
  // A name that cannot be written is better found before the training than after it.
  for (const std::string& path : {options_.filepath, options_.html}) {
    if (!path.empty() && context().strategy.is_chief()) const detail::AtomicFile trial(path);
  }
}

void ProfileSteps::open_if_chosen() {
  if (std::binary_search(options_.steps.begin(), options_.steps.end(), next_step_)) {
    open_step_.reset(new Profiler::Step(profiler_.record(next_step_)));  // A step cannot be moved.
  }
}

void ProfileSteps::before_train_step() {
  in_whole_step_ = true;
  open_if_chosen();
}

void ProfileSteps::on_train_batch_begin(std::int64_t /*batch*/) {
  if (!in_whole_step_) open_if_chosen();
  ++next_step_;
}

void ProfileSteps::on_train_batch_end(std::int64_t /*batch*/, const Logs& /*logs*/) {
  if (!in_whole_step_) open_step_.reset();
}

void ProfileSteps::after_train_step(bool had_batch) {
  if (!had_batch && open_step_ != nullptr) open_step_->discard();
  open_step_.reset();
  in_whole_step_ = false;
}

void ProfileSteps::on_train_end(const Logs& /*logs*/) {
  const Strategy& strategy = context().strategy;
  if (strategy.num_ranks() > 1) merged_ = detail::gather_profiles(strategy, profiler_);
  if (!strategy.is_chief()) return;
  if (!options_.filepath.empty()) profiler().save(options_.filepath);
  if (!options_.html.empty()) profiler().save_html_report(options_.html);
}

}  // namespace tinyml::callbacks
