// load_model and load_weights.
#include "core/variables/transactions.hpp"
#include "io/callbacks/run_identity.hpp"
#include "io/model_formats.hpp"
#include "io/streams/limited_read.hpp"
#include "layers/base/layer_state.hpp"
#include "model/model_runtime.hpp"
#include "recording/phase.hpp"
#include "tinyml/layers/recurrent.hpp"

namespace tinyml {
namespace {

using detail::ModelCodec;

void require_model_in(const ModelCodec& codec, const LoadModelOptions& options) {
  if (codec.read == nullptr) throw FileError("it holds weights but no model; build the model and use load_weights");
  if (!options.signature.empty() && !codec.has_signatures)
    throw FileError("the signature '{}' is asked for, but only a .tflite file has those", options.signature);
}

}  // namespace

Model detail::load_named(const std::string& name, const LoadModelOptions& options, SourceLocation location,
                         FunctionRef<Model(const LoadModelOptions&)> read) {
  const WholePhase phase(phases::load);
  LoadModelOptions named = options;
  named.warn = [&](std::string_view text) {
    if (options.warn) options.warn(fmt::format("{}: {}", name, text));
  };
  Model model;
  read_within_limits(name, [&] { model = read(named); });
  ModelRuntime& runtime = ModelRuntime::of(static_cast<const Network&>(*model));
  if (runtime.op_network != nullptr && !options.lambdas.empty())
    throw FileError("{}: `lambdas` names '{}', but a graph of ops has no layers", name, options.lambdas.begin()->first);
  runtime.always_cuts = runtime.op_network == nullptr;
  LayerAccess::state(*model).location = runtime.compiled_at = location;
  reset_state(model);  // As in Keras, where a file does not hold them.
  return model;
}

Model load_model(const std::filesystem::path& path, const LoadModelOptions& options, SourceLocation location) {
  Model model = detail::load_named(path.string(), options, location, [&](const LoadModelOptions& named) {
    detail::credit_file(path);
    const ModelCodec& codec = detail::codec_of_file(path);
    require_model_in(codec, named);
    return codec.read(path, named);
  });
  detail::note_loaded_weights(model);
  return model;
}

Model load_model_from_bytes(std::span<const std::byte> bytes, const LoadModelOptions& options,
                            SourceLocation location) {
  const std::string name = "the model in memory";
  Model model = detail::load_named(name, options, location, [&](const LoadModelOptions& named) {
    detail::LoadBudget::credit(name, std::ssize(bytes));
    const std::string_view content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const ModelCodec& codec = detail::codec_of_bytes(content);
    require_model_in(codec, named);
    if (codec.read_bytes == nullptr) throw FileError("a TensorFlow.js model is several files, so load it by its path");
    return codec.read_bytes(content, named);
  });
  detail::note_loaded_weights(model);
  return model;
}

void load_weights(const Model& model, const std::filesystem::path& path, const LoadWeightsOptions& options) {
  const detail::WholePhase phase(detail::phases::load);
  if (!model.built()) throw StateError("load_weights: model '{}' has no weights yet; build it first", model.name());
  const detail::keras::LayerTree tree = detail::keras::tree_of(model);
  // Shapes are checked ahead, but damage to an entry shows only when it is read.
  const Variables weights = model.weights();
  const detail::JointAssignment together;
  const Tensors before(weights.begin(), weights.end());
  try {
    detail::read_file_within_limits(path, [&] { detail::codec_of_file(path).read_weights(tree, path, options); });
  } catch (...) {
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i].assign(before[i]);
    throw;
  }
  if (!options.by_name && !options.skip_mismatch) detail::note_loaded_weights(model);
}

}  // namespace tinyml
