// Dilations, strides, paddings and windows that are far larger than the image cost no more than the image.
#include "support/check_op.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {

TEST_CASE("with a huge dilation, only the centre of a window meets the image", "[ops][conv]") {
  const std::int64_t huge = GENERATE(20000, INT32_MAX);
  const Tensor x = uniform_data({2, 5, 5, 8}, 1);
  const Tensor filter = uniform_data({3, 3, 8, 8}, 2);
  const Tensor centre = slice(filter, {{1, 2}, {1, 2}});
  const auto dilated = [&](const Tensor& input, const Tensor& weights) {
    return conv(input, weights, {.padding = Padding::same, .dilation_rate = huge});
  };
  CHECK_THAT(dilated(x, filter), AllClose(conv(x, centre)));
  check_op(dilated, {x, filter});
  CHECK_THAT(conv_transpose(x, filter, {.padding = Padding::same, .dilation_rate = huge}),
             AllClose(conv_transpose(x, centre)));
  const Tensor plain = slice(filter, -1, {0, 1});
  CHECK_THAT(depthwise_conv(x, plain, {.padding = Padding::same, .dilation_rate = huge}),
             AllClose(x * reshape(slice(centre, -1, {0, 1}), {8})));
}

TEST_CASE("convolutions with scattered patches are right, and so are their gradients", "[ops][conv]") {
  const auto [x, filter, options] = GENERATE(table<Shape, Shape, ConvOptions>(
      {{{3, 30, 4}, {2, 4, 70}, {.padding = Padding::causal, .dilation_rate = INT32_MAX}},
       {{2, 5, 9, 6}, {3, 3, 2, 9}, {.padding = Padding::same, .dilation_rate = {20000, 2}, .groups = 3}},
       {{2, 20, 20, 1}, {3, 3, 1, 1}, {.padding = Padding::same, .dilation_rate = 20000}},
       {{1, 3, 4, 5, 9}, {3, 2, 3, 9, 5}, {.padding = Padding::same, .dilation_rate = {INT32_MAX, 1, INT32_MAX}}},
       {{1, 41, 41, 3}, {3, 3, 3, 4}, {.strides = 20, .padding = Padding::same}},
       {{2, 5, 5, 4}, {3, 3, 4, 3}, {.strides = INT32_MAX, .padding = Padding::same}},
       {{2, 5, 5, 4}, {1, 1, 4, 3}, {.strides = INT32_MAX}}}));
  CAPTURE(to_string(x), to_string(filter));
  check_op([settings = options](const Tensor& input, const Tensor& weights) { return conv(input, weights, settings); },
           {uniform_data(x, 1), uniform_data(filter, 2)}, {.finite_differences = false});
}

TEST_CASE("a graph does not write out a huge pad before a convolution", "[ops][conv]") {
  const Tensor x = uniform_data({1, 5, 5, 8}, 1);
  const Tensor filter = uniform_data({2, 2, 8, 8}, 2);
  const GraphFunction f([&](TensorSpan in) -> Tensors {
    return {relu(conv(pad(in[0], {{}, {200000, 0}, {200000, 0}, {}}), filter, {.dilation_rate = 200000}))};
  });
  CHECK_THAT(f.run(Tensors{x}).front(), AllClose(relu(conv(x, slice(filter, {{1, 2}, {1, 2}})))));
}

TEST_CASE("a pool with a huge window takes the whole image", "[ops]") {
  const Tensor x = distinct_data({2, 3, 4, 5, 2});
  const PoolOptions options{.pool_size = INT32_MAX, .padding = Padding::same};
  CHECK_THAT(max_pool(x, options), AllClose(max(x, {1, 2, 3}, {.keepdims = true})));
  CHECK_THAT(average_pool(x, options), AllClose(mean(x, {1, 2, 3}, {.keepdims = true})));
  check_op([&](const Tensor& input) { return max_pool(input, options) + average_pool(input, options); }, {x});
}

}  // namespace tinyml::testing
