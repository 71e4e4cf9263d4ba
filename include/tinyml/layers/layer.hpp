// Layer: the base class of everything that a model is made of. A layer has options, a `build` that makes its weights
// from the first input's shape, and a `call` that composes ops. `dense.hpp` is a whole example.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/variable.hpp"
#include "tinyml/layers/constraints.hpp"
#include "tinyml/layers/handle.hpp"
#include "tinyml/layers/initializers.hpp"
#include "tinyml/layers/regularizers.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml {

namespace detail {
struct LayerAccess;
struct LayerState;
}  // namespace detail

using Shapes = std::vector<Shape>;
using TensorSpecs = std::vector<TensorSpec>;

struct WeightOptions {
  Regularizer regularizer{};
  Constraint constraint{};
  bool trainable = true;
  std::optional<DType> dtype{};  ///< By default, the layer's.
};

/// A layer inside another, and the attribute under which a `.keras` file keeps its weights.
struct Sublayer {
  LayerHandle layer{};
  std::string attribute{};
  bool listed = false;  ///< The attribute is a list, and this is its next entry.
};

class Layer {
 public:
  using HandleBase = LayerHandle;

  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer();

  [[nodiscard]] const std::string& name() const;
  /// Throws StateError once the layer is built, since its weights carry the name.
  void set_name(std::string_view name);
  /// The name that the class is registered under, or else its C++ name.
  [[nodiscard]] virtual std::string class_name() const;
  /// The options as Keras 3 writes them, with "name", "trainable" and "dtype". Throws ValueError if they have no
  /// `describe`.
  [[nodiscard]] virtual Config config() const;

  /// That of the weights, float32 by default. Floating inputs of another dtype are cast to it.
  [[nodiscard]] DType dtype() const;
  /// Also sets that of the sublayers. Throws TypeError unless it is floating, and StateError once the layer is built.
  void set_dtype(DType dtype);

  [[nodiscard]] bool built() const;
  /// The shapes of the first call's inputs.
  [[nodiscard]] const Shapes& build_shapes() const;
  /// What a call on such inputs gives, without computing anything. Sizes may be `open_dim`. It builds the layer.
  TensorSpecs output_specs(const TensorSpecs& inputs, const CallOptions& options = {});

  [[nodiscard]] bool trainable() const;
  /// Freezes or thaws the layer and all inside it. Compiled functions and models follow from their next call.
  void set_trainable(bool trainable);

  /// In Keras's order: the layer's own, then those of its sublayers, each once. These lists are copies, and const so
  /// that assigning to an entry does not compile.
  [[nodiscard]] const Variables weights() const;
  [[nodiscard]] const Variables trainable_weights() const;
  [[nodiscard]] const Variables non_trainable_weights() const;
  /// Without those of the sublayers: first the ones that were made trainable, then the others.
  [[nodiscard]] const Variables own_weights() const;
  /// The variables of this layer and its sublayers that are no weights, such as the state of random numbers.
  [[nodiscard]] Variables state_variables() const;
  /// Throws StateError before the layer is built.
  [[nodiscard]] std::int64_t count_params() const;

  /// The values of `weights()` at one moment. In a functional model they are constants.
  [[nodiscard]] const Tensors get_weights() const;
  /// Assigns `weights()`, casting to their dtypes. Throws, and changes none, if the count or a shape differs.
  void set_weights(TensorSpan values);

  /// The penalty of each regularized weight here and in the sublayers; for a training loop of one's own.
  [[nodiscard]] Tensors weight_penalties() const;
  /// Applies the constraint of each trainable weight here and in the sublayers, unless an optimizer has just done so.
  void apply_constraints() const;

  [[nodiscard]] const Regularizer& activity_regularizer() const;
  /// Penalizes each output, divided by the batch size. Compiled functions and models follow from their next call.
  void set_activity_regularizer(Regularizer regularizer);

  /// Whether the penalties of this layer's own weights count while they are frozen, as in Keras 2. By default, not.
  [[nodiscard]] bool penalizes_frozen_weights() const;
  void set_penalizes_frozen_weights(bool penalizes);

  /// The layers directly inside this one, in the order in which they were tracked.
  [[nodiscard]] const std::vector<Sublayer>& sublayers() const;
  /// All layers inside this one at any depth, parents first, each once.
  [[nodiscard]] std::vector<LayerHandle> nested_layers() const;

  /// The symbolic tensors of the `index`-th call of this layer in a model that is still alive, from which another model
  /// can be made. They throw StateError if there is no such call; the singular ones throw ValueError for several.
  [[nodiscard]] Tensor input(std::size_t index = 0) const;
  [[nodiscard]] Tensor output(std::size_t index = 0) const;
  [[nodiscard]] Tensors inputs(std::size_t index = 0) const;
  [[nodiscard]] Tensors outputs(std::size_t index = 0) const;

 protected:
  /// An empty `name` gives one as Keras does: the `kind`, then "kind_1", "kind_2" and so on.
  explicit Layer(std::string_view kind, std::string_view name = {}, bool trainable = true);

  /// Makes the weights, before the first call. In a functional model, the batch size and others may be `open_dim`.
  virtual void build(const Shape& input);
  /// Computes the output. Models trace it, so it should do nothing but ops and assignments to variables.
  [[nodiscard]] virtual Tensor call(const Tensor& x, const CallContext& context) const;

  /// Override these in place of `build` and `call` for several inputs or outputs.
  virtual void build_all(const Shapes& inputs);
  [[nodiscard]] virtual Tensors call_all(TensorSpan inputs, const CallContext& context) const;

  /// The output specs for inputs with open sizes. By default it traces `call` with two sets of trial sizes, and an
  /// output size that differs between them is open. Override it if only certain sizes fit, as for a reshape.
  [[nodiscard]] virtual TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options);

  Variable add_weight(std::string_view name, const Shape& shape,
                      const Initializer& initializer = initializers::GlorotUniform{},
                      const WeightOptions& options = {});
  /// Adopts an existing variable as a weight of this layer. A trainable variable that no layer owns is adopted
  /// automatically if the first `call` reads it and does not assign it.
  Variable add_weight(const Variable& weight, const WeightOptions& options = {});
  /// Keeps a variable that is not a weight. Clones and training checkpoints include it, and Keras files do not.
  Variable add_state(std::string_view name, const Tensor& initial);
  /// A generator for the layer's random ops, whose state is kept in the same way.
  SeedGenerator add_seed_generator(std::optional<std::int64_t> seed = std::nullopt);

  /// Makes a layer part of this one, in the constructor or in `build`, and returns it: `inner_ = track("inner", ...)`.
  /// An untracked inner layer with variables or a table is tracked under its own name when the first call uses it.
  template <std::derived_from<LayerHandle> H>
  H track(std::string_view attribute, H layer) {
    add_sublayer({layer, std::string(attribute), false});
    return layer;
  }
  /// The same, as the next entry of a list.
  template <std::derived_from<LayerHandle> H>
  H track_in_list(std::string_view attribute, H layer) {
    add_sublayer({layer, std::string(attribute), true});
    return layer;
  }

  /// For `build`: each throws ShapeError if the shape does not fit, and has later calls checked too. `index` says
  /// which input the shape belongs to.
  void require_rank(const Shape& input, int rank, std::size_t index = 0);
  void require_min_rank(const Shape& input, int rank, std::size_t index = 0);
  /// Returns the size of an axis that weights depend on: it may not be open, and later inputs must have the same.
  std::int64_t require_axis(const Shape& input, int axis, std::size_t index = 0);

  /// For the constructor: unless `valid`, throws a ValueError such as "dense: units must be positive, got 0".
  void require_option(bool valid, std::string_view key, std::string_view expected, const Config& value) const;

  /// If set, each output that `call` leaves without a mask gets that of the first input. By default masks are dropped.
  void set_supports_masking(bool supports);
  /// Whether floating inputs are cast to `dtype()`. Turn it off for inputs such as ids.
  void set_autocast(bool autocast);
  /// Makes every graph that holds this layer be traced again. Call it after changing anything that `call` depends on,
  /// other than the value of a variable.
  void retrace();

 private:
  friend struct detail::LayerAccess;

  /// A layer of the same class and options; `clone` then gives it the values.
  [[nodiscard]] virtual LayerHandle remake(detail::Internal /*only*/) const;
  /// Whether an outermost call leaves this layer's name out of the scopes, as that of a model does.
  [[nodiscard]] virtual bool is_model(detail::Internal /*only*/) const { return false; }

  void add_sublayer(Sublayer sublayer);

  std::unique_ptr<detail::LayerState> state_;
};

/// Starts the automatic names afresh, so that the next Dense is "dense" again.
void reset_layer_names();

/// While it lives, this thread's new weights are zeros and no initializer runs: for weights that are loaded next.
class SkipInitializers {
 public:
  SkipInitializers();
  SkipInitializers(const SkipInitializers&) = delete;
  SkipInitializers& operator=(const SkipInitializers&) = delete;
  ~SkipInitializers();

 private:
  bool outer_;
};

}  // namespace tinyml
