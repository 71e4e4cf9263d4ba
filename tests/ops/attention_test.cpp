#include "tinyml/ops/attention.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "backends/cpu/kernels/attention/attention_plan.hpp"
#include "support/check_op.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

struct AttentionShape {
  std::int64_t batch, queries, keys, heads, key_heads, width, value_width;

  [[nodiscard]] Tensors operands() const {
    return {normal_data({batch, queries, heads, width}, 1), normal_data({batch, keys, key_heads, width}, 2),
            normal_data({batch, keys, key_heads, value_width}, 3)};
  }
};

Tensor random_mask(const Shape& shape, double share = 0.6) { return uniform_data(shape, 9, 0, 1) < share; }

/// The kernels against the reference, and the fused op against the one made of products and a softmax.
void check_attention(const AttentionShape& shape, const DotProductAttentionOptions& options,
                     bool finite_differences = true) {
  const Tensors x = shape.operands();
  check_op([&](const Tensor& q, const Tensor& k, const Tensor& v) { return dot_product_attention(q, k, v, options); },
           x, {.finite_differences = finite_differences});
  if (options.dropout > 0) return;
  CHECK_THAT(dot_product_attention(x[0], x[1], x[2], options),
             AllClose(attend(attention_weights(x[0], x[1], options), x[2])));
}

TEST_CASE("attention weighs values by the softmax of scaled products", "[ops]") {
  const Tensor query = tensor({std::log(3.0f), 0.0f}, {1, 2, 1, 1});
  const Tensor key = tensor({0.0f, 1.0f}, {1, 2, 1, 1});
  const Tensor value = tensor({4.0f, 8.0f}, {1, 2, 1, 1});
  CHECK_THAT(dot_product_attention(query, key, value), AllClose({1, 2, 1, 1}, {7, 6}));
  CHECK_THAT(dot_product_attention(query, key, value, {.scale = 2}), AllClose({1, 2, 1, 1}, {7.6, 6}));
  CHECK_THAT(dot_product_attention(query, key, value, {.is_causal = true}), AllClose({1, 2, 1, 1}, {4, 6}));
  CHECK_THAT(dot_product_attention(query, key, value, {.sliding_window = 1}), AllClose({1, 2, 1, 1}, {4, 8}));
  CHECK_THAT(dot_product_attention(query, key, value, {.bias = tensor({std::log(3.0f), 0.0f})}),
             AllClose({1, 2, 1, 1}, {6, 5}));
  CHECK_THAT(attention_weights(query, key), AllClose({1, 1, 2, 2}, {0.25, 0.75, 0.5, 0.5}));

  const Tensor second = tensor({false, true}, {1, 2});
  CHECK_THAT(dot_product_attention(query, key, value, {.mask = second, .is_causal = true}),
             AllClose({1, 2, 1, 1}, {6, 8}));
  CHECK_THAT(dot_product_attention(query, key, value, {.query_mask = !second, .unseeing = UnseeingQuery::zeros}),
             AllClose({1, 2, 1, 1}, {7, 0}));
}

TEST_CASE("attention is right on both sides of vector, panel and block edges", "[ops]") {
  check_attention({1, 1, 2, 1, 1, 1, 1}, {});
  check_attention({2, 7, 5, 4, 2, 3, 9}, {});
  check_attention({1, 9, 13, 1, 1, 33, 16}, {});
  check_attention({1, 3, 151, 1, 1, 4, 2}, {}, false);
  check_attention({1, 90, 50, 1, 1, 5, 6}, {.is_causal = true}, false);
}

TEST_CASE("threads share the queries of one attention head", "[ops]") {
  const kernels::AttentionSizes sizes{
      .batch = 1, .queries = 150, .keys = 120, .heads = 1, .key_heads = 1, .key_width = 17, .value_width = 12};
  for (const bool gradient : {false, true})
    REQUIRE(kernels::AttentionPlan(sizes, gradient, nullptr, Workers(2)).parts() == 2);
  const AttentionShape shape{1, sizes.queries, sizes.keys, 1, 1, sizes.key_width, sizes.value_width};
  check_attention(shape, {.is_causal = true}, false);
  check_attention(shape, {.mask = random_mask({1, 1, 1, sizes.keys}), .dropout = 0.2, .seed = 5}, false);
}

TEST_CASE("attention obeys every kind of mask", "[ops]") {
  const AttentionShape shape{2, 10, 7, 2, 1, 2, 3};
  const Shape mask = GENERATE(Shape{2, 1, 1, 7}, Shape{2, 1, 7}, Shape{10, 7}, Shape{2, 2, 10, 7}, Shape{10, 1});
  CAPTURE(to_string(mask));
  check_attention(shape, {.mask = random_mask(mask), .is_causal = true});
  check_attention(
      shape, {.mask = random_mask(mask, 0.4), .query_mask = random_mask({2, 10}), .unseeing = UnseeingQuery::zeros});
}

TEST_CASE("attention keeps to its window, and to a mask, over several blocks", "[ops]") {
  check_attention({1, 70, 40, 1, 1, 2, 2}, {.sliding_window = 5});
  check_attention({1, 30, 33, 2, 2, 2, 2}, {.mask = random_mask({2, 1, 33}), .is_causal = true, .sliding_window = 4});
  check_attention({1, 3, 150, 1, 1, 2, 2}, {.mask = random_mask({3, 150}, 0.02)});
}

TEST_CASE("attention drops the same weights forward and backward, at the given rate", "[ops]") {
  check_attention({2, 26, 9, 2, 1, 2, 3}, {.mask = random_mask({2, 1, 1, 9}), .dropout = 0.3, .seed = 5});
  check_attention({1, 2, 150, 1, 1, 2, 2}, {.dropout = 0.5, .seed = 5});

  // With equal scores and the identity as values, the output is the weights.
  const Tensor flat = zeros({1, 200, 2, 1});
  const Tensor identity = broadcast_to(reshape(eye(200, 200), {1, 200, 1, 200}), {1, 200, 2, 200});
  const auto dropped = [&](double rate, std::int64_t seed) {
    return cast(dot_product_attention(flat, flat, identity, {.dropout = rate, .seed = seed}) == 0, DType::float32);
  };
  const Tensor first = dropped(0.25, 1);
  CHECK_THAT(mean(first), AllClose({}, {0.25}, 0.005));
  for (const Tensor& other : {dropped(0.25, 2), roll(first, 1, 1), roll(first, 1, 2), roll(first, 1, 3)}) {
    CHECK_THAT(mean(first * other), AllClose({}, {0.0625}, 0.005));
  }
  CHECK_THAT(mean(dropped(1, 1)), AllClose({}, {1}, 0));
  CHECK_THAT(mean(dot_product_attention(flat, flat, flat + 1, {.dropout = 0.25, .seed = 1})), AllClose({}, {1}, 0.005));
}

TEST_CASE("attention takes huge scores and no keys, and keeps NaN to its query", "[ops]") {
  const Tensor key = tensor({-1.0f, 1.0f}, {1, 2, 1, 1});
  const Tensor query = tensor({1e30f, -1e30f, std::numeric_limits<float>::quiet_NaN()}, {1, 3, 1, 1});
  CHECK_THAT(dot_product_attention(query, key, key), AllClose({1, 3, 1, 1}, {1, -1, std::nan("")}));
  const Tensor none = zeros({1, 0, 1, 1});
  CHECK_THAT(dot_product_attention(key, none, none), AllClose(zeros_like(key)));
  CHECK(dot_product_attention(none, key, key).shape() == none.shape());
}

TEST_CASE("attention says which shape or option is wrong", "[ops]") {
  const Tensor x = zeros({2, 3, 4, 5});
  CHECK_ERROR(dot_product_attention(zeros({2, 3, 5}), x, x), ShapeError, "attention", "[2, 3, 5]");
  CHECK_ERROR(dot_product_attention(zeros({2, 3, 6, 5}), x, x), ShapeError, "multiple");
  CHECK_ERROR(dot_product_attention(x, x, zeros({2, 4, 4, 5})), ShapeError, "as many keys as values");
  CHECK_ERROR(dot_product_attention(x, x, cast(x, DType::float64)), TypeError, "float64");
  CHECK_ERROR(dot_product_attention(x, x, x, {.mask = ones({2, 3, 3})}), ShapeError, "mask", "[2, 4, 3, 3]");
  CHECK_ERROR(dot_product_attention(x, x, x, {.sliding_window = 0}), ValueError, "window");
  CHECK_ERROR(dot_product_attention(x, x, x, {.dropout = 2}), ValueError, "dropout");
}

}  // namespace
}  // namespace tinyml::testing
