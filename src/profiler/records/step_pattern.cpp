#include "profiler/records/step_pattern.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "profiler/records/packed_log.hpp"
#include "profiler/values.hpp"
#include "recording/intervals.hpp"

namespace tinyml::detail {
namespace {

/// Steps wait to be added together, which finds each node's histogram in the cache.
constexpr std::size_t most_waiting_steps = 32;

}  // namespace

StepPattern::StepPattern(ProfileRecords& records, std::int64_t number, RunLog log)
    : records_(records), log_(std::move(log)) {
  join_chunks(log_, words_);
  const StepRecord record = records.linked_record(number, replay(log_, &layout_));
  StepSums alone;
  records.add_to_sums(alone, {{number, &record}}, false);
  records.add_to_sums(records.earlier, {{number, &record}}, false);
  scopes_.emplace(records, records.earlier.scope_times);
  memory_peak_ = std::move(alone.memory_peak);
  partial_ = record.partial;

  std::unordered_map<NodeIndex, std::size_t> slot_of;
  const auto to_slot = [&](std::size_t& owner) {
    const auto [found, is_new] = slot_of.try_emplace(record.runs[owner].node, slots_.size());
    if (is_new) slots_.push_back({found->first});
    owner = found->second;
  };
  for (std::size_t& owner : layout_.owners) {
    copies_.push_back(record.runs[owner].prepares);
    references_.push_back(is_reference(record.runs[owner]));
    to_slot(owner);
  }
  for (LogLayout::Amount& amount : layout_.amounts) to_slot(amount.owner);
  for (NodeIndex at = 0; at < std::ssize(alone.nodes); ++at) {
    StepSums::Node& node = alone.nodes[static_cast<std::size_t>(at)];
    if (node.time.steps == 0) continue;
    for (const auto& [name, field, appended] : time_fields) node.sums.*field = {};
    node.time = {.counts = {}, .steps = slot_of.contains(at) ? 0 : 1};
    nodes_.emplace_back(at, std::move(node));
  }
}

std::int64_t StepPattern::bytes() const {
  constexpr std::size_t bytes_of_a_scope = 100;
  return static_cast<std::int64_t>(words_.size() * 6 * sizeof(std::uint64_t) +
                                   nodes_.capacity() * sizeof nodes_.front() +
                                   slots_.size() * (sizeof(Slot) + most_waiting_steps * sizeof(std::int64_t)) +
                                   records_.nodes.size() * bytes_of_a_scope) +
         log_.new_nodes * description_bytes;
}

bool StepPattern::matches(const RunLog& log) {
  if (log.executions != log_.executions || log.arena_bytes != log_.arena_bytes || log.threads != log_.threads ||
      log.owners != log_.owners || !can_repeat(log)) {
    return false;
  }
  join_chunks(log, other_words_);
  return other_words_.size() == words_.size() &&
         std::ranges::all_of(layout_.structure, [&](std::size_t at) { return other_words_[at] == words_[at]; });
}

bool StepPattern::add(std::int64_t number, const RunLog& log) {
  if (!matches(log)) return false;
  const RunLog::Clock clock(log);
  moments_.assign(1, log.begin.time);
  for (const std::size_t at : layout_.moments)
    moments_.push_back(std::max(clock.time_at(other_words_[at]), moments_.back()));
  moments_.push_back(log.end.time);

  const std::size_t first = waiting_.size();
  waiting_.resize(first + slots_.size());
  for (std::size_t interval = 0; interval < layout_.owners.size(); ++interval) {
    const std::chrono::nanoseconds length = moments_[interval + 1] - moments_[interval];
    waiting_[first + layout_.owners[interval]] += length.count();
    if (copies_[interval]) slots_[layout_.owners[interval]].copy_time += length;
    if (references_[interval]) slots_[layout_.owners[interval]].reference_time += length;
  }
  for (const auto& [at, owner, is_cpu_time] : layout_.amounts) {
    if (is_cpu_time) {
      slots_[owner].cpu_time += std::chrono::nanoseconds(other_words_[at]);
    } else {
      slots_[owner].copy_time += clock.length_of(other_words_[at]);
    }
  }
  visit_worker_pieces(log, moments_,
                      [&](const WorkerSpan& /*worker*/, std::size_t interval, auto /*start*/, auto length) {
                        slots_[layout_.owners[interval]].worker_time += length;
                      });
  raise_memory_peak(number, log);
  if (waiting_.size() == most_waiting_steps * slots_.size()) flush();
  return true;
}

void StepPattern::raise_memory_peak(std::int64_t number, const RunLog& log) const {
  const std::int64_t more = log.live_bytes_before - memory_peak_.bytes_before;
  MemoryPeak& peak = records_.earlier.memory_peak;
  if (memory_peak_.bytes + more <= peak.bytes) return;
  peak = memory_peak_;
  peak.step = number;
  peak.bytes += more;
  peak.bytes_before += more;
  peak.other_bytes += more;
}

void StepPattern::flush() {
  const auto count = static_cast<std::int64_t>(waiting_.size() / slots_.size());
  if (count == 0) return;
  StepSums& total = records_.earlier;
  for (const auto& [at, each] : nodes_) {
    StepSums::Node& node = total.nodes[static_cast<std::size_t>(at)];
    combine_values(node.sums, each.sums, [&](std::int64_t sum, std::int64_t one) {
      return saturating_sum(sum, saturating_product(one, count));
    });
    node.partial_steps += each.partial_steps * count;
    if (each.time.steps > 0) node.time.add(1, false, count);
  }
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    const Slot slot = std::exchange(slots_[index], {slots_[index].node});
    StepSums::Node& node = total.nodes[static_cast<std::size_t>(slot.node)];
    std::chrono::nanoseconds sum{};
    for (std::size_t at = index; at < waiting_.size(); at += slots_.size()) {
      sum += std::chrono::nanoseconds(waiting_[at]);
      node.time.add(std::max<std::int64_t>(waiting_[at], 1), false);
    }
    node.sums += {.exec_time = sum,
                  .cpu_exec_time = sum,
                  .cpu_time = slot.cpu_time,
                  .worker_time = slot.worker_time,
                  .copy_time = slot.copy_time,
                  .reference_time = slot.reference_time};
  }
  for (auto row = waiting_.begin(); row != waiting_.end(); row += std::ssize(slots_)) {
    for (std::ptrdiff_t index = 0; index < std::ssize(slots_); ++index)
      scopes_->add(slots_[static_cast<std::size_t>(index)].node, row[index]);
    scopes_->end_step(false);
    total.time.add(std::accumulate(row, row + std::ssize(slots_), std::int64_t{0}), false);
  }
  total.partial_steps += partial_ ? count : 0;
  waiting_.clear();
}

}  // namespace tinyml::detail
