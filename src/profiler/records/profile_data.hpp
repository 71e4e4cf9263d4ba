// The state of a Profiler, which it shares with its open steps because they may outlive it.
#pragma once
#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

#include "profiler/records/records.hpp"
#include "recording/run_log.hpp"

namespace tinyml::detail {

class ProfileData {
 public:
  /// Holds the lock, and has every finished step in the records.
  class Access {
   public:
    explicit Access(ProfileData& data) : lock_(data.mutex_), data_(data) { data.read_logs(); }

    [[nodiscard]] ProfileRecords& operator*() const { return data_.records_; }
    [[nodiscard]] ProfileRecords* operator->() const { return &data_.records_; }
    /// Of those added or begun.
    [[nodiscard]] std::int64_t& highest_step() const { return data_.highest_step_; }

   private:
    std::scoped_lock<std::mutex> lock_;
    ProfileData& data_;
  };

  /// Takes the given number, or with -1 the next. Throws ValueError if none is left.
  [[nodiscard]] std::int64_t begin_step(std::int64_t number);
  /// Leaves reading the log to the first query, so that it slows no step; an aggregate cannot keep it that long.
  void end_step(std::int64_t number, RunLog log);

 private:
  void read_logs();

  std::mutex mutex_;
  ProfileRecords records_;
  std::deque<std::pair<std::int64_t, RunLog>> unread_;
  std::int64_t highest_step_ = -1;
};

}  // namespace tinyml::detail
