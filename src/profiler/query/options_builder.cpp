// The presets of ProfileOptions, and its builder.
#include <utility>

#include "tinyml/profiler/options.hpp"

namespace tinyml {

ProfileOptions ProfileOptions::trainable_variables_parameter() {
  return {.account_type_regexes = {"_trainable_variables"},
          .max_depth = 10000,
          .account_displayed_op_only = true,
          .select = {ProfileColumn::params}};
}

ProfileOptions ProfileOptions::float_operation() {
  return {.max_depth = 10000,
          .min_float_ops = 1,
          .account_displayed_op_only = true,
          .order_by = ProfileColumn::float_ops,
          .select = {ProfileColumn::float_ops}};
}

ProfileOptions ProfileOptions::time_and_memory(std::int64_t micros, std::int64_t bytes, std::int64_t accelerator_micros,
                                               std::int64_t cpu_micros, std::int64_t peak_bytes,
                                               std::int64_t residual_bytes, std::int64_t output_bytes) {
  return {.max_depth = 10000,
          .min_bytes = bytes,
          .min_peak_bytes = peak_bytes,
          .min_residual_bytes = residual_bytes,
          .min_output_bytes = output_bytes,
          .min_micros = micros,
          .min_accelerator_micros = accelerator_micros,
          .min_cpu_micros = cpu_micros,
          .account_displayed_op_only = true,
          .order_by = ProfileColumn::micros,
          .select = {ProfileColumn::micros, ProfileColumn::bytes}};
}

ProfileOptionsBuilder::ProfileOptionsBuilder() = default;
ProfileOptionsBuilder::ProfileOptionsBuilder(ProfileOptions start) : options_(std::move(start)) {}
ProfileOptions ProfileOptionsBuilder::build() const { return options_; }

ProfileOptionsBuilder& ProfileOptionsBuilder::with_step(std::int64_t step) {
  options_.step = step;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_accounted_types(Regexes types) {
  options_.account_type_regexes = std::move(types);
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_node_names(Regexes start, Regexes show, Regexes hide, Regexes trim) {
  options_.start_name_regexes = std::move(start);
  options_.show_name_regexes = std::move(show);
  options_.hide_name_regexes = std::move(hide);
  options_.trim_name_regexes = std::move(trim);
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_max_depth(std::int64_t depth) {
  options_.max_depth = depth;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_min_memory(std::int64_t bytes, std::int64_t peak_bytes,
                                                              std::int64_t residual_bytes, std::int64_t output_bytes) {
  options_.min_bytes = bytes;
  options_.min_peak_bytes = peak_bytes;
  options_.min_residual_bytes = residual_bytes;
  options_.min_output_bytes = output_bytes;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_min_execution_time(std::int64_t micros,
                                                                      std::int64_t accelerator_micros,
                                                                      std::int64_t cpu_micros) {
  options_.min_micros = micros;
  options_.min_accelerator_micros = accelerator_micros;
  options_.min_cpu_micros = cpu_micros;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_min_parameters(std::int64_t parameters) {
  options_.min_params = parameters;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_min_float_operations(std::int64_t float_ops) {
  options_.min_float_ops = float_ops;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_min_occurrence(std::int64_t occurrence) {
  options_.min_occurrence = occurrence;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::account_displayed_op_only(bool only_displayed) {
  options_.account_displayed_op_only = only_displayed;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::order_by(ProfileColumn key) {
  options_.order_by = key;
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::select(std::vector<ProfileColumn> columns) {
  options_.select = std::move(columns);
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_output(ProfileOutput output) {
  options_.output = std::move(output);
  return *this;
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_empty_output() { return with_output({}); }

ProfileOptionsBuilder& ProfileOptionsBuilder::with_stdout_output() {
  return with_output({ProfileOutput::Format::text});
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_file_output(std::string path) {
  return with_output({ProfileOutput::Format::text, std::move(path)});
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_timeline_output(std::string path) {
  return with_output({ProfileOutput::Format::timeline, std::move(path)});
}

ProfileOptionsBuilder& ProfileOptionsBuilder::with_pprof_output(std::string path) {
  return with_output({ProfileOutput::Format::pprof, std::move(path)});
}

}  // namespace tinyml
