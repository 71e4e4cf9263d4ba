// What a query of a Profiler counts, shows and writes.
#pragma once
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml {

/// What a query writes beside returning its tree, and where: to `text`, `stream`, `path`, or else standard output.
struct ProfileOutput {
  enum class Format : std::uint8_t {
    none,
    text,
    json,
    csv,
    folded,
    /// Chrome's trace format. It needs a path, to which "_<step>" is added for the file of a single step.
    timeline,
    pprof,  ///< It needs a path, the code view, and one numeric column.
  };

  Format format = Format::none;
  std::string path{};
  std::ostream* stream = nullptr;
  std::string* text = nullptr;  ///< Replaced.

  /// "none", "stdout", "json", "csv" or "folded"; or "KIND:outfile=PATH", where KIND is one of the last three, "file",
  /// "timeline" or "pprof". Throws ValueError for anything else.
  [[nodiscard]] static ProfileOutput parse(std::string_view description);
};

/// A query applies the options in this order. A regular expression must match a whole name, and a list matches if any
/// of its entries does. Only the accounted types and `account_displayed_op_only` change the totals.
struct ProfileOptions {
  // No default is a braced list of strings: GCC 12 crashes on one when a template gives some of the options.
  using Regexes = std::vector<std::string>;

  /// One step alone, or -1 for means: see `ProfileEntry::self` and `total`.
  std::int64_t step = -1;
  /// A node counts if one of its `op_types` matches, or the name of its stage. Others add nothing, and show only as
  /// ancestors of one that does.
  Regexes account_type_regexes = Regexes(1, ".*");
  Regexes start_name_regexes = Regexes(1, ".*");  ///< The topmost matches become the root's children.
  /// Hides everything below a matching node. The code and op views hide the match too.
  Regexes trim_name_regexes{};
  std::int64_t max_depth = 100;  ///< The root has depth 1. In the op view, the number of groups.

  /// These hide a node whose total is lower; in the op view, a group whose own value is.
  std::int64_t min_bytes = 0;
  std::int64_t min_peak_bytes = 0;
  std::int64_t min_residual_bytes = 0;
  std::int64_t min_output_bytes = 0;
  std::int64_t min_micros = 0;
  std::int64_t min_accelerator_micros = 0;
  std::int64_t min_cpu_micros = 0;
  /// These two test a node's own value; in the code view, its total.
  std::int64_t min_params = 0;
  std::int64_t min_float_ops = 0;
  std::int64_t min_occurrence = 0;  ///< A node's runs, or an op group's members. The code view ignores it.

  /// Hiding a node does not hide its descendants: they move up to the nearest ancestor that is shown.
  Regexes show_name_regexes = Regexes(1, ".*");
  Regexes hide_name_regexes{};
  bool account_displayed_op_only = false;  ///< Totals count only the nodes shown. The code view ignores it.

  ProfileColumn order_by = ProfileColumn::automatic;         ///< Numbers descend, and ties go by name.
  std::vector<ProfileColumn> select{ProfileColumn::micros};  ///< For the text. The tree has all numbers regardless.
  ProfileOutput output{};
  ProfileStyle style = ProfileStyle::table;
  bool phases = true;  ///< Whether the library's work between the ops has nodes, such as "_data" and "_untracked".

  /// The default of TensorFlow's tfprof: its text, in the order of names, with no phases.
  [[nodiscard]] static ProfileOptions tfprof();
  /// Its presets. They show any depth, and count only what they show.
  [[nodiscard]] static ProfileOptions trainable_variables_parameter();
  [[nodiscard]] static ProfileOptions float_operation();
  [[nodiscard]] static ProfileOptions time_and_memory(std::int64_t min_micros = 1, std::int64_t min_bytes = 1,
                                                      std::int64_t min_accelerator_micros = 0,
                                                      std::int64_t min_cpu_micros = 0, std::int64_t min_peak_bytes = 0,
                                                      std::int64_t min_residual_bytes = 0,
                                                      std::int64_t min_output_bytes = 0);

  /// Sets an option from text, with commas in a list. Throws ValueError, and changes nothing, if either is bad.
  void set(std::string_view name, std::string_view value);
  /// All that `set` takes.
  [[nodiscard]] static std::vector<std::string> names();
};

/// "-name value" on a line for each option.
[[nodiscard]] std::string to_string(const ProfileOptions& options);
[[nodiscard]] std::string_view to_string(View view);
[[nodiscard]] std::string_view to_string(ProfileColumn column);

/// Changes options call by call: `ProfileOptionsBuilder(ProfileOptions::float_operation()).with_step(3).build()`.
class ProfileOptionsBuilder {
 public:
  using Builder = ProfileOptionsBuilder;
  using Regexes = ProfileOptions::Regexes;

  ProfileOptionsBuilder() = default;
  explicit ProfileOptionsBuilder(ProfileOptions start) : options_(std::move(start)) {}

  Builder& with_step(std::int64_t step) { return set(options_.step, step); }
  Builder& with_accounted_types(Regexes types) { return set(options_.account_type_regexes, std::move(types)); }
  Builder& with_node_names(Regexes start = {".*"}, Regexes show = {".*"}, Regexes hide = {}, Regexes trim = {}) {
    return set(options_.start_name_regexes, std::move(start))
        .set(options_.show_name_regexes, std::move(show))
        .set(options_.hide_name_regexes, std::move(hide))
        .set(options_.trim_name_regexes, std::move(trim));
  }
  Builder& with_max_depth(std::int64_t depth) { return set(options_.max_depth, depth); }
  Builder& with_min_memory(std::int64_t bytes = 0, std::int64_t peak_bytes = 0, std::int64_t residual_bytes = 0,
                           std::int64_t output_bytes = 0) {
    return set(options_.min_bytes, bytes)
        .set(options_.min_peak_bytes, peak_bytes)
        .set(options_.min_residual_bytes, residual_bytes)
        .set(options_.min_output_bytes, output_bytes);
  }
  Builder& with_min_execution_time(std::int64_t micros = 0, std::int64_t accelerator_micros = 0,
                                   std::int64_t cpu_micros = 0) {
    return set(options_.min_micros, micros)
        .set(options_.min_accelerator_micros, accelerator_micros)
        .set(options_.min_cpu_micros, cpu_micros);
  }
  Builder& with_min_parameters(std::int64_t parameters) { return set(options_.min_params, parameters); }
  Builder& with_min_float_operations(std::int64_t float_ops) { return set(options_.min_float_ops, float_ops); }
  Builder& with_min_occurrence(std::int64_t occurrence) { return set(options_.min_occurrence, occurrence); }
  Builder& account_displayed_op_only(bool only = true) { return set(options_.account_displayed_op_only, only); }
  Builder& order_by(ProfileColumn key) { return set(options_.order_by, key); }
  Builder& select(std::vector<ProfileColumn> columns) { return set(options_.select, std::move(columns)); }
  Builder& with_style(ProfileStyle style) { return set(options_.style, style); }
  Builder& with_phases(bool phases = true) { return set(options_.phases, phases); }
  Builder& with_output(ProfileOutput output) { return set(options_.output, std::move(output)); }
  Builder& with_empty_output() { return with_output({}); }
  Builder& with_stdout_output() { return with_output({Format::text}); }
  Builder& with_file_output(std::string path) { return with_output({Format::text, std::move(path)}); }
  Builder& with_timeline_output(std::string path) { return with_output({Format::timeline, std::move(path)}); }
  Builder& with_pprof_output(std::string path) { return with_output({Format::pprof, std::move(path)}); }

  [[nodiscard]] ProfileOptions build() const { return options_; }

 private:
  using Format = ProfileOutput::Format;

  template <typename T>
  Builder& set(T& option, T value) {
    option = std::move(value);
    return *this;
  }

  ProfileOptions options_;
};

}  // namespace tinyml
