// Finds the known node that a description stands for. Names alone cannot tell, as two models may use the same ones.
#pragma once
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "profiler/records/records.hpp"

namespace tinyml::detail {

/// For the nodes of one run or one graph, producers first. They must outlive it.
///
/// A variable is one node, under whatever names it is read. Another variable of the same name gets a suffix, and so do
/// the ops that depend on it, if their names are taken too.
class NodeMatcher {
 public:
  struct Match {
    NodeIndex node = no_node;
    NodeInfoPointer info;  ///< Under the names that it and its inputs have in the profile.
  };

  explicit NodeMatcher(ProfileRecords& records) : records_(records) {}

  /// Adds the node if it is new.
  const Match& match(const NodeInfoPointer& given);

 private:
  [[nodiscard]] std::vector<NodeIndex> namesakes_of(const std::string& name) const;
  [[nodiscard]] NodeIndex match_variable(const NodeInfoPointer& info);
  [[nodiscard]] NodeIndex match_by_inputs(const NodeInfoPointer& info);
  [[nodiscard]] NodeIndex add(const NodeInfoPointer& info, std::int64_t namesake);
  [[nodiscard]] NodeInfoPointer renamed(const NodeInfoPointer& info, const std::string& name) const;

  ProfileRecords& records_;
  std::unordered_map<const NodeInfo*, Match> matches_;
  std::unordered_set<NodeIndex> variables_met_;
  /// The nodes that the given names stand for at present, where a lookup of the name would not tell.
  std::unordered_map<std::string_view, NodeIndex> meanings_;
};

}  // namespace tinyml::detail
