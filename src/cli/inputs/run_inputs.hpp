// The one batch that `profile` and `bench --model` run a model on: read from files, generated, or some of each.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::cli {

struct RunInputs {
  Tensors tensors{};  ///< In the model's dtypes, so that no run pays for a cast.
  std::int64_t batch_size = 1;
};

/// It may run the model once, to see that it takes the sizes, so first set how the model is run. Throws UsageError for
/// flags that do not fit the model or each other, and FileError for a file that does not.
[[nodiscard]] RunInputs inputs_for_run(const Model& model, const RunArguments& run, const InputArguments& arguments);

/// Targets that the model's losses take.
[[nodiscard]] Tensors generated_targets(const Model& model, const Tensors& inputs);

/// The file in an --input, which is FILE or NAME=FILE.
[[nodiscard]] std::string file_of_input_flag(const std::string& text);

}  // namespace tinyml::cli
