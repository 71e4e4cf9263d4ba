// Uses each library that tinyml::io links: a .keras file is a zip archive that holds an HDF5 file.
#include <tinyml/io.hpp>
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

int main() {
  const tl::layers::Dense layer({.units = 1, .kernel_initializer = tl::initializers::Constant{2}});
  tl::save_model(tl::Sequential(tl::Input({.shape = {3}}), layer), "model.keras");
  tl::io::write_npy("x.npy", tl::ones({1, 3}));
  return tl::load_model("model.keras").predict(tl::io::read_data("x.npy")).item<float>() == 6 ? 0 : 1;
}
