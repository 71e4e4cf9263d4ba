// Adds up nodes that ran in different numbers of steps, and rounds only the result.
#pragma once
#include <cstdint>

#include "profiler/values.hpp"

namespace tinyml::detail {

/// The share of the averaged steps in which a node ran, by which its own measured numbers enter a total.
[[nodiscard]] double weight_of(const ProfileEntry& node);

class MeanSum {
 public:
  /// Adds a node's own numbers, as a mean over its `averaged_steps`, or over `most_steps` if those are fewer.
  void add(const ProfileEntry& node, std::int64_t most_steps = INT64_MAX);
  /// The same for a group's members, or for a node that is no group.
  void add_own(const ProfileNode& node);
  MeanSum& operator+=(const MeanSum& other);

  /// Rounded down, but not to 0.
  [[nodiscard]] ProfileValues values() const;

 private:
  ProfileValues whole_;
  ProfileValues fractions_;  ///< In units of 2^-32.
};

/// Rounds a row of weighted numbers so that any stretch of them adds up to its true sum, give or take one.
class RunningRounder {
 public:
  explicit RunningRounder(ProfileColumn column) : column_(column) {}

  /// The node's own number in the column's unit.
  [[nodiscard]] std::int64_t next(const ProfileValues& own, double weight);

 private:
  ProfileColumn column_;
  long double ahead_ = 0;  ///< What was handed out beyond the true sum.
};

}  // namespace tinyml::detail
