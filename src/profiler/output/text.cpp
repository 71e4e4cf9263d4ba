// The profiler's results as text.
#include "profiler/output/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "profiler/output/units.hpp"
#include "profiler/query/mean_sum.hpp"
#include "profiler/query/query.hpp"
#include "profiler/tree_walk.hpp"

namespace tinyml {
namespace detail {

std::string input_signature(const ProfileEntry& node, std::string_view separator) {
  std::string text;
  for (std::size_t slot = 0; slot < node.input_shapes.size(); ++slot) {
    text += fmt::format("{}{}:{}", slot == 0 ? "" : separator, slot, shape_text(node.input_shapes[slot]));
  }
  return text;
}

std::string elements_text(const Tensor& value) {
  if (value.dtype() == DType::float32) return fmt::format("{}", fmt::join(value.to_vector<float>(), " "));
  if (is_floating(value.dtype())) return fmt::format("{}", fmt::join(value.to_vector<double>(), " "));
  return fmt::format("{}", fmt::join(value.to_vector<std::int64_t>(), " "));
}

std::string notes_on(const ProfileTree& tree) {
  const auto selects = [&](ProfileColumn column) { return std::ranges::count(tree.select, column) != 0; };
  std::string text;
  std::int64_t without_rule = 0;
  std::int64_t without_turns = 0;
  bool uneven = false;
  const auto count = [&](const ProfileEntry& node) {
    if (node.float_ops_unknown) ++(node.self.static_float_ops == 0 ? without_rule : without_turns);
    uneven = uneven || weight_of(node) < 1;
  };
  walk_tree(tree.root, [&](const ProfileNode& node, std::size_t) {
    count(node);
    std::ranges::for_each(node.graph_nodes, count);
    std::ranges::for_each(node.hidden_nodes, count);
  });
  if (uneven) text += "A total is a mean over all steps, and a node's own number one over those in which it ran.\n";
  if (tree.unseen_runs > 0) {
    text += fmt::format("Runs in a step whose ops were not recorded, such as other replicas': {}.\n", tree.unseen_runs);
  }
  if (without_turns > 0 && selects(ProfileColumn::float_ops)) {
    text += fmt::format("Nodes in a loop of unknown length, which count for one turn: {}.\n", without_turns);
  }
  if (without_rule > 0 && selects(ProfileColumn::float_ops)) {
    text += fmt::format("Nodes without a rule for float ops, which count as 0: {}.\n", without_rule);
  }
  if (const MemoryPeak& peak = tree.memory_peak;
      peak.bytes > 0 && (selects(ProfileColumn::bytes) || selects(ProfileColumn::peak_bytes))) {
    text += fmt::format("The most memory live at once was {}, in step {}, which began with {}.\n",
                        bytes_text(peak.bytes), peak.step, bytes_text(peak.bytes_before));
  }
  if (tree.arena_bytes > 0 && selects(ProfileColumn::bytes)) {
    text += fmt::format("The nodes of a graph reuse one arena; the largest was {}.\n", bytes_text(tree.arena_bytes));
  }
  if (const MachinePeak& machine = tree.machine;
      machine.float_ops_per_second > 0 && selects(ProfileColumn::throughput)) {
    text += fmt::format("The machine's measured peak is {:.2f} GFLOP/s and {:.2f} GB/s (threads: {}).\n",
                        machine.float_ops_per_second / 1e9, machine.bytes_per_second / 1e9, machine.threads);
  }
  if (tree.folded_steps > 0) {
    text += fmt::format(
        "Of the {} steps, {} are folded into sums: they count in the means, and to within 2% in the percentiles.\n",
        tree.step_time.steps, tree.folded_steps);
  }
  if (tree.deadline.count() > 0) {
    text += fmt::format("Runs that missed the deadline of {}: {} of {}.\n", nanos_text(tree.deadline.count()),
                        tree.deadline_misses, tree.step_time.steps);
  }
  if (tree.first_bad) text += to_string(*tree.first_bad) + ".\n";
  return text;
}

}  // namespace detail

std::string to_string(const ProfileTree& tree) {
  return tree.style == ProfileStyle::tfprof ? detail::tfprof_text(tree) : detail::table_text(tree);
}

std::string to_string(const TimeStatistics& time) {
  const auto text = [](std::chrono::nanoseconds each) { return detail::nanos_text(each.count()); };
  if (time.steps == 0) return "no steps";
  return fmt::format("least {}, median {}, 95% {}, 99.9% {}, worst {}, in {} step{}", text(time.min), text(time.median),
                     text(time.p95), text(time.p999), text(time.max), time.steps, time.steps == 1 ? "" : "s");
}

std::string to_string(const MemoryPeak& peak) {
  if (peak.step < 0) return "No step was recorded.\n";
  std::string text = fmt::format("{} were live at once in step {}, which began with {}:\n",
                                 detail::bytes_text(peak.bytes), peak.step, detail::bytes_text(peak.bytes_before));
  const auto add_row = [&](std::int64_t bytes, std::string_view name) {
    text += fmt::format("{:>10}  {}\n", detail::bytes_text(bytes), detail::printable(name));
  };
  for (const auto& [creator, bytes] : peak.tensors)
    add_row(bytes, creator.empty() ? "(made by the host)" : std::string_view(creator));
  if (peak.other_bytes > 0) add_row(peak.other_bytes, "(not used in this step)");
  return text;
}

std::string to_string(const MachinePeak& machine) {
  if (machine.threads == 0) return "not measured";
  return fmt::format("{:.2f} GFLOP/s and {:.2f} GB/s ({}, threads: {})", machine.float_ops_per_second / 1e9,
                     machine.bytes_per_second / 1e9, detail::printable(machine.instruction_set), machine.threads);
}

std::string to_string(const ValueSummary& values) {
  std::vector<std::string> parts;
  if (values.finite > 0)
    parts.push_back(fmt::format("{:.4g} to {:.4g}, mean {:.4g}", values.least, values.greatest, values.mean));
  if (values.nans > 0) parts.push_back(fmt::format("{} NaN", values.nans));
  if (values.infinities > 0) parts.push_back(fmt::format("{} infinite", values.infinities));
  return parts.empty() ? "no elements" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string to_string(const BadValue& bad) {
  const bool is_nan = bad.first_nan == bad.node;
  std::string text =
      fmt::format("In step {}, '{}' gave {}", bad.step, bad.node, is_nan ? "the first NaN" : "an infinity");
  if (bad.source.line != 0) text += ", at " + detail::frame_name(bad.source);
  if (!is_nan && !bad.first_nan.empty()) text += fmt::format("; that became the first NaN in '{}'", bad.first_nan);
  return detail::printable(text);
}

std::string_view to_string(TrainingStage stage) {
  constexpr std::array<std::string_view, 3> names{"forward", "backward", "optimizer"};
  return stage <= TrainingStage::optimizer ? names[static_cast<std::size_t>(stage)] : "unknown";
}

}  // namespace tinyml
