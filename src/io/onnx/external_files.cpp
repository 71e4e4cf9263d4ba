#include "io/onnx/external_files.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "io/model_formats.hpp"
#include "io/onnx/schema.hpp"
#include "io/onnx/tensors.hpp"
#include "io/onnx/wire.hpp"

namespace tinyml::detail::onnx {

std::vector<std::string> external_file_names(const std::filesystem::path& path) {
  constexpr std::uintmax_t largest_message = std::uintmax_t{1} << 31U;  // Protobuf's limit.
  std::error_code error;
  if (!is_file_of(linked_onnx(), path) || std::filesystem::file_size(path, error) > largest_message) return {};
  const std::string bytes = read_bytes(path);
  const Message model(bytes);

  std::set<std::string> names;
  const auto add_tensor = [&](const Message& tensor) {
    for (const Message& entry : tensor.messages(TensorField::external_data)) {
      if (entry.bytes(EntryField::key) == "location") names.insert(entry.text(EntryField::value));
    }
  };
  std::vector<Message> nodes;
  const auto add_graph = [&](const Message& graph) {
    for (const Message& tensor : graph.messages(GraphField::initializer)) add_tensor(tensor);
    std::ranges::move(graph.messages(GraphField::node), std::back_inserter(nodes));
  };
  add_graph(model.message(ModelField::graph));
  for (const Message& function : model.messages(ModelField::functions))
    std::ranges::move(function.messages(FunctionField::node), std::back_inserter(nodes));
  while (!nodes.empty()) {
    const std::vector<Message> attributes = nodes.back().messages(NodeField::attribute);
    nodes.pop_back();
    for (const Message& attribute : attributes) {
      add_tensor(attribute.message(AttributeField::tensor));
      add_graph(attribute.message(AttributeField::graph));
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace tinyml::detail::onnx
