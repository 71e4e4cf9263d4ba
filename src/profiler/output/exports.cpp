// A tree for other programs: JSON, CSV and folded stacks.
#include "profiler/output/exports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "profiler/output/units.hpp"
#include "profiler/query/mean_sum.hpp"
#include "profiler/tree_walk.hpp"
#include "profiler/values.hpp"
#include "support/csv_text.hpp"
#include "tinyml/profiler/options.hpp"

namespace tinyml {
namespace detail {
namespace {

constexpr int json_export_version = 1;

std::string values_json(const ProfileValues& values) {
  std::string text;
  visit_values(values, [&](std::string_view name, std::int64_t value, bool /*appended*/) {
    fmt::format_to(std::back_inserter(text), "{}\"{}\":{}", text.empty() ? '{' : ',', name, value);
  });
  return text + '}';
}

std::string shape_json(const Shape& shape) {
  return json_list(shape, [](std::int64_t size) { return size == open_dim ? "null" : std::to_string(size); });
}

std::string tensor_json(const Tensor& value) {
  const auto real = [](double x) { return std::isfinite(x) ? fmt::format("{}", x) : fmt::format("\"{}\"", x); };
  const auto integer = [](std::int64_t x) { return std::to_string(x); };
  return fmt::format(R"({{"dtype":"{}","elements":{}}})", value.dtype(),
                     is_floating(value.dtype()) ? json_list(value.to_vector<double>(), real)
                                                : json_list(value.to_vector<std::int64_t>(), integer));
}

/// Without the closing brace.
std::string open_entry_json(const ProfileEntry& entry) {
  std::string text = fmt::format(R"({{"name":{},"accounted":{},"self":{},"total":{})", json_string(entry.name),
                                 entry.accounted, values_json(entry.self), values_json(entry.total));
  if (!entry.op_types.empty()) {
    text += fmt::format(R"(,"op_types":{},"devices":{})", json_list(entry.op_types, json_string),
                        json_list(entry.devices, json_string));
  }
  if (!entry.op_type.empty()) {
    text += fmt::format(R"(,"op_type":{},"kind":"{}","shapes":{},"input_shapes":{},"float_ops_unknown":{})",
                        json_string(entry.op_type), kind_name(entry.kind), json_list(entry.shapes, shape_json),
                        json_list(entry.input_shapes, shape_json), entry.float_ops_unknown);
  }
  if (entry.time_statistics.steps > 0) text += R"(,"time_statistics":)" + to_json(entry.time_statistics);
  if (entry.total_time_statistics.steps > 0)
    text += R"(,"total_time_statistics":)" + to_json(entry.total_time_statistics);
  if (entry.kind == NodeKind::op && !entry.op_type.empty())
    text += fmt::format(R"(,"stage":"{}")", to_string(entry.stage));
  if (!entry.kernel.empty())
    text += fmt::format(R"(,"kernel":{},"method":{})", json_string(entry.kernel), json_string(entry.method));
  if (!entry.values.empty())
    text += R"(,"values":)" + json_list(entry.values, [](const ValueSummary& values) { return to_json(values); });
  if (entry.averaged_steps > 0)
    text += fmt::format(R"(,"averaged_steps":{},"most_runs":{})", entry.averaged_steps, entry.most_runs);
  if (entry.unseen_runs > 0) text += fmt::format(R"(,"unseen_runs":{})", entry.unseen_runs);
  if (entry.high_water_bytes) text += fmt::format(R"(,"high_water_bytes":{})", *entry.high_water_bytes);
  if (!entry.variables.empty()) text += R"(,"variables":)" + json_list(entry.variables, json_string);
  if (!entry.fused_into.empty()) text += R"(,"fused_into":)" + json_string(entry.fused_into);
  if (entry.tensor_value.defined()) text += R"(,"tensor_value":)" + tensor_json(entry.tensor_value);
  return text;
}

std::string csv_text_field(std::string_view text) { return csv_field(valid_utf8(text)); }

}  // namespace

std::string_view kind_name(NodeKind kind) {
  constexpr std::array<std::string_view, 6> names{"op", "variable", "constant", "input", "region", "phase"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string to_json(const TimeStatistics& time) {
  return fmt::format(R"({{"steps":{},"min_nanos":{},"median_nanos":{},"p95_nanos":{},"p999_nanos":{},"max_nanos":{}}})",
                     time.steps, time.min.count(), time.median.count(), time.p95.count(), time.p999.count(),
                     time.max.count());
}

std::string to_json(const ValueSummary& values) {
  return fmt::format(R"({{"finite":{},"nans":{},"infinities":{},"least":{},"greatest":{},"mean":{}}})", values.finite,
                     values.nans, values.infinities, values.least, values.greatest, values.mean);
}

std::string to_json(const std::optional<BadValue>& bad) {
  if (!bad) return "null";
  return fmt::format(R"({{"step":{},"node":{},"file":{},"line":{},"first_nan":{}}})", bad->step, json_string(bad->node),
                     json_string(bad->source.file), bad->source.line, json_string(bad->first_nan));
}

std::string to_json(const MemoryPeak& peak) {
  const auto holder = [](const MemoryPeak::Holder& tensor) {
    return fmt::format(R"({{"creator":{},"bytes":{}}})", json_string(tensor.creator), tensor.bytes);
  };
  return fmt::format(R"({{"step":{},"device":{},"bytes":{},"bytes_before":{},"other_bytes":{},"tensors":{}}})",
                     peak.step, json_string(peak.device), peak.bytes, peak.bytes_before, peak.other_bytes,
                     json_list(peak.tensors, holder));
}

std::string to_json(const MachinePeak& machine) {
  return fmt::format(R"({{"float_ops_per_second":{},"bytes_per_second":{},"threads":{},"instruction_set":{}}})",
                     machine.float_ops_per_second, machine.bytes_per_second, machine.threads,
                     json_string(machine.instruction_set));
}

}  // namespace detail

std::string to_json(const ProfileTree& tree) {
  std::string text = fmt::format(
      R"({{"format":"tinyml profile tree","version":{},"view":"{}","step_time":{},"memory_peak":{},"arena_bytes":{},)"
      R"("heap_allocations":{},"machine":{},"unseen_runs":{},"folded_steps":{},"traces":{},)"
      R"("threads":{},"deadline_nanos":{},)"
      R"("deadline_misses":{},"first_bad":{},"stages":{{"forward":{},"backward":{},"optimizer":{}}},"root":)",
      detail::json_export_version, to_string(tree.view), detail::to_json(tree.step_time),
      detail::to_json(tree.memory_peak), tree.arena_bytes, tree.heap_allocations, detail::to_json(tree.machine),
      tree.unseen_runs, tree.folded_steps, tree.traces, tree.threads, tree.deadline.count(), tree.deadline_misses,
      detail::to_json(tree.first_bad), detail::values_json(tree.stages.forward),
      detail::values_json(tree.stages.backward), detail::values_json(tree.stages.optimizer));
  const auto member_json = [](const ProfileEntry& member) { return detail::open_entry_json(member) + '}'; };
  std::size_t open = 0;
  detail::walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
    for (; open > depth; --open) text += open == depth + 1 ? "]}," : "]}";
    text.append("\n").append(detail::open_entry_json(node));
    if (!node.graph_nodes.empty()) text += R"(,"graph_nodes":)" + detail::json_list(node.graph_nodes, member_json);
    text += R"(,"children":[)";
    ++open;
  });
  for (; open > 0; --open) text += "]}";
  return text += "}\n";
}

std::string to_csv(const ProfileTree& tree) {
  // The cells of a node's own numbers and of its totals, or with no node their headings.
  const auto numbers = [](const ProfileNode* node, bool appended) {
    std::string cells;
    for (const bool total : {false, true}) {
      detail::visit_values(node == nullptr ? ProfileValues()
                           : total         ? node->total
                                           : node->self,
                           [&](std::string_view name, std::int64_t value, bool is_appended) {
                             if (is_appended != appended) return;
                             cells += node != nullptr ? fmt::format(",{}", value)
                                                      : fmt::format(",{}{}", total ? "total_" : "", name);
                           });
    }
    return cells;
  };
  std::string text = fmt::format(
      "name,depth,op_type,devices,fused_into{},min_nanos,median_nanos,p95_nanos,max_nanos,p999_nanos,kernel,method,"
      "stage{}\n",
      numbers(nullptr, false), numbers(nullptr, true));
  detail::walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
    text += fmt::format("{},{},{},{},{}{}", detail::csv_text_field(node.name), depth + 1,
                        detail::csv_text_field(node.op_type), fmt::join(node.devices, "|"),
                        detail::csv_text_field(node.fused_into), numbers(&node, false));
    const TimeStatistics& time = depth == 0 ? tree.step_time : node.time_statistics;
    text += time.steps == 0 ? ",,,,,"
                            : fmt::format(",{},{},{},{},{}", time.min.count(), time.median.count(), time.p95.count(),
                                          time.max.count(), time.p999.count());
    text += fmt::format(",{},{},{}{}\n", detail::csv_text_field(node.kernel), detail::csv_text_field(node.method),
                        node.kind == NodeKind::op && !node.op_type.empty() ? to_string(node.stage) : "",
                        numbers(&node, true));
  });
  return text;
}

std::string to_folded_stacks(const ProfileTree& tree) {
  const auto numeric = std::find_if(tree.select.begin(), tree.select.end(),
                                    [](ProfileColumn column) { return detail::field_of(column) != nullptr; });
  detail::RunningRounder rounder(numeric == tree.select.end() ? ProfileColumn::micros : *numeric);
  std::string text;
  std::string stack;
  std::vector<std::pair<std::string_view, std::size_t>> above;  // Each ancestor, and the stack's length with it.
  detail::walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
    above.resize(tree.view == View::op ? std::min<std::size_t>(depth, 1) : depth);
    if (depth > 0) {
      const auto [parent, length] = above.back();
      const bool nested = tree.view == View::scope && depth > 1 && node.name.size() > parent.size() + 1;
      std::string frame = detail::printable(std::string_view(node.name).substr(nested ? parent.size() + 1 : 0));
      std::replace(frame.begin(), frame.end(), ';', ':');
      stack.resize(length);
      stack.append(length == 0 ? "" : ";").append(frame);
      const std::int64_t own = rounder.next(node.self, detail::weight_of(node));
      if (own > 0) text += fmt::format("{} {}\n", stack, own);
    }
    above.emplace_back(node.name, stack.size());
  });
  return text;
}

}  // namespace tinyml
