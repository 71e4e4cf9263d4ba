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

struct Deviation {
  double difference = 0;  ///< The largest, and so is the next.
  double magnitude = 0;

  [[nodiscard]] double relative() const { return magnitude == 0 ? difference : difference / magnitude; }
};

Deviation deviation_of(const Elements& found, const Elements& wanted) {
  Deviation result;
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (std::isfinite(wanted[at])) result.magnitude = std::max(result.magnitude, std::abs(wanted[at]));
    if (found[at] == wanted[at] || (std::isnan(found[at]) && std::isnan(wanted[at]))) continue;
    const double difference = std::abs(found[at] - wanted[at]);
    result.difference = std::isfinite(difference) ? std::max(result.difference, difference) : HUGE_VAL;
  }
  return result;
}

/// Whether terms have cancelled until only their rounding is left, as in the mean of centred data.
bool is_rounding_noise(std::string_view op_type, const Deviation& output, double input_magnitude) {
  const bool adds = op_type == "Sum" || op_type == "Mean" || op_type == "Add" || op_type == "Sub";
  return adds && output.difference > 0 && output.magnitude + output.difference <= 1e-5 * input_magnitude;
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
  struct Passed {
    double error = 0;
    double magnitude = 0;
  };
  std::unordered_map<detail::NodeIndex, Passed> passed;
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
    Deviation largest;
    for (std::size_t at = 0; at < own.size(); ++at) {
      const Deviation one = deviation_of(*own[at], *other->second[at]);
      error = std::max(error, one.relative());
      largest = {std::max(largest.difference, one.difference), std::max(largest.magnitude, one.magnitude)};
    }
    Passed inputs;
    detail::visit_producers(found.records, node, [&](detail::NodeIndex producer) {
      const auto input = passed.find(producer);
      if (input == passed.end()) return false;
      inputs = {std::max(inputs.error, input->second.error), std::max(inputs.magnitude, input->second.magnitude)};
      return true;
    });
    // Noise has any relative error, and so has what is made of it.
    const bool is_noise = is_rounding_noise(found.records.node(node).info->op_type, largest, inputs.magnitude);
    passed[node] = {is_noise ? std::numeric_limits<double>::max() : error, largest.magnitude};
    result.nodes.push_back(
        {name, found.kernels[node], error, error > inputs.error && !is_noise ? error - inputs.error : 0});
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
  std::string text = comparison.nodes.empty() ? "The two runs have no node in common.\n"
                     : nodes.empty()
                         ? fmt::format("The {} nodes of both runs have the same values.\n", comparison.nodes.size())
                         : table.text();
  for (const std::string& name : comparison.unmatched)
    text += fmt::format("Not compared: {}\n", detail::printable(name));
  return text;
}

}  // namespace tinyml
