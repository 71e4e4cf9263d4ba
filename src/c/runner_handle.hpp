// What a `tinyml_runner` is.
#pragma once
#include <utility>
#include <vector>

#include "tinyml/model/runner.hpp"

struct tinyml_runner {  // NOLINT(readability-identifier-naming)
  explicit tinyml_runner(tinyml::Runner prepared) : runner(std::move(prepared)) {
    for (const tinyml::TensorSpec& spec : runner.input_specs())
      inputs.emplace_back(nullptr, static_cast<std::size_t>(spec.size()), spec.dtype);
    for (const tinyml::TensorSpec& spec : runner.output_specs())
      outputs.emplace_back(nullptr, static_cast<std::size_t>(spec.size()), spec.dtype);
  }

  tinyml::Runner runner;
  std::vector<tinyml::InputBuffer> inputs;  ///< A run fills in the pointers.
  std::vector<tinyml::OutputBuffer> outputs;
};
