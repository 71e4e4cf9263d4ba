#include "graph/run/run_meter.hpp"

#include <algorithm>
#include <numeric>
#include <thread>
#include <utility>

#include "platform/clock.hpp"
#include "recording/phase.hpp"
#include "support/time_buckets.hpp"

namespace tinyml::detail {
namespace {

constexpr std::size_t whole_series = 0;
constexpr std::size_t dispatch_series = 1;
/// The last takes every time above a minute.
constexpr std::size_t meter_buckets = bucket_of(std::int64_t{1} << 36);

double measure_tick() {
  // A reading that the system interrupted is taken again.
  const auto read_both = [] {
    while (true) {
      const std::chrono::nanoseconds before = steady_time();
      const std::uint64_t ticks = read_ticks();
      const std::chrono::nanoseconds after = steady_time();
      if (after - before < std::chrono::microseconds(20)) return RunLog::Moment{ticks, (before + after) / 2};
    }
  };
  const RunLog::Moment first = read_both();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  static_cast<void>(read_both());  // The first after a sleep is slow.
  const RunLog::Moment last = read_both();
  return static_cast<double>((last.time - first.time).count()) / static_cast<double>(last.ticks - first.ticks);
}

// Only one thread writes, so a load and a store do, which cost much less than an atomic addition.
std::int64_t own_value(const std::atomic<std::int64_t>& number) { return number.load(std::memory_order_relaxed); }
void set_to(std::atomic<std::int64_t>& number, std::int64_t value) { number.store(value, std::memory_order_release); }
void add_to(std::atomic<std::int64_t>& number, std::int64_t value) { set_to(number, own_value(number) + value); }
void set_to(std::int64_t& number, std::int64_t value) { number = value; }

template <typename From, typename To>
void copy_tallies(const From& from, To& to) {
  set_to(to.misses, from.misses);
  set_to(to.worst_run, from.worst_run);
  for (std::size_t at = 0; at < from.series.size(); ++at) {
    set_to(to.series[at].runs, from.series[at].runs);
    set_to(to.series[at].sum, from.series[at].sum);
    set_to(to.series[at].least, from.series[at].least);
    set_to(to.series[at].most, from.series[at].most);
    set_to(to.series[at].in_worst_run, from.series[at].in_worst_run);
  }
  for (std::size_t at = 0; at < from.parts.size(); ++at) {
    set_to(to.parts[at].runs, from.parts[at].runs);
    set_to(to.parts[at].passes, from.parts[at].passes);
    set_to(to.parts[at].most_passes, from.parts[at].most_passes);
    set_to(to.parts[at].passes_in_worst_run, from.parts[at].passes_in_worst_run);
  }
}

}  // namespace

RunMeter::RunMeter(const Plan& plan, std::chrono::nanoseconds deadline)
    : layouts_{{&plan}}, deadline_(deadline.count()), tick_nanoseconds_(measure_tick()) {
  blank_.series.resize(2);
  blank_.arena_bytes = plan.arena_bytes;
  for (std::size_t part = 0; part < layouts_.size(); ++part) add_part(part);
  blank_.parts.front().executions.push_back({.node = describe_phase(phases::dispatch)});
  blank_.parts.front().series.push_back(dispatch_series);
  add_scopes();
  ticks_.resize(blank_.series.size());
  part_ticks_.resize(targets_.size());
  passes_.resize(layouts_.size());
  for (Tallies* const tallies : {&tallies_, &copy_}) {
    tallies->series = std::vector<Series>(ticks_.size());
    tallies->parts = std::vector<Part>(layouts_.size());
  }
  buckets_ = std::vector<Number>(ticks_.size() * meter_buckets);
  for (Number& bucket : buckets_) set_to(bucket, 0);  // So that no run meets a page that is not there yet.
}

void RunMeter::add_part(std::size_t part) {
  const Plan& plan = *layouts_[part].plan;
  const RecordTable& records = *plan.records;
  std::vector<std::size_t> series_of(plan.nodes.size(), no_index);
  std::vector<Recording::StepWork> work_at(plan.nodes.size());
  const auto add_target = [&](std::size_t node, const Recording::StepWork& work) {
    if (records.of(node).empty()) return targets_.push_back(dispatch_series);
    if (series_of[node] == no_index) {
      series_of[node] = blank_.series.size();
      blank_.series.emplace_back();
    }
    targets_.push_back(series_of[node]);
    work_at[node].requested_bytes += work.requested_bytes;
    work_at[node].residual_bytes += work.residual_bytes;
  };
  for (const Plan::Step& step : plan.steps) {
    layouts_[part].steps.push_back({targets_.size(), layouts_.size(), records.node_of(step)});
    if (step.parts.empty()) add_target(step.node, work_of(plan, step, {}, 1));
    for (const Plan::Part& each : step.parts) add_target(each.node, work_of(each));
    for (const Plan* const body : step.bodies) layouts_.push_back({body});
  }

  MeterReading::Part& own = blank_.parts.emplace_back();
  for (std::size_t node = 0, next_idle = 0; node < plan.nodes.size(); ++node) {
    for (; next_idle < records.idle_before[node + 1]; ++next_idle) own.executions.push_back(records.idle[next_idle]);
    const std::size_t first = own.executions.size();
    std::ranges::copy(records.of(node), std::back_inserter(own.executions));
    own.series.resize(own.executions.size(), no_index);
    if (series_of[node] == no_index) continue;
    own.series[first] = series_of[node];
    own.executions[first].requested_bytes = own.executions[first].peak_bytes = work_at[node].requested_bytes;
    own.executions[first].residual_bytes = work_at[node].residual_bytes;
  }
}

void RunMeter::add_scopes() {
  std::map<std::string, std::vector<std::size_t>> members;
  for (const MeterReading::Part& part : blank_.parts) {
    for (std::size_t at = 0; at < part.series.size(); ++at) {
      if (part.series[at] == no_index) continue;
      const std::string& name = part.executions[at].node->name;
      for (std::size_t end = name.size(); end != std::string::npos && end > 0; end = name.rfind('/', end - 1))
        members[name.substr(0, end)].push_back(part.series[at]);
    }
  }
  std::map<std::vector<std::size_t>, std::size_t> known;
  for (const auto& [name, list] : members) {
    const auto [found, is_new] = known.try_emplace(list, list.size() == 1 ? list.front() : blank_.series.size());
    blank_.scopes[name] = found->second;
    if (!is_new || list.size() == 1) continue;
    scopes_.push_back({found->second, list});
    blank_.series.emplace_back();
  }
}

void RunMeter::begin() noexcept {
  latest_ = read_ticks();
  std::ranges::fill(ticks_, 0);
  std::ranges::fill(passes_, 0);
}

inline void RunMeter::charge(std::size_t series) noexcept {
  const std::uint64_t now = std::max(read_ticks(), latest_);
  ticks_[series] += now - std::exchange(latest_, now);
}

void RunMeter::run_part(std::size_t part, const Frame& frame, StepContext& context) {
  ++passes_[part];
  const Step* next = layouts_[part].steps.data();
  frame.run_each(context, [&](const Plan::Step& step, const auto& run) {
    const Step& own = *next++;
    const AnnouncedSpan announced(own.node);
    if (step.parts.empty()) {
      const std::size_t outer = std::exchange(bodies_, own.first_body);
      run();
      bodies_ = outer;
      return charge(targets_[own.first_target]);
    }
    const std::span<std::uint64_t> parts = std::span(part_ticks_).subspan(own.first_target, step.parts.size());
    std::ranges::fill(parts, 0);
    context.part_ticks = parts;
    run();
    context.part_ticks = {};
    const std::uint64_t now = std::max(read_ticks(), latest_);
    scale_parts(parts, now - std::exchange(latest_, now));
    for (std::size_t i = 0; i < parts.size(); ++i) ticks_[targets_[own.first_target + i]] += parts[i];
  });
}

void RunMeter::run_body(const Frame& frame, StepContext& context) {
  run_part(layouts_[bodies_].plan == &frame.plan() ? bodies_ : bodies_ + 1, frame, context);
}

void RunMeter::end() noexcept {
  charge(dispatch_series);
  ticks_[dispatch_series] += publishing_ticks_;
  ticks_[whole_series] = std::accumulate(ticks_.begin(), ticks_.end(), std::uint64_t{0});
  for (const Scope& scope : scopes_) {
    for (const std::size_t member : scope.members) ticks_[scope.series] += ticks_[member];
  }
  publish(static_cast<std::int64_t>(static_cast<double>(ticks_[whole_series]) * tick_nanoseconds_));
  // An interruption here belongs to no run, so the time may only creep up.
  const std::uint64_t taken = std::max(read_ticks(), latest_) - latest_;
  publishing_ticks_ = std::min(taken, 2 * publishing_ticks_ + 16);
}

void RunMeter::publish(std::int64_t whole) noexcept {
  add_to(version_, 1);
  const bool is_worst = whole > own_value(tallies_.series[whole_series].most);
  if (is_worst) set_to(tallies_.worst_run, own_value(tallies_.series[whole_series].runs));
  if (deadline_ > 0 && whole > deadline_) add_to(tallies_.misses, 1);
  for (std::size_t at = 0; at < tallies_.series.size(); ++at) {
    Series& series = tallies_.series[at];
    const auto time =
        static_cast<std::int64_t>(static_cast<double>(static_cast<std::int64_t>(ticks_[at])) * tick_nanoseconds_);
    if (is_worst) set_to(series.in_worst_run, time);
    if (ticks_[at] == 0 && at != whole_series) continue;
    if (time < own_value(series.least) || own_value(series.runs) == 0) set_to(series.least, time);
    if (time > own_value(series.most)) set_to(series.most, time);
    add_to(series.runs, 1);
    add_to(series.sum, time);
    add_to(buckets_[at * meter_buckets + std::min(bucket_of(time), meter_buckets - 1)], 1);
  }
  for (std::size_t at = 0; at < tallies_.parts.size(); ++at) {
    Part& part = tallies_.parts[at];
    if (is_worst) set_to(part.passes_in_worst_run, passes_[at]);
    if (passes_[at] > own_value(part.most_passes)) set_to(part.most_passes, passes_[at]);
    add_to(part.runs, passes_[at] > 0 ? 1 : 0);
    add_to(part.passes, passes_[at]);
  }
  add_to(version_, 1);
  if (copy_wanted_.load(std::memory_order_acquire)) {
    copy_tallies(tallies_, copy_);
    copy_wanted_.store(false, std::memory_order_release);
  }
}

MeterReading RunMeter::read() const {
  MeterReading reading = blank_;
  const std::scoped_lock lock(readers_);
  for (bool asked = false;; std::this_thread::yield()) {
    const std::int64_t version = version_;
    copy_tallies(tallies_, reading);
    if (version % 2 == 0 && version == version_) break;
    if (!std::exchange(asked, true)) copy_wanted_ = true;
    if (copy_wanted_) continue;
    copy_tallies(copy_, reading);
    break;
  }
  // Copying these takes longer than the gap between two runs, so it does not wait for one.
  for (std::size_t at = 0; at < buckets_.size(); ++at) {
    if (const std::int64_t count = buckets_[at]; count > 0)
      reading.series[at / meter_buckets].counts[middle_of_bucket(at % meter_buckets)] = count;
  }
  return reading;
}

}  // namespace tinyml::detail
