// What `fit`, `evaluate` and `predict` print.
#pragma once
#include <chrono>
#include <cstdint>

#include "tinyml/train/logs.hpp"

namespace tinyml::detail {

/// One pass over the data. It draws a bar only on a terminal; see `FitOptions::verbose`.
class Progress {
 public:
  /// `steps` is negative if it is not known. Only the chief of a strategy prints.
  Progress(int verbose, std::int64_t steps, bool chief = true);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void announce_epoch(std::int64_t epoch, std::int64_t epochs) const;
  /// Whether it is time to draw the bar again, so that the logs are worth computing.
  [[nodiscard]] bool due() const { return bar_ && Clock::now() >= next_draw_; }
  void draw(std::int64_t done, const Logs& logs);
  void finish(std::int64_t done, const Logs& logs);

 private:
  using Clock = std::chrono::steady_clock;

  bool bar_;
  bool prints_;
  bool line_open_ = false;
  std::int64_t steps_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = start_;
};

}  // namespace tinyml::detail
