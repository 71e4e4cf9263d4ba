// Copying, comparing and searching profile trees.
#include "tinyml/profiler/profile_tree.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <tuple>

#include "profiler/query/name_pattern.hpp"
#include "profiler/tree_walk.hpp"
#include "profiler/values.hpp"
#include "support/ascii.hpp"

namespace tinyml {
namespace {

bool same_bits(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  const auto bytes = static_cast<std::size_t>(a.spec().bytes());
  return a.spec() == b.spec() &&
         (bytes == 0 || std::memcmp(a.contiguous().view().pointer, b.contiguous().view().pointer, bytes) == 0);
}

/// The edits that turn `typed` into `name`. Dropping whole scopes from the front of `name` costs only one.
std::size_t name_distance(std::string_view typed, std::string_view name) {
  std::vector<std::size_t> row(typed.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char character : name) {
    std::size_t diagonal = row[0];
    row[0] = character == '/' ? 1 : row[0] + 1;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (detail::to_lower(typed[i - 1]) == detail::to_lower(character) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

ProfileValues& ProfileValues::operator+=(const ProfileValues& other) {
  detail::combine_values(*this, other, detail::saturating_sum);
  detail::round_times(*this);
  return *this;
}

double ProfileValues::float_ops_per_second() const {
  if (accessed_bytes == 0 || exec_time.count() == 0) return 0;
  return static_cast<double>(float_ops) / std::chrono::duration<double>(exec_time).count();
}

double ProfileValues::float_ops_per_byte() const {
  return accessed_bytes == 0 ? 0 : static_cast<double>(float_ops) / static_cast<double>(accessed_bytes);
}

double share_of_peak(const ProfileValues& values, const MachinePeak& machine) {
  if (values.exec_time.count() == 0 || machine.float_ops_per_second == 0) return 0;
  const double rate =
      static_cast<double>(values.executed_float_ops) / std::chrono::duration<double>(values.exec_time).count();
  // A kernel may skip padding that its op counts, and the peak is itself a measurement.
  return std::min(rate / machine.float_ops_per_second, 1.0);
}

std::chrono::nanoseconds TimeStatistics::percentile(double percent) const {
  if (std::isnan(percent) || percent < 0 || percent > 100)
    throw ValueError("percentile: expected 0 to 100, got {}", percent);
  double all = 0;
  for (const auto& [time, count] : counts) all += static_cast<double>(count);
  double rank = std::ceil(all * percent / 100 * (1 - 1e-14));  // 99.9 is not exact in binary.
  if (rank >= all) return max;
  if (rank <= 1) return min;
  for (const auto& [time, count] : counts) {
    rank -= static_cast<double>(count);
    if (rank <= 0) return time;
  }
  return max;
}

bool ProfileEntry::operator==(const ProfileEntry& other) const {
  const auto fields = [](const ProfileEntry& e) {
    return std::tie(e.name, e.self, e.total, e.time_statistics, e.op_type, e.kind, e.op_types, e.devices, e.shapes,
                    e.input_shapes, e.fused_into, e.float_ops_unknown, e.accounted, e.averaged_steps, e.most_runs,
                    e.unseen_runs, e.variables, e.high_water_bytes, e.total_time_statistics, e.kernel, e.method,
                    e.stage, e.values);
  };
  return fields(*this) == fields(other) && same_bits(tensor_value, other.tensor_value);
}

ProfileNode::ProfileNode() = default;
ProfileNode::ProfileNode(ProfileEntry entry) : ProfileEntry(std::move(entry)) {}
ProfileNode::ProfileNode(ProfileNode&& other) noexcept = default;
ProfileNode& ProfileNode::operator=(const ProfileNode& other) { return *this = ProfileNode(other); }

ProfileNode& ProfileNode::operator=(ProfileNode&& other) noexcept {
  ProfileNode taken(std::move(other));  // It may be one of this node's descendants.
  children.swap(taken.children);
  graph_nodes.swap(taken.graph_nodes);
  hidden_nodes.swap(taken.hidden_nodes);
  static_cast<ProfileEntry&>(*this) = std::move(static_cast<ProfileEntry&>(taken));
  return *this;
}

ProfileNode::ProfileNode(const ProfileNode& other)
    : ProfileEntry(other), graph_nodes(other.graph_nodes), hidden_nodes(other.hidden_nodes) {
  std::vector<std::pair<const ProfileNode*, ProfileNode*>> pending{{&other, this}};
  while (!pending.empty()) {
    const auto [from, to] = pending.back();
    pending.pop_back();
    to->children.reserve(from->children.size());
    for (const ProfileNode& child : from->children) {
      ProfileNode& copy = to->children.emplace_back(static_cast<const ProfileEntry&>(child));
      copy.graph_nodes = child.graph_nodes;
      copy.hidden_nodes = child.hidden_nodes;
      pending.emplace_back(&child, &copy);
    }
  }
}

ProfileNode::~ProfileNode() {
  if (children.empty()) return;
  std::vector<std::vector<ProfileNode>> pending;
  pending.push_back(std::move(children));
  while (!pending.empty()) {
    std::vector<ProfileNode> siblings = std::move(pending.back());
    pending.pop_back();
    for (ProfileNode& node : siblings) {
      if (!node.children.empty()) pending.push_back(std::move(node.children));
    }
  }
}

bool ProfileNode::operator==(const ProfileNode& other) const {
  std::vector<std::pair<const ProfileNode*, const ProfileNode*>> pending{{this, &other}};
  while (!pending.empty()) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    if (!(static_cast<const ProfileEntry&>(*x) == static_cast<const ProfileEntry&>(*y)) ||
        x->graph_nodes != y->graph_nodes || x->hidden_nodes != y->hidden_nodes ||
        x->children.size() != y->children.size()) {
      return false;
    }
    for (std::size_t i = 0; i < x->children.size(); ++i) pending.emplace_back(&x->children[i], &y->children[i]);
  }
  return true;
}

bool ProfileTree::operator==(const ProfileTree& other) const = default;

const ProfileNode* ProfileNode::find(std::string_view full_name) const {
  return detail::walk_tree(*this, [&](const ProfileNode& node, std::size_t) { return node.name == full_name; });
}

std::vector<const ProfileNode*> ProfileNode::find_all(std::string_view regex) const {
  const detail::NamePattern pattern("find_all", {std::string(regex)});
  std::vector<const ProfileNode*> found;
  detail::walk_tree(*this, [&](const ProfileNode& node, std::size_t) {
    if (pattern.matches(node.name)) found.push_back(&node);
  });
  return found;
}

const ProfileNode& ProfileTree::at(std::string_view name) const {
  const ProfileNode* const node = find(name);
  if (node == nullptr) throw ValueError("ProfileTree: {}", detail::missing_node_text(*this, name));
  return *node;
}

std::string detail::missing_node_text(const ProfileTree& tree, std::string_view name) {
  std::vector<std::pair<std::size_t, std::string_view>> ranked;
  walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
    if (depth > 0) ranked.emplace_back(name_distance(name.substr(0, 200), node.name), node.name);
  });
  std::sort(ranked.begin(), ranked.end());
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::string text = fmt::format("there is no node '{}'; ", name);
  if (ranked.empty()) return text + "the profile is empty";
  for (std::size_t i = 0; i < std::min<std::size_t>(ranked.size(), 5); ++i) {
    text += fmt::format("{}'{}'", i == 0 ? "the nearest names are " : ", ", ranked[i].second);
  }
  return text;
}

}  // namespace tinyml
