// Opening models, and the commands that do little else: summary and convert.
#include "models.hpp"

#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::cli {

Model open_model(const std::string& name, bool compile) {
  constexpr std::string_view zoo_prefix = "zoo:";
  if (name.starts_with(zoo_prefix)) return zoo::make(name.substr(zoo_prefix.size()));
  return load_model(name, {.compile = compile});
}

void require_savable(const std::string& path) {
  if (!path.ends_with(".keras") && !path.ends_with(".h5") && !path.ends_with(".hdf5")) {
    throw UsageError(fmt::format("'{}' names no format: it must end in .keras, .h5 or .hdf5", path));
  }
  const AtomicFile trial(path);
}

std::int64_t batch_size_for(const Model& model, const RunArguments& run) {
  if (run.batch_size) return *run.batch_size;
  if (model.built()) {
    for (const TensorSpec& input : model.input_specs()) {
      if (input.rank() > 0 && input.shape[0] > 0) return input.shape[0];
    }
  }
  return 32;
}

void summary_command(const std::string& model) { open_model(model, false).print_summary(); }

void convert_command(const ConvertArguments& arguments) {
  require_savable(arguments.output);
  save_model(open_model(arguments.model, !arguments.no_compile), arguments.output);
}

}  // namespace tinyml::cli
