// Trainer: what `compile` makes. It turns the loss, the metrics and the optimizer into one graph for each kind of step.
#pragma once
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/model/model.hpp"
#include "train/replica_group.hpp"

namespace tinyml::detail {

class OwnStep;
class ReplicaTotals;

enum class StepKind : std::uint8_t { train, test };

/// The total loss of a batch, then that of each output with a loss if there are several outputs.
using StepLosses = PooledVector<double>;

[[nodiscard]] inline bool has_own_steps(const CompileOptions& options) {
  return options.train_step || options.test_step;
}
[[nodiscard]] std::vector<OptimizerHandle> layer_optimizers_of(const CompileOptions& options);

/// `strays` are the trainable variables that were read and that no optimizer has. Throws StateError if the loss depends
/// on one.
[[nodiscard]] Tensors gradients_of_weights(GradientTape& tape, const Tensor& loss, const Variables& weights,
                                           const Variables& strays, std::string_view model, std::string_view remedy);

class Trainer {
 public:
  /// Whether it updates the very metrics in its options, or clones of them.
  enum class MetricStates : std::uint8_t { given, own };

  /// Throws ValueError if the model is built and the options do not fit its outputs.
  Trainer(Network& network, CompileOptions options, MetricStates metric_states = MetricStates::given);

  [[nodiscard]] const CompileOptions& options() const { return options_; }
  /// Throws ValueError if the user's steps would have to run on several replicas.
  void require_strategy_fits(const Strategy& strategy) const;
  /// Throws StateError if the built-in step would evaluate a model whose loss only the user's `train_step` knows.
  void require_test_step(std::string_view action) const;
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
  void log(StepKind kind, const StepLosses& losses, Logs& logs) const;
  [[nodiscard]] std::vector<RunContext::Logged> logged() const;

  /// An optimizer, and the trainable weights that belong to it.
  struct Share {
    OptimizerHandle optimizer;
    Variables weights{};
  };
  /// The main optimizer's comes first.
  [[nodiscard]] std::vector<Share> shares() const;
  /// The variables that steps change, other than the model's own and the metrics'. It builds the optimizers.
  [[nodiscard]] Variables step_state() const;
  /// Replaces the weights by their moving averages, where an optimizer keeps those.
  void finalize_weights() const;

  /// An int64 scalar; negative until `fit` has drawn one.
  [[nodiscard]] const Variable& shuffle_seed() const { return shuffle_seed_; }

  bool ranks_in_step = false;  ///< The ranks of the strategy have been given one training state.

 private:
  friend class OwnStep;
  friend class tinyml::TrainingStep;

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

  void check_own_steps() const;
  /// Null where the step is the built-in one.
  [[nodiscard]] OwnStep* own_step(StepKind kind) const { return own_steps_[static_cast<std::size_t>(kind)].get(); }
  /// A handle that does not own the network.
  [[nodiscard]] Model model() const { return Model(std::shared_ptr<Layer>(std::shared_ptr<void>(), &network_)); }

  void assign_outputs(std::size_t count);
  [[nodiscard]] std::vector<OutputMetric> metrics_of(std::size_t index, const std::vector<std::string>& names) const;
  [[nodiscard]] const Step& step_for(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight);
  [[nodiscard]] Tensors compute(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight,
                                const Replica* replica) const;
  [[nodiscard]] Tensors compute_losses(TensorSpan predictions, TensorSpan targets, TensorSpan weights,
                                       Tensors penalties, const Replica* replica) const;
  [[nodiscard]] Tensors for_each_output(TensorSpan tensors, std::string_view role) const;
  [[nodiscard]] Tensors weights_for_outputs(TensorSpan sample_weight) const;
  void require_prediction_count(std::string_view who, TensorSpan predictions) const;
  void update_metrics(TensorSpan predictions, TensorSpan targets, TensorSpan weights, ReplicaTotals* totals) const;

  Network& network_;
  CompileOptions options_;
  MetricStates metric_states_;
  Variable shuffle_seed_;
  std::vector<Output> outputs_;
  std::vector<std::string> loss_keys_;
  std::vector<Step> steps_;
  std::array<std::shared_ptr<OwnStep>, 2> own_steps_;  ///< By StepKind, as are the logs and their keys.
  std::optional<SeedGenerator> step_seed_;

  std::array<Logs, 2> batch_logs_;
  std::array<std::shared_ptr<const std::vector<std::string>>, 2> batch_keys_;
};

}  // namespace tinyml::detail
