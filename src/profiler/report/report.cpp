// The HTML report: the page, with its style, its scripts and a profile's data as JSON put inside it.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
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

/// In the order of FIELDS in common.js.
std::string report_values(const ProfileValues& values) {
  return fmt::format("[{},{},{},{},{},{},{},{}]", values.exec_time.count(), values.float_ops, values.requested_bytes,
                     values.parameters, values.run_count, values.output_bytes, values.accessed_bytes,
                     values.heap_allocations);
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
    const Advice advice = profiler_.advise();
    return fmt::format(
        R"({{"title":{},"stepTime":{},"arenaBytes":{},"machine":{},"memoryPeak":{},"scopes":{},"types":{},"code":{},)"
        R"("step":{},"advice":{},"diff":{},"unseenRuns":{}}})",
        json_string(options_.title), to_json(scopes_.step_time), scopes_.arena_bytes, to_json(machine),
        to_json(scopes_.memory_peak), scope_rows(), group_rows(View::op), group_rows(View::code), step_json(),
        json_list(advice,
                  [](const auto& checker) {
                    return fmt::format("[{},{}]", json_string(checker.first), json_list(checker.second, json_string));
                  }),
        diff_rows(), scopes_.unseen_runs);
  }

 private:
  [[nodiscard]] std::int64_t row_of(std::string_view name) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? -1 : found->second;
  }

  /// [name, depth, own values, details, the weight of its measured values in a mean over the steps]
  [[nodiscard]] std::string scope_rows() const {
    const std::vector<NodeInfoPointer> infos = profiler_.known_nodes();
    std::unordered_map<std::string_view, const NodeInfo*> info_of;
    for (const NodeInfoPointer& info : infos) info_of[info->name] = info.get();
    const RecordedRun own_step = options_.step < 0 ? RecordedRun() : profiler_.trace(options_.step);
    for (const Execution& run : own_step.executions) info_of[run.node->name] = run.node.get();
    const auto shape = [](const Shape& sizes) { return json_string(shape_text(sizes)); };
    const auto input = [&](const std::string& name) { return std::to_string(row_of(name)); };

    std::vector<std::string> rows;
    walk_tree(scopes_.root, [&](const ProfileNode& node, std::size_t depth) {
      std::string details = "null";
      if (const auto found = info_of.find(node.name); depth > 0 && found != info_of.end()) {
        const NodeInfo& info = *found->second;
        const TimeStatistics& time = node.time_statistics;
        details = fmt::format(
            R"({{"type":{},"kind":"{}","inputs":{},"inputShapes":{},"shapes":{},"fusedInto":{},"source":{},)"
            R"("noRule":{},"times":[{},{},{},{},{}]}})",
            json_string(node.op_type), kind_name(node.kind), json_list(info.inputs, input),
            json_list(node.input_shapes, shape), json_list(node.shapes, shape),
            node.fused_into.empty() ? -1 : row_of(node.fused_into),
            json_string(info.frames.empty() ? "" : frame_name(info.frames.back())), node.float_ops_unknown, time.steps,
            time.min.count(), time.median.count(), time.p95.count(), time.max.count());
      }
      rows.push_back(fmt::format("[{},{},{},{},{}]", json_string(node.name), depth, report_values(node.self), details,
                                 weight_of(node)));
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

  /// Spans are [row, track, lane, start, length], and the memory is [time, live bytes, the row that took some].
  [[nodiscard]] std::string step_json() const {
    const std::vector<std::int64_t> steps = profiler_.steps();
    if (steps.empty()) return "null";
    const std::int64_t number = options_.step < 0 ? steps.back() : options_.step;
    const RecordedSteps shown{{number, profiler_.trace(number)}};
    const RecordedRun& recorded = shown.begin()->second;
    const std::int64_t origin = origin_of(recorded);
    std::vector<Span> bars = spans_of(shown, origin, [](const NodeInfo& /*node*/) { return true; });
    std::erase_if(bars, [](const Span& span) { return span.length == 0; });
    const std::string spans = json_list(bars, [&](const Span& span) {
      return fmt::format(R"([{},"{}",{},{},{}])", row_of(span.node->name), span.track(), span.lane, span.start,
                         span.length);
    });
    LiveMemory<MemoryEvent> live(recorded.live_bytes_before);
    std::vector<std::string> memory{fmt::format("[0,{},-1]", live.bytes())};
    for (const MemoryEvent& event : recorded.memory) {
      live.apply(event);
      if (event.existing) continue;
      const std::int64_t taker = event.node ? row_of(event.node->name) : -1;
      memory.push_back(fmt::format("[{},{},{}]", event.time.count() - origin, live.bytes(), taker));
    }
    return fmt::format(R"({{"number":{},"spans":{},"memory":{},"memoryPeak":{}}})", number, spans, json_list(memory),
                       to_json(profiler_.profile(View::scope, {.step = number, .max_depth = 1}).memory_peak));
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
