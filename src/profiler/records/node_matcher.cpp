#include "profiler/records/node_matcher.hpp"

#include <algorithm>
#include <tuple>

#include "profiler/query/float_ops_rules.hpp"

namespace tinyml::detail {
namespace {

bool same_variable(const std::weak_ptr<const void>& a, const std::weak_ptr<const void>& b) {
  return !a.owner_before(b) && !b.owner_before(a);
}

bool same_description(const NodeInfo& a, const NodeInfo& b) {
  const auto fields = [](const NodeInfo& info) {
    return std::tie(info.op_type, info.kind, info.inputs, info.input_specs, info.output_specs, info.attributes,
                    info.frames, info.float_ops, info.trainable, info.stage, info.is_state);
  };
  return &a == &b || (fields(a) == fields(b) && same_variable(a.variable, b.variable));
}

/// Whether a new variable takes the place of a known one: that is gone or was only described, and was like it.
bool succeeds(const NodeInfo& fresh, const NodeInfo& known) {
  return known.kind == NodeKind::variable && known.variable.expired() &&
         (known.output_specs == fresh.output_specs || !has_known_shapes(known));
}

}  // namespace

const NodeMatcher::Match& NodeMatcher::match(const NodeInfoPointer& given) {
  Match& found = matches_[given.get()];
  if (found.node == no_node) {
    const NodeInfoPointer info = with_registered_rule(given);
    found.node = same_variable(info->variable, {}) ? match_by_inputs(info) : match_variable(info);
    const NodeInfoPointer& known = records_.node(found.node).info;
    found.info = renamed(info, known->name);
    if (same_description(*found.info, *known)) found.info = known;  // So that the steps share one.
  }
  if (records_.node(found.node).namesake != 0 || found.info->name != given->name) {
    meanings_[given->name] = found.node;
  } else if (!meanings_.empty()) {
    meanings_.erase(given->name);
  }
  return found;
}

std::vector<NodeIndex> NodeMatcher::namesakes_of(const std::string& name) const {
  std::vector<NodeIndex> nodes;
  if (const auto own = records_.index.find(name);
      own != records_.index.end() && records_.node(own->second).given_name.empty()) {
    nodes.push_back(own->second);
  }
  if (const auto others = records_.renamed.find(name); others != records_.renamed.end()) {
    nodes.insert(nodes.end(), others->second.begin(), others->second.end());
  }
  return nodes;
}

NodeIndex NodeMatcher::match_variable(const NodeInfoPointer& info) {
  auto known = records_.variables.find(info->variable);
  if (known == records_.variables.end()) {
    const std::vector<NodeIndex> namesakes = namesakes_of(info->name);
    const auto earlier = std::ranges::find_if(namesakes, [&](NodeIndex at) {
      return !variables_met_.contains(at) && succeeds(*info, *records_.node(at).info);
    });
    const NodeIndex at = earlier != namesakes.end() ? *earlier : add(info, std::ssize(namesakes));
    NodeInfoPointer& described = records_.nodes[static_cast<std::size_t>(at)].info;
    records_.variables.erase(described->variable);
    described = renamed(info, described->name);
    known = records_.variables.emplace(info->variable, at).first;
  }
  variables_met_.insert(known->second);
  return known->second;
}

/// An op goes with the variable that it reads, or else with the ops before it.
NodeIndex NodeMatcher::match_by_inputs(const NodeInfoPointer& info) {
  std::int64_t namesake = 0;
  for (std::size_t slot = 0; slot < info->inputs.size() && !meanings_.empty(); ++slot) {
    const auto meant = meanings_.find(info->inputs[slot]);
    const NodeRecord* const input =
        meant != meanings_.end() ? &records_.node(meant->second) : records_.find(info->inputs[slot]);
    if (input == nullptr) continue;
    const std::int64_t of_input = meant != meanings_.end() ? input->namesake : 0;
    const bool decides = input->info->kind == NodeKind::variable;
    namesake = decides ? of_input : std::max(namesake, of_input);
    if (decides) break;
  }
  for (const NodeIndex at : namesakes_of(info->name)) {
    if (records_.node(at).namesake == namesake) return at;
  }
  return add(info, namesake);
}

NodeIndex NodeMatcher::add(const NodeInfoPointer& info, std::int64_t namesake) {
  std::string name = info->name;
  for (std::int64_t suffix = std::max<std::int64_t>(namesake, 1); records_.index.contains(name); ++suffix) {
    name = fmt::format("{}_{}", info->name, suffix);
  }
  records_.nodes.push_back(
      {.info = renamed(info, name), .given_name = name == info->name ? "" : info->name, .namesake = namesake});
  records_.index_next_node();
  return std::ssize(records_.nodes) - 1;
}

NodeInfoPointer NodeMatcher::renamed(const NodeInfoPointer& info, const std::string& name) const {
  const auto has_meaning = [&](const std::string& input) { return meanings_.contains(input); };
  if (name == info->name && (meanings_.empty() || std::ranges::none_of(info->inputs, has_meaning))) return info;
  const std::shared_ptr<NodeInfo> copy = std::make_shared<NodeInfo>(*info);
  copy->name = name;
  for (std::string& input : copy->inputs) {
    if (has_meaning(input)) input = records_.node(meanings_.at(input)).info->name;
  }
  return copy;
}

}  // namespace tinyml::detail
