// What every layer holds, and the library's own way into a layer.
#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/scope_stack.hpp"
#include "core/variables/premises.hpp"
#include "core/variables/variable_data.hpp"
#include "layers/base/mask_dialect.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

struct SymbolicNode;

struct LayerWeight {
  Variable variable;
  WeightOptions options;
  std::shared_ptr<const WeightProjection> constraint{};  ///< The same, where the variable and so optimizers reach it.
  bool adopted = false;                                  ///< The layer never added it, but its first call read it.
};

/// What `build` asked of an input.
struct InputRule {
  enum class Kind : std::uint8_t { rank, min_rank, axis };

  Kind kind = Kind::rank;
  std::size_t input = 0;
  std::int64_t value = 0;
  int axis = 0;
};

struct LayerState {
  std::string name;
  std::string automatic_kind;  ///< What `name` was made from; empty if the user gave it.
  DType dtype = DType::float32;
  Setting trainable;
  Setting penalties;  ///< Counts the changes to which penalties it has.
  Setting structure;  ///< Counts those to its weights, its sublayers and how it is called.
  bool autocast = true;
  bool supports_masking = false;
  MaskDialect mask_dialect = MaskDialect::own;
  bool penalizes_frozen_weights = false;
  Regularizer activity_regularizer;
  std::unique_ptr<const Recipe> recipe;
  SourceLocation location = nowhere;  ///< Where the layer was made.

  std::vector<LayerWeight> weights;
  Variables state_variables;
  std::vector<Sublayer> sublayers;

  std::atomic<bool> built = false;
  TensorSpecs build_specs;
  Shapes build_shapes;
  std::vector<InputRule> rules;

  /// Set when the first call has ended. Until then calls hold the mutex, since they may change the layer.
  std::atomic<bool> settled = false;
  std::recursive_mutex first_call;
  Shapes first_outputs;

  std::vector<std::weak_ptr<SymbolicNode>> symbolic_calls;
};

/// How a call is named. The outermost call of a model adds no scope.
enum class Scoping : std::uint8_t { automatic, always };

struct LayerAccess {
  [[nodiscard]] static LayerState& state(const Layer& layer) { return *layer.state_; }

  /// A call on tensors that are not symbolic.
  [[nodiscard]] static Tensors run(Layer& layer, TensorSpan inputs, const CallOptions& options,
                                   SourceLocation location);
  [[nodiscard]] static TensorSpecs infer(Layer& layer, const TensorSpecs& inputs, const CallOptions& options,
                                         Scoping scoping, SourceLocation location);
  /// `call_all`, with the casts before it and the masks and penalties after it.
  [[nodiscard]] static Tensors compute(const Layer& layer, TensorSpan inputs, const CallOptions& options);
  static void build(Layer& layer, const TensorSpecs& inputs);
  /// For a layer whose inputs are known without a call.
  static void mark_built(Layer& layer, const TensorSpecs& inputs);

  [[nodiscard]] static bool is_model(const Layer& layer) { return layer.is_model({}); }
  [[nodiscard]] static LayerHandle remake(const Layer& layer) { return layer.remake({}); }
  static void add_weight(Layer& layer, const Variable& weight) { layer.add_weight(weight); }
  static Variable add_weight(Layer& layer, std::string_view name, const Shape& shape, const Initializer& initializer,
                             const WeightOptions& options) {
    return layer.add_weight(name, shape, initializer, options);
  }
  static void add_sublayer(Layer& layer, Sublayer sublayer) { layer.add_sublayer(std::move(sublayer)); }
};

/// The layer whose `build` or `call` is innermost on this thread, or null.
[[nodiscard]] const Layer* current_layer();

/// Throws ShapeError unless the shape keeps the rule. An open size keeps any.
void check_input_rule(const InputRule& rule, const Shape& shape);

/// "kind", then "kind_1" and so on.
[[nodiscard]] std::string automatic_name(std::string_view kind);

/// Its weights, then its state variables.
[[nodiscard]] Variables all_variables_of(const Layer& layer);

/// While a layer is cloned: the variable that stands for this one in the clone.
[[nodiscard]] Variable cloned_variable(const Variable& original);

[[nodiscard]] TensorSpecs specs_of_tensors(TensorSpan tensors);

/// The only tensor. Throws ValueError, naming the layer and the `alternative` to use, if there are several.
[[nodiscard]] const Tensor& only_tensor(TensorSpan tensors, const Layer& layer, std::string_view what,
                                        std::string_view alternative);

}  // namespace tinyml::detail
