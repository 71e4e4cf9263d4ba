// Times the steps of a Runner into tables that were made ahead, so that it neither allocates nor locks. One thread
// writes, and any others may read meanwhile.
#pragma once
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "graph/run/frame.hpp"
#include "graph/run/node_records.hpp"

namespace tinyml::detail {

/// What a RunMeter has seen. Times are in nanoseconds.
struct MeterReading {
  /// One time for each run in which it was measured.
  struct Series {
    std::int64_t runs = 0;
    std::int64_t sum = 0;
    std::int64_t least = 0;
    std::int64_t most = 0;
    std::int64_t in_worst_run = 0;
    std::map<std::int64_t, std::int64_t> counts{};  ///< By `middle_of_bucket`. They may hold a few later runs too.
  };
  /// The graph, or the body of a loop or a branch.
  struct Part {
    std::vector<Execution> executions{};  ///< Of one pass, with no times.
    std::vector<std::size_t> series{};    ///< For each of those; `no_index` if it takes no time.
    std::int64_t runs = 0;                ///< Those in which it had a pass.
    std::int64_t passes = 0;
    std::int64_t most_passes = 0;  ///< In one run.
    std::int64_t passes_in_worst_run = 0;
  };

  std::vector<Series> series;  ///< The first is that of the whole run.
  std::vector<Part> parts;
  std::map<std::string, std::size_t> scopes;  ///< The series of each scope.
  std::int64_t misses = 0;
  std::int64_t worst_run = 0;  ///< Its number, from 0.
  std::int64_t arena_bytes = 0;
};

class RunMeter {
 public:
  /// For the plan of one thread. `deadline` is 0 for none. It takes 2 ms, to learn the length of a tick.
  RunMeter(const Plan& plan, std::chrono::nanoseconds deadline);

  /// A run calls these in this order. One that fails leaves out `end`, and so does not count.
  void begin() noexcept;
  void run(const Frame& frame, StepContext& context) { run_part(0, frame, context); }
  void end() noexcept;
  /// For a body of the step that is running.
  void run_body(const Frame& frame, StepContext& context);

  [[nodiscard]] MeterReading read() const;

  std::atomic<bool> active = true;

 private:
  using Number = std::atomic<std::int64_t>;

  struct Series {
    Number runs, sum, least, most, in_worst_run;
  };
  struct Part {
    Number runs, passes, most_passes, passes_in_worst_run;
  };
  struct Tallies {
    Number misses, worst_run;
    std::vector<Series> series;
    std::vector<Part> parts;
  };
  struct Step {
    std::size_t first_target = 0;
    std::size_t first_body = 0;  ///< Among the parts.
    const NodeInfo* node = nullptr;
  };
  struct PartLayout {
    const Plan* plan = nullptr;
    std::vector<Step> steps{};
  };
  /// A series that is the sum of others.
  struct Scope {
    std::size_t series = 0;
    std::vector<std::size_t> members{};
  };

  void add_part(std::size_t part);
  void add_scopes();
  void run_part(std::size_t part, const Frame& frame, StepContext& context);
  /// Gives a series the ticks since the last call.
  void charge(std::size_t series) noexcept;
  void publish(std::int64_t whole) noexcept;

  MeterReading blank_;
  std::vector<PartLayout> layouts_;
  std::vector<std::size_t> targets_;  ///< The series of each step, or of each of its parts.
  std::vector<Scope> scopes_;
  std::int64_t deadline_;
  double tick_nanoseconds_;

  // The run that is under way.
  std::vector<std::uint64_t> ticks_;       ///< For each series.
  std::vector<std::uint64_t> part_ticks_;  ///< For each target.
  std::vector<std::int64_t> passes_;
  std::uint64_t latest_ = 0;
  std::uint64_t publishing_ticks_ = 0;  ///< Of the run before, which stand for its own.
  std::size_t bodies_ = 0;              ///< The first part that the running step owns.

  Number version_ = 0;  ///< Odd while `tallies_` changes.
  Tallies tallies_;
  std::vector<Number> buckets_;
  /// A reader that finds no gap between two runs asks for a copy, which the next run makes.
  Tallies copy_;
  mutable std::atomic<bool> copy_wanted_ = false;
  mutable std::mutex readers_;
};

}  // namespace tinyml::detail
