// ProfileTree: the answer to one query of a Profiler. It is a plain value, which later steps never change.
#pragma once
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/format.hpp"
#include "tinyml/core/shape.hpp"

namespace tinyml {

/// How the nodes of a profile are arranged.
enum class View : std::uint8_t {
  scope,  ///< By name: "a/b" is the parent of "a/b/c".
};

/// A column of a profile's text. They are printed in this order, however they were selected.
enum class ProfileColumn : std::uint8_t {
  params,
  float_ops,
  bytes,  ///< Requested bytes.
  peak_bytes,
  residual_bytes,
  output_bytes,
  micros,  ///< The total time, and the next two with it.
  accelerator_micros,
  cpu_micros,
  device,
  op_types,
  occurrence,  ///< Runs and definitions.
  input_shapes,
};

/// The numbers of a node. A node that runs several times in a step has the sums over those executions.
struct ProfileValues {
  std::chrono::nanoseconds exec_time{};              ///< The next two added. Above 0 for every node that ran.
  std::chrono::nanoseconds cpu_exec_time{};          ///< Wall time on the host, waiting included.
  std::chrono::nanoseconds accelerator_exec_time{};  ///< 0 for an op that runs on the CPU.
  /// The same three times, rounded up node by node.
  std::int64_t exec_micros = 0;
  std::int64_t cpu_exec_micros = 0;
  std::int64_t accelerator_exec_micros = 0;

  std::int64_t run_count = 0;         ///< A variable runs once in each run that reads it.
  std::int64_t definition_count = 0;  ///< 1 for an op or a variable, 0 for a bare scope.

  std::int64_t requested_bytes = 0;   ///< Outputs and scratch, from the allocator or a graph's arena; frees ignored.
  std::int64_t peak_bytes = 0;        ///< The most of those held at once. A total is a sum of peaks.
  std::int64_t residual_bytes = 0;    ///< Those still live when the op returned.
  std::int64_t output_bytes = 0;      ///< The size of the outputs, whoever allocated them.
  std::int64_t heap_allocations = 0;  ///< Requests that reached the heap.

  std::int64_t parameters = 0;  ///< The elements of a variable, whether it ran or not.
  /// A multiply-add counts as two. Before any step it is `static_float_ops`; afterwards only executions count.
  std::int64_t float_ops = 0;
  std::int64_t static_float_ops = 0;  ///< Of one execution, whether the node ran or not.

  ProfileValues& operator+=(const ProfileValues& other);
  friend bool operator==(const ProfileValues&, const ProfileValues&) = default;
};

/// An op, a variable, or a bare scope, whose own numbers are 0.
struct ProfileNode {
  std::string name{};  ///< In full: "block/dense/MatMul".
  ProfileValues self{};
  ProfileValues total{};  ///< `self` plus the children's totals.
  std::vector<ProfileNode> children{};

  std::string op_type{};  ///< Empty for a bare scope.
  /// Sorted: the op type, the device once it has run, and "_trainable_variables" for a trainable variable.
  std::vector<std::string> op_types{};
  std::vector<std::string> devices{};  ///< Where it ran: "cpu:0".
  std::vector<Shape> shapes{};         ///< Of a variable, or of an op's outputs.
  std::vector<Shape> input_shapes{};
  /// The node whose kernel last did this one's work and was charged its time and memory; empty if it ran by itself.
  std::string fused_into{};
  bool is_variable = false;
  bool float_ops_unknown = false;  ///< The op has no cost rule, so it counts as 0.

  /// The first node with this full name, parents before children and this one included; or null.
  [[nodiscard]] const ProfileNode* find(std::string_view full_name) const;

  friend bool operator==(const ProfileNode&, const ProfileNode&) = default;
};

struct ProfileTree {
  View view = View::scope;
  ProfileNode root{};                   ///< Named "_ProfRoot", with no numbers of its own.
  std::vector<ProfileColumn> select{};  ///< What `to_string` prints.
  std::int64_t arena_bytes = 0;         ///< The largest arena that a graph leased in the steps shown.

  /// The node with this full name, or null.
  [[nodiscard]] const ProfileNode* find(std::string_view name) const { return root.find(name); }

  friend bool operator==(const ProfileTree&, const ProfileTree&) = default;
};

/// A legend, then a row for each node with "self/total" in each selected column.
[[nodiscard]] std::string to_string(const ProfileTree& tree);

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::ProfileTree> : tinyml::detail::ToStringFormatter<tinyml::ProfileTree> {};
