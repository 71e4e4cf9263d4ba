// Runs a step of the user's own, and keeps what it logs.
#pragma once
#include <string>
#include <vector>

#include "model/training/trainer.hpp"

namespace tinyml::detail {

class VariableLog;

class OwnStep {
 public:
  OwnStep(const Trainer& trainer, StepKind kind) : trainer_(trainer), kind_(kind) {}

  /// Returns the loss, as a scalar.
  [[nodiscard]] Tensor run(TensorSpan x, TensorSpan y, TensorSpan sample_weight);

  /// Whether it has ever updated the compiled metrics.
  [[nodiscard]] bool updates_metrics() const { return updates_metrics_; }
  void reset_means() const;
  void log_means(Logs& logs) const;

 private:
  friend class tinyml::TrainingStep;

  void add_to_mean(const std::string& name, const Tensor& values, std::int64_t rows);
  /// Each weight goes to its own optimizer.
  void minimize(GradientTape& tape, const Tensor& loss, const Variables& weights) const;

  const Trainer& trainer_;
  StepKind kind_;
  const VariableLog* reads_ = nullptr;  ///< Valid during `run`.
  bool updates_metrics_ = false;
  std::vector<metrics::Mean> means_;
};

}  // namespace tinyml::detail
