// Replays a log: names its eager ops, nests them in their regions, and finds the owner of each block of memory.
#include "recording/run_log.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "recording/node_namer.hpp"
#include "recording/recording.hpp"

namespace tinyml::detail {
namespace {

using std::chrono::nanoseconds;

std::string_view without_scope(std::string_view name, std::string_view scope) {
  const bool inside = !scope.empty() && name.size() > scope.size() && name.starts_with(scope);
  return inside && name[scope.size()] == '/' ? name.substr(scope.size() + 1) : name;
}

class LogReplay {
 public:
  explicit LogReplay(const RunLog& log) : log_(log), now_(log.begin.time), levels_(1) {}

  [[nodiscard]] RecordedRun finish() && {
    for (const RunLog::Chunk& chunk : log_.chunks) {
      for (next_ = chunk.words.get(); next_ != chunk.words.get() + chunk.size;) replay_entry();
    }
    while (!regions_.empty()) end_region(log_.end.time, log_.unseen_runs_after);
    recorded_.memory.insert(recorded_.memory.begin(), existing_.begin(), existing_.end());
    recorded_.arena_bytes = log_.arena_bytes;
    recorded_.live_bytes_before = log_.live_bytes_before;
    recorded_.duration = log_.end.time - log_.begin.time;
    recorded_.unseen_runs = log_.unseen_runs_after - log_.unseen_runs_before;
    return std::move(recorded_);
  }

 private:
  using Entry = RunLog::Entry;

  /// The whole log, a run in it or a region: names start afresh in each.
  struct Level {
    NodeNamer namer;
    std::size_t run = 0;  ///< The level of the run that it is part of, which names the variables.
    std::unordered_map<std::uint64_t, NodeInfoPointer> reads;
  };
  struct Region {
    std::size_t execution;
    std::string scope;
    std::size_t first_event;
    std::int64_t unseen_runs_before;
  };
  /// The memory of a graph's node that is not measured yet.
  struct Claims {
    std::vector<std::size_t> events;
    Execution unplanned;  ///< What its op took beside that which the plan gave it.
  };
  struct Producer {
    const NodeInfo* site = nullptr;
    const NodeInfo* node = nullptr;
  };

  std::uint64_t word() { return *next_++; }

  [[nodiscard]] nanoseconds time_at(std::uint64_t ticks) const {
    const auto passed = static_cast<double>(static_cast<std::int64_t>(ticks - log_.begin.ticks));
    const auto span = static_cast<double>(std::max<std::uint64_t>(log_.end.ticks - log_.begin.ticks, 1));
    const auto length = static_cast<double>((log_.end.time - log_.begin.time).count());
    return log_.begin.time + nanoseconds(std::llround(std::clamp(passed / span, 0.0, 1.0) * length));
  }

  void replay_entry() {
    const std::uint64_t first = word();
    const std::uint64_t argument = first >> 8U;
    const auto bytes = static_cast<std::int64_t>(argument);
    switch (static_cast<Entry>(first & 0xffU)) {
      case Entry::op: return add_op(*log_.sites[argument]);
      case Entry::read: return add_read(*log_.sites[argument]);
      case Entry::execution: return add_graph_execution(next_execution());
      case Entry::fixed: return add_fixed(argument);
      case Entry::measured: return add_measured(argument);
      case Entry::op_begin: return begin_op();
      case Entry::op_failed: return fail_op();
      case Entry::allocation: return allocate(word(), bytes);
      case Entry::release: return release(word(), bytes);
      case Entry::heap_allocation: return count_heap_allocation();
      case Entry::take_slot: return take_slot(word(), bytes);
      case Entry::release_slot: return release_slot(word());
      case Entry::claim: return claim(word());
      case Entry::other_replicas: other_replicas_ = static_cast<std::int64_t>(argument); return;
      case Entry::partial_run: recorded_.partial = true; return;
      case Entry::run_begin: return begin_run();
      case Entry::run_end: return end_run();
      case Entry::loop_begin: return levels_.back().namer.begin_loop();
      case Entry::loop_repeat: return levels_.back().namer.repeat();
      case Entry::loop_end: return levels_.back().namer.end_loop();
      case Entry::gradient_begin: return differentiated_.push_back(producers_[argument]);
      case Entry::gradient_end: return differentiated_.resize(std::max<std::size_t>(differentiated_.size(), 1) - 1);
      case Entry::region_begin: return begin_region(*log_.sites[argument]);
      case Entry::region_end: return end_region(time_at(word()), static_cast<std::int64_t>(argument));
    }
  }

  // Names.

  [[nodiscard]] const NodeInfo& region_info() const { return *recorded_.executions[regions_.back().execution].node; }

  [[nodiscard]] std::string in_region(const std::string& name) const {
    if (regions_.empty()) return name;
    return fmt::format("{}/{}", region_info().name, without_scope(name, regions_.back().scope));
  }

  [[nodiscard]] std::shared_ptr<NodeInfo> placed(const NodeInfo& site) const {
    std::shared_ptr<NodeInfo> info = std::make_shared<NodeInfo>(site);
    if (!differentiated_.empty() && differentiated_.back().node != nullptr) {
      // The gradient was named after the forward op's site, before that had its suffix.
      const Producer& forward = differentiated_.back();
      const std::string_view leaf = without_scope(site.name, "gradients/" + forward.site->name + "_grad");
      const std::string_view name =
          without_scope(forward.node->name, regions_.empty() ? "" : std::string_view(region_info().name));
      if (leaf.size() < site.name.size()) info->name = fmt::format("gradients/{}_grad/{}", name, leaf);
    }
    if (regions_.empty()) return info;
    info->name = in_region(info->name);
    // The frames of the scopes around the region come before its own.
    const std::vector<SourceFrame>& outer = region_info().frames;
    auto own = info->frames.begin();
    for (const SourceFrame& frame : outer) {
      if (own != info->frames.end() && *own == frame) ++own;
    }
    info->frames.insert(info->frames.erase(info->frames.begin(), own), outer.begin(), outer.end());
    return info;
  }

  /// A graph's node as part of the open region. Variables stay where they are, so that they count once.
  [[nodiscard]] NodeInfoPointer placed_graph_node(const NodeInfoPointer& node) {
    if (regions_.empty() || node == nullptr || node->kind == NodeKind::variable) return node;
    NodeInfoPointer& known = placed_nodes_[{node.get(), region_info().name}];
    if (known == nullptr) {
      const std::shared_ptr<NodeInfo> info = placed(*node);
      for (std::string& input : info->inputs) {
        if (!input.empty() && !variables_.contains(input)) input = in_region(input);
      }
      known = info;
    }
    return known;
  }

  void begin_run() {
    if (open_runs_++ > 0) return;
    const std::size_t level = levels_.size();
    levels_.emplace_back().run = level;
  }

  void end_run() {
    if (open_runs_ > 0 && --open_runs_ == 0) levels_.pop_back();
  }

  // Executions.

  void add(Execution execution) {
    execution.thread = log_.thread;
    for (const Region& region : regions_) recorded_.executions[region.execution].enclosed += execution.duration;
    now_ = std::max(now_, execution.start + execution.duration + execution.enclosed);
    recorded_.executions.push_back(std::move(execution));
  }

  /// Gives an eager op the memory events since it began.
  void charge(const Execution& execution) {
    for (const std::size_t index : pending_) {
      MemoryEvent& event = recorded_.memory[index];
      if (event.bytes > 0) event.node = execution.node;
      event.time = execution.start + (event.bytes > 0 ? nanoseconds(0) : execution.duration);
    }
    pending_.clear();
  }

  void begin_op() {
    in_op_ = true;
    pending_.clear();
    op_heap_allocations_ = 0;
  }

  void fail_op() {
    if (!std::exchange(in_op_, false)) {
      claimed_.clear();
      writer_ = 0;
      other_replicas_ = 0;
    }
    pending_.clear();
  }

  void add_op(const NodeInfo& site) {
    const std::shared_ptr<NodeInfo> info = placed(site);
    info->name = levels_.back().namer.unique(info->name);
    Execution execution{.node = info, .start = time_at(word()), .heap_allocations = op_heap_allocations_};
    execution.duration = std::max(time_at(word()) - execution.start, nanoseconds(0));
    for (std::string& input : info->inputs) {
      const auto found = producers_.find(word());
      if (found != producers_.end() && found->second.node != nullptr) input = found->second.node->name;
    }
    for (const TensorSpec& spec : info->output_specs) {
      producers_[word()] = {&site, info.get()};
      execution.output_bytes += spec.bytes();
    }
    for (const std::size_t index : pending_) count_bytes(execution, recorded_.memory[index].bytes);
    in_op_ = false;
    op_heap_allocations_ = 0;
    charge(execution);
    add(std::move(execution));
  }

  static void count_bytes(Execution& execution, std::int64_t change) {
    execution.requested_bytes += std::max<std::int64_t>(change, 0);
    execution.residual_bytes = std::max<std::int64_t>(execution.residual_bytes + change, 0);
    execution.peak_bytes = std::max(execution.peak_bytes, execution.residual_bytes);
  }

  void add_read(const NodeInfo& site) {
    Level& run = levels_[levels_.back().run];
    NodeInfoPointer& node = run.reads[word()];
    const std::uint64_t value = word();
    const std::uint64_t address = word();
    if (node == nullptr) {
      const std::shared_ptr<NodeInfo> info = std::make_shared<NodeInfo>(site);
      info->name = run.namer.unique(site.name);
      node = info;
      Execution execution = source_execution(node);
      execution.start = now_;
      note_variable(node, address);
      add(std::move(execution));
    }
    producers_[value] = {&site, node.get()};
  }

  [[nodiscard]] const Execution& next_execution() {
    if (next_execution_ == log_.executions[block_].size()) {
      ++block_;
      next_execution_ = 0;
    }
    return log_.executions[block_][next_execution_++];
  }

  [[nodiscard]] const Execution* pointed_to() {
    return std::bit_cast<const Execution*>(static_cast<std::uintptr_t>(word()));
  }

  void add_fixed(std::size_t count) {
    const Execution* const first = pointed_to();
    for (std::size_t i = 0; i < count; ++i) add_graph_execution(first[i]);
  }

  void add_measured(std::size_t count) {
    const auto number = [this] { return static_cast<std::int64_t>(word()); };
    const Execution* const first = pointed_to();
    Execution own = *first;
    own.start = nanoseconds(number());
    own.duration = nanoseconds(number());
    own.enclosed = nanoseconds(number());
    own.requested_bytes = own.peak_bytes = number();
    own.residual_bytes = number();
    own.heap_allocations = number();
    const auto claims = claimed_.extract(reinterpret_cast<std::uintptr_t>(first));
    const std::int64_t planned_allocations = own.heap_allocations;
    if (claims) {
      const Execution& unplanned = claims.mapped().unplanned;
      own.requested_bytes += unplanned.requested_bytes;
      own.peak_bytes += unplanned.peak_bytes;
      own.residual_bytes += unplanned.residual_bytes;
      own.heap_allocations += unplanned.heap_allocations;
    }
    // The graph's own count covers the blocks that it took for its results.
    if (!regions_.empty()) {
      std::int64_t& outer = recorded_.executions[regions_.back().execution].heap_allocations;
      outer = std::max<std::int64_t>(outer - planned_allocations, 0);
    }
    add_graph_execution(own);
    if (claims) {
      for (const std::size_t index : claims.mapped().events)
        recorded_.memory[index].node = recorded_.executions.back().node;
      if (claims.key() == writer_) writer_ = 0;
    }
    for (std::size_t i = 1; i < count; ++i) {
      Execution member = first[i];
      member.start = own.start;
      add_graph_execution(std::move(member));
    }
  }

  void add_graph_execution(Execution execution) {
    if (execution.start == nanoseconds(0)) execution.start = now_;
    if (execution.node->kind == NodeKind::variable) {
      note_variable(execution.node, reinterpret_cast<std::uintptr_t>(execution.node.get()));
    }
    if (execution.node->kind == NodeKind::op) execution.unseen_runs = other_replicas_;
    execution.node = placed_graph_node(execution.node);
    execution.fused_into = placed_graph_node(execution.fused_into);
    add(std::move(execution));
  }

  void begin_region(const NodeInfo& site) {
    now_ = time_at(word());
    const NodeInfoPointer info = placed(site);
    regions_.push_back({recorded_.executions.size(), site.attributes.at("scope").as_string(), recorded_.memory.size(),
                        static_cast<std::int64_t>(word())});
    recorded_.executions.push_back({.node = info, .thread = log_.thread, .start = now_});
    const std::size_t run = levels_.back().run;
    levels_.emplace_back().run = run;
  }

  void end_region(nanoseconds end, std::int64_t unseen_runs) {
    if (regions_.empty()) return;
    Execution& execution = recorded_.executions[regions_.back().execution];
    execution.duration = std::max(end - execution.start - execution.enclosed, nanoseconds(0));
    execution.unseen_runs = unseen_runs - regions_.back().unseen_runs_before;
    // What no op inside has taken is the region's own.
    std::unordered_set<std::uint64_t> own;
    for (std::size_t index = regions_.back().first_event; index < recorded_.memory.size(); ++index) {
      MemoryEvent& event = recorded_.memory[index];
      if (event.bytes > 0 && event.node == nullptr && !event.shared) {
        event.node = execution.node;
        own.insert(event.block);
        count_bytes(execution, event.bytes);
      } else if (event.bytes < 0 && own.erase(event.block) != 0) {
        count_bytes(execution, event.bytes);
      }
    }
    regions_.pop_back();
    if (levels_.size() > 1) levels_.pop_back();
    for (const Region& region : regions_) recorded_.executions[region.execution].enclosed += execution.duration;
    now_ = end;
  }

  // Memory.

  void add_event(std::uint64_t block, std::int64_t bytes, bool of_next_op) {
    if (bytes > 0) {
      live_[block] = recorded_.memory.size();
    } else {
      live_.erase(block);
    }
    if (of_next_op) pending_.push_back(recorded_.memory.size());
    recorded_.memory.push_back({.time = now_, .bytes = bytes, .block = block});
  }

  /// Those of the graph's node that is running, if no eager op is.
  [[nodiscard]] Claims* running_claims() { return in_op_ || writer_ == 0 ? nullptr : &claimed_[writer_]; }

  void allocate(std::uint64_t address, std::int64_t bytes) {
    if (Claims* const claims = running_claims()) {
      claims->events.push_back(recorded_.memory.size());
      count_bytes(claims->unplanned, bytes);
    }
    add_event(address, bytes, in_op_);
  }

  void release(std::uint64_t address, std::int64_t bytes) {
    if (Claims* const claims = running_claims()) count_bytes(claims->unplanned, -bytes);
    add_event(address, -bytes, in_op_);
  }

  /// A slot is odd, so that the first in an arena differs from a block at that address. Taking one again frees it.
  void take_slot(std::uint64_t address, std::int64_t bytes) {
    release_slot(address);
    add_event(address | 1U, bytes, false);
    claim(address | 1U);
    recorded_.memory.back().shared = writer_ == 0;
  }

  void release_slot(std::uint64_t address) {
    const auto found = live_.find(address | 1U);
    if (found != live_.end()) add_event(address | 1U, -recorded_.memory[found->second].bytes, false);
  }

  void claim(std::uint64_t address) {
    writer_ = word();
    if (writer_ == 0) return;
    Claims& claims = claimed_[writer_];
    if (const auto found = live_.find(address); found != live_.end()) claims.events.push_back(found->second);
  }

  void count_heap_allocation() {
    ++recorded_.heap_allocations;
    if (in_op_) {
      ++op_heap_allocations_;
    } else if (Claims* const claims = running_claims()) {
      ++claims->unplanned.heap_allocations;
    } else if (!regions_.empty()) {
      ++recorded_.executions[regions_.back().execution].heap_allocations;
    }
  }

  void note_variable(const NodeInfoPointer& node, std::uint64_t block) {
    variables_.insert(node->name);
    if (!variables_noted_.insert(node->variable).second) return;
    const std::int64_t bytes = node->output_specs.front().bytes();
    if (const auto found = live_.find(block); found != live_.end()) {
      if (recorded_.memory[found->second].node == nullptr) recorded_.memory[found->second].node = node;
    } else if (bytes > 0) {
      existing_.push_back({.node = node, .time = log_.begin.time, .bytes = bytes, .block = block, .existing = true});
    }
  }

  const RunLog& log_;
  const std::uint64_t* next_ = nullptr;
  std::size_t block_ = 0;
  std::size_t next_execution_ = 0;
  nanoseconds now_;
  RecordedRun recorded_;

  std::vector<Level> levels_;
  int open_runs_ = 0;
  std::int64_t other_replicas_ = 0;
  std::vector<Region> regions_;
  std::vector<Producer> differentiated_;
  std::unordered_map<std::uint64_t, Producer> producers_;  ///< By the ids of tensors.
  std::map<std::pair<const NodeInfo*, std::string>, NodeInfoPointer> placed_nodes_;
  std::unordered_set<std::string> variables_;
  std::set<std::weak_ptr<const void>, std::owner_less<>> variables_noted_;  ///< Two may have one name.

  std::unordered_map<std::uint64_t, std::size_t> live_;  ///< The event that took each block.
  std::vector<std::size_t> pending_;                     ///< Events that wait for their op.
  std::unordered_map<std::uint64_t, Claims> claimed_;    ///< By the address of the node's Execution.
  std::uint64_t writer_ = 0;                             ///< That of the node whose step is running, if any.
  std::vector<MemoryEvent> existing_;
  bool in_op_ = false;
  std::int64_t op_heap_allocations_ = 0;
};

}  // namespace

RecordedRun replay(const RunLog& log) { return LogReplay(log).finish(); }

}  // namespace tinyml::detail
