// The layer that marks the padded steps of a sequence, and the rules by which masks meet.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {

/// The versions of Keras pass masks through some layers differently. A model from a file has the rules of its writer.
enum class MaskRules : std::uint8_t { keras3, keras2 };
[[nodiscard]] OptionNames option_names(MaskRules rules);

namespace detail {

/// Keras has no such option, so it is written only for the older rules.
inline void describe_mask_rules(OptionVisitor& option, MaskRules& rules) {
  if (option.reading() || rules != MaskRules::keras3) option("mask_rules", rules);
}

/// `mask`, which has the leading axes of a tensor of this rank, with axes of size 1 for the rest.
[[nodiscard]] Tensor mask_of_rank(const Tensor& mask, int rank);

}  // namespace detail

namespace layers {

struct MaskingOptions {
  double mask_value = 0;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("mask_value", mask_value); }
};

/// Masks each step whose features all equal `mask_value`, and sets them to 0.
class MaskingLayer final : public detail::Configured<MaskingOptions> {
 public:
  explicit MaskingLayer(const Options& options) : Configured("masking", options) {}

 private:
  void build(const Shape& input) override { require_min_rank(input, 2); }

  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const Tensor mask = any(not_equal(x, options_.mask_value), -1);
    return with_mask(where(expand_dims(mask, -1), x, 0), mask);
  }
};
using Masking = Handle<MaskingLayer>;

}  // namespace layers
}  // namespace tinyml
