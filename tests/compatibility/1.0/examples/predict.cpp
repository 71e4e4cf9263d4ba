// Loads a model that Keras trained, and asks it which way the stripes in an image run.
#include <array>
#include <tinyml/io.hpp>
#include <tinyml/tinyml.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw tinyml::ValueError("usage: predict examples/data/stripes.keras");
  const tinyml::Model model = tinyml::load_model(argv[1]);
  const tinyml::Tensor row = tinyml::sin(1.5 * tinyml::arange(0.0, 12.0));
  const tinyml::Tensor image = tinyml::broadcast_to(tinyml::reshape(row, {12, 1}), {1, 12, 12, 1});

  const std::array names{"horizontal", "rising", "vertical", "falling"};
  const int best = tinyml::argmax(model.predict(image)).item<int>();
  const std::string_view name = names.at(static_cast<std::size_t>(best));
  fmt::print("The stripes are {}.\n", name);
  return name == "vertical" ? 0 : 1;
} catch (const tinyml::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
