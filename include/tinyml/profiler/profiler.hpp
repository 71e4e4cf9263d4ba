// Profiler: collects the traces of steps, and answers queries about them with trees.
#pragma once
#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tinyml/core/record.hpp"
#include "tinyml/core/variable.hpp"
#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml {

namespace detail {
class ProfileData;
}

using NodeSpan = std::span<const std::shared_ptr<const NodeInfo>>;

/// Anything that can give the nodes of its graph, such as a model.
template <typename T>
concept GraphSource = requires(const T& source) {
  { source.nodes() } -> std::convertible_to<NodeSpan>;
};

struct ProfileOptions {
  /// One step alone; or -1 for each node's mean over the steps in which it ran, rounded down.
  std::int64_t step = -1;
  /// The columns of the text. The tree has all numbers regardless.
  std::vector<ProfileColumn> select{ProfileColumn::micros};
};

/// Any number may exist at once, and any thread may use one. A copy is independent.
///
///     Profiler profiler;
///     {
///       const auto step = profiler.record();
///       model.train_on_batch(x, y);
///     }
///     fmt::print("{}", profiler.profile(View::scope));
class Profiler {
 public:
  /// Records what its thread runs, and adds that to the profiler when it ends. Destroy it on the thread that made it.
  class Step {
   public:
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step();

    [[nodiscard]] std::int64_t number() const { return number_; }

   private:
    friend class Profiler;
    Step(std::shared_ptr<detail::ProfileData> data, std::int64_t number);

    std::shared_ptr<detail::ProfileData> data_;
    std::int64_t number_;
    TraceRecorder recorder_;
  };

  /// Starts empty, and learns its nodes from traces.
  Profiler();
  /// Knows these nodes at once, so parameters, shapes and float ops need no run. See `GraphFunction::nodes`.
  explicit Profiler(NodeSpan nodes);
  template <GraphSource Source>
  explicit Profiler(const Source& source) : Profiler(NodeSpan(source.nodes())) {}
  Profiler(const Profiler& other);
  Profiler& operator=(const Profiler& other);
  ~Profiler();

  /// Makes nodes known that may never run. Throws ValueError for a null one.
  void add_nodes(NodeSpan nodes);
  /// Makes a variable known that no graph reads, so that its parameters count.
  void add_variable(const Variable& variable);

  /// Records a new step, numbered one above the highest so far, from 0.
  [[nodiscard]] Step record();
  /// Records into the given step. Throws ValueError if it is negative.
  [[nodiscard]] Step record(std::int64_t step);

  /// Adds a trace, and returns the coverage. Traces with the same step number are summed, as if they were one run.
  /// Throws ValueError, and adds nothing, for a negative step or an execution without a node.
  double add_step(std::int64_t step, const Trace& trace);

  /// The share of the known nodes that have run in any step; 0 if none is known.
  [[nodiscard]] double coverage() const;
  /// The numbers of the steps added, ascending.
  [[nodiscard]] std::vector<std::int64_t> steps() const;

  /// Throws ValueError, listing the known steps, if `options.step` is not one of them.
  [[nodiscard]] ProfileTree profile(View view = View::scope, const ProfileOptions& options = {}) const;

 private:
  std::shared_ptr<detail::ProfileData> data_;
};

}  // namespace tinyml
