#include "io/onnx/onnx.hpp"

#include "io/onnx/decode.hpp"
#include "io/onnx/encode.hpp"
#include "io/onnx/export/export.hpp"
#include "io/onnx/rules/rules.hpp"
#include "io/onnx/schema.hpp"
#include "io/onnx/tensors.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail::onnx {
namespace {

/// The message with its scope, which names the node.
std::string_view placed_message(const Error& error) {
  const std::string_view text = error.what();
  return text.substr(text.find(": ") + 2);
}

Model import_model(FunctionRef<op_graph::ImportedGraph()> decode) try {
  const EagerScope eager;
  op_graph::ImportedGraph source = decode();
  source.fuse = fuse_patterns;
  return op_graph::make_imported_model(std::move(source));
} catch (const Error& error) {
  throw FileError("{}", placed_message(error));
}

}  // namespace

Model read_model(const std::filesystem::path& path) {
  return import_model([&] {
    const std::string bytes = read_bytes(path);
    if (bytes.starts_with("version https://git-lfs"))
      throw FileError("it is a Git LFS pointer; fetch the model with `git lfs pull`");
    return decode_model(bytes, path);
  });
}

Model read_model_bytes(std::string_view bytes) {
  return import_model([&] { return decode_model(bytes, {}); });
}

PendingWrite prepare_write(const Model& model, const std::filesystem::path& path) {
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

}  // namespace tinyml::detail::onnx
