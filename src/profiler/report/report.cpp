// The HTML report: the page, with its style, its scripts and a profile's data as JSON put inside it.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>

#include "profiler/advice/checkers.hpp"
#include "profiler/output/exports.hpp"
#include "profiler/output/spans.hpp"
#include "profiler/output/units.hpp"
#include "profiler/query/mean_sum.hpp"
#include "profiler/query/query.hpp"
#include "profiler/report/sources.hpp"
#include "profiler/tree_walk.hpp"
#include "recording/live_memory.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/profiler/diff.hpp"

namespace tinyml {
namespace detail {
namespace {

/// More would make the page slow to open and to zoom.
constexpr std::size_t most_report_spans = 50'000;

/// In the order of FIELDS in nodes.js.
std::string report_values(const ProfileValues& values) {
  return fmt::format("[{},{},{},{},{},{},{},{},{},{},{},{},{},{}]", values.exec_time.count(), values.float_ops,
                     values.requested_bytes, values.parameters, values.run_count, values.output_bytes,
                     values.accessed_bytes, values.heap_allocations, values.executed_float_ops, values.state_elements,
                     values.cpu_time.count(), values.worker_time.count(), values.background_time.count(),
                     values.copy_time.count());
}

std::string report_percentiles(const TimeStatistics& time) {
  if (time.steps < 2) return "null";
  return fmt::format("[{},{},{},{},{}]", time.min.count(), time.median.count(), time.p95.count(), time.p999.count(),
                     time.max.count());
}

/// Those that take time, since no others can be drawn.
std::vector<Span> drawn_spans(const RecordedSteps& steps, std::int64_t origin) {
  std::vector<Span> spans = spans_of(steps, origin, [](const NodeInfo& /*node*/) { return true; });
  std::erase_if(spans, [](const Span& span) { return span.length == 0; });
  return spans;
}

/// As many as fit in the timeline, and at least one.
RecordedSteps latest_steps_that_fit(const Profiler& profiler, const std::vector<std::int64_t>& numbers) {
  RecordedSteps steps;
  std::size_t spans = 0;
  for (auto number = numbers.rbegin(); number != numbers.rend(); ++number) {
    RecordedSteps next;
    const RecordedRun& recorded = next[*number] = profiler.trace(*number);
    spans += drawn_spans(next, origin_of(recorded)).size();
    if (spans > most_report_spans && !steps.empty()) break;
    steps.merge(next);
  }
  return steps;
}

/// The data of the page. Everything refers to a node by its row in the scope view.
class ReportData {
 public:
  ReportData(const Profiler& profiler, const ReportOptions& options)
      : profiler_(profiler),
        options_(options),
        query_{.step = options.step, .max_depth = std::numeric_limits<std::int64_t>::max()},
        scopes_(profiler.profile(View::scope, query_)) {
    walk_tree(scopes_.root, [&](const ProfileNode& node, std::size_t) { rows_[node.name] = row_count_++; });
  }

  [[nodiscard]] std::string json(const MachinePeak& machine) const {
    Advice advice = profiler_.advise();
    std::erase_if(advice, [](const auto& checker) { return checker.second.empty(); });
    const auto reports = [](const auto& checker) {
      return fmt::format("[{},{}]", json_string(checker.first), json_list(checker.second, json_string));
    };
    const std::vector<std::int64_t> steps = options_.step < 0 ? profiler_.steps() : std::vector{options_.step};
    return fmt::format(
        R"({{"title":{},"stepTime":{},"arenaBytes":{},"machine":{},"memoryPeak":{},"scopes":{},"types":{},"code":{},)"
        R"("timeline":{},"memory":{},"advice":{},"diff":{},"baselineName":{},"unseenRuns":{},"foldedSteps":{},)"
        R"("deadline":{},"deadlineMisses":{},"firstBad":{}}})",
        json_string(options_.title), to_json(scopes_.step_time), scopes_.arena_bytes, to_json(machine),
        to_json(scopes_.memory_peak), scope_rows(), group_rows(View::op), group_rows(View::code),
        steps.empty() ? "null" : timeline_json(steps), steps.empty() ? "null" : memory_json(steps.back()),
        json_list(advice, reports), diff_rows(), json_string(options_.baseline_name), scopes_.unseen_runs,
        scopes_.folded_steps, scopes_.deadline.count(), scopes_.deadline_misses, to_json(scopes_.first_bad));
  }

 private:
  [[nodiscard]] std::int64_t row_of(std::string_view name) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? -1 : found->second;
  }

  /// `order` is the node's place among those that the profiler knows, which is about the order of running.
  [[nodiscard]] std::string details_json(const ProfileNode& node, const NodeInfo& info, std::size_t order) const {
    const auto shape = [](const Shape& sizes) { return json_string(shape_text(sizes)); };
    const auto input = [&](const std::string& name) { return std::to_string(name.empty() ? -1 : row_of(name)); };
    return fmt::format(
        R"({{"type":{},"kind":"{}","stage":"{}","order":{},"inputs":{},"inputShapes":{},"shapes":{},"fusedInto":{},)"
        R"("source":{},"noRule":{},"kernel":{},"method":{},"values":{}}})",
        json_string(node.op_type), kind_name(node.kind), to_string(node.stage), order, json_list(info.inputs, input),
        json_list(node.input_shapes, shape), json_list(node.shapes, shape), input(node.fused_into),
        json_string(info.frames.empty() ? "" : frame_name(info.frames.back())), node.float_ops_unknown,
        json_string(node.kernel), json_string(node.method),
        json_list(node.values, [](const ValueSummary& values) { return to_json(values); }));
  }

  /// [name, depth, own values, details, the weight of its measured values in a mean over the steps, the percentiles of
  /// its total time, its high-water mark]
  [[nodiscard]] std::string scope_rows() const {
    const std::vector<NodeInfoPointer> infos = profiler_.known_nodes();
    std::unordered_map<std::string_view, std::pair<const NodeInfo*, std::size_t>> known;
    for (std::size_t at = 0; at < infos.size(); ++at) known[infos[at]->name] = {infos[at].get(), at};
    const RecordedRun own_step = options_.step < 0 ? RecordedRun() : profiler_.trace(options_.step);
    for (const Execution& run : own_step.executions) known[run.node->name].first = run.node.get();

    std::vector<std::string> rows;
    walk_tree(scopes_.root, [&](const ProfileNode& node, std::size_t depth) {
      std::string details = "null";
      if (const auto found = known.find(node.name); depth > 0 && found != known.end()) {
        details = details_json(node, *found->second.first, found->second.second);
      } else if (node.kind == NodeKind::phase) {
        details = details_json(node, {}, 0);
      }
      rows.push_back(fmt::format("[{},{},{},{},{},{},{}]", json_string(node.name), depth, report_values(node.self),
                                 details, weight_of(node), report_percentiles(node.total_time_statistics),
                                 node.high_water_bytes.value_or(0)));
    });
    return json_list(rows);
  }

  /// [name, depth, the rows of its members]
  [[nodiscard]] std::string group_rows(View view) const {
    const auto member = [&](const ProfileEntry& entry) { return std::to_string(row_of(entry.name)); };
    std::vector<std::string> rows;
    walk_tree(profiler_.profile(view, query_).root, [&](const ProfileNode& node, std::size_t depth) {
      const std::size_t level = view == View::op ? std::min<std::size_t>(depth, 1) : depth;
      rows.push_back(fmt::format("[{},{},{}]", json_string(node.name), level, json_list(node.graph_nodes, member)));
    });
    return json_list(rows);
  }

  /// Spans are [row, track, lane, start, length, step], by their start.
  [[nodiscard]] std::string timeline_json(const std::vector<std::int64_t>& numbers) const {
    const RecordedSteps shown = latest_steps_that_fit(profiler_, numbers);
    std::vector<Span> spans = drawn_spans(shown, origin_of(shown));
    const std::size_t all = spans.size();
    if (all > most_report_spans) {
      std::ranges::stable_sort(spans, std::greater(), &Span::length);
      spans.resize(most_report_spans);
      std::ranges::stable_sort(spans, std::less(), &Span::start);
    }
    std::vector<std::string> tracks;
    std::map<std::string, std::size_t> track_of;
    const std::string rows = json_list(spans, [&](const Span& span) {
      const auto [track, is_new] = track_of.try_emplace(span.track(), tracks.size());
      if (is_new) tracks.push_back(track->first);
      return fmt::format("[{},{},{},{},{},{}]", row_of(span.node->name), track->second, span.lane, span.start,
                         span.length, span.step);
    });
    return fmt::format(R"({{"tracks":{},"spans":{},"limit":{},"omittedSteps":{},"omittedSpans":{}}})",
                       json_list(tracks, json_string), rows, most_report_spans, numbers.size() - shown.size(),
                       all - spans.size());
  }

  /// Points are [time, live bytes, the row that took some].
  [[nodiscard]] std::string memory_json(std::int64_t number) const {
    const RecordedRun recorded = profiler_.trace(number);
    // The work of `prefetch` may be much older than the step that it is for.
    const std::int64_t origin = recorded.phases.empty() ? origin_of(recorded) : recorded.phases.front().start.count();
    LiveMemory<MemoryEvent> live(recorded.live_bytes_before);
    std::vector<std::string> memory{fmt::format("[0,{},-1]", live.bytes())};
    for (const MemoryEvent& event : recorded.memory) {
      live.apply(event);
      if (event.existing) continue;
      const std::int64_t taker = event.node ? row_of(event.node->name) : -1;
      memory.push_back(
          fmt::format("[{},{},{}]", std::max<std::int64_t>(event.time.count() - origin, 0), live.bytes(), taker));
    }
    const ProfileTree step = profiler_.profile(View::scope, {.step = number, .max_depth = 1});
    return fmt::format(R"({{"step":{},"length":{},"points":{},"peak":{}}})", number, step.step_time.max.count(),
                       json_list(memory), to_json(step.memory_peak));
  }

  /// [name, before, after]
  [[nodiscard]] std::string diff_rows() const {
    if (options_.baseline == nullptr) return "null";
    const auto side = [](const std::optional<ProfileValues>& values) {
      return values ? report_values(*values) : "null";
    };
    const ProfileDiff changes = diff(options_.baseline->profile(View::scope, {.max_depth = query_.max_depth}), scopes_);
    return json_list(changes.nodes, [&](const NodeDiff& node) {
      return fmt::format("[{},{},{}]", json_string(node.name), side(node.before), side(node.after));
    });
  }

  const Profiler& profiler_;
  const ReportOptions& options_;
  ProfileOptions query_;
  ProfileTree scopes_;
  std::unordered_map<std::string_view, std::int64_t> rows_;
  std::int64_t row_count_ = 0;
};

}  // namespace
}  // namespace detail

std::string Profiler::html_report(const ReportOptions& options) const {
  const Profiler snapshot = *this;  // Other threads may add steps between the queries.
  const detail::ReportData data(snapshot, options);

  // The data goes in last, so that no name in it is taken for a place to fill.
  std::string page = detail::report_page();
  const auto fill = [&](std::string_view place, const std::string& text) {
    page.replace(page.find(place), place.size(), text);
  };
  fill("/* style */", detail::report_style());
  fill("/* script */", detail::report_script());
  fill("/* data */", data.json(detail::machine_for(snapshot)));
  return page;
}

void Profiler::save_html_report(const std::string& path, const ReportOptions& options) const {
  detail::write_whole_file(path, html_report(options));
}

}  // namespace tinyml
