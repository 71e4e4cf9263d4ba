// Random stacks of windows, delays, recurrences and attention stream in any blocks as they run whole.
#include <random>

#include "support/check_stream.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/ops/attention.hpp"

namespace tinyml::testing {
namespace {

/// Each stage maps [batch, steps, 4] to [batch, some steps, 4].
class StreamMaker {
 public:
  StreamMaker(unsigned seed, bool is_causal) : generator_(seed), is_causal_(is_causal) {}

  Model make() {
    std::vector<StreamBody> stages;
    for (int i = 0; i < 4; ++i) stages.push_back(below(3) == 0 ? other_length() : same_length(0));
    return stream_model(
        [stages](Tensor x) {
          for (const StreamBody& stage : stages) x = stage(x);
          return x;
        },
        {open_dim, 4});
  }
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(generator_() % count); }

  std::int64_t stride = 1;  ///< Blocks must be a multiple of it.

 private:
  Tensor filter(std::int64_t taps) { return uniform_data({taps, 4, 4}, generator_(), -0.5, 0.5); }
  PadOptions padding() {
    constexpr std::array modes{PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::symmetric};
    const PadMode mode = modes.at(static_cast<std::size_t>(below(is_causal_ ? 2 : 4)));
    return {mode, static_cast<double>(below(3) - 1)};
  }

  StreamBody same_length(int depth) {
    const std::int64_t reach = 1 + below(4);
    const std::int64_t after = is_causal_ ? 0 : below(reach + 1);
    const std::int64_t before = reach - after;
    const Tensor taps = filter(reach + 1);
    const PadOptions fill = padding();
    switch (below(depth < 2 ? 13 : 10)) {
      case 0: return [=](const Tensor& x) { return sin(conv1d(pad_time(x, before, after, fill), taps) + 1); };
      case 1:
        return [=](const Tensor& x) {
          return slice(conv1d(pad_time(x, before, reach, fill), taps) + 1, 1, {0, x.dim(1)});
        };
      case 2:
        return [=, mode = is_causal_ ? Padding::causal : Padding::same](const Tensor& x) {
          return cos(conv1d(x, taps, {.padding = mode, .dilation_rate = 2}));
        };
      case 3:
        return [=](const Tensor& x) { return slice(pad_time(x, before, after, fill), 1, {after, after + x.dim(1)}); };
      case 4: return [=](const Tensor& x) { return max_pool1d(cos(pad_time(x, before, after, fill)), {reach + 1, 1}); };
      case 5:
        if (!is_causal_) return [=](const Tensor& x) { return average_pool1d(x, {reach + 1, 1, Padding::same}); };
        return [=](const Tensor& x) { return average_pool1d(pad_time(x, reach, 0, fill), {reach + 1, 1}); };
      case 6: return [=](const Tensor& x) { return tanh(cumsum(x, 1, {.exclusive = reach > 2}) / 16); };
      case 7: {
        // An activation that the fused op lacks makes a loop.
        const layers::GRU gru({.units = 4,
                               .activation = reach > 2 ? Activation::elu : Activation::tanh,
                               .bias_initializer = initializers::Constant{0.3F},
                               .return_sequences = true});
        static_cast<void>(gru(zeros({1, 1, 4})));
        const layers::Masking masking;
        return [=](const Tensor& x) { return gru(reach % 2 == 0 ? masking(x) : x); };
      }
      case 8:
        return [=](const Tensor& x) {
          const Tensor heads = unflatten(x, 2, {2, 2});
          const auto window = after > 0 || reach > 2 ? std::optional(reach) : std::nullopt;
          return flatten(
              dot_product_attention(heads, cos(heads), heads, {.is_causal = after == 0, .sliding_window = window}), 2);
        };
      case 9: return [=](const Tensor& x) { return reshape(cos(matmul(reshape(x, {-1, 4}), taps[0])), x.shape()); };
      case 10: {
        const StreamBody first = same_length(depth + 1);
        return [=, second = same_length(depth + 1)](const Tensor& x) { return x - second(first(x)); };
      }
      default: {
        const StreamBody left = same_length(depth + 1);
        return [=, right = same_length(depth + 1)](const Tensor& x) { return tanh(left(x) - right(x)); };
      }
    }
  }

  StreamBody other_length() {
    const std::int64_t size = 1 + below(4);
    const std::int64_t second = below(3);
    const Tensor taps = filter(size);
    const PadOptions fill = padding();
    switch (below(is_causal_ ? 4 : 10)) {
      case 0:
        stride *= 2;
        return [=](const Tensor& x) { return conv1d(x, taps, {.strides = 2, .padding = Padding::causal}); };
      case 1: return [](const Tensor& x) { return repeat(x, 2, 1); };
      case 2: return [=](const Tensor& x) { return pad_time(x, size, second, fill); };
      case 3: return [=](const Tensor& x) { return conv_transpose(x, taps, {.strides = 1 + second}); };
      case 4: return [=](const Tensor& x) { return conv1d(x, taps) + 1; };
      case 5: return [=](const Tensor& x) { return slice(x, 1, {second, -size}); };
      case 6: stride *= 2; return [=](const Tensor& x) { return slice(x, 1, {.start = size - 1, .step = 2}); };
      case 7:
        stride *= 2;
        return
            [=](const Tensor& x) { return average_pool1d(x, {size, 2, second == 0 ? Padding::valid : Padding::same}); };
      case 8: return [=](const Tensor& x) { return conv_transpose(x, taps, {1 + second, Padding::same}); };
      default: return [](const Tensor& x) { return tile(reshape(x, {x.dim(0), -1, 2}), {1, 1, 2}); };
    }
  }

  std::mt19937 generator_;
  bool is_causal_;
};

void check_random_stream(unsigned seed) {
  CAPTURE(seed);
  set_seed(seed);
  const bool is_causal = seed % 3 == 0;
  StreamMaker maker(seed, is_causal);
  const Model model = maker.make();
  const std::int64_t block = maker.stride * std::array{1, 2, 5, 12}.at(static_cast<std::size_t>(maker.below(4)));
  const std::int64_t delay = check_stream(model, uniform_data({1 + maker.below(2), 60 * maker.stride, 4}, seed), block);
  if (is_causal) CHECK(delay == 0);
}

}  // namespace

TEST_CASE("random stacks stream as they run whole, and causal ones with no delay", "[model][property]") {
  check_random_stream(GENERATE(range(0U, 90U)));
}

TEST_CASE("many more random stacks stream as they run whole", "[.][long]") {
  const unsigned first = 90 + 1500 * Catch::rngSeed();
  check_random_stream(GENERATE_COPY(range(first, first + 1500)));
}

}  // namespace tinyml::testing
