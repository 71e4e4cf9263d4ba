// Second derivatives through the fused attention op.
#include <cmath>

#include "support/op_models.hpp"

namespace tinyml::testing {

TEST_CASE("fused attention has second derivatives", "[autograd]") {
  const Tensor mask = uniform_data({2, 1, 4, 5}, 9, 0, 1) < 0.5;
  const std::vector<DotProductAttentionOptions> all{
      {},
      {.mask = mask, .unseeing = UnseeingQuery::zeros},
      {.mask = mask, .is_causal = true},
      {.scale = 0.7, .sliding_window = 2, .query_mask = mask[{Slice{}, 0, Slice{}, 0}]},
      {.is_causal = true, .query_offset = scalar(1)}};
  const std::size_t chosen = GENERATE_COPY(range<std::size_t>(0, all.size() + 1));
  CAPTURE(chosen);
  const auto attention = [&](const Tensor& q, const Tensor& k, const Tensor& v) {
    return dot_product_attention(q, k, v, all[chosen % all.size()]);
  };
  const Tensors operands{normal_data({2, chosen == all.size() ? 1 : 4, 4, 3}, 1), normal_data({2, 5, 2, 3}, 2),
                         normal_data({2, 5, 2, 2}, 3)};
  check_op(attention, operands, {.second_order = true});
  // A gradient penalty, with its kernels and its graph.
  const auto slopes = grad([&](const Tensors& x) { return sum(square(attention(x[0], x[1], x[2]))); });
  check_op([&](const Tensors& x) { return slopes(x); }, operands, {.tolerance = 1e-4});
}

TEST_CASE("the second derivative of attention drops the same weights, and ignores what no query sees", "[autograd]") {
  const Tensor seen = tensor({true, true, false, true, true});
  const auto slopes = grad([&](const Tensors& x) {
    const Tensor key = where(reshape(seen, {5, 1, 1}), x[1], INFINITY);
    return sum(square(dot_product_attention(x[0], key, x[2], {.mask = seen, .dropout = 0.4, .seed = 5})));
  });
  const auto penalty = [&](const Tensors& x) {
    const Tensors first = slopes(x);
    return sum(square(first[0])) + sum(square(first[1])) + sum(square(first[2]));
  };
  const auto operands = [](std::uint64_t seed) {
    return Tensors{normal_data({3, 4, 4, 3}, seed, DType::float64), normal_data({3, 5, 2, 3}, seed + 1, DType::float64),
                   normal_data({3, 5, 2, 2}, seed + 2, DType::float64)};
  };
  const Tensors x = operands(1);
  const Tensors direction = operands(4);
  const Tensors second = GENERATE(false, true) ? function(grad(penalty))(x) : grad(penalty)(x);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto moved = [&](double step) {
      Tensors near = x;
      near[i] += step * direction[i];
      return penalty(near);
    };
    CHECK_THAT(sum(second[i] * direction[i]), AllClose((moved(1e-6) - moved(-1e-6)) / 2e-6, 1e-6));
  }
}

}  // namespace tinyml::testing
