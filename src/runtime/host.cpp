// The log sink and the span listener. The executor is in `thread_pool.cpp`, and the allocator in `allocator.cpp`.
#include "tinyml/core/host.hpp"

#include <atomic>
#include <cstdio>
#include <string>

#include "runtime/span_hooks.hpp"

namespace tinyml {
namespace {

constinit std::atomic<LogSink*> chosen_sink = nullptr;

}  // namespace

void set_log_sink(LogSink* sink) { chosen_sink = sink; }
LogSink* log_sink() { return chosen_sink; }
void set_span_listener(SpanListener* listener) { detail::span_listener = listener; }

void write_log(std::string_view line) {
  if (LogSink* const sink = log_sink()) return sink->write(line);
  const std::string text = std::string(line) + '\n';
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace tinyml
