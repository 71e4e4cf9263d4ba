// A layer of your own, trained by a loop of your own. The whole step, update included, runs as one graph.
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

// Learned waves, sin(x frequency + phase): [batch, inputs] -> [batch, units]. Its gradient comes from its ops.
class Waves final : public tl::Layer {
 public:
  struct Options {
    std::int64_t units = 16;
    double max_frequency = 8;
  };
  explicit Waves(Options options) : Layer("waves"), options_(options) {}

 private:
  void build(const tl::Shape& input) override {
    const tl::initializers::RandomUniform spread{.minval = -options_.max_frequency, .maxval = options_.max_frequency};
    frequency_ = add_weight("frequency", {require_axis(input, -1), options_.units}, spread);
    phase_ = add_weight("phase", {options_.units}, spread);
  }
  tl::Tensor call(const tl::Tensor& x, const tl::CallContext& /*context*/) const override {
    return tl::sin(tl::matmul(x, frequency_) + phase_);
  }

  Options options_;
  tl::Variable frequency_;
  tl::Variable phase_;
};

tl::Tensor chirp(const tl::Tensor& x) { return tl::sin(6 * x * x); }

int main() {
  tl::set_seed(1);
  const tl::Sequential model(tl::Input({.shape = {1}}), tl::make<Waves>({.units = 32}),
                             tl::layers::Dense({.units = 1}));
  const tl::optimizers::Adam optimizer({.learning_rate = 0.01});
  const tl::Variables weights = model.trainable_weights();

  const auto step = tl::function([&](const tl::Tensor& x, const tl::Tensor& y) {
    tl::GradientTape tape;
    tl::Tensor loss = tl::mean(tl::square(model(x, {.training = true}) - y));
    optimizer.apply(tape.gradient(loss, weights), weights);
    return loss;
  });

  const tl::Tensor x = tl::random::uniform({512, 1}, {.minval = -1});
  const tl::Dataset batches = tl::Dataset::from_tensor_slices(x, chirp(x)).shuffle(512).batch(32);
  for (int epoch = 1; epoch <= 100; ++epoch) {
    tl::Tensor loss;
    for (const tl::Example& batch : batches) loss = step(batch.input(), batch.target());
    if (epoch % 20 == 0) fmt::print("Epoch {}: loss {:.5f}\n", epoch, loss.item<float>());
  }

  const tl::Tensor grid = tl::expand_dims(tl::arange(-1, 1, 0.01), -1);
  const float error = tl::mean(tl::abs(model.predict(grid) - chirp(grid))).item<float>();
  fmt::print("Mean error on new points: {:.4f}\n", error);
  return error < 0.05f ? 0 : 1;
}
