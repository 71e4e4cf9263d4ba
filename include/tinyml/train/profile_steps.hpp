// A callback that profiles chosen steps of `fit`.
#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/profiler/profiler.hpp"
#include "tinyml/train/callback.hpp"

namespace tinyml::callbacks {

struct ProfileStepsOptions {
  /// Batches, counted from 0 through all epochs. The first one builds the graph.
  std::vector<std::int64_t> steps{2};
  std::string filepath{};  ///< If given, the profile is saved there when `fit` ends.
  std::string html{};      ///< Likewise for the report.
  ProfilerOptions profiler{};
};

/// Another `fit` with the same object counts on from where the last one ended.
///
///     callbacks::ProfileSteps profiled({.steps = {10, 11, 12}});
///     model.fit(x, y, {.callbacks = {profiled}});
///     fmt::print("{}", profiled.profiler().profile());
class ProfileSteps final : public Callback {
 public:
  /// Throws ValueError for a negative step.
  explicit ProfileSteps(ProfileStepsOptions options = {});

  /// Its step numbers are those of the options. After a `fit` on several ranks, that of rank 0 holds them all.
  [[nodiscard]] Profiler& profiler();

  void on_train_begin() override;
  void on_train_batch_begin(std::int64_t batch) override;
  void on_train_batch_end(std::int64_t batch, const Logs& logs) override;
  void before_train_step() override;
  void after_train_step(bool had_batch) override;
  void on_train_end(const Logs& logs) override;

 private:
  void open_if_chosen();

  ProfileStepsOptions options_;
  Profiler profiler_;
  std::optional<Profiler> merged_;
  std::int64_t next_step_ = 0;
  bool in_whole_step_ = false;  // A loop of your own may call only the hooks of the batch.
  std::shared_ptr<Profiler::Step> open_step_;
};

}  // namespace tinyml::callbacks
