#include "profiler/records/profile_data.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace tinyml::detail {
namespace {

std::int64_t bytes_once_read(const RunLog& log) {
  // A word stands for at most half an event of memory. The fixed part also covers the log itself.
  std::size_t bytes = 1500 + static_cast<std::size_t>(log.new_nodes * description_bytes) +
                      static_cast<std::size_t>(log.executions) * sizeof(RunRecord) +
                      log.workers.size() * 4 * sizeof(WorkerRecord);
  for (const RunLog::Chunk& chunk : log.chunks) bytes += chunk.size * sizeof(BlockRecord) / 3;
  for (const RecordedOutput& output : log.outputs)
    bytes += 3 * sizeof output + (output.elements == nullptr ? 0 : output.elements->size() * sizeof(double));
  auto total = static_cast<std::int64_t>(bytes);
  for (const std::shared_ptr<const RunLog>& ahead : log.background) total += bytes_once_read(*ahead);
  return total;
}

}  // namespace

std::int64_t ProfileData::Access::highest_step() const {
  const std::scoped_lock lock(data_.unread_mutex_);
  return data_.highest_step_;
}

void ProfileData::Access::raise_highest_step(std::int64_t number) const {
  const std::scoped_lock lock(data_.unread_mutex_);
  data_.highest_step_ = std::max(data_.highest_step_, number);
  data_.read_bytes_ = data_.records_.step_bytes;
}

void ProfileData::Access::replace(ProfileRecords records, std::int64_t highest_step) const {
  data_.patterns_.clear();
  data_.records_ = std::move(records);
  data_.interest_.set_values(data_.records_.options.values);
  const std::scoped_lock lock(data_.unread_mutex_);
  data_.highest_step_ = highest_step;
  data_.read_bytes_ = data_.records_.step_bytes;
  data_.most_bytes_ = data_.records_.most_step_bytes();
}

bool ProfileData::may_have(std::int64_t number) {
  const std::scoped_lock lock(unread_mutex_);
  return number <= highest_step_;
}

std::int64_t ProfileData::begin_step(std::int64_t number) {
  const std::scoped_lock lock(unread_mutex_);
  if (number < 0 && highest_step_ == std::numeric_limits<std::int64_t>::max()) {
    throw ValueError("Profiler: no step number is left after {}", highest_step_);
  }
  if (number < 0) number = highest_step_ + 1;
  highest_step_ = std::max(highest_step_, number);
  return number;
}

void ProfileData::end_step(std::int64_t number, bool numbered, RunLog log) {
  const std::int64_t bytes = bytes_once_read(log);
  PackedLog packed = bytes < most_bytes_ ? packer_.pack(std::move(log)) : PackedLog{std::move(log)};
  std::unique_lock unread(unread_mutex_);
  unread_.push_back({number, bytes, std::move(packed)});
  unread_bytes_ += bytes;
  has_numbered_ = has_numbered_ || numbered;
  const std::int64_t excess = unread_bytes_ + read_bytes_ - most_bytes_;
  const bool must_read = has_numbered_;
  unread.unlock();
  if (excess <= 0) return;

  // A step waits for a query only if the logs pile up behind it.
  constexpr std::int64_t most_excess = 8'000'000;
  std::unique_lock records(records_mutex_, std::defer_lock);
  if (excess > most_excess) {
    records.lock();
  } else if (!records.try_lock()) {
    return;
  }
  must_read ? read_logs() : fold_excess();
}

void ProfileData::fold_excess() {
  if (!records_.steps.empty()) {
    std::unique_lock unread(unread_mutex_);
    if (unread_.empty() || has_numbered_) return;
    const std::int64_t room = most_bytes_ - unread_bytes_;
    unread.unlock();
    records_.fold_down_to(room - most_bytes_ / 64, 0);
    unread.lock();
    read_bytes_ = records_.step_bytes;
    if (!records_.steps.empty()) return;
  }
  while (std::optional<Unread> oldest = take_excess()) fold(oldest->number, std::move(oldest->log).unpack());
}

std::optional<ProfileData::Unread> ProfileData::take_excess() {
  const std::scoped_lock lock(unread_mutex_);
  if (unread_bytes_ <= most_bytes_ || unread_.size() < 2 || has_numbered_) return std::nullopt;
  Unread oldest = std::move(unread_.front());
  unread_.pop_front();
  unread_bytes_ -= oldest.bytes;
  return oldest;
}

void ProfileData::fold(std::int64_t number, RunLog log) {
  records_.folded_numbers.insert(number);
  for (auto pattern = patterns_.begin(); pattern != patterns_.end(); ++pattern) {
    if (pattern->add(number, log)) return patterns_.splice(patterns_.begin(), patterns_, pattern);
  }
  if (!StepPattern::can_repeat(log)) {
    const StepRecord record = records_.linked_record(number, replay(log));
    return records_.add_to_sums(records_.earlier, {{number, &record}}, false);
  }
  patterns_.emplace_front(records_, number, std::move(log));
  constexpr std::size_t most_patterns = 64;
  const std::int64_t most_bytes = std::max<std::int64_t>(records_.options.max_bytes / 10, 4'000'000);
  std::int64_t bytes = 0;
  for (const StepPattern& pattern : patterns_) bytes += pattern.bytes();
  for (; patterns_.size() > 1 && (patterns_.size() > most_patterns || bytes > most_bytes); patterns_.pop_back()) {
    patterns_.back().flush();
    bytes -= patterns_.back().bytes();
  }
}

void ProfileData::read_logs() {
  for (StepPattern& pattern : patterns_) pattern.flush();
  // Those that come meanwhile are left, or a query might never start.
  std::unique_lock lock(unread_mutex_);
  has_numbered_ = false;
  for (std::size_t left = unread_.size(); left > 0; --left) {
    Unread step = std::move(unread_.front());
    unread_.pop_front();
    unread_bytes_ -= step.bytes;
    lock.unlock();
    records_.add_recorded_run(step.number, replay(std::move(step.log).unpack()));
    lock.lock();
    read_bytes_ = records_.step_bytes;
  }
}

}  // namespace tinyml::detail
