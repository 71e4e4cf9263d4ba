// A tree as text, in the layout of TensorFlow's tfprof.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "profiler/output/text.hpp"
#include "profiler/output/units.hpp"
#include "profiler/tree_walk.hpp"
#include "profiler/values.hpp"
#include "tinyml/profiler/options.hpp"

namespace tinyml {
namespace detail {
namespace {

using Column = ProfileColumn;

struct ColumnLayout {
  Column column;
  std::string_view heading;
  std::string_view legend;
  std::string (*unit)(std::int64_t) = nullptr;  ///< For a column that shows one number.
};

/// In the order of the scope and graph views.
constexpr std::array<ColumnLayout, 17> column_layouts{{
    {Column::params, "# parameters", "elements held in variables.", count_text},
    {Column::float_ops, "# float_ops", "floating-point operations; a multiply-add counts as two.", count_text},
    {Column::bytes, "requested bytes", "memory a node asked for, scratch included.", bytes_text},
    {Column::peak_bytes, "peak bytes", "the most of its own memory a node held at once.", bytes_text},
    {Column::residual_bytes, "residual bytes", "its own memory still live when a node ends.", bytes_text},
    {Column::output_bytes, "output bytes", "size of the tensors a node hands on.", bytes_text},
    {Column::micros, "total execution time", "accelerator time plus host time.", micros_text},
    {Column::accelerator_micros, "accelerator execution time", "time in accelerator kernels.", micros_text},
    {Column::cpu_micros, "cpu execution time", "wall time on the host, waiting included.", micros_text},
    {Column::device, "assigned devices", "where a node ran."},
    {Column::op_types, "op types", "a node's op type, device and tags."},
    {Column::occurrence, "op count (run|defined)", "executions, and nodes defined."},
    {Column::input_shapes, "input shapes", "the shape in each input slot."},
    {Column::heap_allocations, "heap allocations", "requests for memory that the cache could not serve.", count_text},
    {Column::statistics, "time (min|median|p95|max)", "a node's own time over the steps; for the root, the step's."},
    {Column::throughput, "throughput", "float ops for each second, and for each byte read or written."},
    {Column::tensor_value, "", "a variable's elements, on the next line."},
}};

constexpr std::array<std::string_view, 4> view_legends{
    "nodes are nested by the slash-separated parts of their names.",
    "a node's children are its inputs, and each node appears once.",
    "nodes are grouped by op type; the shares are those of this group with all after it, and of this group alone.",
    "nodes are grouped by the call path that made them.",
};

class TextWriter {
 public:
  explicit TextWriter(const ProfileTree& tree) : tree_(tree) {
    std::array layouts = column_layouts;
    if (has_groups()) std::rotate(layouts.begin(), layouts.begin() + 2, layouts.begin() + 9);
    std::copy_if(layouts.begin(), layouts.end(), std::back_inserter(columns_),
                 [&](const ColumnLayout& layout) { return selects(layout.column); });
  }

  [[nodiscard]] std::string text() const {
    std::string text = legend() + "\nProfile:\nnode name";
    for (const ColumnLayout& layout : columns_) {
      const bool renamed = has_groups() && layout.column == Column::occurrence;
      if (!layout.heading.empty()) text.append(" | ").append(renamed ? "op occurrence (run|defined)" : layout.heading);
    }
    text += '\n';
    walk_tree(tree_.root, [&](const ProfileNode& node, std::size_t depth) {
      if (tree_.view != View::op) {
        text.append(2 * depth, ' ').append(tree_row(node));
      } else if (depth > 0) {
        text += group_row(node);
      }
    });
    return text;
  }

 private:
  [[nodiscard]] bool has_groups() const { return tree_.view == View::op || tree_.view == View::code; }

  [[nodiscard]] bool selects(Column column) const {
    const bool part_of_micros = column == Column::accelerator_micros || column == Column::cpu_micros;
    return std::any_of(tree_.select.begin(), tree_.select.end(), [&](Column selected) {
      return selected == column || (part_of_micros && selected == Column::micros);
    });
  }

  [[nodiscard]] std::string legend() const {
    std::string text =
        fmt::format("\nDoc:\n{}: {}\n", to_string(tree_.view), view_legends.at(static_cast<std::size_t>(tree_.view)));
    for (const ColumnLayout& layout : columns_)
      text += fmt::format("{}: {}\n", to_string(layout.column), layout.legend);

    return text + notes_on(tree_);
  }

  /// A column that reads the same in every view; empty if the node has nothing for it.
  [[nodiscard]] std::string plain_cell(const ProfileNode& node, Column column) const {
    if (column == Column::device) return fmt::format("{}", fmt::join(node.devices, "|"));
    if (column == Column::op_types) return printable(fmt::format("{}", fmt::join(node.op_types, "|")));
    if (column == Column::input_shapes) return input_signature(node, "|");
    if (const TimeStatistics& time = &node == &tree_.root ? tree_.step_time : node.time_statistics;
        column == Column::statistics && time.steps > 0) {
      return fmt::format("{}|{}|{}|{}", nanos_text(time.min.count()), nanos_text(time.median.count()),
                         nanos_text(time.p95.count()), nanos_text(time.max.count()));
    }
    const ProfileValues& values = values_of(tree_, node);
    if (column != Column::throughput || values.float_ops_per_second() == 0) return {};
    const double peak = tree_.machine.float_ops_per_second;
    return fmt::format("{:.2f} GFLOP/s{}|{:.2f} flops/B", values.float_ops_per_second() / 1e9,
                       peak > 0 ? fmt::format("|{:.0f}% of peak", 100 * share_of_peak(values, tree_.machine)) : "",
                       values.float_ops_per_byte());
  }

  [[nodiscard]] std::string tree_row(const ProfileNode& node) const {
    const auto pair = [&](std::int64_t self, std::int64_t total, std::string (*unit)(std::int64_t)) {
      return fmt::format("{}/{}", node.accounted ? unit(self) : "--", unit(total));
    };
    std::vector<std::string> cells;
    for (const auto& [column, heading, explanation, unit] : columns_) {
      if (column == Column::params && node.kind == NodeKind::variable && !node.shapes.empty()) {
        cells.push_back(shape_text(node.shapes[0]));
      }
      if (unit != nullptr) {
        cells.push_back(pair(number_in(node.self, column), number_in(node.total, column), unit) +
                        (column == Column::params      ? " params"
                         : column == Column::float_ops ? " flops"
                                                       : ""));
      } else if (column == Column::occurrence) {
        cells.push_back(pair(node.self.run_count, node.total.run_count, count_text) + "|" +
                        pair(node.self.definition_count, node.total.definition_count, count_text));
      } else if (std::string cell = plain_cell(node, column); !cell.empty()) {
        cells.push_back(std::move(cell));
      }
    }
    std::string row = printable(node.name) + (cells.empty() ? "\n" : fmt::format(" ({})\n", fmt::join(cells, ", ")));
    if (node.tensor_value.defined()) row += fmt::format("[{}]\n", elements_text(node.tensor_value));
    return row;
  }

  [[nodiscard]] std::string group_row(const ProfileNode& group) const {
    std::vector<std::string> cells;
    for (const auto& [column, heading, explanation, unit] : columns_) {
      std::string cell = plain_cell(group, column);
      if (unit != nullptr) {
        const std::int64_t whole = unrounded(tree_.root.total, column);
        cell = fmt::format("{}{} ({:.2f}%, {:.2f}%)", unit(number_in(group.self, column)),
                           column == Column::params      ? " params"
                           : column == Column::float_ops ? " float_ops"
                                                         : "",
                           percent_of(unrounded(group.total, column), whole),
                           percent_of(unrounded(group.self, column), whole));
      }
      if (column == Column::occurrence) {
        cells.push_back(fmt::format("{:>10}", fmt::format("{}|{}", group.self.run_count, group.graph_nodes.size())));
      } else if (!cell.empty()) {
        cells.push_back(fmt::format("{:>30}", cell));
      }
    }
    return fmt::format("{:<25}{}\n{}", printable(group.name), fmt::join(cells, ", "),
                       selects(Column::input_shapes) ? signature_lines(group) : "");
  }

  [[nodiscard]] static std::string signature_lines(const ProfileNode& group) {
    std::map<std::string, ProfileValues> by_signature;
    for (const ProfileEntry& member : group.graph_nodes) {
      if (!member.input_shapes.empty()) by_signature[input_signature(member, ", ")] += member.total;
    }
    std::multimap<std::int64_t, std::string> lines;
    for (const auto& [signature, sums] : by_signature) {
      lines.emplace(-sums.run_count, fmt::format("input_type: {} (run*{}|defined*{}) exec_time: {}\n", signature,
                                                 sums.run_count, sums.definition_count, micros_text(sums.exec_micros)));
    }
    std::string text;
    for (const auto& [order, line] : lines) text += line;
    return text;
  }

  const ProfileTree& tree_;
  std::vector<ColumnLayout> columns_;
};

}  // namespace
}  // namespace detail

std::string detail::tfprof_text(const ProfileTree& tree) { return TextWriter(tree).text(); }

}  // namespace tinyml
