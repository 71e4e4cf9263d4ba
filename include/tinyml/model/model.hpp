// Model: a shared handle to a network, with all that trains it and runs it. A model is also a layer.
#pragma once
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/layers/input.hpp"
#include "tinyml/model/network.hpp"
#include "tinyml/model/topology.hpp"
#include "tinyml/model/training_options.hpp"

namespace tinyml {

struct ModelOptions {
  std::string name{};
  bool trainable = true;  ///< False freezes every layer; true leaves each as it is.
  /// The keys of a Keras model whose inputs or outputs are a dictionary. Those of outputs also name them in logs.
  std::vector<std::string> input_keys{};
  std::vector<std::string> output_keys{};
};

/// What a model's file says of itself. Whatever it does not say is empty or 0.
struct ModelMetadata {
  std::string format{};    ///< "ONNX", "TensorFlow.js" or "Keras".
  std::string producer{};  ///< The tool that made the model, with its version, as in "pytorch 2.10.0".
  std::string description{};
  std::string domain{};
  std::int64_t version = 0;  ///< The model's own.
  /// The author's keys and values: ONNX's `metadata_props`, TensorFlow.js's `userDefinedMetadata`, or the entries of
  /// Keras's metadata.json.
  Config properties = Config::object();
};

/// Copies are the same model, and `clone` makes another. Wherever it takes data, that is one tensor or a list with one
/// for each input or output, whose first axis counts the samples.
///
/// Unless a strategy has several ranks, any number of threads may predict, evaluate, save or clone it, also while one
/// trains it or sets its weights: each such call sees the weights of one moment between two steps. Nothing may overlap
/// with a change to its layers or to how it is compiled.
class Model : public LayerHandle {
 public:
  /// An undefined handle: every use but `defined` throws StateError.
  Model() = default;
  /// The functional model that computes these symbolic tensors from those. An input may be any inner tensor of another
  /// model, whose layers are then shared. Throws ValueError if an output needs an Input that is not listed, or if two
  /// layers have one name.
  Model(TensorSpan inputs, TensorSpan outputs, const ModelOptions& options = {});
  /// Throws TypeError unless the layer is a Network.
  explicit Model(std::shared_ptr<Layer> network);
  Model(const Model&) = default;
  Model(Model&&) noexcept = default;
  ~Model() = default;
  Model& operator=(const Model&) & = default;
  Model& operator=(Model&&) & noexcept = default;

  /// Whether the layer is a Network: what `is<Model>()` asks.
  [[nodiscard]] static bool holds(const Layer& layer) { return dynamic_cast<const Network*>(&layer) != nullptr; }

  /// The same layers and metadata, with copies of the weights. It is not compiled.
  [[nodiscard]] Model clone() const;

  // Structure. What every layer has, such as `set_trainable` and `config`, is also reached through `->`.

  [[nodiscard]] const std::string& name() const { return (*this)->name(); }
  [[nodiscard]] bool built() const { return (*this)->built(); }
  /// Makes the weights for float32 inputs of this shape, batch axis included. The first call with data does it too.
  void build(const Shape& input) const { build_all({{DType::float32, input}}); }
  void build_all(const TensorSpecs& inputs) const { (*this)->output_specs(inputs); }

  /// Each once, in Keras's order. Those of a functional model include its InputLayers.
  [[nodiscard]] const std::vector<LayerHandle> layers() const;
  /// Throws ValueError, listing the names that there are.
  [[nodiscard]] LayerHandle get_layer(std::string_view name) const;
  /// A negative index counts from the end. Throws IndexError.
  [[nodiscard]] LayerHandle get_layer(int index) const;

  /// Whether it is a functional model or a built Sequential. The next five throw StateError otherwise.
  [[nodiscard]] bool has_topology() const;
  [[nodiscard]] const Topology& topology() const;
  /// Its symbolic tensors. The singular ones throw ValueError if there are several.
  [[nodiscard]] Tensors inputs() const;
  [[nodiscard]] Tensors outputs() const;
  [[nodiscard]] Tensor input() const;
  [[nodiscard]] Tensor output() const;

  /// An axis that takes any size is `open_dim`. These throw StateError before the model is built.
  [[nodiscard]] TensorSpecs input_specs() const;
  [[nodiscard]] TensorSpecs output_specs() const;
  [[nodiscard]] std::vector<std::string> input_names() const;
  [[nodiscard]] std::vector<std::string> output_names() const;
  /// Whether the first axis of every input and output counts samples that are known to be independent. If not, as for
  /// a model that takes a mean over them or a state beside a sequence, `predict` runs once, on the inputs as they are.
  [[nodiscard]] bool is_batched() const;
  /// The options that a functional model was made with. For any model, `name` and `trainable` are the current values.
  [[nodiscard]] ModelOptions model_options() const;
  /// Of the file that it was loaded from; empty for any other model.
  [[nodiscard]] ModelMetadata metadata() const;

  [[nodiscard]] const Variables weights() const { return (*this)->weights(); }
  [[nodiscard]] const Variables trainable_weights() const { return (*this)->trainable_weights(); }
  [[nodiscard]] const Variables non_trainable_weights() const { return (*this)->non_trainable_weights(); }
  [[nodiscard]] const Tensors get_weights() const { return (*this)->get_weights(); }
  void set_weights(TensorSpan values) const { (*this)->set_weights(values); }
  void set_trainable(bool trainable) const { (*this)->set_trainable(trainable); }
  [[nodiscard]] std::int64_t count_params() const { return (*this)->count_params(); }

  /// A table of the layers with their output shapes and parameters. Throws StateError before the model is built.
  [[nodiscard]] std::string summary() const;
  /// Writes it to standard output.
  void print_summary() const;

  /// The nodes of the graph that `predict` runs, for `Profiler(model)`. Open sizes other than the batch's count as 1.
  [[nodiscard]] std::vector<std::shared_ptr<const NodeInfo>> nodes(std::int64_t batch_size = 1) const;

  // Training. All but `compile` throw StateError before `compile`, ValueError for no samples or the wrong number of
  // tensors, and ShapeError for shapes that do not fit the model or sample counts that differ.

  /// Called from a callback, it takes effect at the next step of that `fit`.
  void compile(const CompileOptions& options, SourceLocation location = {}) const;
  [[nodiscard]] bool compiled() const;
  /// What `compile` got, with the default optimizer filled in.
  [[nodiscard]] const CompileOptions& compile_options() const;
  [[nodiscard]] const Optimizer& optimizer() const { return *compile_options().optimizer; }
  /// Each sets the option of `compile` that has its name. They also work on a model that is not compiled.
  void set_run_eagerly(bool run_eagerly) const;
  void set_passes(const Passes& passes) const;
  void set_strategy(const Strategy& strategy) const;
  [[nodiscard]] const Strategy& strategy() const;

  History fit(TensorSpan x, TensorSpan y, const FitOptions& options = {}) const;
  /// Each element of the dataset is a batch.
  History fit(const Dataset& batches, const FitOptions& options = {}) const;

  /// "loss", then "<output>_loss" for each of several outputs, then the metrics.
  Logs evaluate(TensorSpan x, TensorSpan y, const EvaluateOptions& options = {}) const;
  Logs evaluate(const Dataset& batches, const EvaluateOptions& options = {}) const;

  /// One update. A warm call takes nothing from the heap, as for `test_on_batch` and `predict_on_batch`.
  BatchLogs train_on_batch(TensorSpan x, TensorSpan y, TensorSpan sample_weight = {}) const;
  [[nodiscard]] BatchLogs test_on_batch(TensorSpan x, TensorSpan y, TensorSpan sample_weight = {}) const;

  /// Every variable that the rest of a `fit` depends on, in a fixed order: the weights, the layers' random state, the
  /// optimizer's variables (which it builds), and the seed of the shuffles. `fit` draws that seed before
  /// `on_train_begin` when it starts at epoch 0, and an epoch's order depends only on it and on the epoch's number.
  /// With steps of your own, their generator and the layers and optimizers of `layer_optimizers` come before that seed.
  [[nodiscard]] Variables training_state() const;

  // Inference, which needs no `compile`. The forms that return one Tensor throw ValueError for several outputs.

  [[nodiscard]] Tensor predict(TensorSpan x, const PredictOptions& options = {}) const;
  [[nodiscard]] Tensor predict(const Dataset& batches, const PredictOptions& options = {}) const;
  [[nodiscard]] Tensors predict_all(TensorSpan x, const PredictOptions& options = {}) const;
  [[nodiscard]] Tensors predict_all(const Dataset& batches, const PredictOptions& options = {}) const;
  /// `predict_all` with a tensor for each of `input_names()`, which gives one for each of `output_names()`. Throws
  /// ValueError, listing the names, if one is unknown or missing, and StateError before the model is built.
  [[nodiscard]] std::map<std::string, Tensor> predict_by_name(const std::map<std::string, Tensor>& x,
                                                              const PredictOptions& options = {}) const;

  /// One run on all of `x`, in this process, whatever the strategy is.
  [[nodiscard]] Tensor predict_on_batch(TensorSpan x) const;
  [[nodiscard]] GraphFunction::Results predict_all_on_batch(TensorSpan x) const;

 private:
  [[nodiscard]] Network& network() const { return static_cast<Network&>(**this); }
  [[nodiscard]] detail::ModelRuntime& runtime() const { return *network().runtime_; }
};

}  // namespace tinyml
