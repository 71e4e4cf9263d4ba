// An output depends only on its own inputs, and normalizations stay accurate. True values are sums in double.
#include <cmath>
#include <random>

#include "support/check_op.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

constexpr double outliers[] = {-9999, 1e9, -3e38, HUGE_VAL, NAN};

Tensor in_double(const Tensor& x) { return converted(x, DType::float64); }
Tensor in_float(const Tensor& x) { return converted(x, DType::float32); }

Tensor with_value(const Tensor& x, const std::vector<Slice>& where, double value) {
  return slice_update(x, where, scalar(static_cast<float>(value)));
}

/// One pixel of the first image has the value in all its channels.
Tensor with_pixel(const Tensor& x, double value, std::mt19937& engine) {
  std::vector<Slice> where{{0, 1}};
  for (int axis = 1; axis + 1 < x.rank(); ++axis) {
    const auto at = static_cast<std::int64_t>(engine() % static_cast<std::uint64_t>(x.dim(axis)));
    where.push_back({at, at + 1});
  }
  return with_value(x, where, value);
}

/// The result of `f`, and then the gradient of each input for the given gradient of that result.
Tensors with_gradients(const OpUnderTest& f, const Tensors& inputs, const Tensor& dy) {
  GradientTape tape;
  for (const Tensor& x : inputs) tape.watch(x);
  Tensors results = f(inputs);
  for (const Tensor& gradient : tape.gradient(results.front() * dy, inputs)) results.push_back(gradient);
  return results;
}

Tensors with_gradients_in_double(const OpUnderTest& f, Tensors inputs, const Tensor& dy) {
  for (Tensor& x : inputs) x = in_double(x);
  Tensors results = with_gradients(f, inputs, in_double(dy));
  for (Tensor& x : results) x = in_float(x);
  return results;
}

/// Where the outlier has no effect, the result is as accurate as ever. Elsewhere it is finite only if it should be.
void check_contained(const Tensor& actual, const Tensor& expected, const Tensor& clean) {
  const Tensor apart = expected == clean;
  const auto scale = tinyml::std(clean).item<double>();
  CHECK(describe_mismatch(where(apart, actual, 0), where(apart, expected, 0), 5e-5, scale) == "");
  CHECK(describe_mismatch(isfinite(actual), isfinite(expected), 0) == "");
  const Tensor reached = where(isfinite(expected), expected, 0);
  CHECK(describe_mismatch(where(isfinite(expected), actual, 0), reached, 5e-5, max(abs(reached)).item<double>()) == "");
}

struct ConvCase {
  const char* what;
  Shape x;
  Shape filter;
  ConvOptions options;
};

const std::vector<ConvCase> conv_cases{
    {"square tiles", {2, 14, 15, 32}, {3, 3, 32, 32}, {.padding = Padding::same}},
    {"rows", {2, 7, 20, 24}, {2, 5, 24, 32}, {}},
    {"rows with a stride", {2, 9, 22, 24}, {3, 5, 24, 24}, {.strides = {2, 1}, .padding = Padding::same}},
    {"one dilated row", {2, 100, 32}, {3, 32, 32}, {.padding = Padding::same, .dilation_rate = 3}},
    {"causal", {2, 100, 32}, {3, 32, 32}, {.padding = Padding::causal}},
    {"few filters", {2, 20, 2}, {3, 2, 4}, {}},
    {"few filters and channels", {3, 8, 12, 3}, {3, 3, 3, 2}, {.strides = 2, .padding = Padding::same}},
    {"one channel", {2, 8, 26, 1}, {3, 3, 1, 24}, {}},
    {"one plane", {2, 9, 21, 1}, {3, 3, 1, 1}, {}},
    {"groups", {2, 6, 8, 6}, {3, 3, 2, 6}, {.groups = 3}},
    {"three axes", {2, 4, 4, 8, 2}, {2, 2, 3, 2, 2}, {}}};

}  // namespace

TEST_CASE("an outlier reaches only the sums of a convolution that hold it", "[ops][conv]") {
  const RuntimeGuard guard;
  const ConvCase given = GENERATE(from_range(conv_cases));
  const auto f = [&](const Tensor& x, const Tensor& filter) { return conv(x, filter, given.options); };
  const Tensor x = uniform_data(given.x, 1);
  const Tensor filter = uniform_data(given.filter, 2, -0.01, 0.01);
  const Tensor dy = uniform_data(f(x, filter).shape(), 3);
  const Tensors clean = with_gradients_in_double(f, {x, filter}, dy);
  std::mt19937 engine(1);
  for (const double outlier : {-9999.0, 1e25, HUGE_VAL, double{NAN}}) {
    const Tensor odd_x = with_pixel(x, outlier, engine);
    const Tensor odd_dy = with_pixel(dy, outlier, engine);
    const Tensors expected = with_gradients_in_double(f, {odd_x, filter}, odd_dy);
    for (const std::string& name : instruction_sets()) {
      set_instruction_set(name);
      set_num_threads(static_cast<int>(1 + engine() % 3));
      CAPTURE(given.what, outlier, name, num_threads());
      const Tensors actual = with_gradients(f, {odd_x, filter}, odd_dy);
      const Tensors usual = with_gradients(f, {x, filter}, dy);
      for (const std::size_t i : {0U, 1U}) {
        check_contained(actual[i], expected[i], clean[i]);
        CHECK_THAT(slice(actual[i], 0, {.start = 1}), AllClose(slice(usual[i], 0, {.start = 1}), 0));
      }
    }
  }
}

TEST_CASE("an outlier stays in its windows among tiny values, and among zeros", "[ops][conv]") {
  const ConvCase given = GENERATE(from_range(conv_cases));
  const Tensor filter = uniform_data(given.filter, 2);
  const auto expected = [&](const Tensor& x) { return in_float(conv(in_double(x), in_double(filter), given.options)); };
  std::mt19937 engine(4);
  CAPTURE(given.what);
  for (const auto& [scale, outlier] : {std::pair{1e-6, 0.01}, {0.0, -9999.0}}) {
    const Tensor x = uniform_data(given.x, 1) * scale;
    const Tensor odd_x = with_pixel(x, outlier, engine);
    check_contained(conv(odd_x, filter, given.options), expected(odd_x), expected(x));
  }
}

TEST_CASE("an outlier that no gradient meets leaves a filter's gradient accurate", "[ops][conv]") {
  const ConvCase given = GENERATE(from_range(conv_cases));
  const auto f = [&](const Tensor& x, const Tensor& filter) { return conv(x, filter, given.options); };
  const Tensor x = uniform_data(given.x, 1);
  const Tensor filter = uniform_data(given.filter, 2);
  std::mt19937 engine(2);
  const Tensor odd_x = with_pixel(x, 1e6, engine);
  const Tensor reached = f(cast(odd_x != x, DType::float64), ones(given.filter, DType::float64)) > 0;
  const Tensor dy = where(reached, 0, uniform_data(reached.shape(), 3));
  const Tensor expected = with_gradients_in_double(f, {x, filter}, dy)[2];
  CAPTURE(given.what);
  check_contained(with_gradients(f, {odd_x, filter}, dy)[2], expected, expected);
}

TEST_CASE("a residual, a bias and a clamp are added once to the outputs around an outlier", "[ops][conv]") {
  const ConvCase given = GENERATE(from_range(conv_cases));
  const auto f = [&](TensorSpan in) -> Tensors {
    const Tensor sums = conv(in[0], in[1], given.options) + in[2];
    return {-relu(tanh(in[3]) + sums)};
  };
  const Tensor x = uniform_data(given.x, 1);
  const Tensor filter = uniform_data(given.filter, 2, -0.1, 0.1);
  const Tensor residual = uniform_data(conv(x, filter, given.options).shape(), 3);
  const Tensor bias = uniform_data({residual.dim(-1)}, 4);
  const auto expected = [&](const Tensor& input) {
    return in_float(f(Tensors{in_double(input), in_double(filter), in_double(bias), in_double(residual)}).front());
  };
  std::mt19937 engine(3);
  for (const double outlier : {-9999.0, double{NAN}}) {
    CAPTURE(given.what, outlier);
    const Tensor odd_x = with_pixel(x, outlier, engine);
    const Tensors actual = GraphFunction(f).run(Tensors{odd_x, filter, bias, residual});
    check_contained(actual.front(), expected(odd_x), expected(x));
  }
}

TEST_CASE("a causal convolution keeps the bits of its outputs when later steps change", "[ops][conv]") {
  const RuntimeGuard guard;
  const auto [channels, filters, window] = GENERATE(
      table<std::int64_t, std::int64_t, std::int64_t>({{64, 64, 3}, {32, 48, 5}, {2, 4, 3}, {16, 1, 4}, {1, 24, 7}}));
  const Tensor filter = uniform_data({window, channels, filters}, 1);
  const Tensor tall_filter = uniform_data({window, 3, channels, filters}, 2);
  const PadWidth past{window - 1, 0};
  const auto padded_images = [&](bool time_first) {
    return GraphFunction([&, time_first](TensorSpan in) -> Tensors {
      const Tensor x = tile(expand_dims(in[0], 2), {1, 1, 8, 1});
      if (time_first) return {conv(pad(x, {{}, past, {1, 1}, {}}), tall_filter)};
      return {swapaxes(conv(pad(swapaxes(x, 1, 2), {{}, {1, 1}, past, {}}), swapaxes(tall_filter, 0, 1)), 1, 2)};
    });
  };
  const GraphFunction down = padded_images(true);
  const GraphFunction across = padded_images(false);
  const auto spellings = [&](const Tensor& x) -> Tensors {
    return {conv(x, filter, {.padding = Padding::causal}),
            conv(x, filter, {.padding = Padding::causal, .dilation_rate = 2}),
            conv(pad(x, {{}, past, {}}), filter),
            conv(pad(x, {{}, {past.before, past.before}, {}}), filter),
            conv_transpose(x, swapaxes(filter, 1, 2)),
            down.run(Tensors{x}).front(),
            across.run(Tensors{x}).front()};
  };
  const Tensor x = normal_data({2, 96, channels}, 3);
  for (const std::string& name : instruction_sets()) {
    if (name == "portable" && channels > 2) continue;  // For speed.
    set_instruction_set(name);
    const Tensors clean = spellings(x);
    for (const double later : {0.5, -9999.0, double{NAN}}) {
      const Tensors changed = spellings(with_value(x, {{}, {43, 96}}, later));
      for (std::size_t i = 0; i < clean.size(); ++i) {
        CAPTURE(channels, name, later, i);
        CHECK_THAT(slice(changed[i], 1, {0, 43}), AllClose(slice(clean[i], 1, {0, 43}), 0));
      }
    }
  }
}

TEST_CASE("attention passes no outlier through a key that is hidden", "[ops]") {
  const double outlier = GENERATE(1e9, HUGE_VAL, double{NAN});
  const Tensor steps = arange(70);
  const DotProductAttentionOptions options = GENERATE_COPY(values<DotProductAttentionOptions>(
      {{.is_causal = true}, {.mask = expand_dims(steps, 1) >= steps}, {.sliding_window = 3}}));
  const auto f = [&](const Tensor& q, const Tensor& k, const Tensor& v) {
    return dot_product_attention(q, k, v, options);
  };
  const Tensors inputs{uniform_data({1, 70, 2, 5}, 1), uniform_data({1, 70, 2, 5}, 2), uniform_data({1, 70, 2, 5}, 3)};
  const Tensor dy = uniform_data({1, 70, 2, 5}, 4);
  const Tensors clean = with_gradients(f, inputs, dy);
  CAPTURE(outlier);

  const auto spoilt = [&](const Tensor& x) { return with_value(x, {{}, {40, 41}}, outlier); };
  const auto earlier = [](const Tensor& x) { return slice(x, 1, {0, 36}); };
  const Tensors odd_keys = with_gradients(f, {inputs[0], spoilt(inputs[1]), spoilt(inputs[2])}, dy);
  CHECK_THAT(earlier(odd_keys[0]), AllClose(earlier(clean[0]), 0));
  CHECK_THAT(earlier(odd_keys[1]), AllClose(earlier(clean[1])));

  const Tensor y = f(inputs[0], inputs[1], spoilt(inputs[2]));
  check_contained(y, in_float(f(in_double(inputs[0]), in_double(inputs[1]), in_double(spoilt(inputs[2])))), clean[0]);

  const auto later = [](const Tensor& x) { return slice(x, 1, {43, 70}); };
  const Tensors odd_query = with_gradients(f, {spoilt(inputs[0]), inputs[1], inputs[2]}, spoilt(dy));
  for (const std::size_t i : {2U, 3U}) CHECK_THAT(later(odd_query[i]), AllClose(later(clean[i])));
}

TEST_CASE("a masked step of a recurrence may hold anything", "[ops]") {
  const CellKind cell = GENERATE(CellKind::simple, CellKind::gru_reset_before, CellKind::lstm);
  const std::int64_t columns = cell == CellKind::simple ? 5 : (cell == CellKind::lstm ? 20 : 15);
  const Tensor mask = sequence_mask(tensor({6, 3}), 6);
  const auto f = [&](const Tensor& x, const Tensor& kernel, const Tensor& fed_back) {
    return recurrent(x, {{kernel, fed_back}}, {.cell = cell, .mask = mask}).output;
  };
  Tensors inputs{uniform_data({2, 6, 3}, 1), uniform_data({3, columns}, 2), uniform_data({5, columns}, 3)};
  const Tensor dy = uniform_data({2, 6, 5}, 4);
  const Tensors clean = with_gradients(f, inputs, dy);
  inputs[0] = with_value(inputs[0], {{1, 2}, {3, 6}}, NAN);
  const Tensors changed = with_gradients(f, inputs, dy);
  for (std::size_t i = 0; i < clean.size(); ++i) CHECK_THAT(changed[i], AllClose(clean[i], 0));
}

TEST_CASE("pools, resizing and warps keep an outlier to its own windows", "[ops]") {
  const OpUnderTest f = GENERATE(values<OpUnderTest>(
      {[](const Tensor& x) { return max_pool(relu(x)); },
       [](const Tensor& x) { return max_pool(x, {.pool_size = 3, .strides = 1, .padding = Padding::same}); },
       [](const Tensor& x) { return average_pool(x, {.pool_size = 3, .strides = 2}); },
       [](const Tensor& x) {
         return depthwise_conv(x, full({3, 3, 5, 1}, 0.1, x.dtype()), {.padding = Padding::same});
       },
       [](const Tensor& x) { return resize(x, {24, 7}); }}));
  const Tensor x = uniform_data({2, 8, 10, 5});
  for (const double outlier : outliers) {
    const Tensor odd_x = with_value(x, {{0, 1}, {3, 4}, {4, 5}}, outlier);
    check_contained(f({odd_x})[0], in_float(f({in_double(odd_x)})[0]), in_float(f({in_double(x)})[0]));
  }
  const Tensor holed = with_value(x, {{0, 1}, {3, 4}, {4, 5}}, NAN);
  CHECK_THAT(affine_transform(holed, tensor<float>({1, 0, 0, 0, 1, 0, 0, 0})), AllClose(holed, 0));
}

TEST_CASE("normalizations and their gradients are accurate with outliers, and with a large mean", "[ops]") {
  const RuntimeGuard guard;
  set_num_threads(GENERATE(1, 3));
  const Tensor noise = normal_data({8, 40, 41, 3});
  const std::vector<Slice> corners{{}, {0, 1}, {0, 1}};
  const int kind = GENERATE(range(0, 4));
  const Tensor x = kind == 0   ? with_value(noise, corners, -9999)
                   : kind == 1 ? with_value(noise, {{7, 8}, {39, 40}, {40, 41}}, 1e9)
                   : kind == 2 ? noise + 1e6
                               : with_value(noise + 1e5, corners, 0);
  const std::vector<OpUnderTest> normalizations{
      [](const Tensor& in) { return batch_norm_training(in, {}, {}).output; },
      [](const Tensor& in) { return batch_norm_training(in, {}, {}, {.axis = 1}).output; },
      [](const Tensor& in) { return layer_norm(in, {}, {}, {.axes = {2, 3}}); },
      [](const Tensor& in) { return layer_norm(in, {}, {}, {.axes = {0, 1, 2}}); },
      [](const Tensor& in) { return rms_norm(in, {}, {.axes = {0, 1, 2}}); },
      [](const Tensor& in) { return var(in, {0, 1, 2}); },
      [](const Tensor& in) { return tinyml::std(in, {1, 2, 3}); }};
  for (std::size_t i = 0; i < normalizations.size(); ++i) {
    const Tensor dy = uniform_data(normalizations[i]({x})[0].shape(), 2);
    const Tensors actual = with_gradients(normalizations[i], {x}, dy);
    const Tensors expected = with_gradients_in_double(normalizations[i], {x}, dy);
    CAPTURE(kind, i, num_threads());
    CHECK_THAT(actual[0], AllClose(expected[0], 1e-5));
    CHECK(describe_mismatch(actual[1], expected[1], 1e-5, max(abs(expected[1])).item<double>()) == "");
  }
}

TEST_CASE("a value whose square overflows is normalized too", "[ops]") {
  const Tensor x = tensor<float>({1, -1e30F, 2, 3, 0}, {1, 5});
  const AllClose standard({1, 5}, {0.5, -2, 0.5, 0.5, 0.5});
  CHECK_THAT(layer_norm(x, {}, {}), standard);
  CHECK_THAT(batch_norm_training(x, {}, {}, {.axis = 0}).output, standard);
  CHECK_THAT(rms_norm(x, {}), AllClose({1, 5}, {0, -std::sqrt(5), 0, 0, 0}));
}

TEST_CASE("layers find the moments of data with a large mean or an outlier", "[layers]") {
  const Tensor noise = normal_data({6, 500, 2});
  const Tensor x = GENERATE_COPY(noise + 1e6, with_value(noise, {{}, {0, 1}}, -9999));
  const Tensor variance = in_float(var(in_double(x), {0, 1}));

  const layers::Normalization adapted;
  adapted->adapt(Dataset::from_tensor_slices(x).batch(1));
  CHECK_THAT(adapted->variance(), AllClose(variance));

  const bool masked = GENERATE(false, true);
  const int replicas = GENERATE(1, 2);
  const layers::BatchNormalization norm({.momentum = 0, .synchronized = true});
  const Sequential model = masked ? Sequential(Input({.shape = {500, 2}}), layers::Masking(), norm)
                                  : Sequential(Input({.shape = {500, 2}}), norm);
  model.compile({.optimizer = "sgd", .loss = "mse", .strategy = {"mirrored", replicas}});
  model.train_on_batch(x, noise);
  CHECK_THAT(norm->moving_variance().value(), AllClose(variance));
}

}  // namespace tinyml::testing
