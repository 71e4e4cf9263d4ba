// The state of a Profiler, which it shares with its open steps because they may outlive it.
#pragma once
#include <atomic>
#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <optional>

#include "profiler/records/packed_log.hpp"
#include "profiler/records/records.hpp"
#include "profiler/records/step_pattern.hpp"
#include "recording/recording.hpp"

namespace tinyml::detail {

/// A step that ends only leaves its log here. The thread that asks a query reads the logs, so that it slows no step.
class ProfileData {
 public:
  /// Holds the lock, and has every finished step in the records.
  class Access {
   public:
    explicit Access(ProfileData& data) : lock_(data.records_mutex_), data_(data) { data.read_logs(); }
    explicit Access(const Profiler& profiler) : Access(*profiler.data_) {}

    [[nodiscard]] ProfileRecords& operator*() const { return data_.records_; }
    [[nodiscard]] ProfileRecords* operator->() const { return &data_.records_; }
    /// Of those added or begun.
    [[nodiscard]] std::int64_t highest_step() const;
    void raise_highest_step(std::int64_t number) const;
    void replace(ProfileRecords records, std::int64_t highest_step) const;

   private:
    std::scoped_lock<std::mutex> lock_;
    ProfileData& data_;
  };

  [[nodiscard]] RecordedValues recorded_values() const { return interest_.values(); }
  /// False if no step has had such a high number.
  [[nodiscard]] bool may_have(std::int64_t number);
  /// Takes the given number, or with -1 the next. Throws ValueError if none is left.
  [[nodiscard]] std::int64_t begin_step(std::int64_t number);
  /// A step that the caller has `numbered` may be one of several with that number.
  void end_step(std::int64_t number, bool numbered, RunLog log);

 private:
  struct Unread {
    std::int64_t number = 0;
    std::int64_t bytes = 0;  ///< About what it will take once it is read.
    PackedLog log;
  };

  void read_logs();
  /// Folds steps, oldest first, if they are too many.
  void fold_excess();
  /// The oldest log, if they are too many.
  [[nodiscard]] std::optional<Unread> take_excess();
  void fold(std::int64_t number, RunLog log);

  Recording::Interest interest_;

  std::mutex records_mutex_;  ///< Taken before the other.
  ProfileRecords records_;
  std::list<StepPattern> patterns_;  ///< The most recently used first.

  LogPacker packer_;
  std::mutex unread_mutex_;
  std::deque<Unread> unread_;
  std::int64_t unread_bytes_ = 0;
  std::int64_t read_bytes_ = 0;  ///< The records' `step_bytes`, for those who do not hold their lock.
  std::atomic<std::int64_t> most_bytes_ = records_.most_step_bytes();
  bool has_numbered_ = false;
  std::int64_t highest_step_ = -1;
};

}  // namespace tinyml::detail
