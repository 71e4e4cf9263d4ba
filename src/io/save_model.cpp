// save_model and save_weights.
#include <set>

#include "core/variables/transactions.hpp"
#include "io/model_formats.hpp"
#include "io/streams/signatures.hpp"
#include "layers/base/layer_state.hpp"
#include "model/training/trainer.hpp"
#include "recording/phase.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml {
namespace {

void require_built_to_save(const Model& model) {
  if (!model.built())
    throw StateError("model '{}' has no weights to save yet; give it an Input, or build it", model.name());
}

detail::PendingWrite prepare_save(const Model& model, const std::filesystem::path& path,
                                  const SaveModelOptions& options) {
  const detail::ModelWriter& writer = detail::writer_for_model(path);
  require_built_to_save(model);
  std::set<std::string> told;
  SaveModelOptions named = options;
  named.warn = [&](std::string_view text) {
    if (options.warn && told.emplace(text).second) options.warn(fmt::format("{}: {}", path.string(), text));
  };
  // Compiled without its steps, the model that is read back would train in another way.
  const bool holds_training = named.include_optimizer && !named.as_graph && !detail::has_ending(path, ".onnx");
  if (holds_training && model.compiled() && detail::has_own_steps(model.compile_options())) {
    named.include_optimizer = false;
    named.warn("a file cannot hold a train_step or a test_step, so the model is saved as if it were not compiled");
  }
  return writer.prepare_write(model, path, named);
}

}  // namespace

void save_model(const Model& model, const std::filesystem::path& path, const SaveModelOptions& options) {
  const detail::WholePhase phase(detail::phases::save);
  const detail::EagerScope eager;
  Variables saved = detail::all_variables_of(*model);
  if (options.include_optimizer && model.compiled()) {
    for (const Variable& variable : model.optimizer().variables()) saved.push_back(variable);
  }
  const detail::VariableSnapshot snapshot(saved);
  prepare_save(model, path, options)();
}

void require_savable(const Model& model, const std::filesystem::path& path, const SaveModelOptions& options) {
  static_cast<void>(prepare_save(model, path, options));
}

void detail::require_model_file_name(const std::filesystem::path& path) { (void)detail::writer_for_model(path); }

void save_weights(const Model& model, const std::filesystem::path& path) { save_weights(model, path, {}); }

void save_weights(const Model& model, const std::filesystem::path& path, const SaveWeightsOptions& options) {
  const detail::WholePhase phase(detail::phases::save);
  const detail::ModelWriter& writer = detail::writer_for_weights(path);
  require_built_to_save(model);
  const detail::VariableSnapshot snapshot(model.weights());
  if (detail::has_ending(path, ".weights.json"))
    return writer.write_shards(detail::keras::tree_of(model), path, options.max_shard_bytes);
  writer.write_weights(detail::keras::tree_of(model), path);
}

}  // namespace tinyml
