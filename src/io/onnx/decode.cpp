#include "io/onnx/decode.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "io/onnx/half_floats.hpp"
#include "io/onnx/rules/rules.hpp"
#include "io/onnx/schema.hpp"
#include "io/onnx/tensors.hpp"
#include "io/onnx/torch_parameters.hpp"
#include "io/op_graph/interpreter.hpp"
#include "io/streams/byte_stream.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail::onnx {
namespace {

std::int64_t default_opset(const std::vector<Message>& imports, std::int64_t otherwise) {
  for (const Message& entry : imports) {
    if (is_default_domain(entry.bytes(OpsetField::domain))) return entry.integer(OpsetField::version);
  }
  return otherwise;
}

std::vector<Config> reals_in(const std::string& bytes) {
  LoadBudget::spend(std::ssize(bytes) / 4, sizeof(Config));
  std::vector<Config> reals;
  for (std::size_t at = 0; at + sizeof(float) <= bytes.size(); at += sizeof(float)) {
    float real = 0;
    std::memcpy(&real, bytes.data() + at, sizeof(real));
    reals.emplace_back(double{real});
  }
  return reals;
}

/// What our own writer has noted about it.
void read_training_notes(const Message& message, op_graph::Initializer& into) {
  const std::string_view trainable = metadata_entry(message, TensorField::metadata, trainable_key);
  if (!trainable.empty()) into.trainable = trainable == "true";
  const std::string_view row = metadata_entry(message, TensorField::metadata, padding_row_key);
  if (!row.empty()) std::from_chars(row.data(), row.data() + row.size(), into.padding_row.emplace(-1));
}

/// It starts with the version 1 of its schema, where ONNX has its own. Its second field is a message, not a name.
bool is_saved_model(const Message& model, const std::filesystem::path& file) {
  return !model.has(ModelField::opset_import) &&
         (file.filename() == "saved_model.pb" ||
          (model.integer(ModelField::ir_version) == 1 && model.bytes(ModelField::producer_name).starts_with('\n')));
}

/// Where nodes are decoded: at the top, or inside a call of one of the file's functions.
struct Inlining {
  std::string prefix{};
  std::map<std::string, std::string> values{};  ///< The caller's name for each input and output.
  std::map<std::string, Message> attributes{};

  [[nodiscard]] std::string rename(const std::string& name) const {
    const auto found = values.find(name);
    std::string renamed = found != values.end() ? found->second : name.empty() ? name : prefix + name;
    LoadBudget::spend(std::ssize(renamed));
    return renamed;
  }
};

class ModelDecoder {
 public:
  ModelDecoder(const Message& model, std::filesystem::path file, ReadBytes read)
      : file_(std::move(file)), read_(read), opset_(default_opset(model.messages(ModelField::opset_import), 0)) {
    note_versions(model.messages(ModelField::opset_import));
    for (const Message& function : model.messages(ModelField::functions)) {
      functions_.emplace(std::tuple(function.text(FunctionField::domain), function.text(FunctionField::name),
                                    function.text(FunctionField::overload)),
                         function);
      note_versions(function.messages(FunctionField::opset_import));
      if (opset_ == 0) opset_ = default_opset(function.messages(FunctionField::opset_import), 0);
    }
  }

  [[nodiscard]] std::int64_t opset() const { return opset_; }
  [[nodiscard]] const HalfTypes& half_types() const { return half_types_; }

  OpGraph graph(const Message& message, const Inlining& place = {}, int depth = 0) {
    require_within(&FileLimits::graph_depth, depth, "the depth to which its graphs are nested");
    OpGraph result{.name = message.text(GraphField::name)};
    std::set<std::string> initialized;
    for (const Message& initializer : message.messages(GraphField::initializer)) {
      const std::string name = place.rename(initializer.text(TensorField::name));
      initialized.insert(name);
      result.initializers.push_back({name, tensor(initializer, name, name, place)});
      read_training_notes(initializer, result.initializers.back());
    }
    for (const Message& sparse : message.messages(GraphField::sparse_initializer)) {
      const std::string name = place.rename(sparse.message(SparseField::values).text(TensorField::name));
      initialized.insert(name);
      result.initializers.push_back({name, sparse_tensor(sparse, name, name)});
    }
    for (const Message& input : message.messages(GraphField::input)) {
      if (!initialized.contains(place.rename(input.text(ValueInfoField::name))))
        result.inputs.push_back(port(input, place, depth));
    }
    for (const Message& output : message.messages(GraphField::output))
      result.outputs.push_back(port(output, place, depth));
    for (const Message& node : message.messages(GraphField::node)) add_node(result, node, place, depth);
    return result;
  }

  /// Gives each node of a linked graph its rule.
  void find_rules(OpGraph& graph) {
    for (OpNode& node : graph.nodes) {
      for (const auto& [name, inner] : node.graphs) find_rules(*inner);
      const std::string_view where = op_graph::scope_name(node);
      node.rule = find_user_rule(node.type);
      if (node.rule != nullptr) {
        check_user_attributes(node);
        continue;
      }
      node.rule = find_rule(node.type);
      if (node.rule == nullptr) {
        lacks("the op " + excerpt(node.type), where);
        continue;
      }
      for (const auto& [name, value] : node.attributes.as_object()) {
        if (!node.rule->knows(name) || value.is_null())
          lacks(fmt::format("the attribute '{}' of {}", excerpt(name), node.type), where);
      }
      for (const std::string_view name : {"to", "dtype", "output_datatype"}) {
        Config* type = node.attributes.find(name);
        if (type == nullptr || !type->is_number() || (node.type == "Cast" && is_half_type(type->as_integer())))
          continue;
        *type = type_of_dtype(dtype(type->as_integer(), where));
      }
      if (const Config* seed = node.attributes.find("seed"); seed != nullptr && seed->is_number())
        node.generator = seeded_generator(seed->as_real());
    }
  }

  void throw_if_lacking() const {
    if (lacking_.empty()) return;
    std::string list;
    for (const auto& [what, places] : lacking_) {
      list += fmt::format("\n  {}, in '{}'", what, places.front());
      if (places.size() > 1) list += fmt::format(" and {} more", places.size() - 1);
    }
    throw FileError("the model needs what tinyml does not have:{}", list);
  }

 private:
  void lacks(const std::string& what, std::string_view where) { lacking_[what].push_back(excerpt(where)); }

  void note_versions(const std::vector<Message>& imports) {
    for (const Message& entry : imports)
      versions_.emplace(entry.text(OpsetField::domain), entry.integer(OpsetField::version));
  }

  /// A program's rule gets any attribute but a graph, or one of a kind that is not decoded.
  void check_user_attributes(const OpNode& node) {
    const auto refuse = [&](std::string_view name) {
      lacks(fmt::format("the attribute '{}' of {}", excerpt(name), node.type), op_graph::scope_name(node));
    };
    for (const auto& [name, inner] : node.graphs) refuse(name);
    for (const auto& [name, value] : node.attributes.as_object()) {
      if (value.is_null()) refuse(name);
    }
  }

  DType dtype(std::int64_t type, std::string_view where) {
    if (!dtype_of_type(type)) lacks("elements of " + type_name(type), where);
    return dtype_of_type(type).value_or(DType::float32);
  }

  /// Notes the type of the tensor that the value `name` is made of, and tells whether there is a dtype for it.
  bool note_type(const Message& tensor, const std::string& name, std::string_view where) {
    const std::int64_t type = tensor.integer(TensorField::data_type);
    static_cast<void>(dtype(type, where));
    if (is_half_type(type)) half_types_[name] = type;
    return dtype_of_type(type).has_value();
  }

  /// A function's tensors are read again for each call of it.
  Tensor tensor(const Message& message, const std::string& name, std::string_view where, const Inlining& place) {
    if (!note_type(message, name, where)) return {};
    return decode_tensor(message, file_, place.prefix.empty() ? read_ : ReadBytes::kept);
  }
  Tensor sparse_tensor(const Message& message, const std::string& name, std::string_view where) {
    if (!note_type(message.message(SparseField::values), name, where)) return {};
    return decode_sparse_tensor(message, file_);
  }

  op_graph::Port port(const Message& message, const Inlining& place, int depth) {
    op_graph::Port result{.name = place.rename(message.text(ValueInfoField::name))};
    const Message type = message.message(ValueInfoField::type);
    if (!type.has(TypeField::tensor)) {
      if (depth == 0 && !message.bytes(ValueInfoField::type).empty())
        lacks("inputs or outputs that are no tensors", result.name);
      return result;
    }
    const Message tensor_type = type.message(TypeField::tensor);
    const std::int64_t elements = tensor_type.integer(TensorTypeField::element_type);
    if (elements != 0) result.dtype = dtype(elements, result.name);
    if (is_half_type(elements)) half_types_[result.name] = elements;
    if (!tensor_type.has(TensorTypeField::shape)) return result;
    result.shape.emplace();
    for (const Message& dim : tensor_type.message(TensorTypeField::shape).messages(ShapeField::dim)) {
      result.shape->push_back(dim.has(DimField::value) ? std::max(dim.integer(DimField::value), open_dim) : open_dim);
      result.size_names.push_back(dim.text(DimField::name));
    }
    return result;
  }

  /// An attribute of a kind that no op of ours takes becomes null.
  void add_attribute(OpNode& node, const std::string& name, const Message& message, const Inlining& place, int depth) {
    const auto is = [&](AttributeType type, AttributeField field) {
      return message.has(AttributeField::type) ? message.integer(AttributeField::type) == static_cast<int>(type)
                                               : message.has(field);
    };
    Config value;
    const std::string output = node.outputs.empty() ? "" : node.outputs.front();
    if (is(AttributeType::tensor, AttributeField::tensor)) {
      node.tensors[name] = tensor(message.message(AttributeField::tensor), output, op_graph::scope_name(node), place);
      return;
    }
    if (is(AttributeType::sparse_tensor, AttributeField::sparse_tensor) && name == "sparse_value") {
      node.tensors["value"] =
          sparse_tensor(message.message(AttributeField::sparse_tensor), output, op_graph::scope_name(node));
      return;
    }
    if (is(AttributeType::graph, AttributeField::graph)) {
      node.graphs[name] = std::make_shared<OpGraph>(graph(message.message(AttributeField::graph), place, depth + 1));
      return;
    }
    if (is(AttributeType::real, AttributeField::real))
      value = reals_in(message.fixed(AttributeField::real) + std::string(sizeof(float), '\0')).front();
    if (is(AttributeType::integer, AttributeField::integer)) value = message.integer(AttributeField::integer);
    if (is(AttributeType::text, AttributeField::text)) value = message.text(AttributeField::text);
    if (is(AttributeType::reals, AttributeField::reals)) value = reals_in(message.fixed(AttributeField::reals));
    if (is(AttributeType::integers, AttributeField::integers)) {
      const Integers integers = message.integers(AttributeField::integers);
      LoadBudget::spend(std::ssize(integers), sizeof(Config));
      value = std::vector<Config>(integers.begin(), integers.end());
    }
    if (is(AttributeType::texts, AttributeField::texts))
      value = OptionCodec<Names>::write(message.texts(AttributeField::texts));
    node.attributes.set(name, std::move(value));
  }

  void add_node(OpGraph& into, const Message& message, const Inlining& place, int depth) {
    // Functions that call each other can multiply a small file.
    require_within(&FileLimits::nodes, ++node_count_, "the number of its nodes");
    LoadBudget::spend_steps();
    LoadBudget::spend(std::ssize(place.prefix));
    const std::string domain = message.text(NodeField::domain);
    const std::string name = message.text(NodeField::name);
    OpNode node{
        .name = name.empty() ? name : place.prefix + name, .type = message.text(NodeField::op_type), .version = opset_};
    for (const std::string& input : message.texts(NodeField::input)) node.inputs.push_back(place.rename(input));
    for (const std::string& output : message.texts(NodeField::output)) node.outputs.push_back(place.rename(output));
    std::map<std::string, Message> attributes;
    for (const Message& attribute : message.messages(NodeField::attribute)) {
      const std::string reference = attribute.text(AttributeField::reference);
      if (reference.empty() || place.attributes.contains(reference)) {
        attributes.emplace(attribute.text(AttributeField::name),
                           reference.empty() ? attribute : place.attributes.at(reference));
      }
    }
    if (const auto function = functions_.find({domain, node.type, message.text(NodeField::overload)});
        function != functions_.end()) {
      return add_call(into, node, function->second, std::move(attributes), depth + 1);
    }
    if (!is_default_domain(domain)) {
      node.type = qualified_type(domain, node.type);
      node.domain = domain;
      node.version = versions_.try_emplace(domain, 1).first->second;
    }
    for (const auto& [key, attribute] : attributes) add_attribute(node, key, attribute, place, depth);
    into.nodes.push_back(std::move(node));
  }

  void add_call(OpGraph& into, const OpNode& call, const Message& function, std::map<std::string, Message> attributes,
                int depth) {
    require_within(&FileLimits::graph_depth, depth,
                   fmt::format("the depth to which the function '{}' is nested", excerpt(call.type)));
    Inlining place{.prefix = std::string(op_graph::scope_name(call)), .attributes = std::move(attributes)};
    if (!prefixes_.insert(place.prefix).second) place.prefix += fmt::format("_{}", node_count_);
    place.prefix += '/';
    for (const Message& attribute : function.messages(FunctionField::defaults))
      place.attributes.emplace(attribute.text(AttributeField::name), attribute);
    const Names inputs = function.texts(FunctionField::input);
    const Names outputs = function.texts(FunctionField::output);
    for (std::size_t i = 0; i < inputs.size(); ++i)
      place.values[inputs[i]] = i < call.inputs.size() ? call.inputs[i] : "";
    for (std::size_t i = 0; i < std::min(outputs.size(), call.outputs.size()); ++i) {
      if (!call.outputs[i].empty()) place.values.emplace(outputs[i], call.outputs[i]);
    }
    for (const Message& node : function.messages(FunctionField::node)) add_node(into, node, place, depth);
  }

  std::filesystem::path file_;
  ReadBytes read_;
  std::int64_t opset_;
  std::map<std::string, std::int64_t> versions_;  ///< The opset of each domain.
  std::map<std::tuple<std::string, std::string, std::string>, Message> functions_;
  std::set<std::string> prefixes_;
  std::int64_t node_count_ = 0;
  std::map<std::string, Names> lacking_;
  HalfTypes half_types_;
};

}  // namespace

op_graph::ImportedGraph decode_model(std::string_view bytes, const std::filesystem::path& model_file, ReadBytes read) {
  const Message model(bytes);
  if (is_saved_model(model, model_file))
    throw FileError(
        "this is a TensorFlow SavedModel, which tinyml does not read; save the model as .keras or .h5, or convert it "
        "to ONNX or TensorFlow.js");
  if (!model.has(ModelField::graph)) throw FileError("it is cut off or no ONNX model: it has no graph");
  if (!model.has(ModelField::opset_import)) throw FileError("it is cut off or no ONNX model: it names no opset");
  ModelDecoder decoder(model, model_file, read);
  if (decoder.opset() > newest_opset)
    throw FileError("it has opset {}, and tinyml knows those up to {}", decoder.opset(), newest_opset);
  OpGraph graph = decoder.graph(model.message(ModelField::graph));
  if (graph.outputs.empty()) throw FileError("its graph has no outputs");
  op_graph::link(graph);
  decoder.find_rules(graph);
  decoder.throw_if_lacking();
  for (const op_graph::Port& input : graph.inputs) {
    if (!input.dtype) throw FileError("the input '{}' has no element type", excerpt(input.name));
  }
  if (model.bytes(ModelField::producer_name) == "pytorch")
    restore_torch_parameters(graph, model.message(ModelField::graph));
  widen_half_floats(graph, decoder.half_types());
  Config metadata = Config::object();
  for (const Message& entry : model.messages(ModelField::metadata))
    metadata.set(entry.text(EntryField::key), entry.text(EntryField::value));
  return {.graph = std::move(graph),
          .format = std::string(format_name),
          .header = Config::object({{"ir_version", model.integer(ModelField::ir_version)},
                                    {"opset", decoder.opset()},
                                    {"producer_name", model.text(ModelField::producer_name)},
                                    {"producer_version", model.text(ModelField::producer_version)},
                                    {"domain", model.text(ModelField::domain)},
                                    {"model_version", model.integer(ModelField::model_version)},
                                    {"doc_string", model.text(ModelField::doc_string)},
                                    {"metadata", metadata}})};
}

}  // namespace tinyml::detail::onnx
