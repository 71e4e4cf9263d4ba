// The layer that turns each sample into a vector.
#pragma once
#include <string>

#include "tinyml/layers/data_format.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {

struct FlattenOptions {
  /// With `channels_first`, the channels are moved last beforehand, so that both formats give the same order.
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("data_format", data_format); }
};

/// [batch, ...] -> [batch, the product of the other sizes].
class FlattenLayer final : public detail::Configured<FlattenOptions> {
 public:
  explicit FlattenLayer(const Options& options = {}) : Configured("flatten", options) {}

 private:
  void build(const Shape& input) override { require_min_rank(input, 1); }

  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const bool reorder = options_.data_format == DataFormat::channels_first && x.rank() > 2;
    return reshape(reorder ? moveaxis(x, 1, -1) : x, {x.dim(0), x.shape().slice(1).elements()});
  }
};
using Flatten = Handle<FlattenLayer>;

}  // namespace tinyml::layers
