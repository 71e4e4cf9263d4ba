// Layers that rearrange each sample. `flatten.hpp` has one more.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/padding.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

struct ReshapeOptions {
  Sizes target_shape{};  ///< Of one sample. One size may be -1, to be inferred.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("target_shape", target_shape); }
};

/// [batch, ...] -> [batch, target_shape...].
class ReshapeLayer final : public detail::Configured<ReshapeOptions> {
 public:
  explicit ReshapeLayer(const Options& options);

 private:
  void build(const Shape& input) override { require_min_rank(input, 1); }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return reshape(x, output_shape(x.shape()));
  }
  TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;

  [[nodiscard]] Shape output_shape(const Shape& input) const;
};
using Reshape = Handle<ReshapeLayer>;

struct PermuteOptions {
  Axes dims{};  ///< The axes after the batch's, which count from 1, in their new order.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("dims", dims); }
};

/// Reorders axes: with `dims` {2, 1}, [batch, a, b] -> [batch, b, a].
class PermuteLayer final : public detail::Configured<PermuteOptions> {
 public:
  explicit PermuteLayer(const Options& options);

 private:
  void build(const Shape& input) override { require_rank(input, options_.dims.rank() + 1); }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return transpose(x, Axes(concatenate(Shape{0}, options_.dims)));
  }
};
using Permute = Handle<PermuteLayer>;

struct RepeatVectorOptions {
  std::int64_t n = 0;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("n", n); }
};

/// [batch, features] -> [batch, n, features].
class RepeatVectorLayer final : public detail::Configured<RepeatVectorOptions> {
 public:
  explicit RepeatVectorLayer(const Options& options);

 private:
  void build(const Shape& input) override { require_rank(input, 2); }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return broadcast_to(expand_dims(x, 1), {x.dim(0), options_.n, x.dim(1)});
  }
};
using RepeatVector = Handle<RepeatVectorLayer>;

struct IdentityOptions {
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& /*option*/) {}
};

/// Returns its inputs.
class IdentityLayer final : public detail::Configured<IdentityOptions> {
 public:
  explicit IdentityLayer(const Options& options);

 private:
  void build_all(const Shapes& /*inputs*/) override {}
  Tensors call_all(TensorSpan inputs, const CallContext& /*context*/) const override { return inputs.to_vector(); }
};
using Identity = Handle<IdentityLayer>;

}  // namespace tinyml::layers
