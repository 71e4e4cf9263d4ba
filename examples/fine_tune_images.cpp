// Tunes a network that Keras trained on a folder of images, which threads decode while the training steps run.
// Usage: fine_tune_images examples/data/stripes.keras FOLDER [--draw]
// FOLDER has a subfolder for each class. With --draw, images of stripes are first put there.
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <numbers>
#include <tinyml/io.hpp>

namespace tl = tinyml;

constexpr std::int64_t batch_size = 16;

// The file's network knows four directions, and these have six.
void draw_stripes(const std::filesystem::path& folder) {
  const tl::Tensor rows = tl::reshape(tl::arange(0.0, 24.0), {24, 1});
  const tl::Tensor columns = tl::arange(0.0, 24.0);
  for (int degrees = 0; degrees < 180; degrees += 30) {
    const std::filesystem::path subfolder = folder / fmt::format("{:03}_degrees", degrees);
    std::filesystem::create_directories(subfolder);
    const tl::Tensor angle = tl::scalar(static_cast<float>(degrees)) * std::numbers::pi / 180;
    for (int number = 0; number < 40; ++number) {
      const tl::Tensor wave = tl::sin(0.75 * (rows * tl::cos(angle) + columns * tl::sin(angle)) + number);
      const tl::Tensor pixels = tl::clip(127.5 + 100 * wave + tl::random::normal({24, 24}, {.stddev = 30}), 0, 255);
      tl::io::write_image(subfolder / fmt::format("{}.{}", number, number % 2 == 0 ? "jpg" : "png"),
                          tl::cast(pixels, tl::DType::uint8));
    }
  }
}

// Counts the images that have been decoded.
class Tally {
 public:
  void add() {
    const std::lock_guard lock(mutex_);
    ++count_;
    changed_.notify_all();
  }
  // It gives up only if nothing is decoding.
  bool reaches(std::int64_t count) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::minutes(1), [&] { return count_ >= count; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t count_ = 0;
};

int main(int argc, char** argv) try {
  const bool draws = argc == 4 && argv[3] == std::string_view("--draw");
  if (argc != 3 && !draws) throw tl::ValueError("usage: fine_tune_images MODEL FOLDER [--draw]");
  tl::set_seed(1);
  if (draws) draw_stripes(argv[2]);

  Tally decoded;
  const auto to_models_range = [&](const tl::Tensor& image) {
    decoded.add();
    return image / 127.5 - 1;
  };
  const auto open = [&](tl::io::Subset subset) {
    return tl::io::image_dataset_from_directory(argv[2], {.color_mode = tl::io::ColorMode::grayscale,
                                                          .batch_size = batch_size,
                                                          .image_size = {12, 12},
                                                          .seed = 7,
                                                          .validation_split = 0.2,
                                                          .subset = subset,
                                                          .preprocess = to_models_range});
  };
  const tl::io::FolderDataset training = open(tl::io::Subset::training);
  const tl::io::FolderDataset validation = open(tl::io::Subset::validation);
  fmt::print("{} images of {} classes\n", training.file_paths.size(), training.class_names.size());

  const tl::Model base = tl::load_model(argv[1]);
  const tl::layers::Dense head(
      {.units = std::ssize(training.class_names), .activation = tl::Activation::softmax, .name = "head"});
  const tl::Model model(base.input(), head(base.get_layer("features")->output()));
  const auto train = [&](double learning_rate, const std::vector<tl::CallbackHandle>& callbacks) {
    model.compile({.optimizer = tl::optimizers::Adam({.learning_rate = learning_rate}),
                   .loss = "sparse_categorical_crossentropy",
                   .metrics = {"accuracy"}});
    const tl::History history =
        model.fit(training, {.epochs = 10, .callbacks = callbacks, .validation_data = validation});
    return history.at("val_accuracy").back();
  };

  // To show the overlap, the first step is held open until the next two batches have been decoded.
  std::optional<bool> overlaps;
  const auto hold_first_step = [&](std::int64_t /*batch*/, const tl::Logs& /*logs*/) {
    if (!overlaps) overlaps = decoded.reaches(std::min(3 * batch_size, std::ssize(training.file_paths)));
  };
  base.set_trainable(false);
  train(0.05, {tl::callbacks::LambdaCallback({.on_train_batch_end = hold_first_step})});
  fmt::print("Later batches {} decoded during the first step.\n", overlaps == true ? "were" : "were not");

  base.set_trainable(true);
  const double accuracy = train(0.003, {});
  fmt::print("Validation accuracy: {:.3f}\n", accuracy);
  return overlaps == true && (!draws || accuracy >= 0.95) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
