// The state dicts that tests/fixtures/generators/torch_weights.py writes, with PyTorch's outputs.
#pragma once
#include "support/matchers.hpp"
#include "tinyml/io/safetensors.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {

inline std::string torch_file(const std::string& name) {
  const bool has_ending = name.find('.') != std::string::npos;
  return TINYML_SOURCE_DIR "/tests/fixtures/torch_weights/" + name + (has_ending ? "" : ".safetensors");
}

inline Tensor torch_value(const std::string& name) { return io::read_safetensors(torch_file("values")).at(name); }

inline void check_torch_output(const Model& model, const std::string& name, double tolerance = 2e-5) {
  INFO(name);
  CHECK_THAT(model.predict(torch_value(name + ".x")), AllClose(torch_value(name + ".y"), tolerance));
}

inline void check_torch_case(const Model& model, const std::string& name, const LoadTorchWeightsOptions& options = {}) {
  load_torch_weights(model, torch_file(name), options);
  check_torch_output(model, name);
}

}  // namespace tinyml::testing
