// The presets of ProfileOptions.
#include "tinyml/profiler/options.hpp"

namespace tinyml {
namespace {

ProfileOptions as_in_tfprof(ProfileOptions options) {
  if (options.order_by == ProfileColumn::automatic) options.order_by = ProfileColumn::node_name;
  options.style = ProfileStyle::tfprof;
  options.phases = false;
  return options;
}

}  // namespace

ProfileOptions ProfileOptions::tfprof() { return as_in_tfprof({}); }

ProfileOptions ProfileOptions::trainable_variables_parameter() {
  return as_in_tfprof({.account_type_regexes = {"_trainable_variables"},
                       .max_depth = 10000,
                       .account_displayed_op_only = true,
                       .select = {ProfileColumn::params}});
}

ProfileOptions ProfileOptions::float_operation() {
  return as_in_tfprof({.max_depth = 10000,
                       .min_float_ops = 1,
                       .account_displayed_op_only = true,
                       .order_by = ProfileColumn::float_ops,
                       .select = {ProfileColumn::float_ops}});
}

ProfileOptions ProfileOptions::time_and_memory(std::int64_t micros, std::int64_t bytes, std::int64_t accelerator_micros,
                                               std::int64_t cpu_micros, std::int64_t peak_bytes,
                                               std::int64_t residual_bytes, std::int64_t output_bytes) {
  return as_in_tfprof({.max_depth = 10000,
                       .min_bytes = bytes,
                       .min_peak_bytes = peak_bytes,
                       .min_residual_bytes = residual_bytes,
                       .min_output_bytes = output_bytes,
                       .min_micros = micros,
                       .min_accelerator_micros = accelerator_micros,
                       .min_cpu_micros = cpu_micros,
                       .account_displayed_op_only = true,
                       .order_by = ProfileColumn::micros,
                       .select = {ProfileColumn::micros, ProfileColumn::bytes}});
}

}  // namespace tinyml
