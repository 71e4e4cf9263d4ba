// Opens a network that Keras trained, gives it a new head for a new task, tunes it, and saves a file that Keras opens.
// Usage: fine_tune examples/data/stripes.keras OUT.keras
#include <numbers>
#include <tinyml/io.hpp>
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

constexpr std::int64_t classes = 6;

// Noisy stripes [count, 12, 12, 1] and their directions. The file's network knows four directions, and these have six.
std::pair<tl::Tensor, tl::Tensor> draw_stripes(std::int64_t count) {
  const tl::Tensor labels = tl::random::integers({count}, 0, classes);
  const tl::Tensor angle =
      tl::reshape(tl::cast(labels, tl::DType::float32), {count, 1, 1, 1}) * std::numbers::pi / classes;
  const tl::Tensor rows = tl::reshape(tl::arange(0.0, 12.0), {12, 1, 1});
  const tl::Tensor columns = tl::reshape(tl::arange(0.0, 12.0), {12, 1});
  const tl::Tensor phase = tl::random::uniform(angle.shape(), {.maxval = 2 * std::numbers::pi});
  const tl::Tensor wave = tl::sin(1.5 * (rows * tl::cos(angle) + columns * tl::sin(angle)) + phase);
  return {wave + tl::random::normal(wave.shape(), {.stddev = 0.5}), labels};
}

double train(const tl::Model& model, double learning_rate) {
  model.compile({.optimizer = tl::optimizers::Adam({.learning_rate = learning_rate}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  const auto [x, y] = draw_stripes(1000);
  return model.fit(x, y, {.epochs = 5, .validation_split = 0.2}).at("val_accuracy").back();
}

bool same(const tl::Tensor& a, const tl::Tensor& b) { return tl::max(tl::abs(a - b)).item<float>() < 1e-6f; }

int main(int argc, char** argv) try {
  if (argc != 3) throw tl::ValueError("usage: fine_tune examples/data/stripes.keras OUT.keras");
  tl::set_seed(1);
  const tl::Model base = tl::load_model(argv[1]);
  const tl::Tensor first_kernel = base.get_weights()[0];

  // All of the old network up to its features, then a new last layer.
  const tl::layers::Dense head({.units = classes, .activation = tl::Activation::softmax, .name = "head"});
  const tl::Model model(base.input(), head(base.get_layer("features")->output()));

  // The head learns first, so that its random start does not spoil the old weights.
  base.set_trainable(false);
  fmt::print("Validation accuracy with the base frozen: {:.3f}\n", train(model, 0.03));
  const bool stayed = same(base.get_weights()[0], first_kernel);

  base.set_trainable(true);
  const double accuracy = train(model, 0.001);
  fmt::print("Validation accuracy with all layers tuned: {:.3f}\n", accuracy);
  const bool moved = !same(base.get_weights()[0], first_kernel);

  tl::save_model(model, argv[2]);
  const tl::Tensor images = draw_stripes(8).first;
  const bool saved = same(tl::load_model(argv[2]).predict(images), model.predict(images));
  return stayed && moved && saved && accuracy >= 0.95 ? 0 : 1;
} catch (const tl::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
