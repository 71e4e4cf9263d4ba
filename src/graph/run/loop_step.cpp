// Runs a loop. A carried value lives in the node's output from the first step on, and the body reads and writes the
// entries of sequences and stacks where they are.
#include <algorithm>
#include <cstring>
#include <limits>

#include "graph/control/array_write.hpp"
#include "graph/control/loop_editor.hpp"
#include "graph/run/body.hpp"
#include "graph/run/control_steps.hpp"
#include "graph/run/node_records.hpp"
#include "graph/run/stash.hpp"
#include "runtime/machine_model.hpp"

namespace tinyml::detail {
namespace {

/// The rows of the batch that one thread takes through all steps; or the whole loop.
struct LoopShard {
  std::shared_ptr<Body> body;
  std::int64_t scratch_offset = 0;
  std::vector<std::int64_t> input_offsets{};  ///< The bytes before its rows, for each of the body's inputs.
  std::vector<std::int64_t> output_offsets{};
};

struct LoopLayout {
  LoopParts parts;  ///< With no nodes.
  std::vector<LoopShard> shards{};
  std::vector<std::int64_t> sequence_bytes{};  ///< Of one entry.
  std::vector<std::int64_t> stack_bytes{};
  std::int64_t entries = 0;  ///< The fewest of any sequence or stack.
  std::int64_t scratch_bytes = 0;
  bool has_stash = false;
  bool passes_stashes = false;  ///< A stash that a step makes may outlive it.
};

/// One shard of one execution.
class LoopRun {
 public:
  LoopRun(const LoopLayout& layout, const LoopShard& shard, const KernelCall& call, StepContext& context)
      : layout_(layout),
        parts_(layout.parts),
        shard_(shard),
        call_(call),
        context_(context),
        body_(*shard.body, call.scratch + shard.scratch_offset, std::ssize(layout.shards)),
        stashes_(layout.has_stash ? parts_.stacks.size() : 0) {
    body_.set_input(0, &index_);
    body_.set_output(0, &proceed_);
    for (std::size_t k = 1; k <= parts_.carried.size(); ++k) {
      std::byte* const home = call.output(k).data<std::byte>() + shard.output_offsets[k];
      body_.set_input(k, home);
      body_.set_output(k, home);
    }
    for (std::size_t i = first_link() + parts_.sequences.size(); i < shard.input_offsets.size(); ++i) {
      body_.set_input(i, call.input(i + 1).data<std::byte>() + shard.input_offsets[i]);
    }
  }

  /// Returns the number of steps.
  std::int64_t run(std::int64_t count) {
    std::int64_t steps = 0;
    for (; steps < count && proceed_ != 0; ++steps) {
      if (steps == layout_.entries) throw_past_the_end(layout_);
      take_step(parts_.reverse ? count - 1 - steps : steps);
    }
    for (std::size_t k = 0; k < stashes_.size(); ++k) {
      if (is_stash(stack(k).spec)) *stack(k).data<std::int64_t>() = StashScope::keep(std::move(stashes_[k]));
    }
    return steps;
  }

  [[noreturn]] static void throw_past_the_end(const LoopLayout& layout) {
    if (layout.entries == std::numeric_limits<std::int32_t>::max())
      throw IndexError("loop: it has taken {} steps, the most that it can", layout.entries);
    throw IndexError("loop: the index {0} is outside a tensor or a TensorArray of {0} entries", layout.entries);
  }

 private:
  /// Among the body's inputs for sequences, and among its outputs and the node's for stacks.
  [[nodiscard]] std::size_t first_link() const { return 1 + parts_.carried.size(); }
  [[nodiscard]] const OutputView& stack(std::size_t k) const { return call_.output(first_link() + k); }

  /// Where a stack starts, once it has room for this index.
  [[nodiscard]] std::byte* stack_memory(std::size_t k, std::int64_t index) {
    if (!is_stash(stack(k).spec)) return stack(k).data<std::byte>();
    Block& block = stashes_[k];
    if (const auto needed = static_cast<std::size_t>((index + 1) * layout_.stack_bytes[k]); needed > block.bytes()) {
      Block larger(2 * needed);
      std::copy_n(block.data(), block.bytes(), larger.data());
      block = std::move(larger);
    }
    return block.data();
  }

  void take_step(std::int64_t index) {
    index_ = static_cast<std::int32_t>(index);
    for (std::size_t k = 0, i = first_link(); k < parts_.sequences.size(); ++k, ++i) {
      const TensorView& sequence = call_.input(i + 1);
      const std::byte* const first =
          is_stash(sequence.spec) ? StashScope::entries_of(*sequence.data<std::int64_t>()) : sequence.data<std::byte>();
      body_.set_input(i, first + index * layout_.sequence_bytes[k] + shard_.input_offsets[i]);
    }
    for (std::size_t k = 0, i = first_link(); k < parts_.stacks.size(); ++k, ++i) {
      body_.set_output(i, stack_memory(k, index) + index * layout_.stack_bytes[k] + shard_.output_offsets[i]);
    }
    if (layout_.passes_stashes) {
      body_.run(context_);
    } else {
      const StashScope of_this_step;
      body_.run(context_);
    }
  }

  const LoopLayout& layout_;
  const LoopParts& parts_;
  const LoopShard& shard_;
  const KernelCall& call_;
  StepContext& context_;
  BodyRun body_;
  PooledVector<Block> stashes_;
  std::int32_t index_ = 0;
  std::uint8_t proceed_ = 1;
};

void run_loop(const LoopLayout& layout, const KernelCall& call, StepContext& context) {
  const LoopParts& parts = layout.parts;
  const std::int64_t count =
      *call.input(1).data<std::uint8_t>() == 0 ? 0 : std::max<std::int64_t>(integer_in(call.input(0)), 0);
  if (parts.proceed == no_index && count > layout.entries) LoopRun::throw_past_the_end(layout);
  for (std::size_t k = 1; k <= parts.carried.size(); ++k) {
    const TensorView& initial = call.input(k + 1);
    if (initial.pointer != call.output(k).pointer)
      std::copy_n(initial.data<std::byte>(), initial.spec.bytes(), call.output(k).data<std::byte>());
  }

  std::int64_t steps = 0;
  if (layout.shards.size() == 1) {
    steps = LoopRun(layout, layout.shards.front(), call, context).run(count);
  } else {
    call.workers.run(static_cast<int>(layout.shards.size()), [&](int shard) {
      // The shards do equal work, so the times of the first stand for all.
      StepContext own{.recording = shard == 0 ? context.recording : nullptr};
      const std::int64_t taken = LoopRun(layout, layout.shards[static_cast<std::size_t>(shard)], call, own).run(count);
      if (shard == 0) steps = taken;
    });
  }

  *call.output(0).data<std::int32_t>() = static_cast<std::int32_t>(steps);
  for (std::size_t k = 0; k < parts.stacks.size(); ++k) {
    const OutputView& stack = call.output(1 + parts.carried.size() + k);
    if (is_stash(stack.spec)) continue;
    std::fill(stack.data<std::byte>() + steps * layout.stack_bytes[k], stack.data<std::byte>() + stack.spec.bytes(),
              std::byte{0});
  }
}

/// The ops that a loop does itself, by reading its sequences or by writing its stacks.
std::vector<Execution> replaced_ops(const std::vector<LoopParts::Link>& links, const NodeInfoPointer& loop) {
  std::vector<Execution> records;
  for (const LoopParts::Link& link : links) {
    for (const auto& [node, charged] : link.replaced)
      records.push_back(fused_execution(node, charged != nullptr ? charged : loop));
  }
  return records;
}

/// How many threads should each take rows of the batch. With 1, the kernels share out each step's work instead.
int shard_count(const LoopLayout& layout, std::int64_t rows, Workers workers) {
  const Graph& body = layout.parts.body;
  double step_nanoseconds = 0;
  std::int64_t shared_bytes = 0;
  for (ValueId value = 0; value < body.specs.size(); ++value) {
    if (layout.parts.by_rows[value])
      step_nanoseconds += machine::loop_element_nanoseconds * static_cast<double>(body.specs[value].size());
  }
  for (const LoopParts::Link& link : layout.parts.invariants) {
    if (!layout.parts.by_rows[link.inner]) shared_bytes += body.specs[link.inner].bytes();
  }
  step_nanoseconds += machine::loop_weight_nanoseconds * static_cast<double>(shared_bytes * rows);

  constexpr std::int64_t most_steps_assumed = 32;
  if (shared_bytes > machine::loop_cached_bytes && rows < machine::loop_rows_for_large_weights * workers.count())
    return 1;
  return workers.shards_for(step_nanoseconds * static_cast<double>(std::min(layout.entries, most_steps_assumed)) / 4,
                            rows);
}

void add_shards(LoopLayout& layout, const Backend& backend, Workers workers) {
  const LoopParts& parts = layout.parts;
  std::vector<std::size_t> donors(parts.body.outputs.size(), no_index);
  for (std::size_t k = 1; k <= parts.carried.size(); ++k) donors[k] = k;
  const std::int64_t rows = parts.by_rows.empty() ? 1 : parts.body.specs[parts.body.outputs[1]].shape.front();
  const int shards = parts.by_rows.empty() || layout.has_stash ? 1 : shard_count(layout, rows, workers);

  for (int number = 0; number < shards; ++number) {
    const IndexRange range = shard_range(rows, number, shards);
    const auto is_cut = [&](ValueId value) { return shards > 1 && value != no_index && parts.by_rows[value]; };
    const auto offset_of = [&](ValueId value) {
      return is_cut(value) ? parts.body.specs[value].bytes() / rows * range.begin : 0;
    };
    Graph graph = parts.body;
    for (ValueId value = 0; value < graph.specs.size(); ++value) {
      if (is_cut(value)) graph.specs[value].shape[0] = range.size();
    }
    LoopShard shard{std::make_shared<Body>(std::move(graph), donors, backend, shards == 1 ? workers : Workers(1),
                                           Frame::Views::once),
                    layout.scratch_bytes};
    for (const ValueId value : parts.body.inputs) shard.input_offsets.push_back(offset_of(value));
    for (const ValueId value : parts.body.outputs) shard.output_offsets.push_back(offset_of(value));
    layout.scratch_bytes += shard.body->scratch_bytes();
    layout.shards.push_back(std::move(shard));
  }
}

}  // namespace

void plan_loop(const Graph& graph, const GraphNode& node, const Plan& plan, Plan::Step& step) {
  LoopLayout layout{open_loop(node)};
  const LoopParts& parts = layout.parts;
  layout.entries = std::min<std::int64_t>(entries_of(parts, graph).value_or(INT32_MAX), INT32_MAX);
  for (const LoopParts::Link& link : parts.sequences)
    layout.sequence_bytes.push_back(parts.body.specs[link.inner].bytes());
  for (const LoopParts::Link& link : parts.stacks) {
    layout.stack_bytes.push_back(parts.body.specs[link.inner].bytes());
    layout.has_stash = layout.has_stash || is_stash(graph.specs[link.outer]);
    layout.passes_stashes = layout.passes_stashes || parts.body.specs[link.inner].dtype == stash_spec().dtype;
  }
  add_shards(layout, *plan.backend, plan.workers);
  layout.shards.front().body->add_records(replaced_ops(parts.sequences, node.info),
                                          replaced_ops(parts.stacks, node.info));
  layout.parts.body = {};
  const auto kept = std::make_shared<const LoopLayout>(std::move(layout));
  const auto run = [loop = kept.get()](const KernelCall& call, StepContext& context) {
    run_loop(*loop, call, context);
  };
  step.state = kept;
  step.bodies = {&kept->shards.front().body->plan()};
  step.kernel = {.name = "loop", .scratch_bytes = kept->scratch_bytes, .overwrites = Kernel::any_input, .run = run};
}

}  // namespace tinyml::detail
