// classify.cpp
#include <cmath>
#include <tinyml/io.hpp>
#include <tinyml/tinyml.hpp>

#include "stripes_model.hpp"

int main() try {
  const tinyml::Model model = tinyml::load_model_from_bytes(stripes_model());

  std::vector<float> pixels;
  for (int i = 0; i < 12 * 12; ++i) pixels.push_back(std::sin(1.5f * (i % 12)));
  const tinyml::Tensor scores = model.predict(tinyml::tensor(pixels, {1, 12, 12, 1}));

  const std::array names{"horizontal", "rising", "vertical", "falling"};
  const int best = tinyml::argmax(scores).item<int>();
  fmt::print("{}: {}\n", names[best], scores);
  return best == 2 ? 0 : 1;
} catch (const tinyml::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
