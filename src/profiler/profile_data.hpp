// What a Profiler knows: its nodes, and what each did in each step. The views read it.
#pragma once
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "tinyml/core/record.hpp"
#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml::detail {

/// The nodes and steps themselves, without a lock.
class ProfileRecords {
 public:
  /// One node in one step.
  struct Runs {
    ProfileValues sums{};  ///< Only the measured fields; the micros are derived last.
    std::string fused_into{};
  };
  struct Node {
    std::shared_ptr<const NodeInfo> info{};  ///< As last seen running, so shapes are those of run time.
    std::map<std::int64_t, Runs> steps{};    ///< Those in which it ran.
  };

  void add_node(const std::shared_ptr<const NodeInfo>& info);
  void add_trace(std::int64_t step, const Trace& trace);

  [[nodiscard]] double coverage() const;
  [[nodiscard]] const std::map<std::string, Node, std::less<>>& nodes() const { return nodes_; }
  /// The arena of each step, by its number.
  [[nodiscard]] const std::map<std::int64_t, std::int64_t>& arena_bytes() const { return arena_bytes_; }

  /// A node without children or totals, for one step or, with -1, the mean.
  [[nodiscard]] ProfileNode describe(const Node& node, std::int64_t step) const;

 private:
  std::map<std::string, Node, std::less<>> nodes_;
  std::map<std::int64_t, std::int64_t> arena_bytes_;
};

/// Shared between a Profiler and its open steps, which may outlive it.
class ProfileData {
 public:
  std::mutex mutex;
  ProfileRecords records;
  std::int64_t highest_step = -1;  ///< Of those added or begun.
};

/// The root of the tree of names, with totals.
[[nodiscard]] ProfileNode scope_view(const ProfileRecords& records, std::int64_t step);

}  // namespace tinyml::detail
