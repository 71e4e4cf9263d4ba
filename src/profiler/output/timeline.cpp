// Chrome's trace format, which Perfetto and chrome://tracing open.
#include <fmt/format.h>

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "profiler/output/spans.hpp"
#include "profiler/output/units.hpp"
#include "profiler/output/write_output.hpp"
#include "profiler/tree_walk.hpp"
#include "recording/live_memory.hpp"

namespace tinyml::detail {
namespace {

std::string timeline_micros(std::int64_t nanos) { return fmt::format("{}.{:03}", nanos / 1000, nanos % 1000); }

class TimelineEvents {
 public:
  struct Track {
    std::int64_t process = 0;
    std::int64_t thread = 0;
  };

  /// `rest` has the other members, with a comma before each.
  void add(char phase, std::string_view name, const Track& track, std::string_view rest) {
    fmt::format_to(std::back_inserter(text_), R"({}{{"ph":"{}","name":{},"pid":{},"tid":{}{}}})",
                   text_.empty() ? "\n" : ",\n", phase, json_string(name), track.process, track.thread, rest);
  }
  void name(std::string_view what, const Track& track, std::string_view label) {
    add('M', what, track, fmt::format(R"(,"args":{{"name":{}}})", json_string(label)));
  }

  [[nodiscard]] std::string finish() const { return "{\"traceEvents\":[" + text_ + "\n]}\n"; }

 private:
  std::string text_;
};

/// A thread has one track, on which a viewer stacks the spans that nest. Only one that does not nest needs another.
class ThreadTracks {
 public:
  explicit ThreadTracks(TimelineEvents& events) : events_(events) {}

  /// For spans in the order of their starts.
  [[nodiscard]] TimelineEvents::Track of(const Span& span) {
    std::vector<Stack>& stacks = stacks_[{span.gpu, span.thread}];
    for (Stack& stack : stacks) {
      while (!stack.ends.empty() && stack.ends.back() <= span.start) stack.ends.pop_back();
      if (!stack.ends.empty() && stack.ends.back() < span.start + span.length) continue;
      stack.ends.push_back(span.start + span.length);
      return stack.track;
    }
    const TimelineEvents::Track track{span.gpu + std::int64_t{1}, ++count_};
    if (named_devices_.insert(span.gpu).second) events_.name("process_name", track, device_name(span.gpu));
    const std::string thread = span.gpu < 0 ? span.track() : fmt::format("thread {}", span.thread);
    events_.name("thread_name", track,
                 stacks.empty() ? thread : fmt::format("{}, level {}", thread, stacks.size() + 1));
    stacks.push_back({track, {span.start + span.length}});
    return track;
  }

 private:
  struct Stack {
    TimelineEvents::Track track;
    std::vector<std::int64_t> ends;
  };

  TimelineEvents& events_;
  std::map<std::pair<std::int32_t, std::uint32_t>, std::vector<Stack>> stacks_;
  std::set<std::int32_t> named_devices_{-1};
  std::int64_t count_ = 0;
};

std::string arguments_of(const Span& span) {
  std::string text = fmt::format(R"("step":{})", span.step);
  if (span.execution == nullptr) return text;
  const Execution& run = *span.execution;
  text += fmt::format(R"(,"requested_bytes":{},"output_bytes":{})", run.requested_bytes, run.output_bytes);
  if (run.fused_into) text += R"(,"fused_into":)" + json_string(run.fused_into->name);
  if (run.kernel && !run.prepares)
    text += fmt::format(R"(,"kernel":{},"method":{})", json_string(run.kernel->name), json_string(run.kernel->method));
  return run.prepares ? text + R"(,"prepares":true)" : text;
}

void add_execution_events(TimelineEvents& events, const std::vector<Span>& spans) {
  ThreadTracks tracks(events);
  std::unordered_map<std::string_view, std::pair<const Span*, TimelineEvents::Track>> latest;
  std::int64_t flows = 0;
  for (const Span& span : spans) {
    const TimelineEvents::Track track = tracks.of(span);
    events.add('X', span.is_step() ? fmt::format("step {}", span.step) : span.node->name, track,
               fmt::format(R"(,"cat":{},"ts":{},"dur":{},"args":{{{}}})",
                           json_string(span.is_step() ? "step" : span.node->op_type), timeline_micros(span.start),
                           timeline_micros(span.length), arguments_of(span)));
    if (span.execution == nullptr || span.gpu != span.execution->gpu) continue;  // It only helps, or launches kernels.

    const Execution& run = *span.execution;
    for (const std::string& input : run.node->inputs) {
      const auto producer = latest.find(input);
      if (producer == latest.end() || producer->second.first->gpu == span.gpu) continue;
      const auto& [from, from_track] = producer->second;
      ++flows;
      events.add('s', input, from_track,
                 fmt::format(R"(,"cat":"data","id":{},"ts":{})", flows, timeline_micros(from->start)));
      events.add('f', input, track,
                 fmt::format(R"(,"cat":"data","id":{},"bp":"e","ts":{})", flows, timeline_micros(span.start)));
    }
    latest[run.node->name] = {&span, track};
  }
}

/// Two counters: the live bytes, and those of the ten nodes that hold most.
void add_memory_counters(TimelineEvents& events, const RecordedRun& recorded, std::int64_t origin) {
  LiveMemory<MemoryEvent> live(recorded.live_bytes_before);
  std::unordered_map<std::string_view, std::int64_t> held;
  std::set<std::pair<std::int64_t, std::string_view>> ranked;  // By their bytes, negated.
  std::map<std::string_view, std::int64_t> listed;
  for (const MemoryEvent& event : recorded.memory) {
    const MemoryEvent* const released = live.apply(event);
    if (const MemoryEvent* const taken = event.bytes > 0 ? &event : released;
        taken != nullptr && (taken->node || taken->holder != MemoryHolder::host)) {
      const std::string_view name = taken->node ? std::string_view(taken->node->name) : name_of(taken->holder);
      std::int64_t& bytes = held[name];
      ranked.erase({-bytes, name});
      bytes += event.bytes;
      if (bytes > 0) ranked.emplace(-bytes, name);
    }
    if (event.existing && &event != &recorded.memory.back() && (&event + 1)->existing) continue;

    // A viewer keeps a series at its last value, so one that drops out is set to 0 once.
    std::erase_if(listed, [](const auto& entry) { return entry.second == 0; });
    for (auto& [name, bytes] : listed) bytes = 0;
    auto holder = ranked.begin();
    for (int rank = 0; rank < 10 && holder != ranked.end(); ++rank, ++holder) listed[holder->second] = -holder->first;
    std::string holders;
    for (const auto& [name, bytes] : listed) {
      holders += fmt::format("{}{}:{}", holders.empty() ? "" : ",", json_string(name), bytes);
    }
    const std::string time = timeline_micros(event.time.count() - origin);
    events.add('C', "live bytes", {}, fmt::format(R"(,"ts":{},"args":{{"bytes":{}}})", time, live.bytes()));
    if (!holders.empty())
      events.add('C', "largest holders", {}, fmt::format(R"(,"ts":{},"args":{{{}}})", time, holders));
  }
}

}  // namespace

std::string execution_timeline(const ProfileTree& tree, const RecordedSteps& steps, std::int64_t origin) {
  std::unordered_set<std::string_view> shown;
  walk_tree(tree.root, [&](const ProfileNode& node, std::size_t) { shown.insert(node.name); });
  TimelineEvents events;
  events.name("process_name", {}, device_name(-1));
  add_execution_events(events,
                       spans_of(steps, origin, [&](const NodeInfo& node) { return shown.contains(node.name); }));
  for (const auto& [number, recorded] : steps) add_memory_counters(events, recorded, origin);
  return events.finish();
}

std::string flame_timeline(const ProfileTree& tree) {
  TimelineEvents events;
  events.name("process_name", {}, fmt::format("{} view", to_string(tree.view)));
  std::vector<std::int64_t> next_start{0};  // At each depth.
  walk_tree(tree.root, [&](const ProfileNode& node, std::size_t depth) {
    const TimelineEvents::Track row{0, static_cast<std::int64_t>(depth)};
    if (next_start.size() == depth + 1) {
      events.name("thread_name", row, fmt::format("depth {}", depth + 1));
      next_start.emplace_back();
    }
    const std::int64_t start = next_start[depth + 1] = next_start[depth];
    const std::int64_t length = node.total.exec_time.count();
    next_start[depth] += length;
    if (length == 0) return;
    events.add('X', node.name, row,
               fmt::format(R"(,"ts":{},"dur":{})", timeline_micros(start), timeline_micros(length)));
  });
  return events.finish();
}

}  // namespace tinyml::detail
