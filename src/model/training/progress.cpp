#include "model/training/progress.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

#include "platform/process.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/host.hpp"

namespace tinyml::detail {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

void write_now(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

std::string duration_text(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.0f}us", seconds * 1e6);
  return seconds < 1 ? fmt::format("{:.0f}ms", seconds * 1e3) : fmt::format("{:.1f}s", seconds);
}

std::string bar_text(std::int64_t done, std::int64_t steps) {
  constexpr std::int64_t width = 20;
  if (steps <= 0) return fmt::format("{}/?", done);
  const auto filled = static_cast<std::size_t>(std::min(done, steps) * width / steps);
  return fmt::format("{}/{} [{}{}]", done, steps, std::string(filled, '='), std::string(width - filled, ' '));
}

std::string logs_text(const Logs& logs) { return logs.empty() ? "" : " - " + to_string(logs); }

}  // namespace

Progress::Progress(int verbose, std::int64_t steps, bool chief)
    : bar_(chief && verbose == 1 && log_sink() == nullptr && is_terminal(stdout)),
      prints_(bar_ || (chief && (verbose == 2 || (verbose == 1 && log_sink() != nullptr)))),
      steps_(steps) {
  if (verbose < 0 || verbose > 2) throw ValueError("verbose must be 0, 1 or 2, got {}", verbose);
}

Progress::~Progress() {
  if (line_open_) std::fputc('\n', stdout);
}

void Progress::announce_epoch(std::int64_t epoch, std::int64_t epochs) const {
  if (prints_) write_log(fmt::format("Epoch {}/{}", epoch + 1, epochs));
}

void Progress::draw(std::int64_t done, const Logs& logs) {
  const Clock::time_point now = Clock::now();
  next_draw_ = now + std::chrono::milliseconds(100);
  const double per_step = std::chrono::duration<double>(now - start_).count() / static_cast<double>(done);
  const std::string time = steps_ > done
                               ? fmt::format(" {} left", duration_text(per_step * static_cast<double>(steps_ - done)))
                               : std::string();
  // A line that wraps could not be drawn over.
  write_now(std::string(erase_line) +
            (bar_text(done, steps_) + time + logs_text(logs)).substr(0, terminal_columns() - 1));
  line_open_ = true;
}

void Progress::finish(std::int64_t done, const Logs& logs) {
  if (!prints_) return;
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  const std::int64_t steps = std::max(steps_, done);
  const std::string count =
      bar_ ? std::string(erase_line) + bar_text(done, steps) : fmt::format("{}/{} -", done, steps);
  const std::string line =
      fmt::format("{} {} {}/step{}", count, duration_text(seconds),
                  duration_text(seconds / static_cast<double>(std::max<std::int64_t>(done, 1))), logs_text(logs));
  bar_ ? write_now(line + '\n') : write_log(line);
  line_open_ = false;
}

}  // namespace tinyml::detail
