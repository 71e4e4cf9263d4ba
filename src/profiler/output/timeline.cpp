// Chrome's trace format, which Perfetto and chrome://tracing open.
#include <fmt/format.h>

#include <map>
#include <set>
#include <tuple>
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

void add_execution_events(TimelineEvents& events, const std::vector<Span>& spans) {
  std::set<std::int32_t> named_devices{-1};
  std::map<std::tuple<std::int32_t, std::uint32_t, std::size_t>, TimelineEvents::Track> tracks;
  std::unordered_map<std::string_view, std::pair<const Span*, TimelineEvents::Track>> latest;
  std::int64_t flows = 0;
  for (const Span& span : spans) {
    const Execution& run = *span.execution;
    const auto [place, is_new] = tracks.try_emplace({span.gpu, run.thread, span.lane});
    if (is_new) {
      place->second = {span.gpu + std::int64_t{1}, std::ssize(tracks)};
      if (named_devices.insert(span.gpu).second) events.name("process_name", place->second, device_name(span.gpu));
      events.name(
          "thread_name", place->second,
          fmt::format("thread {}{}", run.thread, span.lane == 0 ? "" : fmt::format(", level {}", span.lane + 1)));
    }
    const TimelineEvents::Track& track = place->second;
    events.add('X', run.node->name, track,
               fmt::format(R"(,"cat":{},"ts":{},"dur":{},"args":{{"requested_bytes":{},"output_bytes":{}{}}})",
                           json_string(run.node->op_type), timeline_micros(span.start), timeline_micros(span.length),
                           run.requested_bytes, run.output_bytes,
                           run.fused_into ? R"(,"fused_into":)" + json_string(run.fused_into->name) : ""));
    if (span.gpu != run.gpu) continue;  // This is only the launch of its kernels.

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
void add_memory_counters(TimelineEvents& events, const RecordedRun& recorded) {
  const std::int64_t origin = origin_of(recorded);
  LiveMemory<MemoryEvent> live(recorded.live_bytes_before);
  std::unordered_map<std::string_view, std::int64_t> held;
  std::set<std::pair<std::int64_t, std::string_view>> ranked;  // By their bytes, negated.
  std::map<std::string_view, std::int64_t> listed;
  for (const MemoryEvent& event : recorded.memory) {
    const MemoryEvent* const released = live.apply(event);
    if (const MemoryEvent* const taken = event.bytes > 0 ? &event : released;
        taken != nullptr && (taken->node || taken->shared)) {
      const std::string_view name = taken->node ? std::string_view(taken->node->name) : shared_holder;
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

std::string execution_timeline(const ProfileTree& tree, const RecordedRun& recorded) {
  std::unordered_set<std::string_view> shown;
  walk_tree(tree.root, [&](const ProfileNode& node, std::size_t) { shown.insert(node.name); });
  TimelineEvents events;
  events.name("process_name", {}, device_name(-1));
  add_execution_events(events,
                       spans_of(recorded, [&](const Execution& run) { return shown.contains(run.node->name); }));
  add_memory_counters(events, recorded);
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
