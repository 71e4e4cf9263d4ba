// Asks a model that Keras trained which way the stripes in a photo run.
// Usage: classify_image examples/data/stripes.keras examples/data/stripes.jpg [EXPECTED]
#include <array>
#include <tinyml/io.hpp>

namespace tl = tinyml;

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) throw tl::ValueError("usage: classify_image MODEL IMAGE [EXPECTED]");
  const tl::Model model = tl::load_model(argv[1]);

  // The model takes grey images of 12 by 12 pixels, from -1 to 1. This photo is larger, in colour, and stored sideways.
  const tl::Tensor image = tl::io::load_image(
      argv[2], {.color_mode = tl::io::ColorMode::grayscale, .image_size = {12, 12}, .crop_to_aspect_ratio = true});
  const tl::Tensor scores = model.predict(tl::expand_dims(image / 127.5 - 1, 0))[0];

  const std::array names{"horizontal", "rising", "vertical", "falling"};
  const int best = tl::argmax(scores).item<int>();
  const std::string_view name = names.at(static_cast<std::size_t>(best));
  fmt::print("The stripes are {} ({:.0f}%).\n", name, 100 * scores[best].item<double>());
  return argc == 3 || name == argv[3] ? 0 : 1;
} catch (const tl::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
