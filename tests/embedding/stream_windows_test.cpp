// Streams through padding, slices and windows: along any axis, and with the delay that looking ahead needs.
#include "support/check_stream.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/layers.hpp"

namespace tinyml::testing {
namespace {

struct StreamCase {
  std::string name;
  std::int64_t delay;
  StreamBody body;
};

Tensor filtered(const Tensor& x, std::int64_t taps, const ConvOptions& options = {}) {
  return conv1d(x, uniform_data({taps, x.dim(-1), 8}, 5, -0.4, 0.4), options) + 0.25;
}

Tensor centred(const Tensor& x, std::int64_t taps = 3) { return filtered(x, taps, {.padding = Padding::same}); }

Tensor leaky_sums(const Tensor& x) {
  const auto step = [](const Tensor& level, const Tensor& next) { return std::pair{level * 0.9 + next + 1, level}; };
  return swapaxes(scan(step, ones({x.dim(0), x.dim(2)}), swapaxes(x, 0, 1)).second, 0, 1);
}

void check_stream_cases(const std::vector<StreamCase>& cases, std::initializer_list<std::int64_t> blocks) {
  const Tensor x = uniform_data({2, 48, 8});
  for (const auto& [name, delay, body] : cases) {
    INFO(name);
    for (const std::int64_t block : blocks) CHECK(check_stream(stream_model(body), x, block) == delay);
  }
}

/// y[i] = x[i + 1] - x[i], which lacks the last step.
struct StepDifference {
  static constexpr std::string_view name = "StepDifference";
  std::int64_t first = 0;  ///< What its rule says.

  static TensorSpec infer(SpecSpan x) { return {x[0].dtype, x[0].shape.with(1, x[0].shape[1] - 1)}; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan /*inputs*/) const {
    return {{.kind = AxisRule::Kind::window, .input_axes = {1}, .output_axes = {1}, .window = {first, 2}}};
  }
  static void reference(const KernelCall& call) { run(call); }
  static void run(const KernelCall& call) {
    const std::int64_t width = call.input().shape()[2];
    const std::int64_t row = call.output().shape()[1] * width;
    for (std::int64_t i = 0; i < call.output().size(); ++i) {
      const float* const x = call.input().data<float>() + i + i / row * width;
      call.output().data<float>()[i] = x[width] - x[0];
    }
  }
};

}  // namespace

TEST_CASE("causal padding, in any spelling, streams with no delay", "[embedding]") {
  const Variable token(uniform_data({1, 2, 8}, 3));
  check_stream_cases(
      {{"pad, then convolve", 0, [](const Tensor& x) { return filtered(pad_time(x, 8, 0), 3, {.dilation_rate = 4}); }},
       {"pad both sides, then trim", 0,
        [](const Tensor& x) { return slice(filtered(pad_time(x, 4, 4), 5), 1, {.stop = -4}); }},
       {"trim to the input's length", 0,
        [](const Tensor& x) { return x + slice(tanh(filtered(pad_time(x, 2, 2), 3)), 1, {0, x.dim(1)}); }},
       {"ops between padding and window", 0,
        [](const Tensor& x) {
          return filtered(exp(pad_time(x, 2, 0, {.constant_values = -1})) + pad_time(x, 2, 0), 3);
        }},
       {"two pads", 0,
        [](const Tensor& x) { return filtered(pad_time(pad_time(x, 1, 0, {.constant_values = 2}), 2, 0), 4); }},
       {"the first step as padding", 0,
        [](const Tensor& x) { return filtered(pad_time(x, 3, 0, {PadMode::edge}), 4); }},
       {"a delay", 0, [](const Tensor& x) { return x - slice(pad_time(x, 5, 0), 1, {.stop = -5}); }},
       {"a delay that trims first", 0, [](const Tensor& x) { return x - pad_time(slice(x, 1, {.stop = -2}), 2, 0); }},
       {"a delay with learned first steps", 0,
        [&](const Tensor& x) {
          return x * concatenate({broadcast_to(token, {x.dim(0), 2, 8}), slice(x, 1, {.stop = -2})}, 1);
        }},
       {"average pooling", 0, [](const Tensor& x) { return average_pool1d(pad_time(x, 2, 0), {3, 1}); }},
       {"max pooling", 0,
        [](const Tensor& x) { return max_pool1d(pad_time(x - 2, 3, 0, {.constant_values = -HUGE_VAL}), {4, 1}); }},
       {"cumsum", 0, [](const Tensor& x) { return cumsum(x, 1) * cumsum(x > 0, 1, {.exclusive = true}); }},
       {"a transposed convolution", 0,
        [](const Tensor& x) { return conv_transpose(x, uniform_data({5, 3, 8}), {.strides = 2}); }}},
      {1, 3, 16});
}

TEST_CASE("a model that looks a fixed way ahead streams with that delay", "[embedding]") {
  const layers::LSTM lstm({.units = 3, .bias_initializer = initializers::Constant{0.5F}, .return_sequences = true});
  static_cast<void>(lstm(zeros({1, 1, 8})));
  check_stream_cases(
      {{"same padding", 2, [](const Tensor& x) { return centred(x, 5); }},
       {"no padding", 6, [](const Tensor& x) { return filtered(x, 7); }},
       {"a stack, whose padding hides what comes before the start", 3,
        [](const Tensor& x) { return centred(centred(x), 5); }},
       {"branches with different delays", 3, [](const Tensor& x) { return x * centred(x) + centred(x, 7); }},
       {"a difference", 1, [](const Tensor& x) { return slice(x, 1, {.start = 1}) - slice(x, 1, {.stop = -1}); }},
       {"zeros for the last steps", 4, [](const Tensor& x) { return pad_time(slice(x, 1, {.stop = -4}), 0, 4); }},
       {"an average that leaves padding out", 2,
        [](const Tensor& x) { return average_pool1d(x, {5, 1, Padding::same}); }},
       {"a maximum of negative numbers", 1, [](const Tensor& x) { return max_pool1d(x - 2, {3, 1, Padding::same}); }},
       {"pooling over two axes", 2,
        [](const Tensor& x) { return average_pool2d(expand_dims(centred(x), -1), {3, {1, 2}, Padding::same}); }},
       {"reflection", 2, [](const Tensor& x) { return filtered(pad_time(x, 2, 2, {PadMode::reflect}), 5); }},
       {"reflection at the start alone", 3,
        [](const Tensor& x) { return filtered(pad_time(x, 3, 0, {PadMode::reflect}), 4); }},
       {"a symmetric start", 2, [](const Tensor& x) { return filtered(pad_time(x, 3, 0, {PadMode::symmetric}), 4); }},
       {"cumsum", 1, [](const Tensor& x) { return cumsum(centred(x), 1); }},
       {"a recurrence", 2, [&](const Tensor& x) { return lstm(centred(x, 5)); }},
       {"scan", 2, [](const Tensor& x) { return leaky_sums(centred(x, 5)); }},
       {"steps merged with the batch", 1,
        [](const Tensor& x) { return reshape(reshape(x, {-1, 8}) * reshape(centred(x), {-1, 8}), x.shape()); }},
       {"an op of the user's", 1, [](const Tensor& x) { return apply(StepDifference{}, x); }}},
      {1, 3, 16});
}

TEST_CASE("a delay counts the output's steps, through strides and reshapes", "[embedding]") {
  const auto alternating = [](const Tensor& x) {
    return centred(x) * expand_dims(tile(tensor({1.0F, -1.0F}), {x.dim(1) / 2}), 1);
  };
  check_stream_cases(
      {{"a stride", 1, [](const Tensor& x) { return filtered(x, 4, {.strides = 2, .padding = Padding::same}); }},
       {"pooling pairs", 1, [](const Tensor& x) { return max_pool1d(centred(x), {2}); }},
       {"every other step", 0, [](const Tensor& x) { return slice(centred(x), 1, {.step = 2}); }},
       {"stacked frames", 1, [](const Tensor& x) { return reshape(centred(x), {x.dim(0), -1, 16}); }},
       {"repeated steps", 3, [](const Tensor& x) { return repeat(centred(x), 3, 1); }},
       {"a pattern that each block repeats", 1, alternating}},
      {2, 6, 16});
}

TEST_CASE("a branch that has the steps inside gets them a whole block late", "[embedding]") {
  const Variable doubles(scalar(true), {.trainable = false});
  const Model model = stream_model([&](const Tensor& x) {
    const Tensor y = filtered(x, 3);
    return cond(doubles.value(), [&] { return y * 2; }, [&] { return y + 1; });
  });
  CHECK(check_stream(model, uniform_data({2, 24, 8}), 1) == 2);
  CHECK(check_stream(model, uniform_data({2, 24, 8}), 4) == 4);
}

TEST_CASE("the steps before a delayed sequence's first fail no check of indices", "[embedding]") {
  const Tensor table = uniform_data({4, 3});
  const Variable yes(scalar(true), {.trainable = false});
  // They are from 1 to 3 for any two steps of the input, and below -4 if one is missing.
  const auto ids = [](const Tensor& x) {
    const Tensor level = where(x > 0, 11.0F, 10.0F);
    return cast(average_pool1d(level, {2, 1}) * 2 - 19, DType::int32);
  };
  const auto look_up = [&](const Tensor& indices) { return take(table, indices, 0); };
  const std::vector<StreamBody> bodies{[&](const Tensor& x) { return look_up(ids(x)); },
                                       [&](const Tensor& x) { return look_up(pad_time(ids(x), 2, 0)); },
                                       [&](const Tensor& x) {
                                         const Tensor all = ids(x);
                                         return cond(
                                             yes.value(), [&] { return look_up(all); }, [&] { return -look_up(all); });
                                       }};
  for (const StreamBody& body : bodies) {
    for (const std::int64_t block : {1, 4}) check_stream(stream_model(body), uniform_data({2, 24, 8}), block);
  }
}

TEST_CASE("blocks of one step stream though one step takes other ops than several", "[embedding]") {
  const auto transposed = [](const Tensor& x) {
    return x.dim(1) == 1 ? reshape(x, {x.dim(0), 8, 1}) : swapaxes(x, 1, 2);
  };
  CHECK(check_stream(stream_model(transposed), uniform_data({2, 8, 8}), 1, {}, 2) == 0);
  // The zeros are too many for 2 steps, and broadcast with 1.
  const auto with_past = [](const Tensor& x) {
    return x + concatenate({zeros({x.dim(0), 4, 8}), slice(x, 1, {0, -4})}, 1);
  };
  CHECK(check_stream(stream_model(with_past), uniform_data({2, 16, 8}), 1) == 0);
}

TEST_CASE("a spectrogram streams in blocks shorter than its frames", "[embedding]") {
  const bool center = GENERATE(false, true);
  const Model model = stream_model(
      [&](const Tensor& x) {
        return stft(x, {.frame_length = 40, .frame_step = 16, .window = hamming_window(40), .center = center});
      },
      {open_dim});
  // Frame 0 ends at sample 39, or centred at sample 20: in the third step of 16, or in the second.
  for (const std::int64_t block : {16, 48})
    CHECK(check_stream(model, uniform_data({2, 192}), block) == (center ? 1 : 2));
}

TEST_CASE("windows without padding may span thousands of steps", "[embedding]") {
  const Sequential wide(Input({.shape = {open_dim, 8}}),
                        layers::Conv1D({.filters = 2, .kernel_size = 3, .dilation_rate = 1000}));
  CHECK(check_stream(wide, uniform_data({1, 2112, 8}), 64) == 2000);
}

TEST_CASE("time may be any axis", "[embedding]") {
  const auto channels_first = [](const Tensor& x) {
    return swapaxes(filtered(swapaxes(pad(x, {{}, {}, {2, 0}}), 1, 2), 3), 1, 2);
  };
  const Model model = stream_model(channels_first, {3, open_dim});
  for (const int axis : {2, -1}) CHECK(check_stream(model, uniform_data({2, 3, 12}), 4, {.axis = axis}, 2) == 0);
  CHECK(check_stream(stream_model([](const Tensor& x) { return cumsum(x, 0); }, {3}), uniform_data({12, 3}), 4,
                     {.axis = 0}, 0) == 0);
  CHECK_ERROR(Runner(model, {1, 3, 4}, {.streaming = true}), ValueError, "along axis 1", "mixes");
  CHECK_ERROR(Runner(model, {1, 3, 4}, {.streaming = true, .stream = {.axis = 3}}), ValueError,
              "no input has an axis 3");
  CHECK_ERROR(Runner(model, {1, 3, 4}, {.stream = {.axis = 2}}), ValueError, "need `streaming`");
  CHECK_ERROR(Runner(model, {1, 5, 4}, {.streaming = true, .stream = {.axis = 2}}), ShapeError, "5");
}

TEST_CASE("each output has its own delay, which a clone and a new stream keep", "[embedding]") {
  const Tensor in = Input({.shape = {open_dim, 1}});
  const Model model(in, Tensors{in * 2, layers::Cropping1D({.cropping = {3, 0}})(in)});
  Runner first(model, {1, 2, 1}, {.streaming = true});
  Runner runner = first.clone();
  CHECK(runner.delay(0) == 0);
  CHECK(runner.delay(1) == 3);
  CHECK_ERROR(runner.delay(2), IndexError, "below 2");
  CHECK(Runner(model, {1, 4, 1}).delay(1) == 0);
  for (int stream = 0; stream < 2; ++stream) {
    std::vector<float> twice(2);
    std::vector<float> later(2);
    REQUIRE(runner.run_all({std::vector<float>{1, 2}}, {twice, later}) == RunStatus::ok);
    CHECK(later == std::vector<float>{0, 0});
    REQUIRE(runner.run_all({std::vector<float>{3, 4}}, {twice, later}) == RunStatus::ok);
    CHECK(twice == std::vector<float>{6, 8});
    CHECK(later == std::vector<float>{0, 4});
    runner.reset_state();
  }
}

TEST_CASE("the last step of a sequence without padding is that of the input so far", "[embedding]") {
  const Model model = stream_model([](const Tensor& x) { return take(leaky_sums(filtered(x, 3)), -1, 1); });
  const Tensor x = uniform_data({2, 16, 8});
  Runner runner(model, {2, 4, 8}, {.streaming = true});
  std::int64_t seen = 0;
  for (const Tensor& y : run_blocks(runner, x)) CHECK_THAT(y, AllClose(model(slice(x, 1, {0, seen += 4}))));
}

TEST_CASE("a stream refuses ends and padding that it cannot know", "[embedding]") {
  const std::vector<std::pair<StreamBody, std::string>> bodies{
      {[](const Tensor& x) { return take(centred(x), -1, 1); }, "the sequence so far"},
      {[](const Tensor& x) { return pad_time(x, 2, 0, {PadMode::wrap}); }, "looks ahead"},
      {[](const Tensor& x) { return concatenate({x, x}, 1); }, "mixes"},
      {[](const Tensor& x) { return roll(x, 1, 1); }, "mixes"},
      {[](const Tensor& x) { return cumsum(x, 1, {.reverse = true}); }, "mixes"},
      {[](const Tensor& x) { return slice(x, 1, {0, x.dim(1) / 2}); }, "size"},
      {[](const Tensor& x) { return slice(x, 1, {0, 100}); }, "size"},
      {[](const Tensor& x) { return pad_time(x, x.dim(1) % 16, 0); }, "size"},
      // One block leaves the same remainder as 1,024 steps.
      {[](const Tensor& x) { return pad_time(x, x.dim(1) % 127, 0); }, "size"},
      {[](const Tensor& x) { return apply(StepDifference{-1}, x); }, "only the op knows"}};
  for (const auto& [body, reason] : bodies) {
    INFO(reason);
    CHECK_ERROR(Runner(stream_model(body), {1, 8, 8}, {.streaming = true}), ValueError, "cannot stream 'ops", reason);
  }
}

TEST_CASE("a model for one number of steps may trim only what it has padded", "[embedding]") {
  const auto delay = [](const Tensor& x) { return slice(pad_time(x, 1, 0), 1, {0, x.dim(1)}); };
  const Tensor x = uniform_data({1, 12, 8});
  const auto fixed = [](const StreamBody& body, std::int64_t steps) {
    return Runner(Sequential(Input({.shape = {steps, 8}}), layers::Reshape({{steps, 8}}), make<OpsLayer>({body})),
                  {1, steps, 8}, {.streaming = true});
  };
  for (const std::int64_t steps : {1, 4}) {
    Runner runner = fixed(delay, steps);
    CHECK_THAT(run_in_blocks(runner, x), AllClose(delay(x)));
  }
  CHECK_ERROR(fixed([](const Tensor& y) { return slice(y, 1, {0, 2}); }, 4), ValueError, "adds or drops steps");
}

}  // namespace tinyml::testing
