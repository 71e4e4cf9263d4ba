// Searching a profile tree, and its text in the layout of TensorFlow's tfprof.
#include "tinyml/profiler/profile_tree.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

namespace tinyml {
namespace {

/// An integer below 1000, and otherwise two decimals of the largest unit that fits. Units step by 1000.
std::string in_units(std::int64_t value, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  if (value < 1000) return fmt::format("{}{}", value, *unit);
  auto scaled = static_cast<double>(value);
  for (; scaled >= 1000 && unit + 1 != units.end(); ++unit) scaled /= 1000;
  return fmt::format("{:.2f}{}", scaled, *unit);
}

std::string count_text(std::int64_t count) { return in_units(count, {"", "k", "m", "b"}); }
std::string bytes_text(std::int64_t bytes) { return in_units(bytes, {"B", "KB", "MB"}); }
std::string micros_text(std::int64_t micros) { return in_units(micros, {"us", "ms", "sec"}); }

std::string shape_text(const Shape& shape) {
  if (!shape.is_concrete()) return "unknown";
  return shape.empty() ? "1" : fmt::format("{}", fmt::join(shape.begin(), shape.end(), "x"));
}

struct Row {
  const ProfileNode& node;
  bool is_root;

  [[nodiscard]] std::string pair(std::int64_t ProfileValues::* field, std::string (*text)(std::int64_t)) const {
    return fmt::format("{}/{}", is_root ? "--" : text(node.self.*field), text(node.total.*field));
  }
};

template <std::int64_t ProfileValues::* Field, std::string (*Text)(std::int64_t)>
std::string pair_cell(const Row& row) {
  return row.pair(Field, Text);
}

std::string params_cell(const Row& row) {
  const std::string shape =
      row.node.is_variable && !row.node.shapes.empty() ? shape_text(row.node.shapes[0]) + ", " : "";
  return shape + row.pair(&ProfileValues::parameters, count_text) + " params";
}

std::string float_ops_cell(const Row& row) { return row.pair(&ProfileValues::float_ops, count_text) + " flops"; }
std::string device_cell(const Row& row) { return fmt::format("{}", fmt::join(row.node.devices, "|")); }
std::string op_types_cell(const Row& row) { return fmt::format("{}", fmt::join(row.node.op_types, "|")); }

std::string occurrence_cell(const Row& row) {
  return row.pair(&ProfileValues::run_count, count_text) + "|" + row.pair(&ProfileValues::definition_count, count_text);
}

std::string input_shapes_cell(const Row& row) {
  std::string cell;
  for (std::size_t slot = 0; slot < row.node.input_shapes.size(); ++slot) {
    cell += fmt::format("{}{}:{}", slot == 0 ? "" : "|", slot, shape_text(row.node.input_shapes[slot]));
  }
  return cell;
}

struct ColumnLayout {
  ProfileColumn column;
  std::string_view heading;
  std::string_view legend;
  std::string (*cell)(const Row&);
};

constexpr std::array<ColumnLayout, 13> column_layouts{{
    {ProfileColumn::params, "# parameters", "params: elements held in variables.", params_cell},
    {ProfileColumn::float_ops, "# float_ops", "float_ops: floating-point operations; a multiply-add counts as two.",
     float_ops_cell},
    {ProfileColumn::bytes, "requested bytes", "bytes: memory a node asked for, scratch included.",
     pair_cell<&ProfileValues::requested_bytes, bytes_text>},
    {ProfileColumn::peak_bytes, "peak bytes", "peak_bytes: the most of its own memory a node held at once.",
     pair_cell<&ProfileValues::peak_bytes, bytes_text>},
    {ProfileColumn::residual_bytes, "residual bytes", "residual_bytes: its own memory still live when a node ends.",
     pair_cell<&ProfileValues::residual_bytes, bytes_text>},
    {ProfileColumn::output_bytes, "output bytes", "output_bytes: size of the tensors a node hands on.",
     pair_cell<&ProfileValues::output_bytes, bytes_text>},
    {ProfileColumn::micros, "total execution time", "micros: accelerator time plus host time.",
     pair_cell<&ProfileValues::exec_micros, micros_text>},
    {ProfileColumn::accelerator_micros, "accelerator execution time",
     "accelerator_micros: time in accelerator kernels.",
     pair_cell<&ProfileValues::accelerator_exec_micros, micros_text>},
    {ProfileColumn::cpu_micros, "cpu execution time", "cpu_micros: wall time on the host, waiting included.",
     pair_cell<&ProfileValues::cpu_exec_micros, micros_text>},
    {ProfileColumn::device, "assigned devices", "device: where a node ran.", device_cell},
    {ProfileColumn::op_types, "op types", "op_types: a node's op type, device and tags.", op_types_cell},
    {ProfileColumn::occurrence, "op count (run|defined)", "occurrence: executions, and nodes defined.",
     occurrence_cell},
    {ProfileColumn::input_shapes, "input shapes", "input_shapes: the shape in each input slot.", input_shapes_cell},
}};

bool is_selected(const ProfileTree& tree, ProfileColumn column) {
  const bool part_of_micros = column == ProfileColumn::accelerator_micros || column == ProfileColumn::cpu_micros;
  return std::any_of(tree.select.begin(), tree.select.end(), [&](ProfileColumn selected) {
    return selected == column || (part_of_micros && selected == ProfileColumn::micros);
  });
}

/// Visits nodes depth first, parents before children, until `visit(node, depth)` returns true; gives that node.
template <typename Visit>
const ProfileNode* walk_tree(const ProfileNode& root, Visit visit) {
  std::vector<std::pair<const ProfileNode*, std::size_t>> pending{{&root, 0}};
  while (!pending.empty()) {
    const auto [node, depth] = pending.back();
    pending.pop_back();
    if (visit(*node, depth)) return node;
    for (auto child = node->children.rbegin(); child != node->children.rend(); ++child) {
      pending.emplace_back(&*child, depth + 1);
    }
  }
  return nullptr;
}

}  // namespace

const ProfileNode* ProfileNode::find(std::string_view full_name) const {
  return walk_tree(*this, [&](const ProfileNode& node, std::size_t) { return node.name == full_name; });
}

std::string to_string(const ProfileTree& tree) {
  std::string legend = "\nDoc:\nscope: nodes are nested by the slash-separated parts of their names.\n";
  std::string table = "node name";
  std::vector<const ColumnLayout*> columns;
  for (const ColumnLayout& layout : column_layouts) {
    if (!is_selected(tree, layout.column)) continue;
    columns.push_back(&layout);
    legend += fmt::format("{}\n", layout.legend);
    table += fmt::format(" | {}", layout.heading);
  }
  table += '\n';

  std::int64_t without_rule = 0;
  walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
    std::vector<std::string> cells;
    for (const ColumnLayout* column : columns) {
      if (std::string cell = column->cell({node, depth == 0}); !cell.empty()) cells.push_back(std::move(cell));
    }
    table.append(2 * depth, ' ').append(node.name);
    table += cells.empty() ? "\n" : fmt::format(" ({})\n", fmt::join(cells, ", "));
    if (node.float_ops_unknown) ++without_rule;
    return false;
  });

  if (without_rule > 0 && is_selected(tree, ProfileColumn::float_ops)) {
    legend += fmt::format("Nodes without a rule for float ops, which count as 0: {}.\n", without_rule);
  }
  if (tree.arena_bytes > 0 && is_selected(tree, ProfileColumn::bytes)) {
    legend += fmt::format("The nodes of a graph reuse one arena; the largest was {}.\n", bytes_text(tree.arena_bytes));
  }
  return legend + "\nProfile:\n" + table;
}

}  // namespace tinyml
