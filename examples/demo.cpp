// Trains a small convolutional network on Fashion-MNIST, and prints its test accuracy and its profile.
// Usage: demo [--quick] [FOLDER], where FOLDER has the data set's four files and --quick trains on a tenth of them.
#include <filesystem>
#include <tinyml/io/arrays.hpp>
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;
namespace layers = tinyml::layers;

// Images [count, 28, 28, 1] in [0, 1], and their labels [count].
std::pair<tl::Tensor, tl::Tensor> load(const std::string& prefix, std::int64_t count) {
  const tl::Tensor images = tl::slice(tl::io::read_idx(prefix + "-images-idx3-ubyte.gz"), 0, {0, count});
  const tl::Tensor labels = tl::slice(tl::io::read_idx(prefix + "-labels-idx1-ubyte.gz"), 0, {0, count});
  return {tl::cast(tl::expand_dims(images, -1), tl::DType::float32) / 255, labels};
}

// The same shapes: noise with a bright bar, whose height is the label.
std::pair<tl::Tensor, tl::Tensor> draw(std::int64_t count) {
  const tl::Tensor labels = tl::random::integers({count}, 0, 10);
  const tl::Tensor distance = tl::reshape(tl::arange(28), {28, 1, 1}) - tl::reshape(2 * labels + 4, {count, 1, 1, 1});
  return {tl::random::uniform({count, 28, 28, 1}) / 2 + tl::where(tl::abs(distance) < 2, 0.5f, 0.0f), labels};
}

int main(int argc, char** argv) try {
  const bool quick = argc > 1 && std::string_view(argv[1]) == "--quick";
  const std::string folder = argc > (quick ? 2 : 1) ? argv[argc - 1] : "/usr/share/datasets/fashion-mnist";
  const bool found = std::filesystem::exists(folder);
  if (!found) fmt::print("Fashion-MNIST is not in {}, so this trains on images that it draws itself.\n", folder);
  tl::set_seed(1);
  const auto [x, y] = found ? load(folder + "/train", quick ? 6000 : 60000) : draw(2000);
  const auto [test_x, test_y] = found ? load(folder + "/t10k", 10000) : draw(1000);

  tl::Sequential model(tl::Input({.shape = {28, 28, 1}}),
                       layers::Conv2D({.filters = 32, .kernel_size = {3, 3}, .activation = tl::Activation::relu}),
                       layers::MaxPooling2D(),
                       layers::Conv2D({.filters = 64, .kernel_size = {3, 3}, .activation = tl::Activation::relu}),
                       layers::MaxPooling2D(), layers::Flatten(), layers::Dropout({.rate = 0.25}),
                       layers::Dense({.units = 128, .activation = tl::Activation::relu}),
                       layers::Dense({.units = 10, .activation = tl::Activation::softmax}));
  model.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
  model.print_summary();
  model.fit(x, y, {.batch_size = 64, .epochs = quick ? 2 : 5});
  const double accuracy = model.evaluate(test_x, test_y, {.batch_size = 100}).at("accuracy");

  const tl::Tensor batch = tl::slice(test_x, 0, {0, 100});
  tl::Tensor scores = model.predict(batch, {.batch_size = 100});  // The first call builds the graph.
  tl::Profiler profiler;
  {
    const auto step = profiler.record();
    scores = model.predict_on_batch(batch);
  }
  using enum tl::ProfileColumn;
  fmt::print("{}", profiler.profile(tl::View::scope, {.select = {params, float_ops, bytes, micros}}));
  fmt::print("\nTest accuracy: {:.2f}% on {} images\n", 100 * accuracy, test_x.dim(0));
  return accuracy >= (quick ? 0.7 : 0.88) ? 0 : 1;
} catch (const tl::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
