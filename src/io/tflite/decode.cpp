#include "io/tflite/decode.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "io/streams/byte_stream.hpp"
#include "io/tflite/operators.hpp"
#include "support/limit_checks.hpp"

namespace tinyml::detail::tflite {
namespace {

std::size_t checked_index(std::int64_t index, std::size_t count, std::string_view what) {
  if (index < 0 || static_cast<std::size_t>(index) >= count)
    throw FileError("it refers to {} {}, but there are {}", what, index, count);
  return static_cast<std::size_t>(index);
}

std::string_view decode_buffer(const FlatTable& buffer, std::string_view file) {
  const auto offset = buffer.scalar<std::uint64_t>(BufferField::offset);
  const auto size = buffer.scalar<std::uint64_t>(BufferField::size);
  if (offset <= 1) return buffer.bytes(BufferField::data);
  if (offset > file.size() || size > file.size() - offset)
    throw FileError("the file is cut off: it has {} bytes, but a buffer of {} starts at {}", file.size(), size, offset);
  return file.substr(offset, size);
}

/// An operator that has only its type.
StoredOperator decode_code(const FlatTable& code) {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const auto word : std::views::split(builtin_names, ' ')) all.emplace_back(word.begin(), word.end());
    return all;
  }();
  // The first field is one byte wide. Older files have only that, and newer ones hold 127 there for any higher code.
  const std::int32_t number = std::max<std::int32_t>(code.scalar<std::int8_t>(CodeField::old_builtin),
                                                     code.scalar<std::int32_t>(CodeField::builtin));
  static_cast<void>(code.scalar<std::int32_t>(CodeField::version));  // A version only announces types and options.
  const std::string custom = code.text(CodeField::custom);
  if (number < 0 || number >= std::ssize(names)) return {.type = fmt::format("number {}", number)};
  const std::string& name = names[static_cast<std::size_t>(number)];
  return name == "CUSTOM" ? StoredOperator{excerpt(custom), true} : StoredOperator{name};
}

Shape decode_shape(const FlatTable& tensor, int field, std::int64_t least) {
  Shape shape;
  for (const std::int32_t size : tensor.numbers<std::int32_t>(field)) {
    if (size < least) throw FileError("a tensor has the size {}", size);
    shape.push_back(size);
  }
  return shape;
}

void decode_quantization(const FlatTable& table, StoredTensor& tensor) {
  for (const int field : {QuantizationField::min, QuantizationField::max})
    static_cast<void>(table.bytes(field, sizeof(float)));  // They only record what calibration saw.
  std::vector<float> scales = table.numbers<float>(QuantizationField::scale);
  std::vector<std::int64_t> zero_points = table.numbers<std::int64_t>(QuantizationField::zero_point);
  if (table.flag(QuantizationField::details_type)) tensor.unsupported = "quantization in blocks, or of a custom kind";
  if (!is_integer_type(tensor.type) || scales.empty() || scales == std::vector{0.0F}) return;

  const auto fail = [&](std::string_view fault) { throw FileError("the tensor '{}' {}", excerpt(tensor.name), fault); };
  if (zero_points.size() <= 1) zero_points.resize(scales.size(), zero_points.empty() ? 0 : zero_points.front());
  if (zero_points.size() != scales.size())
    fail(fmt::format("has {} scales and {} zero points", scales.size(), zero_points.size()));
  // Early converters gave a bias the axis of its filter.
  tensor.axis = tensor.shape.rank() == 1 ? 0 : table.scalar<std::int32_t>(QuantizationField::axis);
  if (scales.size() > 1 &&
      (tensor.axis < 0 || tensor.axis >= tensor.shape.rank() || tensor.shape[tensor.axis] != std::ssize(scales)))
    fail(fmt::format("has {} scales for axis {} of the shape {}", scales.size(), tensor.axis, tensor.shape));
  for (const float scale : scales) {
    if (!std::isfinite(scale) || scale < 0) fail(fmt::format("has the scale {}", scale));
  }
  for (const std::int64_t zero_point : zero_points) {
    if (zero_point < -65536 || zero_point > 65536) fail(fmt::format("has the zero point {}", zero_point));
  }
  tensor.set_quantization(std::move(scales),
                          transformed(zero_points, [](auto each) { return static_cast<std::int32_t>(each); }));
}

TensorPointer decode_tensor(const FlatTable& table, std::size_t buffers) {
  StoredTensor tensor{.name = table.text(TensorField::name),
                      .type = ElementType{table.scalar<std::uint8_t>(TensorField::type)},
                      .shape = decode_shape(table, TensorField::shape, 0),
                      .open_shape = decode_shape(table, TensorField::open_shape, open_dim),
                      .has_rank = table.flag(TensorField::has_rank),
                      .is_variable = table.flag(TensorField::is_variable),
                      .buffer = checked_index(table.scalar<std::uint32_t>(TensorField::buffer), buffers, "buffer")};
  if (tensor.open_shape.empty()) tensor.open_shape = tensor.shape;
  decode_quantization(table.table(TensorField::quantization), tensor);
  if (table.table(TensorField::sparsity).defined()) tensor.unsupported = "sparse tensors";
  if (const std::optional<int> field = table.field_from(TensorField::end))
    tensor.unsupported = fmt::format("field {} of a tensor", *field);
  if (!tensor.dtype() && tensor.type != ElementType::resource && tensor.type != ElementType::complex64)
    tensor.unsupported = fmt::format("the type {}", to_string(tensor.type));
  return std::make_shared<const StoredTensor>(std::move(tensor));
}

Config decode_option(const FlatTable& table, int field, const Option& option) {
  switch (option.kind) {
    case Option::Kind::flag: return table.scalar(field, static_cast<std::uint8_t>(option.otherwise)) != 0;
    case Option::Kind::byte: return std::int32_t{table.scalar(field, static_cast<std::uint8_t>(option.otherwise))};
    case Option::Kind::integer: return table.scalar(field, option.otherwise);
    case Option::Kind::real: return static_cast<double>(table.scalar<float>(field));
    case Option::Kind::integers:
      return transformed(table.numbers<std::int32_t>(field), [](std::int32_t each) { return Config(each); });
    case Option::Kind::reals: return transformed(table.numbers<float>(field), [](double each) { return Config(each); });
    case Option::Kind::text: return table.text(field);
    case Option::Kind::redundant: break;
  }
  return {};
}

void decode_options(const FlatTable& table, const Operator& known, StoredOperator& op) {
  const std::vector<Option>& options = known.options.fields;
  if (op.is_custom) {
    // They are the bytes of a struct of integers.
    const std::vector<std::uint8_t> bytes = table.numbers<std::uint8_t>(OperatorField::custom_options);
    if (bytes.size() < 4 * options.size()) throw FileError("the options of {} have {} bytes", op.type, bytes.size());
    for (std::size_t i = 0; i < options.size(); ++i) {
      std::int32_t value = 0;
      std::memcpy(&value, &bytes[4 * i], sizeof(value));
      op.options.set(options[i].name, value);
    }
    if (std::ranges::any_of(bytes | std::views::drop(4 * options.size()), [](std::uint8_t each) { return each != 0; }))
      op.unsupported.emplace_back("further options");
    return;
  }
  const int place = known.options.in_second_union ? OperatorField::options2 : OperatorField::options;
  const int type = table.scalar<std::uint8_t>(place - 1);
  const FlatTable fields = type == 0 ? FlatTable() : table.table(place);
  if (fields.defined() && !options.empty() && type != known.options.type)
    throw FileError("an op {} has the options of another type, number {}", op.type, type);
  for (std::size_t i = 0; i < options.size(); ++i) {
    const Config value = decode_option(fields, static_cast<int>(i), options[i]);
    if (options[i].kind == Option::Kind::byte && value.as_integer() > options[i].most)
      op.unsupported.push_back(fmt::format("{} {}", options[i].name, value));
    if (!value.is_null()) op.options.set(options[i].name, value);
  }
  if (const std::optional<int> field = fields.field_from(static_cast<int>(options.size())))
    op.unsupported.push_back(fmt::format("option number {}", *field));
}

StoredGraph decode_graph(const FlatTable& table, const std::vector<StoredOperator>& codes, std::size_t buffers) {
  StoredGraph graph{.name = table.text(GraphField::name)};
  for (const FlatTable& tensor : table.tables(GraphField::tensors))
    graph.tensors.push_back(decode_tensor(tensor, buffers));
  const auto indices = [&](const FlatTable& holder, int field, bool optional = false) {
    TensorIndices all = holder.numbers<std::int32_t>(field);
    for (const std::int32_t index : all) {
      if (!optional || index != left_out) checked_index(index, graph.tensors.size(), "tensor");
    }
    return all;
  };
  graph.inputs = indices(table, GraphField::inputs);
  graph.outputs = indices(table, GraphField::outputs);
  for (const FlatTable& each : table.tables(GraphField::operators)) {
    require_within(&FileLimits::nodes, graph.operators.size() + 1, "the number of its nodes");
    LoadBudget::spend_steps();
    StoredOperator op = codes[checked_index(each.scalar<std::uint32_t>(OperatorField::code), codes.size(), "op code")];
    op.inputs = indices(each, OperatorField::inputs, true);
    op.outputs = indices(each, OperatorField::outputs);
    if (const Operator* known = find_operator(op.type, op.is_custom)) decode_options(each, *known, op);
    graph.operators.push_back(std::move(op));
  }
  return graph;
}

StoredSignature decode_signature(const FlatTable& table, const std::vector<StoredGraph>& graphs) {
  const std::size_t graph =
      checked_index(table.scalar<std::uint32_t>(SignatureField::subgraph), graphs.size(), "subgraph");
  const auto decode_port = [&](const FlatTable& port) {
    const auto tensor = port.scalar<std::int32_t>(PortField::tensor);
    checked_index(tensor, graphs[graph].tensors.size(), "tensor");
    return StoredSignature::Port{port.text(PortField::name), tensor};
  };
  return {table.text(SignatureField::key), graph, transformed(table.tables(SignatureField::inputs), decode_port),
          transformed(table.tables(SignatureField::outputs), decode_port)};
}

}  // namespace

StoredModel decode_model(std::string_view file) {
  const FlatTable root = FlatTable::root_of(file);
  if (const auto version = root.scalar<std::uint32_t>(ModelField::version); version != schema_version)
    throw FileError("it has version {} of the format, and tinyml reads version {}", version, schema_version);
  StoredModel model{.description = root.text(ModelField::description)};
  for (const FlatTable& buffer : root.tables(ModelField::buffers)) model.buffers.push_back(decode_buffer(buffer, file));
  if (model.buffers.empty()) model.buffers.emplace_back();
  const std::vector<StoredOperator> codes = transformed(root.tables(ModelField::operator_codes), decode_code);
  for (const FlatTable& graph : root.tables(ModelField::subgraphs))
    model.graphs.push_back(decode_graph(graph, codes, model.buffers.size()));
  if (model.graphs.empty()) throw FileError("it has no subgraph");
  for (const FlatTable& signature : root.tables(ModelField::signatures))
    model.signatures.push_back(decode_signature(signature, model.graphs));
  for (const FlatTable& entry : root.tables(ModelField::metadata)) {
    const std::string name = entry.text(MetadataField::name);
    std::string_view text =
        model
            .buffers[checked_index(entry.scalar<std::uint32_t>(MetadataField::buffer), model.buffers.size(), "buffer")];
    LoadBudget::spend(std::ssize(text) + std::ssize(model.metadata.as_object()));
    text = text.substr(0, text.find_last_not_of('\0') + 1);
    if (std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }))
      model.metadata.set(name, text);
  }
  return model;
}

}  // namespace tinyml::detail::tflite
