#include "profiler/query/high_water.hpp"

#include <algorithm>
#include <unordered_map>

#include "profiler/tree_walk.hpp"
#include "profiler/values.hpp"

namespace tinyml::detail {
namespace {

class HighWaterMeter {
 public:
  explicit HighWaterMeter(const ProfileRecords& records) : groups_(1) {
    std::unordered_map<std::string_view, std::size_t> scopes{{"", 0}};
    std::unordered_map<std::string_view, std::size_t> op_types;
    members_.reserve(records.nodes.size());
    for (const NodeRecord& node : records.nodes) {
      const auto [type, is_new_type] = op_types.try_emplace(node.info->op_type, groups_.size());
      if (is_new_type) groups_.push_back({.name = type->first, .is_op_type = true});
      const std::size_t first_new = groups_.size();
      for (std::string_view name = node.info->name;; name = scope_of(name)) {
        const auto [scope, is_new] = scopes.try_emplace(name, groups_.size());
        if (groups_.size() > first_new) groups_.back().parent = scope->second;
        if (!is_new) break;
        groups_.push_back({.name = name});
      }
      members_.push_back({.scope = scopes.at(node.info->name), .op_type = type->second});
    }
  }

  void add(const StepRecord& step) {
    follow_blocks(step);
    Tally& whole = groups_.front().tally;
    for (const RunRecord& run : step.runs) {
      Tally& own = members_[static_cast<std::size_t>(run.node)].tally;
      // What was prepared for an execution is held during it.
      const std::int64_t peak = saturating_sum(run.peak_bytes, std::exchange(own.prepared, 0));
      if (run.prepares) own.prepared = peak;
      const std::int64_t more = std::max<std::int64_t>(peak - own.most_live - own.without_blocks, 0);
      if (std::exchange(own.in_step, true) && more == 0) continue;
      own.without_blocks += more;
      const auto count = [&](Tally& tally) {
        tally.in_step = true;
        tally.without_blocks = saturating_sum(tally.without_blocks, more);
      };
      visit_groups(run.node, count);
      if (step.memory.empty()) count(whole);
    }

    whole.in_step = true;
    const std::int64_t limit = saturating_sum(whole.most_live, whole.without_blocks);
    for (Group& group : groups_) {
      const Tally& tally = group.tally;
      const std::int64_t held = std::min(saturating_sum(tally.most_live, tally.without_blocks), limit);
      group.tally = {.mark = tally.in_step ? std::max(tally.mark, held) : tally.mark};
    }
    for (Member& member : members_) member.tally = {};
  }

  void raise(HighWaterMarks& marks) const {
    for (const Group& group : groups_) {
      if (group.tally.mark < 0) continue;
      std::int64_t& mark = (group.is_op_type ? marks.op_types : marks.scopes)[std::string(group.name)];
      mark = std::max(mark, group.tally.mark);
    }
  }

 private:
  /// A set of nodes, and its bytes in the step at hand.
  struct Tally {
    std::int64_t live = 0;
    std::int64_t most_live = 0;
    std::int64_t without_blocks = 0;
    std::int64_t prepared = 0;
    bool in_step = false;
    std::int64_t mark = -1;  ///< Over the steps.

    void move(std::int64_t bytes) {
      live += bytes;
      most_live = std::max(most_live, live);
    }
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
  void visit_groups(NodeIndex node, const auto& visit) {
    const Member& member = members_[static_cast<std::size_t>(node)];
    visit(groups_[member.op_type].tally);
    for (std::size_t at = member.scope; at != 0; at = groups_[at].parent) visit(groups_[at].tally);
  }

  void follow_blocks(const StepRecord& step) {
    std::unordered_map<std::uint64_t, const BlockRecord*> blocks;
    const auto move = [&](const BlockRecord& taken, std::int64_t bytes) {
      groups_.front().tally.move(bytes);
      if (taken.node == no_node) return;
      members_[static_cast<std::size_t>(taken.node)].tally.move(bytes);
      visit_groups(taken.node, [&](Tally& tally) { tally.move(bytes); });
    };
    for (const BlockRecord& event : step.memory) {
      if (event.block == 0 || (event.existing && event.node == no_node)) continue;
      if (const auto taken = blocks.extract(event.block)) move(*taken.mapped(), -taken.mapped()->bytes);
      if (event.bytes <= 0) continue;
      blocks[event.block] = &event;
      move(event, event.bytes);
    }
  }

  std::vector<Group> groups_;  ///< The first is the whole.
  std::vector<Member> members_;
};

}  // namespace

void raise_high_water(HighWaterMarks& marks, const ProfileRecords& records, const std::vector<NumberedStep>& steps) {
  HighWaterMeter meter(records);
  for (const auto& [number, record] : steps) meter.add(*record);
  meter.raise(marks);
}

}  // namespace tinyml::detail
