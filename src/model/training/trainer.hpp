// Trainer: what `compile` makes. It turns the loss, the metrics and the optimizer into one graph for each kind of step.
#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tinyml/model/model.hpp"
#include "train/replica_group.hpp"

namespace tinyml::detail {

enum class StepKind : std::uint8_t { train, test };

/// The total loss of a batch, then that of each output with a loss if there are several outputs.
using StepLosses = PooledVector<double>;

class Trainer {
 public:
  /// Whether it updates the very metrics in its options, or clones of them.
  enum class MetricStates : std::uint8_t { given, own };

  /// Throws ValueError if the model is built and the options do not fit its outputs.
  Trainer(Network& network, CompileOptions options, MetricStates metric_states = MetricStates::given);

  [[nodiscard]] const CompileOptions& options() const { return options_; }
  void forget_graphs(bool run_eagerly, const Passes& passes, const Strategy& strategy);

  /// Builds the model for such inputs if need be, and gives each output its loss and metrics. Call it before the rest.
  void prepare(TensorSpan x);
  [[nodiscard]] bool prepared() const { return !outputs_.empty(); }
  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }

  /// Runs this process's `share` of a batch. The losses are those of the whole batch, which is added to the metrics.
  [[nodiscard]] StepLosses step(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight, BatchShare share);
  /// The same with metrics of this batch alone.
  [[nodiscard]] BatchLogs single_step(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight,
                                      BatchShare share);

  void reset_metrics() const;
  /// Writes the losses under their names, then the metrics as they are now.
  void log(const StepLosses& losses, Logs& logs) const;
  [[nodiscard]] std::vector<RunContext::Logged> logged() const;

  /// An int64 scalar; negative until `fit` has drawn one.
  [[nodiscard]] const Variable& shuffle_seed() const { return shuffle_seed_; }

  bool ranks_in_step = false;  ///< The ranks of the strategy have been given one training state.

 private:
  struct OutputMetric {
    MetricHandle metric;
    std::string key;
    bool weighted = false;
    bool added = false;  ///< A layer reports its values, under its key.
  };
  struct Output {
    std::string name;
    LossHandle loss;
    double loss_weight = 1;
    std::vector<OutputMetric> metrics;
  };
  /// A graph's inputs are the model's, then the targets and weights that are defined.
  struct Step {
    StepKind kind = StepKind::train;
    std::size_t input_count = 0;
    std::vector<bool> targets;
    std::vector<bool> weights;
    GraphFunction function{};
    std::shared_ptr<ReplicatedFunction> replicated{};  ///< In its place, for several replicas.
  };

  void assign_outputs(std::size_t count);
  [[nodiscard]] std::vector<OutputMetric> metrics_of(std::size_t index, const std::vector<std::string>& names) const;
  [[nodiscard]] const Step& step_for(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight);
  [[nodiscard]] Tensors compute(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight,
                                const Replica* replica) const;
  [[nodiscard]] Tensors compute_losses(TensorSpan predictions, TensorSpan targets, TensorSpan weights,
                                       Tensors penalties, const Replica* replica) const;
  [[nodiscard]] Tensors for_each_output(TensorSpan tensors, std::string_view role) const;

  Network& network_;
  CompileOptions options_;
  MetricStates metric_states_;
  Variable shuffle_seed_;
  std::vector<Output> outputs_;
  std::vector<std::string> loss_keys_;
  std::vector<Step> steps_;

  Logs batch_logs_;
  std::shared_ptr<const std::vector<std::string>> batch_keys_;
};

}  // namespace tinyml::detail
