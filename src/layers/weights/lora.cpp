// LoRA's factors, and the op that adds them to a weight.
#include "tinyml/layers/lora.hpp"

#include <algorithm>
#include <cmath>

#include "layers/base/layer_state.hpp"
#include "layers/weights/lora_layers.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

using detail::LayerAccess;
using detail::LayerWeight;

Tensor as_lora_matrix(const Tensor& x) { return x.rank() == 2 ? x : reshape(x, {-1, x.dim(-1)}); }

Tensor add_lora_product(const Tensor& weight, const Tensor& a, const Tensor& b, double scale) {
  const Tensor product = matmul(as_lora_matrix(a), scale * b);
  return weight + (weight.rank() == 2 ? product : reshape(product, weight.shape()));
}

/// weight, a, b -> weight + scale * matmul(a, b). A graph computes this op ahead of its runs, which it does for no
/// plain product.
struct MergeLora {
  static constexpr std::string_view name = "MergeLora";

  double scale = 1;

  [[nodiscard]] Config attributes() const { return Config::object({{"scale", scale}}); }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    return {2 * inputs[0].size() * inputs[2].shape[0]};
  }
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const {
    return {add_lora_product(inputs[0], inputs[1], inputs[2], scale)};
  }
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    const Tensor gradient = as_lora_matrix(backward.gradient());
    const Tensor& a = backward.input(1);
    return {backward.gradient(),
            backward.needs(1) ? reshape(scale * matmul(gradient, transpose(backward.input(2))), a.shape()) : Tensor(),
            backward.needs(2) ? scale * matmul(transpose(as_lora_matrix(a)), gradient) : Tensor()};
  }

  void reference(const KernelCall& call) const {
    call.input().dtype() == DType::float64 ? merge<double>(call) : merge<float>(call);
  }

  template <typename T>
  void merge(const KernelCall& call) const {
    const std::int64_t rank = call.input(2).shape()[0];
    const std::int64_t columns = call.input(2).shape()[1];
    for (std::int64_t row = 0; row < call.input().size() / columns; ++row) {
      T* const merged = call.output().data<T>() + row * columns;
      std::copy_n(call.input().data<T>() + row * columns, columns, merged);
      for (std::int64_t k = 0; k < rank; ++k) {
        const T factor = static_cast<T>(scale) * call.input(1).data<T>()[row * rank + k];
        const T* const b = call.input(2).data<T>() + k * columns;
        for (std::int64_t column = 0; column < columns; ++column) merged[column] += factor * b[column];
      }
    }
  }
};

bool merges_lora_ahead(const CallContext& context) { return !context.training && detail::modes().tracer != nullptr; }

void check_lora_options(const Layer& layer, std::int64_t rank, double alpha) {
  if (rank < 1) throw ValueError("{}: lora_rank must be positive, got {}", layer.name(), rank);
  if (!std::isfinite(alpha)) throw ValueError("{}: lora_alpha must be finite, got {}", layer.name(), alpha);
}

LayerWeight& entry_of_weight(const Layer& layer, const Variable& weight) {
  return *std::ranges::find(LayerAccess::state(layer).weights, weight.id(),
                            [](const LayerWeight& entry) { return entry.variable.id(); });
}

}  // namespace

namespace layers {

Lora::Lora(Layer& layer, std::optional<std::int64_t> rank, std::optional<double> alpha) : layer_(layer) {
  if (rank.value_or(0) == 0) return;
  rank_ = *rank;
  alpha_ = alpha.value_or(static_cast<double>(rank_));
  check_lora_options(layer, rank_, alpha_);
}

void Lora::make_adaptable(const Variable& weight) {
  weight_ = weight;
  a_ = b_ = Variable();  // Those of a `build` that failed.
  if (rank_ != 0) enable_lora(rank_, {.lora_alpha = alpha_});
}

void Lora::enable_lora(std::int64_t rank, const LoraOptions& options) {
  if (!weight_.defined())
    throw StateError("{}: enable_lora: it is not built yet; build it first, or set lora_rank", layer_.name());
  if (lora_enabled()) throw StateError("{}: enable_lora: it has LoRA already; call merge_lora first", layer_.name());
  const double alpha = options.lora_alpha.value_or(static_cast<double>(rank));
  check_lora_options(layer_, rank, alpha);
  const WeightOptions given = entry_of_weight(layer_, weight_).options;
  if (given.constraint.defined())
    throw ValueError("{}: LoRA cannot keep the constraint of '{}'", layer_.name(), weight_.name());

  std::vector<LayerWeight>& weights = LayerAccess::state(layer_).weights;
  const std::vector<LayerWeight> before = weights;
  const detail::EagerScope eager;
  const std::string stem = "lora_" + weight_.name().substr(weight_.name().rfind('/') + 1);
  try {
    const auto add_factor = [&](const char* ending, const Shape& shape, const Initializer& initializer) {
      return LayerAccess::add_weight(layer_, stem + ending, shape, initializer, {.regularizer = given.regularizer});
    };
    bool skipped = true;
    const Variable a = add_factor("_a", weight_.shape().with(-1, rank), [&](const Shape& shape, DType dtype) {
      skipped = false;
      return options.a_initializer(shape, dtype);
    });
    // A file of merged weights will not fill it, and two factors of zeros get no gradient. The seed makes loads alike.
    if (skipped) a.assign(initializers::HeUniform{.seed = 1}(a.shape(), a.dtype()));
    b_ = add_factor("_b", {rank, weight_.shape().back()}, options.b_initializer);
    a_ = a;
  } catch (...) {
    weights = before;
    throw;
  }
  // It keeps its place among the weights, and stays frozen when the layer is thawed.
  entry_of_weight(layer_, weight_).options.trainable = false;
  weight_.set_trainable(false);
  rank_ = rank;
  alpha_ = alpha;
}

void Lora::merge_lora() {
  if (!lora_enabled()) return;
  const detail::EagerScope eager;
  weight_.assign(merged_weight());
  detail::LayerState& state = LayerAccess::state(layer_);
  std::erase_if(state.weights, [&](const LayerWeight& entry) {
    return entry.variable.id() == a_.id() || entry.variable.id() == b_.id();
  });
  entry_of_weight(layer_, weight_).options.trainable = true;
  weight_.set_trainable(layer_.trainable());
  a_.set_trainable(false);  // An optimizer may still hold them.
  b_.set_trainable(false);
  a_ = b_ = Variable();
  rank_ = 0;
  alpha_ = 0;
  state.structure.advance();
}

Tensor Lora::merged_weight() const {
  return lora_enabled() ? add_lora_product(weight_, a_, b_, lora_scale()) : weight_.value();
}

Tensor Lora::adapted(const CallContext& context) const {
  if (!lora_enabled() || !merges_lora_ahead(context)) return merged_weight();
  return apply(MergeLora{lora_scale()}, {weight_.value(), a_.value(), b_.value()});
}

Tensor Lora::through_adapted(const CallContext& context, FunctionRef<Tensor(const Tensor&)> project) const {
  if (!lora_enabled() || merges_lora_ahead(context)) return project(adapted(context));
  return project(weight_) + matmul(lora_scale() * project(a_), b_);
}

Config Lora::with_lora(Config config) const {
  if (rank_ != 0) config.set("lora_rank", rank_).set("lora_alpha", alpha_);
  return config;
}

}  // namespace layers

void detail::set_lora(Layer& layer, std::int64_t rank, double alpha) {
  auto* const lora = dynamic_cast<layers::Lora*>(&layer);
  if (lora == nullptr) throw ValueError("{}: a {} has no LoRA", layer.name(), layer.class_name());
  if (lora->lora_rank() == rank && lora->lora_alpha() == alpha) return;
  lora->merge_lora();
  const SkipInitializers zeros;
  if (rank != 0) lora->enable_lora(rank, {.lora_alpha = alpha});
}

void detail::match_lora(const Layer& original, Layer& copy) {
  const auto* const lora = dynamic_cast<const layers::Lora*>(&original);
  if (lora != nullptr && copy.built()) set_lora(copy, lora->lora_rank(), lora->lora_alpha());
}

}  // namespace tinyml
