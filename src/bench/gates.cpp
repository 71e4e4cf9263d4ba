#include "bench/gates.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "bench/formats.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::bench {
namespace {

/// Memory is gated as a counter of a name that no counter may have.
std::vector<CounterGate> all_gates(const CompareOptions& options) {
  std::vector<CounterGate> gates = options.counters;
  if (options.memory_threshold)
    gates.insert(gates.begin(), {std::string(memory_key), Better::lower, *options.memory_threshold});
  return gates;
}

/// Another tool's report may hold NaN, which is no measurement.
std::optional<double> gated_number(const Result& result, std::string_view name) {
  if (name == memory_key)
    return result.has_peak_bytes ? std::optional(static_cast<double>(result.peak_bytes)) : std::nullopt;
  const auto found = std::ranges::find(result.counters, name, &Result::Counter::name);
  return found != result.counters.end() && std::isfinite(found->value) ? std::optional(found->value) : std::nullopt;
}

GatedChange::Verdict gate_verdict(const CounterGate& gate, double before, double after) {
  if (after == before) return GatedChange::Verdict::same;
  if (before != 0 && std::abs((after - before) / before) <= gate.threshold) return GatedChange::Verdict::same;
  return (after > before) == (gate.better == Better::higher) ? GatedChange::Verdict::better
                                                             : GatedChange::Verdict::worse;
}

}  // namespace

void require_valid_gates(const CompareOptions& options) {
  if (options.memory_threshold && !(*options.memory_threshold >= 0))
    throw ValueError("compare: expected a memory threshold of 0 or more, got {}", *options.memory_threshold);
  std::set<std::pair<std::string, Better>> seen;
  for (const CounterGate& gate : options.counters) {
    if (gate.name.empty() || is_record_key(gate.name))
      throw ValueError("compare: '{}' is no counter's name; time and memory have thresholds of their own", gate.name);
    if (!(gate.threshold >= 0))
      throw ValueError("compare: expected a threshold of 0 or more for '{}', got {}", gate.name, gate.threshold);
    if (!seen.emplace(gate.name, gate.better).second)
      throw ValueError("compare: the counter '{}' has two thresholds in one direction", gate.name);
  }
}

void require_gated_numbers(std::span<const Result> old_run, const CompareOptions& options) {
  for (const CounterGate& gate : all_gates(options)) {
    const auto has_it = [&](const Result& each) { return !each.failed() && gated_number(each, gate.name); };
    if (std::ranges::any_of(old_run, has_it)) continue;
    if (gate.name == memory_key) throw ValueError("compare: the old run did not measure memory");
    std::set<std::string> names;
    for (const Result& result : old_run) {
      for (const Result::Counter& counter : result.counters) {
        if (std::isfinite(counter.value)) names.insert(printable_text(counter.name));
      }
    }
    throw ValueError("compare: the old run has no counter '{}'; it has {}", gate.name,
                     names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")));
  }
}

std::vector<GatedChange> gated_changes(const Result& before, const Result& after, const CompareOptions& options) {
  std::vector<GatedChange> changes;
  for (const CounterGate& gate : all_gates(options)) {
    const std::optional<double> old_value = gated_number(before, gate.name);
    if (!old_value) continue;
    const std::optional<double> new_value = gated_number(after, gate.name);
    changes.push_back(
        {.name = gate.name,
         .verdict = new_value ? gate_verdict(gate, *old_value, *new_value) : GatedChange::Verdict::missing,
         .old_value = *old_value,
         .new_value = new_value.value_or(0),
         .threshold = gate.threshold});
  }
  return changes;
}

}  // namespace tinyml::bench
