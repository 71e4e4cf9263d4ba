// Layers that make one tensor of several: `layers::Add()({a, b})`.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

#include "tinyml/layers/masking.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/einsum.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

enum class MergeKind : std::uint8_t { add, subtract, multiply, average, maximum, minimum };

struct MergeOptions {
  std::string name{};
  bool trainable = true;
  MaskRules mask_rules = MaskRules::keras3;

  void describe(OptionVisitor& option) { detail::describe_mask_rules(option, mask_rules); }
};

/// Combines its inputs element by element; Subtract takes exactly two. Sizes of 1 broadcast, and an input of lower rank
/// gets new axes after its batch axis. An output step is masked if all inputs mask it, and Multiply, Maximum and
/// Minimum ignore masked inputs. With Keras 2's rules, it is masked if any input masks it, and no input is ignored.
class MergeLayer : public detail::Configured<MergeOptions> {
 public:
  MergeLayer(const Options& options, MergeKind kind);

 private:
  void build_all(const Shapes& /*inputs*/) override {}

  Tensors call_all(TensorSpan inputs, const CallContext& /*context*/) const override {
    const Tensors aligned = align(inputs);
    Tensor y = aligned[0];
    for (std::size_t i = 1; i < aligned.size(); ++i) y = combine_masked(y, aligned[i], i + 1 == aligned.size());
    return {kind_ == MergeKind::average ? with_mask(y / aligned.size(), mask_of(y)) : y};
  }

  [[nodiscard]] Tensor combine(const Tensor& a, const Tensor& b) const {
    switch (kind_) {
      case MergeKind::subtract: return a - b;
      case MergeKind::multiply: return a * b;
      case MergeKind::maximum: return maximum(a, b);
      case MergeKind::minimum: return minimum(a, b);
      default: return a + b;
    }
  }

  /// `combine` by the rules for masks.
  [[nodiscard]] Tensor combine_masked(const Tensor& a, const Tensor& b, bool last) const;
  TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;
  /// The inputs, all with the highest rank among them.
  [[nodiscard]] Tensors align(TensorSpan inputs) const;

  MergeKind kind_;
};
using Add = Handle<detail::Member<MergeLayer, MergeKind::add>>;
using Subtract = Handle<detail::Member<MergeLayer, MergeKind::subtract>>;
using Multiply = Handle<detail::Member<MergeLayer, MergeKind::multiply>>;
using Average = Handle<detail::Member<MergeLayer, MergeKind::average>>;
using Maximum = Handle<detail::Member<MergeLayer, MergeKind::maximum>>;
using Minimum = Handle<detail::Member<MergeLayer, MergeKind::minimum>>;

struct ConcatenateOptions {
  int axis = -1;
  std::string name{};
  bool trainable = true;
  MaskRules mask_rules = MaskRules::keras3;

  void describe(OptionVisitor& option) {
    option("axis", axis);
    detail::describe_mask_rules(option, mask_rules);
  }
};

/// Joins its inputs along `axis`; their other sizes must match. Masks are joined too. If `axis` is the last one, they
/// are instead merged as in MergeLayer.
class ConcatenateLayer final : public detail::Configured<ConcatenateOptions> {
 public:
  explicit ConcatenateLayer(const Options& options);

 private:
  void build_all(const Shapes& /*inputs*/) override {}
  Tensors call_all(TensorSpan inputs, const CallContext& /*context*/) const override {
    const Tensor y = concatenate(inputs, options_.axis);
    return {with_mask(y, joined_mask(inputs))};
  }
  [[nodiscard]] Tensor joined_mask(TensorSpan inputs) const;
  TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;
};
using Concatenate = Handle<ConcatenateLayer>;

struct DotOptions {
  Axes axes = -1;          ///< The axis to sum over: one for both inputs, or one for each. Not the batch axis.
  bool normalize = false;  ///< Scales the vectors to length 1 first, which gives cosines.
  std::string name{};
  bool trainable = true;
  double epsilon = 1e-7;  ///< `normalize` divides a shorter vector by this, not by its length. Keras 2 has 1e-6.

  void describe(OptionVisitor& option) {
    option("normalize", normalize);
    detail::describe_axes(option, "axes", axes);
    if (option.reading() || epsilon != DotOptions().epsilon) option("epsilon", epsilon);
  }
};

/// Dot products within each sample of two inputs. The output has the batch axis, the first input's other axes, then
/// the second's; two vectors give [batch, 1].
class DotLayer final : public detail::Configured<DotOptions> {
 public:
  explicit DotLayer(const Options& options);

 private:
  void build_all(const Shapes& /*inputs*/) override {}

  Tensors call_all(TensorSpan inputs, const CallContext& /*context*/) const override {
    require_pair(inputs.size());
    const Axes axes = summed_axes(inputs[0].shape(), inputs[1].shape());
    const Tensor y = einsum(equation(inputs[0].rank(), inputs[1].rank(), axes),
                            {prepare(inputs[0], axes[0]), prepare(inputs[1], axes[1])});
    return {y.rank() == 1 ? expand_dims(y, 1) : y};
  }

  [[nodiscard]] Tensor prepare(const Tensor& x, std::int64_t axis) const {
    if (!options_.normalize) return x;
    return x * rsqrt(maximum(sum(square(x), Axes{axis}, {.keepdims = true}), options_.epsilon * options_.epsilon));
  }

  TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;
  static void require_pair(std::size_t count);
  /// The axis of each input, not negative. Throws ShapeError if their sizes differ.
  [[nodiscard]] Axes summed_axes(const Shape& first, const Shape& second) const;
  [[nodiscard]] static std::string equation(int first_rank, int second_rank, const Axes& axes);
};
using Dot = Handle<DotLayer>;

}  // namespace tinyml::layers
