// TensorFlow Lite's files, as `load_model` sees them.
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "io/model_formats.hpp"
#include "io/named_weights.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/streams/signatures.hpp"
#include "io/tflite/graph_reader.hpp"
#include "io/tflite/unsupported.hpp"
#include "model/model_runtime.hpp"
#include "support/lists.hpp"
#include "tinyml/core/detail/modes.hpp"

extern "C" void tinyml_link_tflite() {}  // The linker is asked for this symbol, and so takes this file.

namespace tinyml::detail::tflite {
namespace {

/// By default it is that of the first subgraph, which the interpreter runs, and which need not have one.
StoredSignature chosen_signature(const StoredModel& model, const LoadModelOptions& options) {
  const auto is_chosen = [&](const StoredSignature& each) {
    return options.signature.empty() ? each.graph == 0 : each.key == options.signature;
  };
  const auto found = std::ranges::find_if(model.signatures, is_chosen);
  if (found != model.signatures.end()) return *found;
  if (options.signature.empty()) return {};
  const auto quoted = [](const StoredSignature& each) { return fmt::format("'{}'", excerpt(each.key)); };
  throw FileError("it has no signature '{}'; it has {}{}", options.signature, model.signatures.empty() ? "none" : "",
                  fmt::join(transformed(model.signatures, quoted), ", "));
}

ModelMetadata metadata_of(const StoredModel& model, const StoredSignature& signature) {
  ModelMetadata metadata{
      .format = std::string(format_name), .description = model.description, .properties = model.metadata};
  if (model.signatures.empty()) return metadata;
  metadata.properties.set("signature", signature.key);
  metadata.properties.set("signatures",
                          transformed(model.signatures, [](const StoredSignature& each) { return Config(each.key); }));
  return metadata;
}

Model read_model_bytes(std::string_view bytes, const LoadModelOptions& options) try {
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(std::uint64_t) != 0) {
    std::vector<std::uint64_t> aligned(bytes.size() / sizeof(std::uint64_t) + 1);
    char* const copy = reinterpret_cast<char*>(aligned.data());
    return read_model_bytes({copy, bytes.copy(copy, bytes.size())}, options);
  }
  const EagerScope eager;
  const StoredModel stored = decode_model(bytes);
  const StoredSignature signature = chosen_signature(stored, options);
  require_supported(stored, signature.graph);
  Model model = op_graph::make_imported_model(read_graph(stored, signature));
  ModelRuntime::of(model).metadata = metadata_of(stored, signature);
  return model;
} catch (const Error& error) {
  throw FileError("{}", op_graph::placed_message(error));
}

Model read_model(const std::filesystem::path& path, const LoadModelOptions& options) {
  return read_model_bytes(start_of_file(path, std::numeric_limits<std::uint64_t>::max()), options);
}

void read_weights(const keras::LayerTree& model, const std::filesystem::path& path, const LoadWeightsOptions& options) {
  assign_named_weights(model, stored_weights_of(read_model(path, {})), options);
}

constexpr ModelCodec tflite_codec{
    .read = read_model, .read_bytes = read_model_bytes, .read_weights = read_weights, .has_signatures = true};

}  // namespace
}  // namespace tinyml::detail::tflite

const tinyml::detail::ModelCodec* tinyml::detail::linked_tflite() { return &tflite::tflite_codec; }
