#include "profiler/query/query.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "core/variables/variable_data.hpp"
#include "profiler/query/mean_sum.hpp"
#include "profiler/tree_walk.hpp"
#include "profiler/values.hpp"
#include "recording/phase.hpp"
#include "support/limit_checks.hpp"
#include "support/lists.hpp"

namespace tinyml::detail {
namespace {

/// `float_ops_each` replaces what the executions counted.
ProfileValues mean_of(const StepSums::Node& node, std::optional<std::int64_t> float_ops_each) {
  const std::int64_t steps = node.time.steps;
  ProfileValues mean;
  if (steps == 0) return mean;
  ProfileValues sums = node.sums;
  if (float_ops_each) sums.float_ops = saturating_product(*float_ops_each, sums.run_count);
  combine_values(mean, sums, [&](std::int64_t /*zero*/, std::int64_t sum) { return sum / steps; });
  if (sums.heap_allocations % steps != 0) ++mean.heap_allocations;
  if (sums.reference_time.count() > 0) mean.reference_time = std::max(mean.reference_time, std::chrono::nanoseconds(1));
  if (mean.accelerator_exec_time.count() == 0) {
    mean.cpu_exec_time = std::max(mean.cpu_exec_time, std::chrono::nanoseconds(1));
  }
  derive_times(mean);
  return mean;
}

/// Sets each total from the own values of the nodes that `counted` marks.
void sum_upwards(FlatView& flat, const std::vector<bool>& counted) {
  std::vector<MeanSum> sums(flat.nodes.size());
  for (std::size_t at = flat.nodes.size(); at-- > 0;) {
    if (counted[at]) sums[at].add_own(flat.nodes[at]);
    flat.nodes[at].total = sums[at].values();
    if (at > 0) sums[flat.parents[at]] += sums[at];
  }
}

/// Moves the ops, variables and regions that `node` stands for.
void hide_in(ProfileNode& shown, ProfileNode& node) {
  if (node.graph_nodes.empty() && node.accounted && !node.op_type.empty()) {
    shown.hidden_nodes.push_back(std::move(static_cast<ProfileEntry&>(node)));
  }
  std::ranges::move(node.graph_nodes, std::back_inserter(shown.hidden_nodes));
}

void set_high_water(ProfileTree& tree, const HighWaterMarks& marks) {
  if (marks.incomplete) return;
  walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
    if (depth > 0 && tree.view != View::scope && tree.view != View::op) return true;
    const auto& by_name = depth > 0 && tree.view == View::op ? marks.op_types : marks.scopes;
    const auto found = by_name.find(depth == 0 ? std::string() : node.name);
    if (found != by_name.end()) const_cast<ProfileNode&>(node).high_water_bytes = found->second;
    return false;
  });
}

void set_total_times(ProfileTree& tree, const StepSums& sums) {
  walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
    if (depth > 0 && tree.view != View::scope) return true;
    TimeStatistics& time = const_cast<ProfileNode&>(node).total_time_statistics;
    const auto found = sums.scope_times.find(node.name);
    time = depth == 0                        ? tree.step_time
           : found != sums.scope_times.end() ? found->second.statistics()
                                             : node.time_statistics;
    return false;
  });
}

std::int64_t count_traces(const ProfileRecords& records, const StepSums& sums) {
  std::int64_t count = 0;
  for (std::size_t at = 0; at < records.nodes.size(); ++at) {
    const NodeInfo& node = *records.nodes[at].info;
    if (node.kind == NodeKind::phase && phases::is_a_trace(node.name))
      count = saturating_sum(count, sums.nodes[at].sums.run_count);
  }
  return count;
}

StageTotals stage_totals(const std::vector<ProfileEntry>& entries) {
  std::array<MeanSum, 3> sums;
  for (const ProfileEntry& entry : entries) {
    if (entry.kind == NodeKind::op && entry.accounted) sums.at(static_cast<std::size_t>(entry.stage)).add(entry);
  }
  return {sums[0].values(), sums[1].values(), sums[2].values()};
}

std::vector<StackSample> stack_samples(const FlatView& flat, const std::vector<bool>& started,
                                       const std::vector<bool>& shown) {
  std::vector<StackSample> samples;
  for (std::size_t at = 1; at < flat.nodes.size(); ++at) {
    if (!started[at] || flat.nodes[at].graph_nodes.empty()) continue;
    std::vector<std::string> frames;
    for (std::size_t frame = at; frame != 0; frame = flat.parents[frame]) {
      if (shown[frame]) frames.push_back(flat.nodes[frame].name);
    }
    if (frames.empty()) continue;
    for (const ProfileEntry& member : flat.nodes[at].graph_nodes)
      samples.push_back({member.name, member.self, weight_of(member), frames});
  }
  return samples;
}

}  // namespace

Tensor live_value(const NodeInfo& node) {
  const std::shared_ptr<const void> variable = node.variable.lock();
  return variable == nullptr ? Tensor() : static_cast<const VariableData*>(variable.get())->load();
}

Query::Query(View view, const ProfileOptions& options)
    : view_(view),
      options_(options),
      account_("account_type_regexes", options.account_type_regexes),
      start_("start_name_regexes", options.start_name_regexes),
      trim_("trim_name_regexes", options.trim_name_regexes),
      show_("show_name_regexes", options.show_name_regexes),
      hide_("hide_name_regexes", options.hide_name_regexes) {
  require_valid_options(options);
  require_supported_output(view, options);
}

ProfileEntry Query::measure(const ProfileRecords& records, const NodeInfo& info, const StepSums& sums,
                            std::size_t at) const {
  ProfileEntry entry{.name = info.name,
                     .op_type = info.op_type,
                     .kind = info.kind,
                     .op_types = {info.op_type},
                     .shapes = transformed(info.output_specs, &TensorSpec::shape),
                     .input_shapes = transformed(info.input_specs, &TensorSpec::shape),
                     .stage = info.stage};
  for (const std::int64_t gpu : records.nodes[at].gpus)
    entry.op_types.push_back(entry.devices.emplace_back(device_name(gpu)));
  std::optional<std::int64_t> annotated_float_ops;
  if (const auto annotation = records.annotations.find(info.name); annotation != records.annotations.end()) {
    entry.op_types.insert(entry.op_types.end(), annotation->second.tags.begin(), annotation->second.tags.end());
    annotated_float_ops = annotation->second.float_ops;
  }
  if (info.kind == NodeKind::variable) {
    const auto saved = records.checkpoint.find(info.name);
    if (info.trainable) entry.op_types.emplace_back("_trainable_variables");
    if (saved != records.checkpoint.end()) entry.op_types.emplace_back("_checkpoint_variables");
    if (std::ranges::count(options_.select, ProfileColumn::tensor_value) != 0) {
      entry.tensor_value = saved != records.checkpoint.end() ? saved->second : live_value(info);
    }
  }
  std::sort(entry.op_types.begin(), entry.op_types.end());
  entry.op_types.erase(std::unique(entry.op_types.begin(), entry.op_types.end()), entry.op_types.end());
  entry.accounted =
      std::ranges::any_of(entry.op_types, [&](const std::string& type) { return account_.matches(type); }) ||
      (info.kind == NodeKind::op && account_.matches(fmt::format("_{}", to_string(info.stage))));
  if (info.kind == NodeKind::phase && !options_.phases) entry.accounted = false;
  if (!entry.accounted) return entry;

  const StepSums::Node& own = sums.nodes[at];
  entry.self = mean_of(own, annotated_float_ops);
  entry.self.definition_count = 1;
  entry.self.static_float_ops = info.float_ops.value_or(0);
  if (records.steps.empty())
    entry.self.float_ops = saturating_product(entry.self.static_float_ops, info.runs.value_or(1));
  if (info.kind == NodeKind::variable && !entry.shapes.empty() && entry.shapes[0].is_concrete()) {
    (info.is_state ? entry.self.state_elements : entry.self.parameters) = entry.shapes[0].elements();
  }
  entry.time_statistics = own.time.statistics();
  const bool turns_unknown = records.steps.empty() && !info.runs && entry.self.static_float_ops > 0;
  entry.float_ops_unknown = info.kind == NodeKind::op && (!info.float_ops || turns_unknown);
  if (own.fused_into != no_node) entry.fused_into = records.node(own.fused_into).info->name;
  entry.averaged_steps = std::max(sums.time.steps - sums.partial_steps + own.partial_steps, own.time.steps);
  entry.most_runs = own.most_runs;
  entry.values = own.values;
  if (own.kernel != nullptr) {
    entry.kernel = own.kernel->name;
    entry.method = own.kernel->method;
  }
  entry.unseen_runs = own.unseen_runs;
  for (const std::string& input : info.inputs) {
    const NodeRecord* const producer = records.find(input);
    if (producer != nullptr && producer->info->kind == NodeKind::variable) entry.variables.push_back(input);
  }
  return entry;
}

bool Query::passes(const ProfileNode& node) const {
  const ProfileOptions& least = options_;
  const ProfileValues& cost = view_ == View::op ? node.self : node.total;
  const ProfileValues& size = view_ == View::code ? node.total : node.self;
  const std::int64_t occurrence = view_ == View::op ? std::ssize(node.graph_nodes) : node.self.run_count;
  return cost.requested_bytes >= least.min_bytes && cost.peak_bytes >= least.min_peak_bytes &&
         cost.residual_bytes >= least.min_residual_bytes && cost.output_bytes >= least.min_output_bytes &&
         cost.exec_micros >= least.min_micros && cost.accelerator_exec_micros >= least.min_accelerator_micros &&
         cost.cpu_exec_micros >= least.min_cpu_micros && size.parameters >= least.min_params &&
         size.float_ops >= least.min_float_ops && (view_ == View::code || occurrence >= least.min_occurrence) &&
         show_.matches(node.name) && !hide_.matches(node.name);
}

/// `started` marks the nodes at or below a start.
std::vector<bool> Query::choose_shown(const FlatView& flat, std::vector<bool>& started) const {
  const std::size_t count = flat.nodes.size();
  std::vector<bool> shown(count, false);
  std::vector<bool> cut_below(count, false);
  std::vector<std::int64_t> depths(count, 1);
  started.assign(count, false);
  shown[0] = true;
  for (std::size_t at = 1; at < count; ++at) {
    const ProfileNode& node = flat.nodes[at];
    const std::size_t parent = flat.parents[at];
    if (node.total.definition_count == 0 && node.total.exec_time.count() == 0 && !node.accounted) continue;
    started[at] = started[parent] || start_.matches(node.name);
    if (!started[at]) continue;
    depths[at] = depths[parent] + 1;
    const bool gone = cut_below[parent] || depths[at] > options_.max_depth;
    cut_below[at] = gone || trim_.matches(node.name);
    shown[at] = !(view_ == View::code ? cut_below[at] : gone) && passes(node);
  }
  return shown;
}

bool Query::sorts_before(const ProfileNode& a, const ProfileNode& b) const {
  const auto key = [&](const ProfileNode& node) -> std::int64_t {
    if (field_of(options_.order_by) != nullptr)
      return unrounded(view_ == View::op ? node.self : node.total, options_.order_by);
    return options_.order_by == ProfileColumn::occurrence ? std::ssize(node.graph_nodes) : 0;
  };
  if (key(a) != key(b)) return key(a) > key(b);
  return (a.kind == NodeKind::phase) != (b.kind == NodeKind::phase) ? b.kind == NodeKind::phase : a.name < b.name;
}

ProfileNode Query::filter_tree(FlatView flat, std::vector<StackSample>& samples) const {
  const std::size_t count = flat.nodes.size();
  sum_upwards(flat, std::vector<bool>(count, true));
  std::vector<bool> started;
  const std::vector<bool> shown = choose_shown(flat, started);
  if (options_.account_displayed_op_only && view_ != View::code) sum_upwards(flat, shown);
  if (options_.output.format == ProfileOutput::Format::pprof) samples = stack_samples(flat, started, shown);

  std::vector<std::vector<std::size_t>> children(count);
  for (std::size_t at = 1; at < count; ++at) {
    std::size_t& parent = flat.parents[at];
    if (!shown[parent]) parent = flat.parents[parent];  // That one has moved up already.
    if (shown[at]) {
      children[parent].push_back(at);
    } else {
      hide_in(flat.nodes[parent], flat.nodes[at]);
    }
  }
  for (std::size_t at = count; at-- > 0;) {
    std::stable_sort(children[at].begin(), children[at].end(),
                     [&](std::size_t a, std::size_t b) { return sorts_before(flat.nodes[a], flat.nodes[b]); });
    flat.nodes[at].children.reserve(children[at].size());
    for (const std::size_t child : children[at]) flat.nodes[at].children.push_back(std::move(flat.nodes[child]));
  }
  return std::move(flat.nodes.front());
}

ProfileNode Query::filter_chain(std::vector<ProfileNode> groups) const {
  // The table is in the order of time, so that also decides which groups are left out.
  const bool by_time = options_.order_by == ProfileColumn::automatic && options_.style == ProfileStyle::table;
  std::ranges::sort(groups, [&](const ProfileNode& a, const ProfileNode& b) { return sorts_before(a, b); });
  std::vector<std::size_t> listed;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (listed.empty() && !start_.matches(groups[at].name)) continue;
    if (trim_.matches(groups[at].name)) break;
    listed.push_back(at);
  }
  if (by_time) {
    std::ranges::stable_sort(listed, std::greater(), [&](std::size_t at) {
      return has_time(groups[at].self) ? groups[at].self.exec_time.count() : 0;
    });
  }
  if (std::ssize(listed) > options_.max_depth)
    listed.resize(static_cast<std::size_t>(std::max<std::int64_t>(options_.max_depth, 0)));
  std::vector<bool> shown(groups.size(), false);
  for (const std::size_t at : listed) shown[at] = passes(groups[at]);

  ProfileNode root = std::move(FlatView().nodes.front());
  MeanSum later;
  for (std::size_t at = groups.size(); at-- > 0;) {
    if (shown[at] || !options_.account_displayed_op_only) later.add_own(groups[at]);
    if (!shown[at]) {
      hide_in(root, groups[at]);
      continue;
    }
    groups[at].total = later.values();
    groups[at].children = std::exchange(root.children, {});
    root.children.push_back(std::move(groups[at]));
  }
  root.total = later.values();
  return root;
}

Answer Query::answer(const ProfileRecords& records) const {
  StepSums sums = records.sums(options_.step);
  std::vector<ProfileEntry> entries;
  entries.reserve(records.nodes.size());
  const std::vector<NodeInfoPointer> infos = records.infos(options_.step);
  for (const NodeInfoPointer& info : infos) entries.push_back(measure(records, *info, sums, entries.size()));

  Answer result{.tree = {.view = view_,
                         .select = options_.select,
                         .step_time = sums.time.statistics(),
                         .memory_peak = std::move(sums.memory_peak),
                         .arena_bytes = sums.arena_bytes,
                         .heap_allocations = sums.heap_allocations,
                         .machine = records.machine,
                         .unseen_runs = sums.unseen_runs,
                         .folded_steps = options_.step == -1 ? records.folded_steps() : 0,
                         .traces = count_traces(records, sums),
                         .threads = static_cast<int>(sums.threads),
                         .first_bad = sums.first_bad,
                         .deadline = std::chrono::nanoseconds(records.deadline),
                         .deadline_misses = options_.step == -1 ? records.deadline_misses
                                                                : std::int64_t{records.deadline > 0 &&
                                                                               sums.time.max > records.deadline},
                         .stages = stage_totals(entries),
                         .style = options_.style,
                         .order_by = options_.order_by},
                .samples = {}};
  const bool account_bare = account_.matches("");
  if (view_ == View::op) {
    result.tree.root = filter_chain(op_groups(std::move(entries)));
  } else {
    result.tree.root = filter_tree(view_ == View::scope   ? scope_view(std::move(entries), account_bare)
                                   : view_ == View::graph ? graph_view(std::move(entries), infos, records)
                                                          : code_view(std::move(entries), infos, account_bare),
                                   result.samples);
  }
  set_high_water(result.tree, sums.high_water);
  set_total_times(result.tree, sums);
  return result;
}

}  // namespace tinyml::detail
