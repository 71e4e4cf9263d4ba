// The four ways to arrange measured nodes.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "profiler/query/mean_sum.hpp"
#include "profiler/query/query.hpp"
#include "profiler/tree_walk.hpp"
#include "recording/phase.hpp"
#include "support/lists.hpp"

namespace tinyml::detail {
namespace {

std::vector<std::size_t> order_by_name(const std::vector<ProfileEntry>& entries) {
  std::vector<std::pair<std::string_view, std::size_t>> named;
  named.reserve(entries.size());
  for (const ProfileEntry& entry : entries) named.emplace_back(entry.name, named.size());
  std::sort(named.begin(), named.end());
  return transformed(named, [](const auto& name_and_place) { return name_and_place.second; });
}

void merge_sorted_names(std::vector<std::string>& names, const std::vector<std::string>& more) {
  for (const std::string& name : more) {
    const auto place = std::lower_bound(names.begin(), names.end(), name);
    if (place == names.end() || *place != name) names.insert(place, name);
  }
}

void add_member(ProfileNode& group, ProfileEntry member) {
  MeanSum alone;
  alone.add(member);
  member.total = alone.values();
  group.most_runs = saturating_sum(group.most_runs, member.most_runs);
  group.accounted = true;
  merge_sorted_names(group.op_types, member.op_types);
  merge_sorted_names(group.devices, member.devices);
  group.graph_nodes.push_back(std::move(member));
}

void sum_members(std::vector<ProfileNode>& groups) {
  for (ProfileNode& group : groups) {
    MeanSum members;
    members.add_own(group);
    group.self = members.values();
  }
}

}  // namespace

FlatView::FlatView() { add({.name = std::string(root_name), .accounted = false}, 0); }

std::size_t FlatView::add(ProfileEntry entry, std::size_t parent) {
  nodes.emplace_back(std::move(entry));
  parents.push_back(parent);
  return nodes.size() - 1;
}

std::string frame_name(const SourceFrame& frame) {
  return fmt::format("{}:{}:{}{}", std::string_view(frame.file).substr(frame.file.find_last_of("/\\") + 1), frame.line,
                     frame.function, frame.gradient ? " (gradient)" : "");
}

FlatView scope_view(std::vector<ProfileEntry> entries, bool account_scopes) {
  std::erase_if(entries, [](const ProfileEntry& entry) { return entry.kind == NodeKind::phase && !entry.accounted; });
  // First the shape of the tree alone, while the names are still in place.
  struct Place {
    std::string_view name;
    std::size_t parent = 0;
    ProfileEntry* entry = nullptr;
  };
  std::vector<Place> places(1);
  std::unordered_map<std::string_view, std::size_t> place_of;
  place_of.reserve(2 * entries.size());
  std::vector<std::string_view> missing;
  for (ProfileEntry& entry : entries) {
    std::size_t at = 0;
    for (std::string_view name = entry.name; missing.empty() || !name.empty();) {
      if (const auto found = place_of.find(name); found != place_of.end()) {
        at = found->second;
        break;
      }
      missing.push_back(name);
      name = scope_of(name);
    }
    for (; !missing.empty(); missing.pop_back()) {
      places.push_back({missing.back(), at});
      at = place_of[missing.back()] = places.size() - 1;
    }
    places[at].entry = &entry;
  }

  // A bare scope comes before the node whose name it is part of.
  FlatView flat;
  flat.nodes.reserve(places.size());
  for (auto place = places.begin() + 1; place != places.end(); ++place) {
    if (place->entry != nullptr) {
      flat.add(std::move(*place->entry), place->parent);
    } else {
      const std::string_view leaf = place->name.substr(place->name.rfind('/') + 1);
      const bool holds_phases = leaf == phases::compile || leaf == phases::data || leaf == phases::callbacks;
      flat.add({.name = std::string(place->name),
                .kind = holds_phases ? NodeKind::phase : NodeKind::op,
                .accounted = account_scopes},
               place->parent);
    }
  }
  return flat;
}

FlatView graph_view(std::vector<ProfileEntry> entries, NodeSpan infos, const ProfileRecords& records) {
  std::vector<std::vector<std::size_t>> inputs(entries.size());
  std::vector<bool> consumed(entries.size(), false);
  for (std::size_t at = 0; at < entries.size(); ++at) {
    for (const std::string& name : infos[at]->inputs) {
      const auto found = records.index.find(name);
      if (found == records.index.end() || static_cast<std::size_t>(found->second) == at) continue;
      inputs[at].push_back(static_cast<std::size_t>(found->second));
      consumed[inputs[at].back()] = true;
    }
  }
  // After the sinks come the nodes that only a cycle consumes.
  std::vector<std::size_t> starts = order_by_name(entries);
  std::stable_partition(starts.begin(), starts.end(), [&](std::size_t at) { return !consumed[at]; });

  FlatView flat;
  flat.nodes.reserve(entries.size() + 1);
  std::vector<bool> reached(entries.size(), false);
  std::vector<std::pair<std::size_t, std::size_t>> pending;
  for (auto start = starts.rbegin(); start != starts.rend(); ++start) pending.emplace_back(*start, 0);
  while (!pending.empty()) {
    const auto [at, consumer] = pending.back();
    pending.pop_back();
    if (reached[at]) continue;
    reached[at] = true;
    const std::size_t place = entries[at].accounted ? flat.add(std::move(entries[at]), consumer) : consumer;
    for (auto input = inputs[at].rbegin(); input != inputs[at].rend(); ++input) pending.emplace_back(*input, place);
  }
  return flat;
}

FlatView code_view(std::vector<ProfileEntry> entries, NodeSpan infos, bool account_frames) {
  const std::vector<SourceFrame> unknown{{.file = "unknown", .function = "unknown"}};
  FlatView flat;
  std::map<std::pair<std::size_t, std::string>, std::size_t> place_of;
  for (const std::size_t at : order_by_name(entries)) {
    if (!entries[at].accounted) continue;
    const NodeInfoPointer& info = infos[at];
    std::size_t place = 0;
    const auto enter = [&](std::string name, NodeKind kind) {
      const auto [found, is_new] = place_of.try_emplace({place, std::move(name)});
      if (is_new)
        found->second = flat.add({.name = found->first.second, .kind = kind, .accounted = account_frames}, place);
      place = found->second;
    };
    const bool is_phase = info->kind == NodeKind::phase;
    for (const SourceFrame& frame : info->frames.empty() && !is_phase ? unknown : info->frames)
      enter(frame_name(frame), NodeKind::op);
    if (is_phase) enter(info->op_type, NodeKind::phase);
    add_member(flat.nodes[place], std::move(entries[at]));
  }
  sum_members(flat.nodes);
  return flat;
}

std::vector<ProfileNode> op_groups(std::vector<ProfileEntry> entries) {
  std::vector<ProfileNode> groups;
  std::unordered_map<std::string, std::size_t> group_of;
  for (const std::size_t at : order_by_name(entries)) {
    ProfileEntry& entry = entries[at];
    if (!entry.accounted) continue;
    const auto [found, is_new] = group_of.try_emplace(entry.op_type, groups.size());
    if (is_new) {
      ProfileNode& group = groups.emplace_back();
      group.name = group.op_type = entry.op_type;
      group.kind = entry.kind;
    }
    add_member(groups[found->second], std::move(entry));
  }
  sum_members(groups);
  return groups;
}

}  // namespace tinyml::detail
