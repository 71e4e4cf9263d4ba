#include "profiler/query/scope_times.hpp"

#include <unordered_map>
#include <utility>

#include "platform/checked_math.hpp"
#include "profiler/tree_walk.hpp"

namespace tinyml::detail {

ScopeTimes::ScopeTimes(const ProfileRecords& records, std::map<std::string, TimeHistogram>& times)
    : times_(times), scopes_(1) {
  std::unordered_map<std::string_view, std::size_t> places{{"", 0}};
  for (const NodeRecord& node : records.nodes) {
    const bool encloses = node.info->kind == NodeKind::region || node.info->kind == NodeKind::phase;
    const std::size_t first_new = scopes_.size();
    for (std::string_view name = encloses ? node.info->name : scope_of(node.info->name);; name = scope_of(name)) {
      const auto [place, is_new] = places.try_emplace(name, scopes_.size());
      if (scopes_.size() > first_new) scopes_.back().parent = place->second;
      if (!is_new) break;
      scopes_.push_back({std::string(name)});
    }
  }
  innermost_.reserve(records.nodes.size());
  for (const NodeRecord& node : records.nodes) {
    const auto own = places.find(node.info->name);
    innermost_.push_back(own != places.end() ? own->second : places.at(scope_of(node.info->name)));
  }
}

void ScopeTimes::add(NodeIndex node, std::int64_t time) {
  for (std::size_t at = innermost_[static_cast<std::size_t>(node)]; at != 0 && time > 0; at = scopes_[at].parent) {
    if (scopes_[at].time == 0) touched_.push_back(at);
    scopes_[at].time = saturating_sum(scopes_[at].time, time);
  }
}

void ScopeTimes::end_step(bool exact) {
  for (const std::size_t at : touched_) {
    Scope& scope = scopes_[at];
    if (scope.histogram == nullptr) scope.histogram = &times_[scope.name];
    scope.histogram->add(std::exchange(scope.time, 0), exact);
  }
  touched_.clear();
}

}  // namespace tinyml::detail
