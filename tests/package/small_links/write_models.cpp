// Saves one model in every format. For a row of ones, it predicts 7.5.
#include <tinyml/io.hpp>

namespace tl = tinyml;

void write_models() {
  const tl::Sequential model(tl::Input({.shape = {3}}),
                             tl::layers::Dense({.units = 1, .kernel_initializer = tl::initializers::Constant{2.5}}));
  for (const char* name : {"model.onnx", "model.keras", "model.h5", "model.json"}) tl::save_model(model, name);
  tl::save_weights(model, "model.safetensors");
}
