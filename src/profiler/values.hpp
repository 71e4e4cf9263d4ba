// The fields of ProfileValues as tables, for code that treats them all alike.
#pragma once
#include <array>
#include <chrono>
#include <cstdint>
#include <limits>
#include <string_view>

#include "platform/checked_math.hpp"
#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml::detail {

using CountField = std::int64_t ProfileValues::*;

template <typename T>
struct NamedField {
  std::string_view name;  ///< In exports.
  T ProfileValues::* field;
  bool appended = false;  ///< A CSV file has it at the end, so that the older columns keep their places.
};

inline constexpr std::array<NamedField<std::chrono::nanoseconds>, 8> time_fields{{
    {"exec_nanos", &ProfileValues::exec_time},
    {"cpu_exec_nanos", &ProfileValues::cpu_exec_time},
    {"accelerator_exec_nanos", &ProfileValues::accelerator_exec_time},
    {"cpu_time_nanos", &ProfileValues::cpu_time, true},
    {"worker_nanos", &ProfileValues::worker_time, true},
    {"background_nanos", &ProfileValues::background_time, true},
    {"copy_nanos", &ProfileValues::copy_time, true},
    {"reference_nanos", &ProfileValues::reference_time, true},
}};

inline constexpr std::array<NamedField<std::int64_t>, 16> count_fields{{
    {"exec_micros", &ProfileValues::exec_micros},
    {"cpu_exec_micros", &ProfileValues::cpu_exec_micros},
    {"accelerator_exec_micros", &ProfileValues::accelerator_exec_micros},
    {"run_count", &ProfileValues::run_count},
    {"definition_count", &ProfileValues::definition_count},
    {"requested_bytes", &ProfileValues::requested_bytes},
    {"peak_bytes", &ProfileValues::peak_bytes},
    {"residual_bytes", &ProfileValues::residual_bytes},
    {"output_bytes", &ProfileValues::output_bytes},
    {"accessed_bytes", &ProfileValues::accessed_bytes},
    {"heap_allocations", &ProfileValues::heap_allocations},
    {"parameters", &ProfileValues::parameters},
    {"float_ops", &ProfileValues::float_ops},
    {"static_float_ops", &ProfileValues::static_float_ops},
    {"state_elements", &ProfileValues::state_elements, true},
    {"executed_float_ops", &ProfileValues::executed_float_ops, true},
}};

/// Calls `visit(name, number, appended)` for each field.
template <typename Visit>
void visit_values(const ProfileValues& values, const Visit& visit) {
  for (const auto& [name, field, appended] : time_fields) visit(name, std::int64_t{(values.*field).count()}, appended);
  for (const auto& [name, field, appended] : count_fields) visit(name, values.*field, appended);
}

/// Sets each field of `a` to `combine` of it and its like in `b`.
template <typename Combine>
void combine_values(ProfileValues& a, const ProfileValues& b, const Combine& combine) {
  for (const auto& [name, field, appended] : time_fields) {
    a.*field = std::chrono::nanoseconds(combine((a.*field).count(), (b.*field).count()));
  }
  for (const auto& [name, field, appended] : count_fields) a.*field = combine(a.*field, b.*field);
}

/// Sets the three times in microseconds from those in nanoseconds.
inline void round_times(ProfileValues& values) {
  const auto micros = [](std::chrono::nanoseconds time) {
    return time.count() / 1000 + (time.count() % 1000 > 0 ? 1 : 0);
  };
  values.exec_micros = micros(values.exec_time);
  values.cpu_exec_micros = micros(values.cpu_exec_time);
  values.accelerator_exec_micros = micros(values.accelerator_exec_time);
}

/// Sets all other times from those of the host and the accelerator.
inline void derive_times(ProfileValues& values) {
  values.exec_time =
      std::chrono::nanoseconds(saturating_sum(values.cpu_exec_time.count(), values.accelerator_exec_time.count()));
  round_times(values);
}

/// Whether any time was measured. A variable or a fused op that ran has one nanosecond.
[[nodiscard]] inline bool has_time(const ProfileValues& values) {
  return values.exec_time.count() > values.definition_count;
}

/// The number that a column shows; null if it is no time, size or count of parameters or float ops.
[[nodiscard]] constexpr CountField field_of(ProfileColumn column) {
  switch (column) {
    case ProfileColumn::params: return &ProfileValues::parameters;
    case ProfileColumn::float_ops: return &ProfileValues::float_ops;
    case ProfileColumn::bytes: return &ProfileValues::requested_bytes;
    case ProfileColumn::peak_bytes: return &ProfileValues::peak_bytes;
    case ProfileColumn::residual_bytes: return &ProfileValues::residual_bytes;
    case ProfileColumn::output_bytes: return &ProfileValues::output_bytes;
    case ProfileColumn::micros: return &ProfileValues::exec_micros;
    case ProfileColumn::accelerator_micros: return &ProfileValues::accelerator_exec_micros;
    case ProfileColumn::cpu_micros: return &ProfileValues::cpu_exec_micros;
    default: return nullptr;
  }
}

/// The time behind a column of microseconds; null for any other.
[[nodiscard]] constexpr std::chrono::nanoseconds ProfileValues::* time_field_of(ProfileColumn column) {
  switch (column) {
    case ProfileColumn::micros: return &ProfileValues::exec_time;
    case ProfileColumn::accelerator_micros: return &ProfileValues::accelerator_exec_time;
    case ProfileColumn::cpu_micros: return &ProfileValues::cpu_exec_time;
    default: return nullptr;
  }
}

/// What a column of numbers shows: one of `field_of`, or the heap allocations.
[[nodiscard]] inline std::int64_t number_in(const ProfileValues& values, ProfileColumn column) {
  const CountField field = field_of(column);
  return field == nullptr ? values.heap_allocations : values.*field;
}

/// The same with times in nanoseconds, for orders and shares.
[[nodiscard]] inline std::int64_t unrounded(const ProfileValues& values, ProfileColumn column) {
  const auto time = time_field_of(column);
  return time == nullptr ? number_in(values, column) : (values.*time).count();
}

}  // namespace tinyml::detail
