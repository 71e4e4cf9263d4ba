#include "tinyml/profiler/value_comparison.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "core/kernel.hpp"
#include "profiler/output/table.hpp"
#include "profiler/output/units.hpp"
#include "profiler/query/bad_values.hpp"
#include "profiler/records/profile_data.hpp"

namespace tinyml {
namespace {

using Elements = std::vector<double>;

/// The outputs of a profile's latest step, node by node.
struct LatestOutputs {
  LatestOutputs(const Profiler& profiler, std::string_view role) : records(*detail::ProfileData::Access(profiler)) {
    const detail::StepRecord* const step = records.steps.empty() ? nullptr : &records.steps.rbegin()->second;
    if (step == nullptr || step->outputs.empty() ||
        std::ranges::count(step->outputs, nullptr, &detail::OutputRecord::elements) != 0) {
      throw ValueError("compare_values: {} has no elements; record a step with .values = RecordedValues::elements",
                       role);
    }
    for (const detail::OutputRecord& output : step->outputs) {
      std::vector<const Elements*>& own = by_name[records.node(output.node).info->name];
      if (own.empty()) order.push_back(output.node);
      own.push_back(output.elements.get());
    }
    for (const detail::RunRecord& run : step->runs) {
      if (run.kernel != nullptr) kernels[run.node] = run.kernel->name;
    }
  }

  detail::ProfileRecords records;
  std::vector<detail::NodeIndex> order;
  std::unordered_map<std::string, std::vector<const Elements*>> by_name;
  std::unordered_map<detail::NodeIndex, std::string> kernels;
};

double relative_error(const Elements& found, const Elements& wanted) {
  double difference = 0;
  double magnitude = 0;
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (std::isfinite(wanted[at])) magnitude = std::max(magnitude, std::abs(wanted[at]));
    if (found[at] == wanted[at] || (std::isnan(found[at]) && std::isnan(wanted[at]))) continue;
    if (!std::isfinite(found[at]) || !std::isfinite(wanted[at])) return std::numeric_limits<double>::infinity();
    difference = std::max(difference, std::abs(found[at] - wanted[at]));
  }
  return magnitude == 0 ? difference : difference / magnitude;
}

}  // namespace

const NodeError* ValueComparison::find(std::string_view name) const {
  const auto found = std::ranges::find(nodes, name, &NodeError::name);
  return found == nodes.end() ? nullptr : &*found;
}

const NodeError* ValueComparison::worst() const {
  const auto found = std::ranges::max_element(nodes, {}, &NodeError::added_error);
  return found == nodes.end() || found->added_error == 0 ? nullptr : &*found;
}

ValueComparison compare_values(const Profiler& run, const Profiler& reference) {
  LatestOutputs found(run, "the run");
  const LatestOutputs wanted(reference, "the reference");
  ValueComparison result;
  std::unordered_map<detail::NodeIndex, double> errors;
  const auto has_kernel = [](const LatestOutputs& side, detail::NodeIndex node) {
    const auto kernel = side.kernels.find(node);
    return kernel != side.kernels.end() && kernel->second != detail::view_name;
  };
  for (const detail::NodeIndex node : found.order) {
    const std::string& name = found.records.node(node).info->name;
    const std::vector<const Elements*>& own = found.by_name.at(name);
    const auto other = wanted.by_name.find(name);
    if (other == wanted.by_name.end() ||
        !std::ranges::equal(own, other->second, {}, &Elements::size, &Elements::size)) {
      if (has_kernel(found, node)) result.unmatched.push_back(name);
      continue;
    }
    double error = 0;
    for (std::size_t at = 0; at < own.size(); ++at)
      error = std::max(error, relative_error(*own[at], *other->second[at]));
    double of_inputs = 0;
    detail::visit_producers(found.records, node, [&](detail::NodeIndex producer) {
      if (errors.contains(producer)) of_inputs = std::max(of_inputs, errors[producer]);
      return errors.contains(producer);
    });
    errors[node] = error;
    result.nodes.push_back({name, found.kernels[node], error, error > of_inputs ? error - of_inputs : 0});
  }
  for (const detail::NodeIndex node : wanted.order) {
    const std::string& name = wanted.records.node(node).info->name;
    if (has_kernel(wanted, node) && found.records.find(name) == nullptr) result.unmatched.push_back(name);
  }
  return result;
}

std::string to_string(const ValueComparison& comparison) {
  std::vector<NodeError> nodes = comparison.nodes;
  std::erase_if(nodes, [](const NodeError& node) { return node.error == 0; });
  std::ranges::stable_sort(nodes, std::greater(), &NodeError::added_error);
  detail::TextTable table({"added error", "error", "kernel", "node"});
  for (const NodeError& node : nodes) {
    table.add({fmt::format("{:.1e}", node.added_error), fmt::format("{:.1e}", node.error),
               detail::printable(node.kernel), detail::printable(node.name)});
  }
  std::string text = nodes.empty()
                         ? fmt::format("The {} nodes of both runs have the same values.\n", comparison.nodes.size())
                         : table.text();
  for (const std::string& name : comparison.unmatched)
    text += fmt::format("Not compared: {}\n", detail::printable(name));
  return text;
}

}  // namespace tinyml
