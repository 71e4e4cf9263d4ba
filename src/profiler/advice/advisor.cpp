// The advisor: checkers that read a profile and say what stands out.
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <set>
#include <unordered_map>

#include "core/scope_stack.hpp"
#include "profiler/advice/checkers.hpp"
#include "profiler/output/units.hpp"
#include "profiler/query/query.hpp"
#include "profiler/records/records.hpp"
#include "profiler/tree_walk.hpp"
#include "support/lists.hpp"

namespace tinyml {
namespace {

using Reports = std::vector<std::string>;
using Checker = std::function<Reports(const Profiler&)>;

std::string times_text(const ProfileValues& values) {
  return fmt::format("cpu: {}, accelerator: {}, total: {}", detail::micros_text(values.cpu_exec_micros),
                     detail::micros_text(values.accelerator_exec_micros), detail::micros_text(values.exec_micros));
}

/// The names, as in the code view, of the frames in the library's own files. None if there are no others.
std::set<std::string> library_frames(const Profiler& profiler) {
  std::set<std::string> names;
  bool has_others = false;
  for (const detail::NodeInfoPointer& node : profiler.known_nodes()) {
    for (const SourceFrame& frame : node->frames) {
      if (detail::is_library_file(frame.file)) {
        names.insert(detail::frame_name(frame));
      } else {
        has_others = true;
      }
    }
  }
  return has_others ? names : std::set<std::string>();
}

void report_hot_paths(const ProfileNode& frame, std::size_t depth, const std::set<std::string>& hidden,
                      std::string& text) {
  for (std::size_t at = 0; depth < 4 && at < std::min<std::size_t>(frame.children.size(), 3); ++at) {
    const ProfileNode& child = frame.children[at];
    if (child.total.exec_time < std::chrono::milliseconds(1)) break;
    if (hidden.contains(child.name)) {
      report_hot_paths(child, depth, hidden, text);
      continue;
    }
    text += fmt::format("{}{:{}}{}, {}", text.empty() ? "" : "\n", "", 2 * depth, detail::printable(child.name),
                        times_text(child.total));
    report_hot_paths(child, depth + 1, hidden, text);
  }
}

Reports check_expensive_operations(const Profiler& profiler) {
  Reports reports;
  if (profiler.steps().empty()) return reports;
  const ProfileTree types = profiler.profile(
      View::op,
      {.max_depth = std::numeric_limits<std::int64_t>::max(), .order_by = ProfileColumn::micros, .phases = false});
  const std::chrono::nanoseconds step = profiler.profile(View::op, {.max_depth = 0}).root.total.exec_time;
  std::vector<const ProfileEntry*> slow;
  detail::walk_tree(types.root, [&](const ProfileNode& group, std::size_t depth) {
    for (const ProfileEntry& member : group.graph_nodes) {
      if (member.total.exec_time >= std::chrono::microseconds(100)) slow.push_back(&member);
    }
    // Variables and fused ops take no time, though each shows a nanosecond.
    if (depth == 0 || reports.size() == 3 || group.self.exec_time.count() <= group.self.definition_count) return;
    const std::size_t rank = reports.size() + 1;
    reports.push_back(fmt::format("top {} operation type: {}, {} ({:.2f}%)", rank, detail::printable(group.name),
                                  times_text(group.self),
                                  detail::percent_of(group.self.exec_time.count(), step.count())));
  });

  std::ranges::sort(slow, [](const ProfileEntry* a, const ProfileEntry* b) {
    return a->total.exec_time != b->total.exec_time ? a->total.exec_time > b->total.exec_time : a->name < b->name;
  });
  for (std::size_t rank = 0; rank < std::min<std::size_t>(slow.size(), 3); ++rank) {
    reports.push_back(fmt::format("top {} graph node: {}, {}", rank + 1, detail::printable(slow[rank]->name),
                                  times_text(slow[rank]->total)));
  }

  const ProfileTree code =
      profiler.profile(View::code, {.min_micros = 1000, .order_by = ProfileColumn::micros, .phases = false});
  const ProfileNode* branch = &code.root;
  const std::set<std::string> hidden = library_frames(profiler);
  const auto leads_on = [&](const ProfileNode& frame) {
    return !frame.children.empty() && !hidden.contains(frame.children.front().name);
  };
  while (branch->children.size() == 1 && leads_on(branch->children.front())) branch = &branch->children.front();
  std::string paths;
  report_hot_paths(*branch, 0, hidden, paths);
  if (!paths.empty()) reports.push_back(paths);
  return reports;
}

Reports check_accelerator_utilization(const Profiler& profiler) {
  struct Use {
    std::chrono::nanoseconds first = std::chrono::nanoseconds::max();
    std::chrono::nanoseconds last = std::chrono::nanoseconds::min();
    std::chrono::nanoseconds busy{};
  };
  const std::vector<std::int64_t> steps = profiler.steps();
  if (steps.empty()) return {};
  std::map<std::int32_t, Use> uses;
  for (const detail::Execution& run : profiler.trace(steps.back()).executions) {
    if (run.gpu < 0 || run.accelerator_duration.count() == 0) continue;
    Use& use = uses[run.gpu];
    use.first = std::min(use.first, run.accelerator_start);
    use.last = std::max(use.last, run.accelerator_start + run.accelerator_duration);
    use.busy += run.accelerator_duration;
  }
  Reports reports;
  for (const auto& [gpu, use] : uses) {
    const double share = detail::percent_of(use.busy.count(), (use.last - use.first).count()) / 100;
    reports.push_back(
        fmt::format("device: {} {}utilization: {:.2f}", detail::device_name(gpu), share < 0.5 ? "low " : "", share));
  }
  return reports;
}

/// The nodes of a profile, linked by their inputs.
class NodeLinks {
 public:
  explicit NodeLinks(const Profiler& profiler) : nodes_(profiler.known_nodes()) {
    for (const detail::NodeInfoPointer& node : nodes_) by_name_[node->name] = node.get();
  }

  /// The names of the nodes that `suspect` accepts, as "N, such as 'a'"; empty if there is none.
  template <typename Suspect>
  [[nodiscard]] std::string listed(const Suspect& suspect) const {
    std::vector<std::string_view> names;
    for (const detail::NodeInfoPointer& node : nodes_) {
      if (!node->name.starts_with("gradients/") && suspect(*node)) names.emplace_back(node->name);
    }
    if (names.empty()) return {};
    return fmt::format("'{}'{}", detail::printable(names.front()),
                       names.size() == 1 ? "" : fmt::format(" and {} more", names.size() - 1));
  }

  /// The producer of an input, if it has one of these types.
  [[nodiscard]] const NodeInfo* input(const NodeInfo* node, std::size_t slot,
                                      std::initializer_list<std::string_view> types) const {
    const auto found =
        node != nullptr && slot < node->inputs.size() ? by_name_.find(node->inputs[slot]) : by_name_.end();
    if (found == by_name_.end()) return nullptr;
    return std::find(types.begin(), types.end(), found->second->op_type) != types.end() ? found->second : nullptr;
  }

 private:
  std::vector<detail::NodeInfoPointer> nodes_;
  std::unordered_map<std::string_view, const NodeInfo*> by_name_;
};

/// Whether the node scales a batch by one over the root of a variance for each channel, plus an epsilon.
bool is_unfused_batch_norm(const NodeLinks& links, const NodeInfo& node) {
  if ((node.op_type != "Mul" && node.op_type != "Div") || node.input_specs.size() != 2) return false;
  for (std::size_t slot = 0; slot < 2; ++slot) {
    const Shape& batch = node.input_specs[1 - slot].shape;
    const Shape& factor = node.input_specs[slot].shape;
    const auto long_axes = std::count_if(factor.begin(), factor.end(), [](std::int64_t size) { return size > 1; });
    if (batch.rank() < 2 || batch == factor || long_axes != 1 || (factor.rank() == batch.rank() && factor[0] > 1))
      continue;
    const NodeInfo* const with_gamma = links.input(&node, slot, {"Mul", "Div"});
    const auto root_at = [&](const NodeInfo* consumer, std::size_t at) {
      return links.input(links.input(consumer, at, {"Rsqrt", "Sqrt"}), 0, {"Add"}) != nullptr;
    };
    if (root_at(&node, slot) || root_at(with_gamma, 0) || root_at(with_gamma, 1)) return true;
  }
  return false;
}

Reports check_operations(const Profiler& profiler) {
  const NodeLinks links(profiler);
  Reports reports;
  const std::string norms = links.listed([&](const NodeInfo& node) { return is_unfused_batch_norm(links, node); });
  if (!norms.empty()) {
    reports.push_back(fmt::format(
        "batch normalization is built from separate ops at {}; the fused op batch_norm passes over memory once",
        norms));
  }
  const std::string layouts = links.listed([&](const NodeInfo& node) {
    const bool windowed = node.op_type.find("Conv") != std::string::npos || node.op_type.ends_with("Pool");
    return windowed && node.op_type.find("Backprop") == std::string::npos &&
           links.input(&node, 0, {"Transpose"}) != nullptr;
  });
  if (!layouts.empty()) {
    reports.push_back(fmt::format(
        "the input of {} is transposed first, as for channels_first; channels_last is the faster layout on a CPU",
        layouts));
  }
  return reports;
}

struct CheckerRegistry {
  std::mutex mutex;
  std::map<std::string, Checker> checkers{{"AcceleratorUtilizationChecker", check_accelerator_utilization},
                                          {"ExpensiveOperationChecker", check_expensive_operations},
                                          {"IdleWorkersChecker", detail::check_idle_workers},
                                          {"InputPipelineChecker", detail::check_input_pipeline},
                                          {"LayoutCopyChecker", detail::check_layout_copies},
                                          {"OperationChecker", check_operations},
                                          {"ReferenceCodeChecker", detail::check_reference_code},
                                          {"RetracingChecker", detail::check_retracing},
                                          {"RooflineChecker", detail::check_roofline},
                                          {"StragglerChecker", detail::check_stragglers}};
};

CheckerRegistry& checker_registry() {
  static CheckerRegistry& registry = *new CheckerRegistry();  // Never destroyed: static destructors may use it.
  return registry;
}

}  // namespace

void register_checker(const std::string& name, Checker checker) {
  if (checker == nullptr) throw ValueError("register_checker: the checker '{}' is empty", name);
  const std::scoped_lock lock(checker_registry().mutex);
  checker_registry().checkers[name] = std::move(checker);
}

Advice Profiler::advise(const std::vector<std::string>& checkers) const {
  std::unique_lock lock(checker_registry().mutex);
  const std::map<std::string, Checker> known = checker_registry().checkers;
  lock.unlock();
  const std::vector<std::string> names = detail::transformed(known, [](const auto& named) { return named.first; });
  for (const std::string& name : checkers) {
    if (known.contains(name)) continue;
    throw ValueError("advise: there is no checker '{}'; there are: {}", name, fmt::join(names, ", "));
  }
  Advice advice;
  for (const std::string& name : checkers.empty() ? names : checkers) advice[name] = known.at(name)(*this);
  return advice;
}

std::string to_string(const Advice& advice) {
  std::string text;
  for (const auto& [name, reports] : advice) {
    if (!reports.empty()) text += fmt::format("\n{}:\n", name);
    for (const std::string& report : reports) text += report + '\n';
  }
  return text.empty() ? "The advisor found nothing to report.\n" : text;
}

}  // namespace tinyml
