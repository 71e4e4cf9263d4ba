// Random masked and nested models of sequences give the same whole, in batches and as streams, with outliers too.
#include <catch2/catch.hpp>
#include <limits>
#include <random>

#include "support/check_op.hpp"
#include "support/ops_layer.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

/// Each layer maps [batch, steps, 8] to the same shape. The maker knows what its choices do to each axis.
class SequenceModelMaker {
 public:
  explicit SequenceModelMaker(unsigned seed) : generator_(seed) {}

  Model make(int steps, bool masks) {
    const Tensor input = Input({.shape = {open_dim, width}});
    Tensor x = masks ? layers::Masking()(input) : input;
    for (int step = 0; step < steps; ++step) x = next_value(x);
    return {input, x};
  }

  static constexpr std::int64_t width = 8;
  bool mixes_samples = false;
  bool streams = true;

 private:
  unsigned below(unsigned count) { return static_cast<unsigned>(generator_() % count); }
  static Tensor ops(const Tensor& x, std::function<Tensor(const Tensor&)> body) {
    return make_layer(std::move(body))(x);
  }
  static LayerHandle make_layer(std::function<Tensor(const Tensor&)> body) {
    return tinyml::make<OpsLayer>({std::move(body)});
  }

  Tensor unstreamable(const Tensor& x) {
    streams = false;
    switch (below(5)) {
      case 0: return ops(x, [](const Tensor& y) { return cumsum(y, 1, {.reverse = true}) / 8; });
      case 1: return layers::MultiHeadAttention({.num_heads = 2, .key_dim = 4})({x, x});
      case 2: return layers::Bidirectional({.layer = layers::GRU({.units = width / 2, .return_sequences = true})})(x);
      case 3: return ops(x, [](const Tensor& y) { return y + expand_dims(sin(arange(y.dim(1), y.dtype())), 1); });
      default: return ops(x, [](const Tensor& y) { return y - mean(y, 1, {.keepdims = true}); });
    }
  }

  Tensor next_value(const Tensor& x) {
    const Activation activation = below(2) == 0 ? Activation::tanh : Activation::softsign;
    switch (below(12)) {
      case 0: return layers::LSTM({.units = width, .return_sequences = true})(x);
      case 1: return layers::GRU({.units = width, .activation = Activation::elu, .return_sequences = true})(tanh(x));
      case 2: return layers::SimpleRNN({.units = width, .activation = activation, .return_sequences = true})(x);
      case 3:
        return layers::Conv1D(
            {.filters = width, .kernel_size = 2 + below(3), .padding = Padding::causal, .dilation_rate = 1 + below(3)})(
            x);
      case 4: return layers::LayerNormalization({.epsilon = 0.1})(x);
      case 5: return layers::TimeDistributed({.layer = layers::Dense({.units = width, .activation = activation})})(x);
      case 6:
        return ops(
            x, [](const Tensor& y) { return reshape(softmax(reshape(y, {y.dim(0), -1, 2, width / 2})), y.shape()); });
      case 7: return unstreamable(x);
      case 8:
        if (below(3) != 0) return layers::Add()({x, layers::Dense({.units = width})(x)});
        mixes_samples = true;
        return ops(x, [](const Tensor& y) { return y - mean(tanh(y), 0); });
      default: return depth_ < 2 ? nested(x) : layers::Dense({.units = width, .activation = activation})(x);
    }
  }

  Tensor nested(const Tensor& x) {
    ++depth_;
    const Model inner = make(2, below(4) == 0);
    --depth_;
    return inner(x);
  }

  std::mt19937 generator_;
  int depth_ = 0;
};

void check_random_sequence_model(unsigned seed) {
  CAPTURE(seed);
  set_seed(seed);
  SequenceModelMaker maker(seed);
  const Model model = maker.make(3, seed % 4 != 0);
  INFO(model.summary());
  // Stretches of masked steps lie at the start, across the ends of blocks, and at the end.
  const Tensor kept = repeat(uniform_data({21, 4, 1}, seed + 1) > -0.4, 3, 1);
  const Tensor x = where(kept, uniform_data({21, 12, SequenceModelMaker::width}, seed), 0);

  const RuntimeGuard guard;
  set_kernels(Kernels::reference);
  const Tensor expected = model(x);
  set_kernels(Kernels::tuned);
  set_num_threads(static_cast<int>(1 + seed % 3));
  CHECK(model.is_batched() == !maker.mixes_samples);
  CHECK_THAT(model.predict(x, {.batch_size = 8}), AllClose(expected, 1e-4));

  for (const double outlier : {-9999.0, std::numeric_limits<double>::quiet_NaN()}) {
    CAPTURE(outlier);
    const Tensor y = model.predict(slice_update(x, {{20, 21}, {7, 8}, {0, 1}}, full({}, outlier)));
    if (!maker.mixes_samples) CHECK_THAT(slice(y, 0, {0, 20}), AllClose(slice(expected, 0, {0, 20}), 1e-4));
    if (maker.streams) CHECK_THAT(slice(y, 1, {0, 7}), AllClose(slice(expected, 1, {0, 7}), 1e-4));
  }

  const Shape block = x.shape().with(1, std::array{1, 2, 4}[seed / 3 % 3]);
  if (!maker.streams) {
    CHECK_ERROR(Runner(model, block, {.streaming = true}), ValueError, "cannot stream '");
    return;
  }
  Runner runner(model, block, {.streaming = true});
  CHECK_THAT(run_in_blocks(runner, x), AllClose(expected, 1e-4));
}

}  // namespace

TEST_CASE("random masked and nested models give the same in batches and as streams", "[model][property]") {
  check_random_sequence_model(GENERATE(range(0U, 36U)));
}

TEST_CASE("many more random masked and nested models give the same in batches and as streams", "[.][long]") {
  const unsigned first = 36 + 300 * Catch::rngSeed();
  check_random_sequence_model(GENERATE_COPY(range(first, first + 300)));
}

}  // namespace tinyml::testing
