#include "io/onnx/rules/fused_rules.hpp"

#include <algorithm>
#include <cmath>

#include "core/tensor_data.hpp"
#include "io/onnx/rules/heads.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

class FusedAttention {
 public:
  explicit FusedAttention(const NodeCall& call)
      : call_(call), query_(product(In::query)), key_(product(In::key)), value_(call.value(In::value)) {}

  [[nodiscard]] Value run() const { return fits_the_op() ? fused() : as_written(); }

 private:
  using In = FusedAttentionInput;

  /// Which factors are numbers is known only now, since they may be computed from shapes.
  [[nodiscard]] Value product(std::size_t first) {
    for (const auto& [number, other] : {std::pair(first + 1, first), std::pair(first, first + 1)}) {
      if (!call_.has(number) || !call_.has(other)) return call_.value(first);
      if (!call_.known(number) || call_.value(number).rank() > call_.value(other).rank()) continue;
      scale_ *= *call_.known(number);
      return call_.value(other);
    }
    return call_.tensor(first) * call_.tensor(first + 1);
  }

  [[nodiscard]] bool hides_by_infinity() const { return std::isinf(call_.real("hidden")); }

  [[nodiscard]] bool mask_fits() const {
    if (!call_.has(In::bias)) return !call_.flag("zeroes_nans");
    const Shape scores = query_.shape().with(-1, key_.dim(-1));
    const Shape mask = call_.value(In::bias).shape();
    bool fits = mask.rank() <= scores.rank();
    for (int axis = -mask.rank(); fits && axis < 0; ++axis)
      fits = mask.at(axis) == 1 || mask.at(axis) == scores.at(axis);
    // Where all keys are hidden, an infinity gives NaN, and a finite number lets the gradient through.
    return fits && (hides_by_infinity() ? call_.flag("zeroes_nans") : modes().tape == nullptr);
  }

  [[nodiscard]] bool fits_the_op() const {
    const int rank = query_.rank();
    const auto is_number = [&](std::size_t input) {
      return !call_.has(input) || (call_.known(input) && call_.value(input).rank() <= rank);
    };
    const auto is_alike = [&](const Value& x) {
      return x.rank() == rank && x.shape().slice(0, -2) == query_.shape().slice(0, -2) && x.stored().size() != 0;
    };
    return (rank == 3 || rank == 4) && is_alike(query_) && is_alike(key_) && is_alike(value_) &&
           is_number(In::factor) && is_number(In::divisor) && (call_.integer("axis") + rank) % rank == rank - 1 &&
           mask_fits() && (!call_.flag("casts") || query_.dtype() == DType::float32);
  }

  /// [..., keys, width]
  [[nodiscard]] Value plain_key() const {
    const Shape swapped = key_.shape().with(-2, key_.dim(-1)).with(-1, key_.dim(-2));
    const bool is_spelled_out =
        call_.has(In::plain_key) && call_.value(In::plain_key).shape() == swapped &&
        call_.value(In::flat_key).shape().slice(1) == swapped.slice(-2) &&
        (!call_.has(In::key_factor) || id_of(key_.stored()) == id_of(call_.value(In::key).stored()));
    if (is_spelled_out) return call_.value(In::plain_key);
    return key_.transposed(key_.rank() == 4 ? Axes{0, 1, 3, 2} : Axes{0, 2, 1});
  }

  [[nodiscard]] Value fused() const {
    const auto of_rank_4 = [](const Value& x) {
      return x.rank() == 4 ? x : x.reshaped(concatenate(Shape::filled(4 - x.rank(), 1), x.shape()));
    };
    Tensor query = steps_first(of_rank_4(query_));
    DotProductAttentionOptions options{
        .scale = scale_ * call_.known(In::factor).value_or(1) / call_.known(In::divisor).value_or(1),
        .unseeing = UnseeingQuery::zeros};
    if (call_.has(In::bias)) {
      const Tensor given = of_rank_4(call_.value(In::seen)).tensor();
      options.mask = call_.flag("inverted") ? logical_not(given) : given;
    }
    if (call_.has(In::bias) && !hides_by_infinity()) {
      // So low a number swallows every score, and a query that sees no key weighs all alike.
      const Tensor sees = any(options.mask, -1, {.keepdims = true});
      options.mask = options.mask || logical_not(sees);
      query = where(swapaxes(sees, 1, 2), query, 0);
    }
    const auto [key, value] = key_and_value_heads(of_rank_4(plain_key()), of_rank_4(value_));
    return heads_first(dot_product_attention(query, key, value, options))
        .reshaped(query_.shape().with(-1, value_.dim(-1)));
  }

  [[nodiscard]] Value as_written() const {
    Tensor scores = matmul(query_.tensor(), key_.tensor()) * scale_;
    if (call_.has(In::factor)) scores *= call_.tensor(In::factor);
    if (call_.has(In::divisor)) scores /= call_.tensor(In::divisor);
    if (call_.has(In::bias)) scores += call_.tensor(In::bias);
    const int axis = normalize_axis("Softmax", call_.integer("axis"), scores.rank());
    Tensor weights = softmax(scores, axis_range(axis, call_.node.version < 13 ? scores.rank() : axis + 1));
    if (call_.flag("casts")) weights = cast(weights, DType::float32);
    if (call_.flag("zeroes_nans")) weights = where(isnan(weights), 0, weights);
    return matmul(weights, value_.tensor());
  }

  const NodeCall& call_;
  double scale_ = 1;
  Value query_;
  Value key_;
  Value value_;
};

Values lower_fused_rms_norm(const NodeCall& call) {
  const Value& x = call.value();
  const bool casts = call.flag("casts") && x.dtype() != DType::float32;
  const bool fits = !casts && call.value(1).shape() == x.shape().slice(-1);
  const Value y =
      x.like(rms_norm(x.stored(), fits ? call.tensor(1) : Tensor(), {x.stored_axis(-1), call.real("epsilon")}));
  if (fits) return y;
  return broadcasting(Values{y, call.value(1)},
                      [&](const Tensors& t) { return (casts ? cast(t[0], DType::float32) : t[0]) * t[1]; });
}

}  // namespace

const OpRule fused_attention_rule{"Attention",
                                  [](const NodeCall& call) -> Values { return FusedAttention(call).run(); },
                                  "axis casts hidden inverted zeroes_nans", "", true};
const OpRule fused_rms_norm_rule{"RMSNormalization", lower_fused_rms_norm, "casts epsilon", "", true};

}  // namespace tinyml::detail::onnx
