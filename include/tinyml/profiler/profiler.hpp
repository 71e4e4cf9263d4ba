// Profiler: collects the traces of steps, and answers queries about them with trees, advice and reports.
#pragma once
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tinyml/core/record.hpp"
#include "tinyml/core/variable.hpp"
#include "tinyml/profiler/options.hpp"
#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml {

namespace detail {
class ProfileData;
}
class Profiler;

using NodeSpan = std::span<const std::shared_ptr<const NodeInfo>>;

/// Anything that can give the nodes of its graph, such as a model.
template <typename T>
concept GraphSource = requires(const T& source) {
  { source.nodes() } -> std::convertible_to<NodeSpan>;
};

/// Facts that the program adds to a node, or that override the recorded ones.
struct NodeAnnotation {
  std::vector<std::string> tags{};          ///< Added to its `op_types`.
  std::optional<std::int64_t> float_ops{};  ///< Of one execution.
  std::vector<SourceFrame> frames{};        ///< Outermost first; if empty, it keeps its own.
};

/// Gives the float ops of one execution to ops of this type that have no `cost`, in profiles made from now on.
void register_float_ops(const std::string& op_type, std::function<std::int64_t(const NodeInfo& node)> rule);

/// The reports of each checker that ran, by its name.
struct Advice : std::map<std::string, std::vector<std::string>> {
  using map::map;
  Advice(map reports) : map(std::move(reports)) {}
};

template <>
inline constexpr bool detail::is_profile_result<Advice> = true;

/// Adds a checker to those that `advise` runs, or replaces one.
void register_checker(const std::string& name, std::function<std::vector<std::string>(const Profiler&)> checker);
/// "Name:" and its reports, for each checker that has any.
[[nodiscard]] std::string to_string(const Advice& advice);

struct ProfilerOptions {
  /// About the most memory that its steps take. Beyond that it folds the oldest into sums, which still count in the
  /// means and, to within 2%, in the percentiles. The latest step is always kept whole.
  std::int64_t max_bytes = 64'000'000;
  /// Recording values is slow, and makes graphs run unfused.
  RecordedValues values = RecordedValues::none;
};

struct ReportOptions {
  std::string title = "tinyml profile";
  /// As in ProfileOptions. With -1, the timeline shows the latest steps, and the memory chart the last one.
  std::int64_t step = -1;
  const Profiler* baseline = nullptr;  ///< An earlier profile, whose mean is shown beside this one.
  std::string baseline_name = "baseline";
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
    /// Stops recording, and adds nothing to the profiler.
    void discard();

   private:
    friend class Profiler;
    Step(std::shared_ptr<detail::ProfileData> data, std::int64_t number, bool numbered);

    std::shared_ptr<detail::ProfileData> data_;
    std::int64_t number_;
    bool numbered_;
    std::unique_ptr<detail::Recording> recording_;
  };

  /// Starts empty, and learns its nodes from traces.
  Profiler();
  /// Throws ValueError if `max_bytes` is negative.
  explicit Profiler(const ProfilerOptions& options);
  /// Knows these nodes at once, so parameters, shapes and float ops need no run. See `GraphFunction::nodes`.
  explicit Profiler(NodeSpan nodes);
  template <GraphSource Source>
  explicit Profiler(const Source& source) : Profiler(NodeSpan(source.nodes())) {}
  Profiler(const Profiler& other);
  Profiler& operator=(const Profiler& other);
  ~Profiler();

  /// One with `max_bytes` 0, which keeps only its latest step whole.
  [[nodiscard]] static Profiler aggregate();

  // Nodes.

  /// Makes nodes known that may never run. Throws ValueError for a null one.
  void add_nodes(NodeSpan nodes);
  /// Makes a variable known that no graph reads, so that its parameters count.
  void add_variable(const Variable& variable);
  /// Every known node but the phases, with its annotations applied.
  [[nodiscard]] std::vector<std::shared_ptr<const NodeInfo>> known_nodes() const;

  /// Adds to the annotation of the node of this name, which need not be known yet.
  void annotate(const std::string& name, const NodeAnnotation& annotation);
  void save_annotations(const std::string& path) const;
  void load_annotations(const std::string& path);

  /// Tags the variables of these names "_checkpoint_variables", and takes their `tensor_value` from here.
  void attach_checkpoint(const std::map<std::string, Tensor>& values);
  /// The same with the values that the variables among these nodes have now, such as `load_model(path).nodes()`.
  void attach_checkpoint(NodeSpan nodes);

  /// Stores the peak rates to compare with in trees, reports and saved files: `set_machine(measure_machine())`.
  void set_machine(const MachinePeak& machine);

  // Steps.

  /// Records a new step, numbered one above the highest so far, from 0.
  [[nodiscard]] Step record();
  /// Records into the given step. Throws ValueError if it is negative.
  [[nodiscard]] Step record(std::int64_t step);

  /// Adds a trace, and returns the coverage. Traces with the same step number are summed, as if they were one run.
  /// Throws ValueError, and adds nothing, for a negative step or measure, a time or size that is or adds up to 2^61 or
  /// more, or an execution without a node.
  double add_step(std::int64_t step, const Trace& trace);

  /// The share of the known nodes that have run in any step; 0 if none is known.
  [[nodiscard]] double coverage() const;
  /// The numbers of the steps that it holds whole, ascending.
  [[nodiscard]] std::vector<std::int64_t> steps() const;
  /// The raw records of one of them. Throws ValueError for any other.
  [[nodiscard]] Trace trace(std::int64_t step) const;

  // Queries.

  /// Also writes `options.output`. Throws ValueError for a bad option or an unknown step, and FileError.
  ProfileTree profile(View view = View::scope, const ProfileOptions& options = {}) const;

  /// Runs the named checkers, or all. Throws ValueError for an unknown one.
  [[nodiscard]] Advice advise(const std::vector<std::string>& checkers = {}) const;

  /// Chrome's trace format: all whole steps and their threads, on one clock. Throws ValueError if there is no step.
  void save_timeline(const std::string& path) const;

  /// A page that needs no other file and no network. If no machine was set, and the profile is not from a file, this
  /// measures one.
  [[nodiscard]] std::string html_report(const ReportOptions& options = {}) const;
  void save_html_report(const std::string& path, const ReportOptions& options = {}) const;

  // Files. Reading throws FileError for one that is missing, damaged or of a newer format.

  /// All but the values of variables.
  [[nodiscard]] std::string serialize() const;
  void save(const std::string& path) const;
  [[nodiscard]] static Profiler deserialize(std::string_view bytes);
  [[nodiscard]] static Profiler from_file(const std::string& path);
  /// Whether the file begins as a saved profile does.
  [[nodiscard]] static bool is_profile_file(const std::string& path);

 private:
  friend class detail::ProfileData;

  std::shared_ptr<detail::ProfileData> data_;
};

/// One query of a fresh Profiler, which has the trace, if one is given, as step 0.
template <GraphSource Source>
ProfileTree profile(const Source& model, View view = View::scope,
                    const ProfileOptions& options = ProfileOptions::trainable_variables_parameter()) {
  return Profiler(model).profile(view, options);
}

template <GraphSource Source>
ProfileTree profile(const Source& model, const Trace& trace, View view = View::scope,
                    const ProfileOptions& options = ProfileOptions::trainable_variables_parameter()) {
  Profiler profiler(model);
  profiler.add_step(0, trace);
  return profiler.profile(view, options);
}

template <GraphSource Source>
[[nodiscard]] Advice advise(const Source& model) {
  return Profiler(model).advise();
}

template <GraphSource Source>
[[nodiscard]] Advice advise(const Source& model, const Trace& trace) {
  Profiler profiler(model);
  profiler.add_step(0, trace);
  return profiler.advise();
}

}  // namespace tinyml

// In full, or fmt would take it for a range.
template <>
struct fmt::formatter<tinyml::Advice> : tinyml::detail::ToStringFormatter<tinyml::Advice> {};
