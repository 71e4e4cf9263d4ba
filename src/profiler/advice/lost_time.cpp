// The checkers that find time which could be saved, and say how much.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/kernel.hpp"
#include "profiler/advice/checkers.hpp"
#include "profiler/output/text.hpp"
#include "profiler/output/units.hpp"
#include "profiler/query/bad_values.hpp"
#include "profiler/query/mean_sum.hpp"
#include "profiler/query/query.hpp"
#include "profiler/records/profile_data.hpp"
#include "profiler/tree_walk.hpp"
#include "recording/phase.hpp"

namespace tinyml::detail {
namespace {

/// Nanoseconds in the mean step.
using Stake = double;

/// The nodes that ran, and ways to speak of their time.
class Findings {
 public:
  struct Loss {
    const ProfileNode* node;
    Stake time;
  };

  explicit Findings(const Profiler& profiler)
      : profiler_(profiler), tree_(profiler.profile(View::scope, {.max_depth = INT64_MAX})) {}

  [[nodiscard]] const ProfileTree& tree() const { return tree_; }
  [[nodiscard]] Stake step() const { return static_cast<Stake>(tree_.root.total.exec_time.count()); }

  /// `lost` gives a time in the steps in which a node ran. Those for which it is above 0 come largest first.
  template <typename Lost>
  [[nodiscard]] std::vector<Loss> losses(const Lost& lost) const {
    std::vector<Loss> found;
    walk_tree(tree_.root, [&](const ProfileNode& node, std::size_t) {
      const auto time = node.time_statistics.steps == 0 ? 0 : static_cast<Stake>(lost(node));
      if (time > 0) found.push_back({&node, time * weight_of(node)});
    });
    std::ranges::stable_sort(found, std::greater(), &Loss::time);
    return found;
  }

  [[nodiscard]] static Stake sum_of(const std::vector<Loss>& losses) {
    Stake sum = 0;
    for (const Loss& loss : losses) sum += loss.time;
    return sum;
  }

  [[nodiscard]] std::string stake(Stake time) const {
    return fmt::format("{} ({:.1f}% of a step)", nanos_text(static_cast<std::int64_t>(std::min(time, 9e18))),
                       100 * time / std::max(step(), 1.0));
  }

  /// Its name, and its line in the user's code.
  [[nodiscard]] std::string name_of(const ProfileNode& node) const {
    const ProfileData::Access records(profiler_);
    const NodeRecord* const record = records->find(node.name);
    const SourceFrame source = record == nullptr ? SourceFrame() : source_of(*records->annotated(record->info));
    const bool has_line = source.line != 0 && !is_library_file(source.file);
    return printable(fmt::format("'{}'{}", node.name, has_line ? " at " + frame_name(source) : ""));
  }

  /// "'a' (1.20ms), 'b' (300us) and 5 more".
  [[nodiscard]] std::string largest(const std::vector<Loss>& losses) const {
    constexpr std::size_t most = 3;
    std::vector<std::string> names;
    for (const Loss& loss : std::span(losses).first(std::min(losses.size(), most))) {
      names.push_back(fmt::format("{} ({})", name_of(*loss.node),
                                  nanos_text(static_cast<std::int64_t>(std::min(loss.time, 9e18)))));
    }
    return fmt::format("{}{}", fmt::join(names, ", "),
                       losses.size() > most ? fmt::format(" and {} more", losses.size() - most) : "");
  }

 private:
  const Profiler& profiler_;
  ProfileTree tree_;
};

bool is_phase(const ProfileNode& node, std::string_view phase) {
  return node.kind == NodeKind::phase && node.name.ends_with(phase);
}

/// The name of the innermost stage of a dataset that a node is, or is in; empty if there is none.
std::string_view data_stage_of(std::string_view name, const std::map<std::string_view, const ProfileNode*>& stages) {
  while (!name.empty() && !stages.contains(name)) name = scope_of(name);
  return name;
}

}  // namespace

std::vector<std::string> check_reference_code(const Profiler& profiler) {
  const Findings findings(profiler);
  const auto slow = findings.losses([](const ProfileNode& node) { return node.self.reference_time.count(); });
  if (slow.empty()) return {};
  return {
      fmt::format("{} goes to reference code, which is often tens of times slower than a tuned kernel: {}. Most tuned "
                  "kernels take only float32, and an op of your own needs a `run`.",
                  findings.stake(Findings::sum_of(slow)), findings.largest(slow))};
}

std::vector<std::string> check_retracing(const Profiler& profiler) {
  const Findings findings(profiler);
  const auto compiling = findings.losses(
      [](const ProfileNode& node) { return node.op_type == phases::compile ? node.self.exec_time.count() : 0; });
  std::vector<std::string> reports;
  for (const auto& [node, time] : compiling) {
    const std::int64_t steps = node->time_statistics.steps;
    const bool again = is_phase(*node, phases::retrace);
    if (!again && !(is_phase(*node, phases::trace) && (steps > 1 || node->most_runs > 2))) continue;
    reports.push_back(fmt::format("{} goes to tracing and planning. {} in {} of {} steps, last for the inputs {}. {}",
                                  findings.stake(Findings::sum_of(compiling)),
                                  again ? "A function was traced again" : "A new function was traced", steps,
                                  findings.tree().step_time.steps, input_signature(*node, ", "),
                                  again ? "Each new shape needs a trace, so pad the inputs to a few sizes, and keep "
                                          "`cache_size` above their number."
                                        : "Make each compiled function, model and Runner once, outside the loop."));
  }
  return reports;
}

std::vector<std::string> check_input_pipeline(const Profiler& profiler) {
  const Findings findings(profiler);
  std::map<std::string_view, const ProfileNode*> stages;
  walk_tree(findings.tree().root, [&](const ProfileNode& node, std::size_t) {
    if (node.kind == NodeKind::phase && node.op_type == phases::data) stages[node.name] = &node;
  });
  const auto waits = findings.losses([&](const ProfileNode& node) {
    return data_stage_of(node.name, stages).empty() ? 0 : node.self.exec_time.count();
  });
  if (waits.empty() || Findings::sum_of(waits) < findings.step() / 10) return {};

  std::map<std::string_view, Stake> by_stage;
  for (const auto& [node, time] : waits) by_stage[data_stage_of(node->name, stages)] += time;
  const auto slowest = std::ranges::max_element(by_stage, {}, [](const auto& stage) { return stage.second; });
  const bool prefetched = fmt::format("{}/", slowest->first).find("/prefetch/") != std::string::npos;
  return {fmt::format(
      "{} goes to waiting for data. The slowest stage is {}, with {}. {}", findings.stake(Findings::sum_of(waits)),
      findings.name_of(*stages.at(slowest->first)), findings.stake(slowest->second),
      prefetched ? "It is read ahead already, so make it faster, or do its work once before the training."
                 : "End the dataset with `prefetch()`, so that it runs beside the step, or make that stage faster.")};
}

std::vector<std::string> check_idle_workers(const Profiler& profiler) {
  const Findings findings(profiler);
  const double threads = findings.tree().threads;
  // What would be saved if all threads had shared the work evenly. A short op is not worth sharing.
  const auto idle = findings.losses([&](const ProfileNode& node) {
    const ProfileValues& own = node.self;
    if (node.kind != NodeKind::op || own.exec_time < own.run_count * std::chrono::duration<double, std::micro>(50))
      return 0.0;
    const auto time = static_cast<double>(own.exec_time.count());
    const double even = (time + static_cast<double>(own.worker_time.count())) / threads;
    return even < 0.75 * time ? time - even : 0.0;
  });
  if (idle.empty() || Findings::sum_of(idle) < findings.step() / 10) return {};
  return {
      fmt::format("{} would be saved if all {} threads were busy in {}. Workers stay idle for a small batch, for "
                  "reference code, in a Runner, and while another thread has the pool.",
                  findings.stake(Findings::sum_of(idle)), threads, findings.largest(idle))};
}

std::vector<std::string> check_layout_copies(const Profiler& profiler) {
  const Findings findings(profiler);
  const auto copies = findings.losses([](const ProfileNode& node) {
    const bool only_copies = is_phase(node, phases::copy) || node.kernel == "Copy" ||
                             (node.op_type == "Transpose" && node.kernel != view_name && !node.kernel.empty());
    return (only_copies ? node.self.exec_time : node.self.copy_time).count();
  });
  if (copies.empty() || Findings::sum_of(copies) < findings.step() / 20) return {};
  return {
      fmt::format("{} goes to copies that only change the layout, in {}. Keep tensors in the order in which they are "
                  "read, such as channels last.",
                  findings.stake(Findings::sum_of(copies)), findings.largest(copies))};
}

std::vector<std::string> check_roofline(const Profiler& profiler) {
  const Findings findings(profiler);
  const auto large = findings.losses([](const ProfileNode& node) {
    const bool counts = node.self.accessed_bytes > 0 && node.kernel != reference_name &&
                        node.time_statistics.median >= std::chrono::microseconds(100);
    return counts ? node.time_statistics.median.count() : 0;  // One interrupted step says nothing of a kernel.
  });
  if (large.empty()) return {};
  const MachinePeak machine = machine_for(profiler);
  if (machine.float_ops_per_second == 0 || machine.bytes_per_second == 0) return {};

  std::vector<std::string> reports;
  for (const auto& [node, time] : large) {
    const ProfileValues& own = node->self;
    const double computing = 1e9 * static_cast<double>(own.executed_float_ops) / machine.float_ops_per_second;
    const double moving = 1e9 * static_cast<double>(own.accessed_bytes) / machine.bytes_per_second;
    const double share = std::max(computing, moving) / static_cast<double>(node->time_statistics.median.count());
    if (share >= 0.2 || time < findings.step() / 20) continue;
    reports.push_back(
        fmt::format("{} would be saved if {} reached its roofline. It is at {:.0f}% of what the machine's {} allows, "
                    "for the inputs {}{}.",
                    findings.stake(time * (1 - share)), findings.name_of(*node), 100 * share,
                    computing > moving ? "arithmetic" : "memory", input_signature(*node, ", "),
                    node->kernel.empty() ? "" : ", on the kernel " + printable(node->kernel)));
  }
  return reports;
}

}  // namespace tinyml::detail
