// What a network needs in order to run: its graph for inference and, once it is compiled, its trainer.
#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/scope_stack.hpp"
#include "model/batch_cuts.hpp"
#include "model/op_network.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail {

class ReplicatedFunction;
class Trainer;
enum class StepKind : std::uint8_t;

class ModelRuntime {
 public:
  explicit ModelRuntime(Network& network);
  ModelRuntime(const ModelRuntime&) = delete;
  ModelRuntime& operator=(const ModelRuntime&) = delete;
  ~ModelRuntime();

  void compile(const CompileOptions& options);
  [[nodiscard]] bool compiled() const { return trainer_ != nullptr; }
  /// Throws StateError, naming the `action`, before `compile`.
  [[nodiscard]] const std::shared_ptr<Trainer>& trainer(std::string_view action) const;

  /// A trainer that no other thread has meanwhile. It is shared, as a callback may compile anew.
  struct TrainerUse {
    std::shared_ptr<Trainer> trainer;
    std::unique_lock<std::recursive_mutex> lock;
  };
  /// To train, it waits for the model's own. To evaluate while that is in use, it gives one with metrics of its own.
  [[nodiscard]] TrainerUse use_trainer(std::string_view action, StepKind kind);

  void set_execution(bool run_eagerly, const Passes& passes);
  /// What the user has asked for.
  [[nodiscard]] bool run_eagerly() const { return run_eagerly_; }
  [[nodiscard]] const Passes& passes() const { return passes_; }
  void set_strategy(const Strategy& strategy);
  [[nodiscard]] const Strategy& strategy() const { return strategy_; }
  void forget_graphs();

  /// Calls the network for inference, op by op.
  [[nodiscard]] Tensors infer(TensorSpan x) const;
  [[nodiscard]] GraphFunction::Results predict(TensorSpan x) const;
  /// Whether `predict` may cut so many samples into batches of these specs.
  [[nodiscard]] bool may_cut(const TensorSpecs& batch, std::int64_t samples) const;
  /// Whether the network is a graph of ops that goes along the first axis of such inputs as along time.
  [[nodiscard]] bool takes_time_first(TensorSpan x) const;
  [[nodiscard]] const GraphFunction& inference() const { return inference_; }
  /// Null unless the strategy has several replicas.
  [[nodiscard]] const std::shared_ptr<ReplicatedFunction>& replicated_inference() const { return replicated_; }

  /// The names of the outputs of a network that has `count` of them.
  [[nodiscard]] static std::vector<std::string> output_names(const Network& network, std::size_t count);

  [[nodiscard]] static ModelRuntime& of(const Network& network) { return *network.runtime_; }
  [[nodiscard]] static ModelRuntime& of(const Model& model) { return of(static_cast<const Network&>(*model)); }

  const OpNetwork* op_network = nullptr;  ///< The network, if it is one.
  /// The network is from a file of layers, whose tools predict batch by batch whatever the layers do.
  bool always_cuts = false;
  /// Where the call paths of the loss, the metrics and the optimizer start.
  SourceLocation compiled_at = nowhere;
  std::string loaded_checksum;  ///< Of the weights that a file last gave it, if one did.
  ModelMetadata metadata;

 private:
  [[nodiscard]] bool is_traced() const;

  Network& network_;
  bool run_eagerly_ = false;
  Passes passes_;
  Strategy strategy_;
  GraphFunction inference_;
  std::shared_ptr<ReplicatedFunction> replicated_;
  std::shared_ptr<Trainer> trainer_;
  std::recursive_mutex trainer_mutex_;
  std::atomic<int> waiting_to_train_ = 0;
  std::shared_ptr<Trainer> evaluator_;
  std::recursive_mutex evaluator_mutex_;
  mutable BatchCuts cuts_;
};

/// The specs of `x`, with this size on their first axis.
[[nodiscard]] TensorSpecs batch_specs(TensorSpan x, std::int64_t batch_size);

/// The size of the first axis, which every defined tensor must share. Throws ValueError if it is 0 or there are no
/// inputs, and ShapeError, listing the shapes, if the sizes differ.
[[nodiscard]] std::int64_t sample_count(std::string_view action, TensorSpan x, TensorSpan y = {},
                                        TensorSpan sample_weight = {});

}  // namespace tinyml::detail
