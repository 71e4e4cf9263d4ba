// Prints what a model's file predicts for a row of ones. Usage: predict MODEL
#include <tinyml/io.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  fmt::print("{}\n", tinyml::load_model(argv[1]).predict(tinyml::ones({1, 3})).item<float>());
} catch (const tinyml::Error& error) {
  fmt::print("{}\n", error.what());
  return 1;
}
