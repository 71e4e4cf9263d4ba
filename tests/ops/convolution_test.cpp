#include "tinyml/ops/convolution.hpp"

#include <random>

#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/winograd/winograd.hpp"
#include "support/check_op.hpp"

namespace tinyml::testing {
namespace {

void check_conv(const Shape& x, const Shape& filter, const ConvOptions& options, const CheckOptions& checks = {}) {
  CAPTURE(to_string(x), to_string(filter), to_string(options.strides), to_string(options.padding),
          to_string(options.dilation_rate), options.groups);
  check_op([&](const Tensor& input, const Tensor& weights) { return conv(input, weights, options); },
           {uniform_data(x, 1), uniform_data(filter, 2)}, checks);
}

}  // namespace

TEST_CASE("conv gives the sums worked out by hand", "[ops][conv]") {
  const Tensor line = tensor<float>({1, 2, 3, 4, 5}, {1, 5, 1});
  const Tensor pair = tensor<float>({1, 10}, {2, 1, 1});
  CHECK_THAT(conv1d(line, pair), AllClose({1, 4, 1}, {21, 32, 43, 54}));
  CHECK_THAT(conv1d(line, pair, {.strides = 2, .padding = Padding::same}), AllClose({1, 3, 1}, {21, 43, 5}));
  CHECK_THAT(conv1d(line, pair, {.padding = Padding::causal, .dilation_rate = 2}),
             AllClose({1, 5, 1}, {10, 20, 31, 42, 53}));
  CHECK_THAT(conv2d(tensor<float>({1, 2, 3, 4, 5, 6}, {1, 2, 3, 1}), tensor<float>({1, 10, 100, 1000}, {2, 2, 1, 1})),
             AllClose({1, 1, 2, 1}, {5421, 6532}));

  const Tensor pixel = tensor<float>({1, 2}, {1, 1, 2});
  CHECK_THAT(conv1d(pixel, tensor<float>({3, 4, 5, 6}, {1, 1, 4}), {.groups = 2}), AllClose({1, 1, 4}, {3, 4, 10, 12}));
  CHECK_THAT(depthwise_conv(pixel, tensor<float>({3, 4, 5, 6}, {1, 2, 2})), AllClose({1, 1, 4}, {3, 4, 10, 12}));
  CHECK_THAT(conv_transpose(tensor<float>({1, 2}, {1, 2, 1}), tensor<float>({1, 10, 100}, {3, 1, 1}), {.strides = 2}),
             AllClose({1, 5, 1}, {1, 10, 102, 20, 200}));
}

TEST_CASE("conv is right on each of its paths", "[ops][conv]") {
  constexpr CheckOptions kernels_only{.finite_differences = false};
  SECTION("few filters, where several pixels share a vector") {
    check_conv({3, 8, 14, 1}, {3, 3, 1, 1}, {}, {.second_order = true});
    check_conv({2, 5, 8, 8}, {3, 3, 8, 8}, {.padding = Padding::same});
    check_conv({2, 7, 12, 3}, {3, 3, 3, 2}, {.strides = 2, .padding = Padding::same});
  }
  SECTION("pointwise") {
    check_conv({2, 3, 5, 17}, {1, 1, 17, 33}, {});
    check_conv({2, 3, 5, 7}, {1, 1, 7, 1}, {});
    check_conv({2, 4, 5, 7}, {1, 1, 7, 16}, {.strides = 2});
  }
  SECTION("images cut into bands") {
    check_conv({1, 40, 31, 2}, {3, 2, 2, 17}, {.padding = Padding::same}, kernels_only);
    check_conv({2, 1201, 2}, {3, 2, 16}, {.padding = Padding::causal}, kernels_only);
  }
  SECTION("a filter larger than the cache blocks") { check_conv({1, 3, 4, 130}, {3, 3, 130, 120}, {}, kernels_only); }
  SECTION("no images or no channels") {
    check_conv({0, 4, 3}, {2, 3, 5}, {});
    check_conv({2, 4, 0}, {2, 0, 5}, {});
  }
}

TEST_CASE("conv is right for random geometries", "[ops][conv]") {
  std::mt19937 engine(GENERATE(range(0U, 30U)));
  const auto draw = [&](std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine() % static_cast<std::uint64_t>(high - low + 1));
  };
  const std::int64_t spatial = draw(1, 3);
  ConvOptions options{.strides = {},
                      .padding = static_cast<Padding>(draw(0, spatial == 1 ? 2 : 1)),
                      .dilation_rate = {},
                      .groups = draw(0, 2) == 0 ? draw(2, 3) : 1};
  Shape x{draw(1, 3)};
  Shape filter;
  for (std::int64_t axis = 0; axis < spatial; ++axis) {
    filter.push_back(draw(1, spatial == 3 ? 2 : 4));
    options.strides.push_back(draw(1, 3));
    options.dilation_rate.push_back(draw(0, 3) == 0 ? 2 : 1);
    const std::int64_t least =
        options.padding == Padding::valid ? (filter.back() - 1) * options.dilation_rate.back() + 1 : 1;
    x.push_back(least + draw(0, 12 / spatial));
  }
  filter.push_back(draw(1, 6));
  x.push_back(filter.back() * options.groups);
  filter.push_back(draw(1, 35 / options.groups) * options.groups);
  check_conv(x, filter, options);
}

TEST_CASE("depthwise_conv is right around vector and tile edges", "[ops][conv]") {
  const auto [x, filter, options] = GENERATE(table<Shape, Shape, DepthwiseConvOptions>(
      {{{2, 4, 15, 17}, {3, 3, 17, 1}, {.padding = Padding::same}},
       {{1, 5, 16, 16}, {3, 3, 16, 1}, {.strides = 2, .padding = Padding::same}},
       {{2, 3, 7, 33}, {3, 3, 33, 1}, {.padding = Padding::same}},
       {{2, 5, 9, 3}, {3, 3, 3, 1}, {.strides = 2}},
       {{1, 4, 13, 9}, {5, 5, 9, 1}, {.padding = Padding::same}},
       {{1, 3, 27, 8}, {3, 5, 8, 1}, {.strides = 2, .padding = Padding::same}},
       {{1, 3, 9, 5}, {5, 5, 5, 1}, {.strides = 2, .padding = Padding::same}},
       {{2, 11, 8}, {3, 8, 1}, {.padding = Padding::causal}},
       {{1, 6, 16, 3}, {2, 4, 3, 3}, {.dilation_rate = 2}},
       {{2, 2, 2, 5}, {5, 5, 5, 1}, {.padding = Padding::same}},
       {{3, 9, 1}, {2, 1, 1}, {.padding = Padding::causal}},
       {{1, 3, 3, 6, 4}, {2, 2, 2, 4, 1}, {.padding = Padding::same}}}));
  CAPTURE(to_string(x), to_string(filter));
  check_op([settings = options](const Tensor& input,
                                const Tensor& weights) { return depthwise_conv(input, weights, settings); },
           {uniform_data(x, 1), uniform_data(filter, 2)});
}

TEST_CASE("conv_transpose has Keras's output sizes, and gradients", "[ops][conv]") {
  const auto [options, expected] =
      GENERATE(table<ConvTransposeOptions, Shape>({{{.strides = {2, 3}}, {2, 9, 9, 5}},
                                                   {{.strides = 2, .padding = Padding::same}, {2, 8, 6, 5}},
                                                   {{.strides = 2, .output_padding = {1, 0}}, {2, 10, 6, 5}},
                                                   {{.dilation_rate = 2}, {2, 8, 5, 5}}}));
  const auto transposed = [settings = options](const Tensor& x, const Tensor& filter) {
    return conv_transpose(x, filter, settings);
  };
  const Tensors inputs{uniform_data({2, 4, 3, 3}, 1), uniform_data({3, 2, 5, 3}, 2)};
  CHECK(transposed(inputs[0], inputs[1]).shape() == expected);
  check_op(transposed, inputs, {.second_order = true});
}

TEST_CASE("convolutions name what does not fit", "[ops][conv]") {
  const Tensor x = zeros({1, 4, 4, 3});
  CHECK_ERROR(conv2d(x, zeros({3, 3, 2, 8})), ShapeError, "[3, 3, 2, 8]", "[1, 4, 4, 3]");
  CHECK_ERROR(conv2d(x, zeros({5, 3, 3, 8})), ShapeError, "spans 5", "only 4");
  CHECK_ERROR(conv2d(x, zeros({1, 1, 1, 8}), {.groups = 3}), ShapeError, "8 filters", "3 groups");
  CHECK_ERROR(conv1d(x, zeros({3, 3, 3, 8})), ShapeError, "conv1d", "rank 3");
  CHECK_ERROR(conv2d(x, zeros({3, 3, 3, 8}), {.strides = 0}), ValueError, "strides");
  CHECK_ERROR(conv2d(x, zeros({3, 3, 3, 8}), {.padding = Padding::causal}), ValueError, "causal");
  CHECK_ERROR(conv_transpose(x, zeros({3, 3, 8, 2})), ShapeError, "conv_transpose", "2 channels");
  CHECK_ERROR(conv_transpose(x, zeros({3, 3, 8, 3}), {.output_padding = 1}), ValueError, "output_padding");
  CHECK_ERROR(conv2d(zeros({1, 4, 4, 3}, DType::int32), zeros({3, 3, 3, 8}, DType::int32)), TypeError, "floating");
}

TEST_CASE("a wide 3x3 convolution, which goes by Winograd's method, is right at ragged edges", "[ops]") {
  const auto [channels, filters, padding] =
      GENERATE(table<std::int64_t, std::int64_t, Padding>({{32, 32, Padding::valid}, {26, 35, Padding::same}}));
  check_op([edges = padding](const Tensor& x, const Tensor& filter) { return conv2d(x, filter, {.padding = edges}); },
           {uniform_data({3, 18, 15, channels}, 1), uniform_data({3, 3, channels, filters}, 2)},
           {.finite_differences = false});
}

TEST_CASE("each of Winograd's methods gives the direct sums, for any window and at any edge", "[ops]") {
  using namespace kernels;
  const RuntimeGuard guard;
  const auto seed = static_cast<unsigned>(GENERATE(range(0, 24)));
  std::mt19937 engine(seed);
  const auto draw = [&](std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine() % static_cast<std::uint64_t>(high - low + 1));
  };
  const auto axis = [&](std::int64_t window, std::int64_t stride, std::int64_t dilation, std::int64_t most_outputs) {
    ConvAxis made{.output = draw(1, most_outputs), .window = window, .stride = stride, .dilation = dilation};
    made.pad_before = draw(0, made.reach(1) - 1);
    made.input = std::max<std::int64_t>(made.reach(made.output) - made.pad_before - draw(0, made.reach(1) - 1), 1);
    return made;
  };
  // Every sixth filter is large enough for the threads to divide it.
  const bool square = seed % 3 == 0;
  const std::int64_t least = seed % 6 == 1 ? 150 : 1;
  const std::int64_t side = least > 1 ? 6 : 40;
  const ConvShape shape{
      .batch = draw(1, 3),
      .channels = draw(least, least + 20),
      .filters = draw(least, least + 40),
      .axes = {ConvAxis{},
               square ? axis(3, 1, 1, side) : axis(draw(1, 3), draw(1, 2), draw(1, 2), seed % 4 == 2 ? 1 : side),
               square ? axis(3, 1, 1, side) : axis(draw(3, 7), 1, draw(1, 3), side)}};
  const Workers workers(static_cast<int>(draw(1, 3)));
  const std::int64_t outputs = shape.batch * shape.output_pixels() * shape.filters;
  const auto data = [&](std::int64_t count) { return uniform_data({count}, engine()).to_vector<float>(); };
  const std::vector<float> x = data(shape.batch * shape.input_pixels() * shape.channels);
  const std::vector<float> filter = data(shape.filter_size()), bias = data(shape.filters), dy = data(outputs);
  const Epilogue epilogue = seed % 2 == 0 ? Epilogue{.bias = bias.data(), .low = 0}
                                          : Epilogue{.addend = dy.data(), .gate = dy.data(), .high = 2};
  const auto result_of = [](std::int64_t count, std::int64_t scratch_bytes, const auto& compute) {
    std::vector<float> result(static_cast<std::size_t>(count));
    std::vector<float> scratch(static_cast<std::size_t>(scratch_bytes) / sizeof(float));
    compute(result.data(), reinterpret_cast<std::byte*>(scratch.data()));
    return tensor(result);
  };

  for (const std::string& name : instruction_sets()) {
    set_instruction_set(name);
    CAPTURE(seed, name);
    const Tensor y =
        result_of(outputs, convolve_scratch_bytes(shape, false, workers), [&](float* out, std::byte* scratch) {
          convolve(shape, x.data(), filter.data(), false, out, epilogue, scratch, workers);
        });
    const Tensor dfilter = result_of(shape.filter_size(), filter_gradient_scratch_bytes(shape, workers),
                                     [&](float* out, std::byte* scratch) {
                                       conv_filter_gradient(shape, x.data(), dy.data(), out, scratch, workers);
                                     });
    const WinogradMethod& method = square && seed % 2 == 0 ? winograd_squares : winograd_rows;
    std::vector<float> transformed(static_cast<std::size_t>(method.filter_floats(shape)));
    method.transform_filter(shape, filter.data(), false, transformed.data(), workers);
    const Tensor fast_y = result_of(outputs, method.scratch_bytes(shape, workers), [&](float* out, std::byte* scratch) {
      method.convolve(shape, x.data(), transformed.data(), out, epilogue, scratch, workers);
    });
    const Tensor fast_dfilter = result_of(shape.filter_size(), method.filter_gradient_scratch_bytes(shape, workers),
                                          [&](float* out, std::byte* scratch) {
                                            method.filter_gradient(shape, x.data(), dy.data(), out, scratch, workers);
                                          });
    // The sums are of terms of about 1/3.
    CHECK(describe_mismatch(fast_y, y, 1e-5, std::sqrt(shape.patch_size())) == "");
    CHECK(describe_mismatch(fast_dfilter, dfilter, 1e-5, std::sqrt(outputs / shape.filters)) == "");
  }
}

TEST_CASE("convolutions that go by Winograd's method along the width have the right gradients", "[ops]") {
  constexpr CheckOptions kernels_only{.finite_differences = false};
  check_conv({2, 150, 33}, {5, 33, 40}, {.padding = Padding::causal, .dilation_rate = 4}, kernels_only);
  check_conv({2, 9, 22, 24}, {3, 5, 24, 24}, {.strides = {2, 1}, .padding = Padding::same}, kernels_only);
  check_conv({2, 7, 20, 24}, {2, 7, 24, 32}, {.dilation_rate = {2, 1}}, kernels_only);
}

TEST_CASE("a convolution of one channel with one filter is right at every width", "[ops]") {
  const std::int64_t width = GENERATE(12, 20, 37);
  const ConvOptions options{.padding = width == 20 ? Padding::same : Padding::valid,
                            .dilation_rate = {width == 37 ? 2 : 1, 1}};
  check_op(
      [&](const Tensor& x, const Tensor& filter) { return conv2d(x, filter, options); },
      {uniform_data({width == 12 ? 1 : 9, width - 3, width, 1}, 1), uniform_data({3, width == 20 ? 5 : 3, 1, 1}, 2)},
      {.finite_differences = false});
}

TEST_CASE("a filter too large for each thread to copy has the right gradient", "[ops]") {
  check_op(
      [](const Tensor& x, const Tensor& filter) { return conv2d(x, filter, {.strides = 2, .padding = Padding::same}); },
      {uniform_data({9, 9, 10, 89}, 1), uniform_data({3, 3, 89, 83}, 2)}, {.finite_differences = false});
}

}  // namespace tinyml::testing
