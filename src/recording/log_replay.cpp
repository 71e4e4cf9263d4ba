// Replays a log: names its eager ops, nests them in their regions, and finds the owner of each block of memory.
#include "recording/run_log.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "recording/intervals.hpp"
#include "recording/node_namer.hpp"
#include "recording/phase.hpp"
#include "recording/recording.hpp"

namespace tinyml::detail {
namespace {

using std::chrono::nanoseconds;

std::string_view without_scope(std::string_view name, std::string_view scope) {
  const bool inside = !scope.empty() && name.size() > scope.size() && name.starts_with(scope);
  return inside && name[scope.size()] == '/' ? name.substr(scope.size() + 1) : name;
}

/// The library does so before it takes maxima. Like a view, such a node has no values of its own.
bool pads_with_infinity(const NodeInfo& node) {
  if (node.op_type != "Pad" || node.frames.empty() || !is_library_file(node.frames.back().file)) return false;
  const Config* const filler = node.attributes.find("constant_values");
  return filler != nullptr && filler->is_number() && std::isinf(filler->as_real());
}

class LogReplay {
 public:
  LogReplay(const RunLog& log, LogLayout* layout)
      : log_(log), layout_(layout), clock_(log), intervals_(log.begin.time), levels_(1) {
    static const NodeInfoPointer& untracked = *new NodeInfoPointer(describe_phase(phases::untracked));
    recorded_.executions.reserve(static_cast<std::size_t>(log.executions) + 1);
    add({.node = untracked});
  }

  [[nodiscard]] RecordedRun finish() && {
    for (const RunLog::Chunk& chunk : log_.chunks) {
      for (next_ = chunk.words.get(); next_ != chunk.words.get() + chunk.size;) replay_entry();
    }
    intervals_.advance(log_.end.time);
    while (!spans_.empty()) end_span();
    intervals_.finish(recorded_.executions.front(), 0);
    add_workers();
    set_phases_apart();
    recorded_.memory.insert(recorded_.memory.begin(), existing_.begin(), existing_.end());
    recorded_.arena_bytes = log_.arena_bytes;
    recorded_.live_bytes_before = log_.live_bytes_before;
    recorded_.duration = log_.end.time - log_.begin.time;
    recorded_.unseen_runs += log_.cut_short ? 1 : 0;
    recorded_.threads = log_.threads;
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
    std::vector<std::size_t> background{};  ///< The executions of another thread that it waited for.
  };
  /// An op, a step, a region or a phase that is under way. Only the last two have an execution yet.
  struct Span {
    std::optional<std::size_t> execution{};
    bool is_region = false;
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

  /// A word that may differ between runs that do the same, such as an address.
  std::uint64_t word() {
    ++place_;
    return *next_++;
  }

  /// One that may not.
  std::uint64_t fixed_word() {
    if (layout_ != nullptr) layout_->structure.push_back(place_);
    return word();
  }

  [[nodiscard]] const LoggedSite& next_site() {
    return *std::bit_cast<const LoggedSite*>(static_cast<std::uintptr_t>(fixed_word()));
  }

  [[nodiscard]] nanoseconds moment() {
    if (layout_ != nullptr) layout_->moments.push_back(place_);
    return clock_.time_at(word());
  }

  [[nodiscard]] std::uint64_t amount(std::size_t owner, bool is_cpu_time) {
    if (layout_ != nullptr) layout_->amounts.push_back({place_, owner, is_cpu_time});
    return word();
  }

  void replay_entry() {
    const auto entry = static_cast<Entry>(*next_ & 0xffU);
    const std::uint64_t argument = (entry == Entry::gradient_begin ? word() : fixed_word()) >> 8U;
    const auto bytes = static_cast<std::int64_t>(argument);
    switch (entry) {
      case Entry::op_begin: return begin_op();
      case Entry::op: return add_op(next_site());
      case Entry::op_failed: return fail_op();
      case Entry::read: return add_read(*next_site().info);
      case Entry::fixed: return add_fixed(argument);
      case Entry::step_begin: return begin_span({});
      case Entry::step: return add_step(argument);
      case Entry::step_dropped: return drop_step(argument != 0);
      case Entry::allocation: return allocate(word(), bytes);
      case Entry::release: return release(word(), bytes);
      case Entry::heap_allocation: return count_heap_allocation();
      case Entry::take_slot: return take_slot(word(), bytes);
      case Entry::release_slot: return release_slot(word());
      case Entry::claim: return claim(word());
      case Entry::hold: return hold(word(), bytes);
      case Entry::other_replicas: other_replicas_ = static_cast<std::int64_t>(argument); return;
      case Entry::unseen_run: return count_unseen_run();
      case Entry::partial_run: recorded_.partial = true; return;
      case Entry::run_begin: return begin_run();
      case Entry::run_end: return end_run();
      case Entry::loop_begin: return levels_.back().namer.begin_loop();
      case Entry::loop_repeat: return levels_.back().namer.repeat();
      case Entry::loop_end: return levels_.back().namer.end_loop();
      case Entry::gradient_begin: return differentiated_.push_back(producers_[argument]);
      case Entry::gradient_end: return differentiated_.resize(std::max<std::size_t>(differentiated_.size(), 1) - 1);
      case Entry::region_begin: return begin_region(*next_site().info);
      case Entry::phase_begin: return begin_phase(next_site().info);
      case Entry::span_end: return end_timed_span();
      case Entry::outputs: return add_outputs(argument);
      case Entry::background: return add_background(*log_.background[next_background_++]);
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
    recorded_.executions.push_back(std::move(execution));
  }

  void begin_span(const Span& span) {
    intervals_.open(moment());
    spans_.push_back(span);
  }

  /// Ends an op or a step, whose execution is the next to be added.
  void measure(Execution& execution, nanoseconds end) {
    intervals_.close(end, execution, recorded_.executions.size());
    spans_.pop_back();
  }

  void drop_span() {
    intervals_.drop();
    spans_.pop_back();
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
    begin_span({});
    in_op_ = true;
    pending_.clear();
    op_heap_allocations_ = 0;
  }

  void fail_op() {
    drop_span();
    in_op_ = false;
    pending_.clear();
  }

  void drop_step(bool failed) {
    drop_span();
    if (!failed) return;
    claimed_.clear();
    writer_ = 0;
    other_replicas_ = 0;
  }

  void add_op(const LoggedSite& logged) {
    const NodeInfo& site = *logged.info;
    const std::shared_ptr<NodeInfo> info = placed(site);
    info->name = levels_.back().namer.unique(info->name);
    latest_eager_ = info;
    Execution execution{.node = info, .heap_allocations = op_heap_allocations_, .kernel = logged.kernel};
    measure(execution, moment());
    execution.copy_time = clock_.length_of(amount(recorded_.executions.size(), false));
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
    NodeInfoPointer& node = run.reads[fixed_word()];
    const std::uint64_t value = word();
    const std::uint64_t address = word();
    if (node == nullptr) {
      const std::shared_ptr<NodeInfo> info = std::make_shared<NodeInfo>(site);
      info->name = run.namer.unique(site.name);
      node = info;
      Execution execution = source_execution(node);
      execution.start = intervals_.now();
      note_variable(node, address);
      add(std::move(execution));
    }
    producers_[value] = {&site, node.get()};
    latest_eager_ = node;
  }

  [[nodiscard]] const Execution* pointed_to() {
    return std::bit_cast<const Execution*>(static_cast<std::uintptr_t>(fixed_word()));
  }

  void add_fixed(std::size_t count) {
    const Execution* const first = pointed_to();
    for (std::size_t i = 0; i < count; ++i) add_graph_execution(first[i]);
  }

  void add_step(std::size_t count) {
    const auto number = [this] { return static_cast<std::int64_t>(fixed_word()); };
    const nanoseconds end = moment();
    const Execution* const first = pointed_to();
    Execution own = *first;
    measure(own, end);
    own.prepares = number() != 0;
    if (own.prepares) {
      own.output_bytes = 0;
      own.copy_time = own.duration;
    }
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
    if (execution.start == nanoseconds(0)) execution.start = intervals_.now();
    if (execution.node->kind == NodeKind::variable) {
      note_variable(execution.node, reinterpret_cast<std::uintptr_t>(execution.node.get()));
    }
    if (execution.node->kind == NodeKind::op && !execution.prepares) execution.unseen_runs = other_replicas_;
    execution.node = placed_graph_node(execution.node);
    execution.fused_into = placed_graph_node(execution.fused_into);
    add(std::move(execution));
  }

  void add_outputs(std::size_t count) {
    for (RecordedOutput output :
         std::span(log_.outputs).subspan(std::exchange(next_output_, next_output_ + count), count)) {
      output.node = output.node == nullptr ? latest_eager_ : placed_graph_node(output.node);
      if (!pads_with_infinity(*output.node)) recorded_.outputs.push_back(std::move(output));
    }
  }

  void count_unseen_run() {
    ++recorded_.unseen_runs;
    for (const Region& region : regions_) ++recorded_.executions[region.execution].unseen_runs;
  }

  // Regions and phases.

  void begin_phase(const NodeInfoPointer& site) {
    begin_span({recorded_.executions.size()});
    add({.node = placed_graph_node(site)});
  }

  void begin_region(const NodeInfo& site) {
    begin_span({recorded_.executions.size(), true});
    const NodeInfoPointer info = placed(site);
    regions_.push_back({recorded_.executions.size(), site.attributes.at("scope").as_string(), recorded_.memory.size()});
    add({.node = info});
    const std::size_t run = levels_.back().run;
    levels_.emplace_back().run = run;
  }

  void end_timed_span() {
    intervals_.advance(moment());
    const std::size_t index = spans_.back().execution.value_or(0);
    recorded_.executions[index].cpu_time = nanoseconds(amount(index, true));
    end_span();
  }

  /// At the latest moment.
  void end_span() {
    const Span span = spans_.back();
    if (!span.execution) return drop_span();
    spans_.pop_back();
    intervals_.finish(recorded_.executions[*span.execution], *span.execution);
    if (span.is_region) end_region();
  }

  /// Names the work under the open region. It counts as done ahead until that ends.
  void add_background(const RunLog& log) {
    if (regions_.empty()) return;
    const RecordedRun& ahead = background_.emplace_back(replay(log));
    for (const std::span<const Execution> list : {std::span(ahead.executions), std::span(ahead.phases).subspan(1)}) {
      for (Execution execution : list) {
        if (execution.node->kind == NodeKind::variable) variables_.insert(execution.node->name);
        execution.node = placed_graph_node(execution.node);
        execution.fused_into = placed_graph_node(execution.fused_into);
        regions_.back().background.push_back(recorded_.executions.size());
        recorded_.executions.push_back(std::move(execution));
      }
    }
    for (WorkerRun worker : ahead.workers) {
      worker.node = placed_graph_node(worker.node);
      recorded_.workers.push_back(std::move(worker));
    }
    if (log_.values == RecordedValues::none) return;
    for (RecordedOutput output : ahead.outputs) {
      output.node = placed_graph_node(output.node);
      if (log_.values != RecordedValues::elements) output.elements = nullptr;
      recorded_.outputs.push_back(std::move(output));
    }
  }

  /// The time that a region waited for another thread goes to what that thread did, in proportion.
  void share_out_wait(Execution& waiting, std::span<const std::size_t> background) {
    nanoseconds work{};
    for (const std::size_t index : background) work += recorded_.executions[index].duration;
    const double share =
        std::min(std::chrono::duration<double>(waiting.duration) / std::max(work, nanoseconds(1)), 1.0);
    for (const std::size_t index : background) {
      Execution& ahead = recorded_.executions[index];
      const nanoseconds waited =
          std::min(std::chrono::duration_cast<nanoseconds>(ahead.duration * share), waiting.duration);
      ahead.background += std::exchange(ahead.duration, waited) - waited;
      ahead.copy_time = std::min(ahead.copy_time, waited);
      waiting.duration -= waited;
      waiting.enclosed += waited;
    }
  }

  void end_region() {
    Execution& execution = recorded_.executions[regions_.back().execution];
    share_out_wait(execution, regions_.back().background);
    // What no op inside has taken is the region's own.
    std::unordered_set<std::uint64_t> own;
    for (std::size_t index = regions_.back().first_event; index < recorded_.memory.size(); ++index) {
      MemoryEvent& event = recorded_.memory[index];
      if (event.bytes > 0 && event.node == nullptr && event.holder == MemoryHolder::host) {
        event.node = execution.node;
        own.insert(event.block);
        count_bytes(execution, event.bytes);
      } else if (event.bytes < 0 && own.erase(event.block) != 0) {
        count_bytes(execution, event.bytes);
      }
    }
    regions_.pop_back();
    if (levels_.size() > 1) levels_.pop_back();
  }

  // The end.

  void add_workers() {
    visit_worker_pieces(log_, intervals_.moments(),
                        [&](const WorkerSpan& worker, std::size_t interval, nanoseconds start, nanoseconds length) {
                          Execution& owner = recorded_.executions[intervals_.owners()[interval]];
                          owner.worker_time += length;
                          recorded_.workers.push_back({owner.node, worker.thread, start, length});
                        });
  }

  void set_phases_apart() {
    std::vector<Execution>& all = recorded_.executions;
    const auto is_other = [](const Execution& execution) { return execution.node->kind != NodeKind::phase; };
    if (layout_ != nullptr) {
      std::vector<std::size_t> places;
      places.reserve(all.size());
      std::size_t next_other = 0;
      auto next_phase = static_cast<std::size_t>(std::ranges::count_if(all, is_other));
      for (const Execution& execution : all) places.push_back(is_other(execution) ? next_other++ : next_phase++);
      for (const std::size_t owner : intervals_.owners()) layout_->owners.push_back(places[owner]);
      for (LogLayout::Amount& amount : layout_->amounts) amount.owner = places[amount.owner];
    }
    std::ranges::remove_copy_if(all, std::back_inserter(recorded_.phases), is_other);
    std::erase_if(all, std::not_fn(is_other));
  }

  // Memory.

  void add_event(std::uint64_t block, std::int64_t bytes, bool of_next_op) {
    if (bytes > 0) {
      live_[block] = recorded_.memory.size();
    } else {
      live_.erase(block);
    }
    if (of_next_op) pending_.push_back(recorded_.memory.size());
    recorded_.memory.push_back({.time = intervals_.now(), .bytes = bytes, .block = block});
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
    if (writer_ == 0) recorded_.memory.back().holder = MemoryHolder::shared_scratch;
  }

  void release_slot(std::uint64_t address) {
    const auto found = live_.find(address | 1U);
    if (found != live_.end()) add_event(address | 1U, -recorded_.memory[found->second].bytes, false);
  }

  void claim(std::uint64_t address) {
    writer_ = fixed_word();
    if (writer_ == 0) return;
    Claims& claims = claimed_[writer_];
    if (const auto found = live_.find(address); found != live_.end()) claims.events.push_back(found->second);
  }

  void hold(std::uint64_t block, std::int64_t bytes) {
    const auto holder = static_cast<MemoryHolder>(fixed_word());
    if (const auto found = live_.find(block); found != live_.end()) {
      // An input that the step made stays with whoever made it.
      if (holder != MemoryHolder::input) recorded_.memory[found->second].holder = holder;
    } else if (bytes > 0 && held_.insert(block).second) {
      existing_.push_back(
          {.time = log_.begin.time, .bytes = bytes, .block = block, .existing = true, .holder = holder});
    }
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
  LogLayout* layout_;
  RunLog::Clock clock_;
  const std::uint64_t* next_ = nullptr;
  std::size_t place_ = 0;
  std::size_t next_output_ = 0;
  std::size_t next_background_ = 0;
  Intervals intervals_;
  std::vector<Span> spans_;
  std::vector<RecordedRun> background_;  ///< Keeps the nodes that `placed_nodes_` knows by their addresses.
  NodeInfoPointer latest_eager_;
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
  std::unordered_set<std::uint64_t> held_;
  bool in_op_ = false;
  std::int64_t op_heap_allocations_ = 0;
};

}  // namespace

RecordedRun replay(const RunLog& log, LogLayout* layout) { return LogReplay(log, layout).finish(); }

}  // namespace tinyml::detail
