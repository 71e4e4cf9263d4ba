// Merges the profiles of ranks, and reads from the result who waits for whom.
#include "tinyml/profiler/ranks.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <unordered_map>

#include "profiler/advice/checkers.hpp"
#include "profiler/output/units.hpp"

namespace tinyml {
namespace {

using std::chrono::nanoseconds;

constexpr std::string_view rank_prefix = "rank_";

bool is_collective(const detail::Execution& run) { return !run.prepares && run.node->op_type.starts_with("AllReduce"); }

/// Gives the nodes of one rank their new names.
class RankNodes {
 public:
  explicit RankNodes(std::size_t rank) : prefix_(fmt::format("{}{}/", rank_prefix, rank)), is_first_(rank == 0) {}

  [[nodiscard]] std::shared_ptr<const NodeInfo> operator()(const std::shared_ptr<const NodeInfo>& node) {
    if (node == nullptr) return nullptr;
    std::shared_ptr<NodeInfo>& renamed = renamed_[node];
    if (renamed == nullptr) {
      renamed = std::make_shared<NodeInfo>(*node);
      renamed->name.insert(0, prefix_);
      if (!is_first_) renamed->variable.reset();  // Each rank has its own.
      for (std::string& input : renamed->inputs) input.insert(0, input.empty() ? "" : prefix_);
    }
    return renamed;
  }

 private:
  std::string prefix_;
  bool is_first_;
  std::unordered_map<std::shared_ptr<const NodeInfo>, std::shared_ptr<NodeInfo>> renamed_;
};

/// The moment that is about the same on all ranks: the end of the last collective, or without one, the start.
nanoseconds common_moment(const RecordedRun& recorded) {
  const auto last = std::find_if(recorded.executions.rbegin(), recorded.executions.rend(), is_collective);
  if (last != recorded.executions.rend()) return last->start + last->duration;
  return recorded.executions.empty() ? nanoseconds() : recorded.executions.front().start;
}

/// The rank in a name that `RankNodes` gave.
std::optional<std::size_t> rank_in_name(std::string_view name) {
  if (!name.starts_with(rank_prefix)) return std::nullopt;
  std::size_t rank = 0;
  const char* const end = name.data() + name.size();
  const auto [after, error] = std::from_chars(name.data() + rank_prefix.size(), end, rank);
  return error == std::errc() && after != end && *after == '/' ? std::optional(rank) : std::nullopt;
}

}  // namespace

Profiler merge_ranks(std::span<const Profiler> ranks) {
  struct MergedStep {
    nanoseconds moment;
    RecordedRun recorded{};
  };
  Profiler merged(ProfilerOptions{.max_bytes = INT64_MAX});
  std::map<std::int64_t, MergedStep> steps;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    RankNodes rename(rank);
    std::vector<std::shared_ptr<const NodeInfo>> nodes = ranks[rank].known_nodes();
    for (std::shared_ptr<const NodeInfo>& node : nodes) node = rename(node);
    merged.add_nodes(nodes);
    for (const std::int64_t number : ranks[rank].steps()) {
      RecordedRun own = ranks[rank].trace(number);
      MergedStep& step = steps.try_emplace(number, MergedStep{common_moment(own)}).first->second;
      const nanoseconds shift = step.moment - common_moment(own);
      // The thread that recorded takes the rank's number, and its helpers come after all ranks.
      const std::optional<std::uint32_t> main =
          own.phases.empty() ? std::nullopt : std::optional(own.phases.front().thread);
      const auto renumber = [&](std::uint32_t thread) {
        return static_cast<std::uint32_t>(thread == main.value_or(thread) ? rank : (thread + 1) * ranks.size() + rank);
      };
      for (const auto list : {&RecordedRun::executions, &RecordedRun::phases}) {
        for (detail::Execution& run : own.*list) {
          run.node = rename(run.node);
          run.fused_into = rename(run.fused_into);
          run.thread = renumber(run.thread);
          run.start += shift;
          if (run.gpu >= 0) run.accelerator_start += shift;
          (step.recorded.*list).push_back(std::move(run));
        }
      }
      for (const detail::WorkerRun& run : own.workers)
        step.recorded.workers.push_back({rename(run.node), renumber(run.thread), run.start + shift, run.duration});
      for (detail::RecordedOutput& output : own.outputs) {
        output.node = rename(output.node);
        step.recorded.outputs.push_back(std::move(output));
      }
      step.recorded.threads = std::max(step.recorded.threads, own.threads);
      for (detail::MemoryEvent& event : own.memory) {
        event.node = rename(event.node);
        event.time += shift;
        event.block = event.block * ranks.size() + rank;
        step.recorded.memory.push_back(std::move(event));
      }
      step.recorded.arena_bytes += own.arena_bytes;
      step.recorded.live_bytes_before += own.live_bytes_before;
      step.recorded.heap_allocations += own.heap_allocations;
      step.recorded.duration = std::max(step.recorded.duration, own.duration);
      step.recorded.partial = step.recorded.partial || own.partial;
      step.recorded.unseen_runs += own.unseen_runs;
    }
  }
  for (auto& [number, step] : steps) {
    std::ranges::stable_sort(step.recorded.executions, {}, &detail::Execution::start);
    std::ranges::stable_sort(step.recorded.memory, {}, &detail::MemoryEvent::time);
    merged.add_step(number, step.recorded);
  }
  return merged;
}

std::vector<RankTimes> rank_times(const Profiler& merged) {
  const auto has_rank = [](const std::shared_ptr<const NodeInfo>& node) {
    return rank_in_name(node->name).has_value();
  };
  if (!std::ranges::all_of(merged.known_nodes(), has_rank)) return {};

  std::map<std::size_t, RankTimes> totals;
  const std::vector<std::int64_t> steps = merged.steps();
  for (const std::int64_t step : steps) {
    std::map<std::size_t, std::vector<nanoseconds>> collectives;  // Those of each rank, which match by position.
    std::vector<nanoseconds> shortest;
    for (const detail::Execution& run : merged.trace(step).executions) {
      const std::size_t rank = rank_in_name(run.node->name).value_or(0);
      totals[rank].compute += is_collective(run) ? nanoseconds() : run.duration;
      if (!is_collective(run)) continue;
      std::vector<nanoseconds>& own = collectives[rank];
      if (own.size() == shortest.size()) shortest.push_back(run.duration);
      shortest[own.size()] = std::min(shortest[own.size()], run.duration);
      own.push_back(run.duration);
    }
    for (const auto& [rank, own] : collectives) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        totals[rank].collectives += shortest[i];
        totals[rank].waiting += own[i] - shortest[i];
      }
    }
  }
  std::vector<RankTimes> means;
  const std::int64_t count = std::ssize(steps);
  for (const auto& [rank, total] : totals) {
    if (rank != means.size()) return {};
    means.push_back({total.compute / count, total.collectives / count, total.waiting / count});
  }
  return means;
}

std::vector<std::string> detail::check_stragglers(const Profiler& profiler) {
  const std::vector<RankTimes> ranks = rank_times(profiler);
  if (ranks.size() < 2) return {};
  std::vector<std::string> reports;
  nanoseconds all_waiting{};
  for (const RankTimes& rank : ranks) {
    reports.push_back(fmt::format("rank {}: compute: {}, collectives: {}, waiting: {}", reports.size(),
                                  nanos_text(rank.compute.count()), nanos_text(rank.collectives.count()),
                                  nanos_text(rank.waiting.count())));
    all_waiting += rank.waiting;
  }
  // The last to arrive waits least, whether its ops are slow or what comes between them.
  const auto slowest = std::ranges::min_element(ranks, {}, &RankTimes::waiting);
  const nanoseconds lost = (all_waiting - slowest->waiting) / (std::ssize(ranks) - 1) - slowest->waiting;
  nanoseconds step{};
  for (const RankTimes& rank : ranks) step = std::max(step, rank.compute + rank.collectives + rank.waiting);
  if (lost * 10 > step) {
    reports.push_back(fmt::format("rank {} is a straggler: the others wait {} longer in each step, {:.0f}% of it",
                                  slowest - ranks.begin(), nanos_text(lost.count()),
                                  percent_of(lost.count(), step.count())));
  }
  return reports;
}

}  // namespace tinyml
