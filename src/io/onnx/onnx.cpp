// ONNX files, as `load_model` and `save_model` see them.
#include "io/model_formats.hpp"
#include "io/named_weights.hpp"
#include "io/onnx/decode.hpp"
#include "io/onnx/encode.hpp"
#include "io/onnx/export/export.hpp"
#include "io/onnx/external_files.hpp"
#include "io/onnx/rules/rules.hpp"
#include "io/onnx/schema.hpp"
#include "io/onnx/tensors.hpp"
#include "model/model_runtime.hpp"
#include "tinyml/core/detail/modes.hpp"

extern "C" void tinyml_link_onnx() {}  // The linker is asked for this symbol, and so takes this file.

namespace tinyml::detail::onnx {
namespace {

using op_graph::placed_message;

ModelMetadata metadata_in(const Config& header) {
  const std::string& name = header.at("producer_name").as_string();
  const std::string& version = header.at("producer_version").as_string();
  return {.format = std::string(format_name),
          .producer = name + (name.empty() || version.empty() ? "" : " ") + version,
          .description = header.at("doc_string").as_string(),
          .domain = header.at("domain").as_string(),
          .version = header.at("model_version").as_integer(),
          .properties = header.at("metadata")};
}

Model import_model(FunctionRef<op_graph::ImportedGraph()> decode) try {
  const EagerScope eager;
  op_graph::ImportedGraph source = decode();
  source.fuse = fuse_patterns;
  ModelMetadata metadata = metadata_in(source.header);
  Model model = op_graph::make_imported_model(std::move(source));
  ModelRuntime::of(model).metadata = std::move(metadata);
  return model;
} catch (const Error& error) {
  throw FileError("{}", placed_message(error));
}

Model read_model(const std::filesystem::path& path, const LoadModelOptions& /*options*/) {
  return import_model([&] {
    std::string bytes = read_bytes(path);
    if (bytes.starts_with("version https://git-lfs"))
      throw FileError("it is a Git LFS pointer; fetch the model with `git lfs pull`");
    return decode_model(bytes, path, ReadBytes::discarded);
  });
}

Model read_model_bytes(std::string_view bytes, const LoadModelOptions& /*options*/) {
  return import_model([&] { return decode_model(bytes, {}); });
}

/// A model that came from an ONNX file keeps its nodes, and any other is traced.
PendingWrite prepare_write(const Model& model, const std::filesystem::path& path, const SaveModelOptions& /*options*/) {
  const EagerScope eager;
  std::optional<op_graph::ImportedGraph> source = op_graph::imported_graph_of(model);
  try {
    if (!source || source->format != format_name) source = export_model(model);
  } catch (const Error& error) {
    throw ValueError(
        "{}: an ONNX file cannot hold this model: {}\nA .keras file holds any model that is made of layers.",
        path.string(), placed_message(error));
  }
  return [graph = std::move(*source), path] { write_graph(graph, path); };
}

void read_weights(const keras::LayerTree& model, const std::filesystem::path& path, const LoadWeightsOptions& options) {
  assign_named_weights(model, stored_weights_of(read_model(path, {})), options);
}

constexpr ModelCodec onnx_codec{.read = read_model,
                                .read_bytes = read_model_bytes,
                                .read_weights = read_weights,
                                .part_names = external_file_names};
constexpr ModelWriter onnx_writer{.prepare_write = prepare_write};

}  // namespace
}  // namespace tinyml::detail::onnx

const tinyml::detail::ModelCodec* tinyml::detail::linked_onnx() { return &onnx::onnx_codec; }
const tinyml::detail::ModelWriter* tinyml::detail::linked_onnx_writer() { return &onnx::onnx_writer; }
