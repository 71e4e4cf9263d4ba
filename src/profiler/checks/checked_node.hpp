// What a check can know of one node of a tree: its members, its numbers, and which of those were not measured.
#pragma once
#include <string>
#include <vector>

#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml::detail {

class CheckedNode {
 public:
  /// The most that a number can be, and what it includes beyond the node's total.
  struct Bound {
    std::int64_t most = 0;
    std::string remark{};
  };

  /// `node` is in `tree`, which must outlive this.
  CheckedNode(const ProfileTree& tree, const ProfileNode& node);

  /// The ops, variables and regions that it stands for, shown or not.
  [[nodiscard]] const std::vector<const ProfileEntry*>& members() const { return members_; }
  /// Its members, and the nodes outside it that did some of their work.
  [[nodiscard]] std::vector<const ProfileEntry*> kernels() const;
  [[nodiscard]] bool shows_an_op() const { return shows_an_op_; }

  /// Why the column's number for this node cannot be trusted; empty if it can. `occurrence` means the runs.
  [[nodiscard]] std::vector<std::string> gaps_in(ProfileColumn column) const;
  /// For a column of sizes or counts. That of `peak_bytes` is the high-water mark.
  [[nodiscard]] Bound bound_of(ProfileColumn column) const;

 private:
  [[nodiscard]] bool is_root() const { return &node_ == &tree_.root; }
  [[nodiscard]] bool has_member(NodeKind kind) const;
  /// Whether runs that were not recorded add to the column's number.
  [[nodiscard]] bool misses_runs(ProfileColumn column) const;
  void find_outside_nodes();

  const ProfileTree& tree_;
  const ProfileNode& node_;
  std::vector<const ProfileEntry*> members_;
  bool shows_an_op_ = false;
  ProfileValues values_;
  /// The variables that belong to it under other names, and the ops that its own were fused into.
  std::vector<const ProfileEntry*> outside_;
  std::vector<std::string> absent_kernels_;  ///< The same ops, if the tree does not account for them.
};

}  // namespace tinyml::detail
