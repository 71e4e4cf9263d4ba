// The most memory that each scope and each op type held at once.
#pragma once
#include <cstddef>
#include <string_view>
#include <vector>

#include "profiler/records/records.hpp"

namespace tinyml::detail {

/// A block counts for the node that took it, for as long as it lives. Memory that has no block of its own, as in a tile
/// or in the body of a loop, counts as if it were held throughout, up to the mark of the whole step.
class HighWaterMeter {
 public:
  /// The records must not change while it lives.
  explicit HighWaterMeter(const ProfileRecords& records);

  void add(const StepRecord& step);
  void raise(HighWaterMarks& marks) const;

 private:
  /// A set of nodes, and its bytes in the step at hand.
  struct Tally {
    std::int64_t live = 0;
    std::int64_t most_live = 0;
    std::int64_t without_blocks = 0;
    bool in_step = false;
    std::int64_t mark = -1;  ///< Over the steps.

    void move(std::int64_t bytes);
  };
  struct Group {
    std::string_view name;
    bool is_op_type = false;
    std::size_t parent = 0;
    Tally tally{};
  };
  struct Member {
    std::size_t scope = 0;
    std::size_t op_type = 0;
    Tally tally{};
  };

  /// Calls `visit` with the tally of each group that holds the node, except the whole.
  template <typename Visit>
  void visit_groups(NodeIndex node, const Visit& visit);
  void follow_blocks(const StepRecord& step);

  std::vector<Group> groups_;  ///< The first is the whole.
  std::vector<Member> members_;
};

}  // namespace tinyml::detail
