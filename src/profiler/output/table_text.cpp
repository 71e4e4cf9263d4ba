// A tree as a table for people: the numbers in aligned columns, and each node's name last.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "profiler/output/table.hpp"
#include "profiler/output/text.hpp"
#include "profiler/output/units.hpp"
#include "profiler/tree_walk.hpp"
#include "profiler/values.hpp"
#include "support/lists.hpp"
#include "tinyml/profiler/options.hpp"

namespace tinyml::detail {
namespace {

struct TableColumn {
  std::string heading;
  std::string_view legend;  ///< Empty if the heading says it all.
  std::function<std::string(const ProfileNode& node, const ProfileValues& values)> cell;
};

std::string time_cell(std::chrono::nanoseconds time) { return time.count() == 0 ? "" : nanos_text(time.count()); }

class TableWriter {
 public:
  explicit TableWriter(const ProfileTree& tree) : tree_(tree) {
    add_time_columns();
    add_number_columns();
    add_other_columns();
  }

  [[nodiscard]] std::string text() const {
    std::vector<std::string> headings = transformed(columns_, &TableColumn::heading);
    headings.emplace_back("node");
    TextTable table(std::move(headings));
    std::vector<std::pair<const ProfileNode*, std::size_t>> pending{{&tree_.root, 0}};
    while (!pending.empty()) {
      const auto [node, depth] = pending.back();
      pending.pop_back();
      std::vector<std::string> cells;
      cells.reserve(columns_.size() + 1);
      for (const TableColumn& column : columns_) cells.push_back(column.cell(*node, values_of(tree_, *node)));
      if (node->kind == NodeKind::phase && node->total.definition_count == 0 &&
          std::ranges::all_of(cells, &std::string::empty))
        continue;
      cells.push_back(std::string(2 * depth, ' ') + printable(node->name) + remarks_on(*node));
      table.add(std::move(cells));
      const std::vector<const ProfileNode*> below = rows_below(*node);
      for (auto child = below.rbegin(); child != below.rend(); ++child) pending.emplace_back(*child, depth + 1);
    }

    std::string text = fmt::format("\nDoc:\n{}\n", view_legend());
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      if (table.shows(at) && !columns_[at].legend.empty())
        text += fmt::format("{}: {}\n", columns_[at].heading, columns_[at].legend);
    }
    return text + notes_on(tree_) + summary() + "\nProfile:\n" + table.text();
  }

 private:
  using Column = ProfileColumn;

  [[nodiscard]] bool selects(Column column) const { return std::ranges::count(tree_.select, column) != 0; }
  [[nodiscard]] bool shows_time() const { return selects(Column::micros) || selects(Column::cpu_micros); }
  [[nodiscard]] double share_of(std::chrono::nanoseconds time) const {
    return percent_of(time.count(), tree_.root.total.exec_time.count());
  }

  [[nodiscard]] std::string_view view_legend() const {
    switch (tree_.view) {
      case View::scope: return "scope: nodes are nested by their names, and a row includes those below it.";
      case View::graph: return "graph: a node's inputs are below it, and a row includes those below it.";
      case View::op: return "op: nodes are grouped by their op type.";
      case View::code: break;
    }
    return "code: nodes are grouped by the call path that made them, and a row includes those below it.";
  }

  void add_time_columns() {
    const auto add_part = [&](const char* heading, std::string_view legend,
                              std::chrono::nanoseconds ProfileValues::* field) {
      columns_.push_back({heading, legend, [field](auto&, auto& values) { return time_cell(values.*field); }});
    };
    if (shows_time()) {
      columns_.push_back({"time", "wall time in a step.",
                          [](auto&, auto& values) { return has_time(values) ? time_cell(values.exec_time) : ""; }});
      columns_.push_back({"share", "", [this](auto&, auto& values) {
                            return has_time(values) ? fmt::format("{:.1f}%", share_of(values.exec_time)) : "";
                          }});
      columns_.push_back({"self", "the part of that which no row below holds.", [this](const ProfileNode& node, auto&) {
                            return tree_.view != View::op && !node.children.empty() && has_time(node.self)
                                       ? time_cell(node.self.exec_time)
                                       : "";
                          }});
      add_part("cpu", "the processor time of the thread in regions.", &ProfileValues::cpu_time);
      add_part("workers", "the time for which other threads helped.", &ProfileValues::worker_time);
      add_part("ahead", "work that prefetch did in time, which no step waited for.", &ProfileValues::background_time);
    }
    if (selects(Column::micros) || selects(Column::accelerator_micros))
      add_part("accelerator", "time in accelerator kernels.", &ProfileValues::accelerator_exec_time);
    // What matters in a Runner is its slow runs.
    if (!selects(Column::statistics) && (tree_.deadline.count() == 0 || tree_.step_time.steps < 2)) return;
    const auto add_percentile = [&](const char* heading, std::chrono::nanoseconds TimeStatistics::* field) {
      columns_.push_back({heading, "", [field](const ProfileNode& node, const ProfileValues& values) {
                            const TimeStatistics& time = node.total_time_statistics.steps > 0
                                                             ? node.total_time_statistics
                                                             : node.time_statistics;
                            return has_time(values) ? time_cell(time.*field) : "";
                          }});
    };
    add_percentile("least", &TimeStatistics::min);
    add_percentile("median", &TimeStatistics::median);
    add_percentile("95%", &TimeStatistics::p95);
    add_percentile("99.9%", &TimeStatistics::p999);
    add_percentile("worst", &TimeStatistics::max);
  }

  void add_number_columns() {
    const auto add = [&](Column column, const char* heading, std::string_view legend, CountField field,
                         std::string (*unit)(std::int64_t)) {
      if (!selects(column)) return;
      columns_.push_back(
          {heading, legend, [=](auto&, auto& values) { return values.*field == 0 ? "" : unit(values.*field); }});
    };
    add(Column::params, "parameters", "", &ProfileValues::parameters, count_text);
    add(Column::params, "state", "the elements of variables that are no weights, such as an optimizer's.",
        &ProfileValues::state_elements, count_text);
    add(Column::float_ops, "float ops", "a multiply-add counts as two.", &ProfileValues::float_ops, count_text);
    add(Column::bytes, "requested", "the memory that nodes asked for, scratch included.",
        &ProfileValues::requested_bytes, bytes_text);
    add(Column::peak_bytes, "peak", "the sum of the most that each node held at once.", &ProfileValues::peak_bytes,
        bytes_text);
    add(Column::residual_bytes, "residual", "the memory still live when a node ends.", &ProfileValues::residual_bytes,
        bytes_text);
    add(Column::output_bytes, "output", "the size of the tensors that nodes hand on.", &ProfileValues::output_bytes,
        bytes_text);
    add(Column::heap_allocations, "heap", "requests for memory that the cache could not serve.",
        &ProfileValues::heap_allocations, count_text);
    if (!selects(Column::occurrence)) return;
    columns_.push_back({"runs", "", [](const ProfileNode& node, const ProfileValues& values) {
                          const std::int64_t runs =
                              node.kind == NodeKind::phase ? node.self.run_count : values.run_count;
                          return runs == 0 ? "" : count_text(runs);
                        }});
    add(Column::occurrence, "nodes", "", &ProfileValues::definition_count, count_text);
  }

  void add_other_columns() {
    if (selects(Column::throughput)) {
      const auto number = [](double value, std::string_view unit = "") {
        return value == 0 ? "" : fmt::format("{:.1f}{}", value, unit);
      };
      columns_.push_back(
          {"GFLOP/s", "", [=](auto&, auto& values) { return number(values.float_ops_per_second() / 1e9); }});
      columns_.push_back(
          {"of peak", "counts the float ops that the kernels really execute.",
           [number, this](auto&, auto& values) { return number(100 * share_of_peak(values, tree_.machine), "%"); }});
      columns_.push_back({"flops/B", "float ops for each byte read or written.",
                          [=](auto&, auto& values) { return number(values.float_ops_per_byte()); }});
    }
    const auto joined = [](const std::vector<std::string>& names) {
      return printable(fmt::format("{}", fmt::join(names, "|")));
    };
    if (selects(Column::device))
      columns_.push_back({"device", "", [=](auto& node, auto&) { return joined(node.devices); }});
    if (selects(Column::op_types))
      columns_.push_back({"op types", "", [=](auto& node, auto&) { return joined(node.op_types); }});
    if (selects(Column::input_shapes))
      columns_.push_back({"input shapes", "", [](auto& node, auto&) { return input_signature(node, "|"); }});
  }

  [[nodiscard]] std::string remarks_on(const ProfileNode& node) const {
    std::vector<std::string> remarks;
    if (selects(Column::params) && node.kind == NodeKind::variable && !node.shapes.empty())
      remarks.push_back(shape_text(node.shapes.front()));
    if (!node.fused_into.empty()) remarks.push_back("fused into " + node.fused_into);
    if (shows_time() && !node.kernel.empty())
      remarks.push_back(node.kernel + (node.method.empty() ? "" : ", " + node.method));
    for (const ValueSummary& values : node.values) remarks.push_back(to_string(values));
    if (node.tensor_value.defined()) remarks.push_back(elements_text(node.tensor_value));
    return remarks.empty() ? "" : printable(fmt::format("  [{}]", fmt::join(remarks, "; ")));
  }

  [[nodiscard]] std::vector<const ProfileNode*> rows_below(const ProfileNode& node) const {
    std::vector<const ProfileNode*> rows;
    if (tree_.view != View::op) {
      for (const ProfileNode& child : node.children) rows.push_back(&child);
    } else if (&node == &tree_.root) {
      walk_tree(node, [&](const ProfileNode& group, std::size_t depth) {
        if (depth > 0) rows.push_back(&group);
      });
    }
    if (tree_.order_by != Column::automatic) return rows;
    std::ranges::stable_sort(rows, std::greater(), [&](const ProfileNode* row) {
      const ProfileValues& values = values_of(tree_, *row);
      return has_time(values) ? values.exec_time.count() : 0;
    });
    return rows;
  }

  [[nodiscard]] std::string summary() const {
    std::string text;
    if (tree_.view == View::op && !tree_.root.hidden_nodes.empty()) {
      std::set<std::string_view> types;
      for (const ProfileEntry& hidden : tree_.root.hidden_nodes) types.insert(hidden.op_type);
      text += fmt::format("Op types that the options leave out: {}.\n", types.size());
    }
    if (!shows_time()) return text;
    if (tree_.step_time.steps > 1) text += fmt::format("The time of a step: {}.\n", to_string(tree_.step_time));
    const StageTotals& stages = tree_.stages;
    if (stages.backward.run_count + stages.optimizer.run_count == 0) return text;
    const auto part = [&](const ProfileValues& stage) {
      return fmt::format("{} ({:.1f}%)", nanos_text(stage.exec_time.count()), share_of(stage.exec_time));
    };
    return text + fmt::format("The ops by stage: forward {}, backward {}, optimizer {}.\n", part(stages.forward),
                              part(stages.backward), part(stages.optimizer));
  }

  const ProfileTree& tree_;
  std::vector<TableColumn> columns_;
};

}  // namespace

std::string table_text(const ProfileTree& tree) { return TableWriter(tree).text(); }

}  // namespace tinyml::detail
