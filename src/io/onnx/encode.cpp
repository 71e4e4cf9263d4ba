#include "io/onnx/encode.hpp"

#include <algorithm>
#include <protozero/pbf_builder.hpp>
#include <utility>

#include "io/onnx/export/export.hpp"
#include "io/onnx/external_files.hpp"
#include "io/onnx/schema.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/streams/file_set.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/version.hpp"

namespace tinyml::detail::onnx {
namespace {

using op_graph::OpGraph, op_graph::OpNode;
template <typename Field>
using Builder = protozero::pbf_builder<Field>;

template <typename Field>
void add_entry(Builder<Field>& parent, Field field, const std::string& key, const std::string& value) {
  Builder<EntryField> entry(parent, field);
  entry.add_string(EntryField::key, key);
  entry.add_string(EntryField::value, value);
}

// protozero drops a nested message that stays empty, so those that may are built as strings.
std::string encoded_shape(const op_graph::Port& port) {
  std::string bytes;
  Builder<ShapeField> shape(bytes);
  for (int axis = 0; axis < port.shape->rank(); ++axis) {
    const std::string name = axis < std::ssize(port.size_names) ? port.size_names[static_cast<std::size_t>(axis)] : "";
    std::string dim;
    if ((*port.shape)[axis] != open_dim) {
      Builder<DimField>(dim).add_int64(DimField::value, (*port.shape)[axis]);
    } else if (!name.empty()) {
      Builder<DimField>(dim).add_string(DimField::name, name);
    }
    shape.add_message(ShapeField::dim, dim);
  }
  return bytes;
}

void add_port(Builder<GraphField>& graph, GraphField field, const op_graph::Port& port) {
  Builder<ValueInfoField> info(graph, field);
  info.add_string(ValueInfoField::name, port.name);
  if (!port.dtype) return;
  Builder<TypeField> type(info, ValueInfoField::type);
  Builder<TensorTypeField> tensor(type, TypeField::tensor);
  tensor.add_int64(TensorTypeField::element_type,
                   port.narrow_type != 0 ? port.narrow_type : type_of_dtype(*port.dtype));
  if (port.shape) tensor.add_message(TensorTypeField::shape, encoded_shape(port));
}

Builder<AttributeField> start_attribute(Builder<NodeField>& node, const std::string& name, AttributeType type) {
  Builder<AttributeField> attribute(node, NodeField::attribute);
  attribute.add_string(AttributeField::name, name);
  attribute.add_enum(AttributeField::type, static_cast<std::int32_t>(type));
  return attribute;
}

void add_plain_attribute(Builder<NodeField>& node, const std::string& name, const Config& value) {
  const bool listed = value.is_list();
  const std::vector<Config> items = listed ? value.as_list() : std::vector<Config>{value};
  const Config::Kind kind = items.empty() ? Config::Kind::integer : items.front().kind();
  if (kind == Config::Kind::string) {
    auto attribute = start_attribute(node, name, listed ? AttributeType::texts : AttributeType::text);
    for (const Config& item : items)
      attribute.add_string(listed ? AttributeField::texts : AttributeField::text, item.as_string());
  } else if (kind == Config::Kind::real) {
    auto attribute = start_attribute(node, name, listed ? AttributeType::reals : AttributeType::real);
    for (const Config& item : items)
      attribute.add_float(listed ? AttributeField::reals : AttributeField::real, static_cast<float>(item.as_real()));
  } else {
    auto attribute = start_attribute(node, name, listed ? AttributeType::integers : AttributeType::integer);
    for (const Config& item : items) {
      attribute.add_int64(listed ? AttributeField::integers : AttributeField::integer,
                          item.is_number() ? item.as_integer() : item.as_bool());
    }
  }
}

class GraphEncoder {
 public:
  /// With a `location`, large tensors are in the file of that name, and are written to `data` unless it is null.
  GraphEncoder(AtomicFile* data, std::string location) : data_(data), location_(std::move(location)) {}

  void add_graph(Builder<GraphField> builder, const OpGraph& graph) {
    for (const OpNode& node : graph.nodes) add_node({builder, GraphField::node}, node);
    builder.add_string(GraphField::name, graph.name.empty() ? "graph" : graph.name);
    for (const op_graph::Initializer& each : graph.initializers)
      add_initializer({builder, GraphField::initializer}, each);
    for (const op_graph::Port& input : graph.inputs) add_port(builder, GraphField::input, input);
    for (const op_graph::Port& output : graph.outputs) add_port(builder, GraphField::output, output);
  }

  /// The opset of each other domain that the nodes so far have.
  [[nodiscard]] const std::map<std::string, std::int64_t>& versions() const { return versions_; }

 private:
  void add_node(Builder<NodeField> builder, const OpNode& node) {
    for (const std::string& input : node.inputs) builder.add_string(NodeField::input, input);
    for (const std::string& output : node.outputs) builder.add_string(NodeField::output, output);
    builder.add_string(NodeField::name, node.name);
    builder.add_string(NodeField::op_type, node.type.substr(node.domain.empty() ? 0 : node.domain.size() + 1));
    if (!node.domain.empty()) {
      builder.add_string(NodeField::domain, node.domain);
      versions_.emplace(node.domain, node.version);
    }
    for (const auto& [name, value] : node.attributes.as_object()) add_plain_attribute(builder, name, value);
    for (const auto& [name, value] : node.tensors) {
      Builder<AttributeField> attribute = start_attribute(builder, name, AttributeType::tensor);
      add_tensor({attribute, AttributeField::tensor}, "", value);
    }
    for (const auto& [name, inner] : node.graphs) {
      Builder<AttributeField> attribute = start_attribute(builder, name, AttributeType::graph);
      add_graph({attribute, AttributeField::graph}, *inner);
    }
  }

  void add_initializer(Builder<TensorField> builder, const op_graph::Initializer& initializer) {
    if (initializer.trainable)
      add_entry(builder, TensorField::metadata, std::string(trainable_key), *initializer.trainable ? "true" : "false");
    if (initializer.padding_row)
      add_entry(builder, TensorField::metadata, std::string(padding_row_key), std::to_string(*initializer.padding_row));
    add_tensor(std::move(builder), initializer.name, initializer.value);
  }

  void add_tensor(Builder<TensorField> builder, const std::string& name, const Tensor& value) {
    constexpr std::size_t page_bytes = 4096;
    const Tensor elements = value.contiguous();
    const std::string_view bytes = value.size() == 0 ? "" : bytes_of(elements);
    for (const std::int64_t size : value.shape()) builder.add_int64(TensorField::dims, size);
    builder.add_int64(TensorField::data_type, type_of_dtype(value.dtype()));
    builder.add_string(TensorField::name, name);
    if (location_.empty() || bytes.size() < page_bytes)
      return builder.add_bytes(TensorField::raw_data, bytes.data(), bytes.size());

    add_entry(builder, TensorField::external_data, "location", location_);
    add_entry(builder, TensorField::external_data, "offset", std::to_string(written_));
    add_entry(builder, TensorField::external_data, "length", std::to_string(bytes.size()));
    builder.add_enum(TensorField::data_location, 1);
    const std::string gap((page_bytes - bytes.size() % page_bytes) % page_bytes, '\0');  // So that readers can map it.
    if (data_ != nullptr) {
      data_->write(bytes);
      data_->write(gap);
    }
    written_ += bytes.size() + gap.size();
  }

  AtomicFile* data_;
  std::string location_;
  std::size_t written_ = 0;
  std::map<std::string, std::int64_t> versions_;
};

std::int64_t tensor_bytes_in(const OpGraph& graph) {
  std::int64_t bytes = 0;
  for (const op_graph::Initializer& initializer : graph.initializers) bytes += initializer.value.spec().bytes();
  for (const OpNode& node : graph.nodes) {
    for (const auto& [name, value] : node.tensors) bytes += value.spec().bytes();
    for (const auto& [name, inner] : node.graphs) bytes += tensor_bytes_in(*inner);
  }
  return bytes;
}

std::string encoded_model(const op_graph::ImportedGraph& source, GraphEncoder encoder) {
  std::string bytes;
  Builder<ModelField> model(bytes);
  // Before version 4, each initializer also had to be an input.
  model.add_int64(ModelField::ir_version, std::max<std::int64_t>(source.header.at("ir_version").as_integer(), 4));
  model.add_string(ModelField::producer_name, "tinyml");
  model.add_string(ModelField::producer_version, std::string(library_version));
  if (source.header.find("doc_string") != nullptr) {  // Only a graph from a file has these.
    model.add_string(ModelField::domain, source.header.at("domain").as_string());
    model.add_int64(ModelField::model_version, source.header.at("model_version").as_integer());
    model.add_string(ModelField::doc_string, source.header.at("doc_string").as_string());
  }
  encoder.add_graph({model, ModelField::graph}, source.graph);
  const std::int64_t opset = source.header.at("opset").as_integer();  // 0 if the file named only other domains.
  Builder<OpsetField>(model, ModelField::opset_import)
      .add_int64(OpsetField::version, opset == 0 ? written_opset : opset);
  for (const auto& [domain, version] : encoder.versions()) {
    Builder<OpsetField> entry(model, ModelField::opset_import);
    entry.add_string(OpsetField::domain, domain);
    entry.add_int64(OpsetField::version, version);
  }
  for (const auto& [key, value] : source.header.at("metadata").as_object())
    add_entry(model, ModelField::metadata, key, value.as_string());
  return bytes;
}

}  // namespace

void write_graph(const op_graph::ImportedGraph& source, const std::filesystem::path& path, std::int64_t inline_bytes) {
  const bool external = tensor_bytes_in(source.graph) > inline_bytes;
  FileSet files(path, external_file_names, [&](const std::filesystem::path& main, int attempt) {
    const std::string name = main.filename().string() + (attempt == 0 ? "" : fmt::format(".{}", attempt)) + ".data";
    return std::vector<std::string>(external ? 1 : 0, name);
  });
  AtomicFile* unwritten = external ? &files.part(0) : nullptr;
  files.commit([&](const std::vector<std::string>& names) {
    return encoded_model(source, {std::exchange(unwritten, nullptr), names.empty() ? "" : names.front()});
  });
}

}  // namespace tinyml::detail::onnx
