// Runs a loop. A carried value lives in the node's output from the first step on, and the body reads and writes the
// entries of sequences and stacks where they are.
#include <algorithm>
#include <cstring>
#include <limits>

#include "graph/control/array_write.hpp"
#include "graph/control/loop_editor.hpp"
#include "graph/run/body.hpp"
#include "graph/run/control_steps.hpp"
#include "graph/run/history.hpp"

namespace tinyml::detail {
namespace {

/// The rows of the batch that one thread takes through all steps; or the whole loop.
struct LoopShard {
  std::shared_ptr<const Body> body;
  std::int64_t scratch_offset = 0;
  std::vector<std::int64_t> input_offsets{};  ///< The bytes before its rows, for each of the body's inputs.
  std::vector<std::int64_t> output_offsets{};
};

struct LoopLayout {
  LoopParts parts;  ///< With no nodes.
  NodeInfoPointer info;
  std::vector<LoopShard> shards{};
  std::vector<std::int64_t> sequence_bytes{};  ///< Of one entry.
  std::vector<std::int64_t> stack_bytes{};
  std::int64_t entries = 0;  ///< The fewest of any sequence or stack.
  std::int64_t scratch_bytes = 0;
  bool has_history = false;
  bool passes_histories = false;  ///< A history that a step makes may outlive it.
};

/// One shard of one execution.
class LoopRun {
 public:
  LoopRun(const LoopLayout& layout, const LoopShard& shard, const KernelCall& call, Recording* recording)
      : layout_(layout),
        parts_(layout.parts),
        shard_(shard),
        call_(call),
        recording_(recording),
        body_(*shard.body, call.scratch + shard.scratch_offset, recording, std::ssize(layout.shards)),
        histories_(layout.has_history ? parts_.stacks.size() : 0) {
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
      run_step(parts_.reverse ? count - 1 - steps : steps);
    }
    for (std::size_t k = 0; k < histories_.size(); ++k) {
      if (is_history(stack(k).spec)) *stack(k).data<std::int64_t>() = HistoryScope::keep(std::move(histories_[k]));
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
    if (!is_history(stack(k).spec)) return stack(k).data<std::byte>();
    Block& block = histories_[k];
    if (const auto needed = static_cast<std::size_t>((index + 1) * layout_.stack_bytes[k]); needed > block.bytes()) {
      Block larger(2 * needed);
      std::copy_n(block.data(), block.bytes(), larger.data());
      block = std::move(larger);
    }
    return block.data();
  }

  void run_step(std::int64_t index) {
    index_ = static_cast<std::int32_t>(index);
    for (std::size_t k = 0, i = first_link(); k < parts_.sequences.size(); ++k, ++i) {
      const TensorView& sequence = call_.input(i + 1);
      const std::byte* const first = is_history(sequence.spec)
                                         ? HistoryScope::entries_of(*sequence.data<std::int64_t>())
                                         : sequence.data<std::byte>();
      body_.set_input(i, first + index * layout_.sequence_bytes[k] + shard_.input_offsets[i]);
    }
    for (std::size_t k = 0, i = first_link(); k < parts_.stacks.size(); ++k, ++i) {
      body_.set_output(i, stack_memory(k, index) + index * layout_.stack_bytes[k] + shard_.output_offsets[i]);
    }
    if (recording_ != nullptr) record_replaced(parts_.sequences);
    if (layout_.passes_histories) {
      body_.run();
    } else {
      const HistoryScope of_this_step;
      body_.run();
    }
    if (recording_ != nullptr) record_replaced(parts_.stacks);
  }

  void record_replaced(const std::vector<LoopParts::Link>& links) const {
    for (const LoopParts::Link& link : links) {
      for (const auto& [node, charged] : link.replaced) {
        record_fused(*recording_, node, charged != nullptr ? charged : layout_.info);
      }
    }
  }

  const LoopLayout& layout_;
  const LoopParts& parts_;
  const LoopShard& shard_;
  const KernelCall& call_;
  Recording* recording_;
  BodyRun body_;
  PooledVector<Block> histories_;
  std::int32_t index_ = 0;
  std::uint8_t proceed_ = 1;
};

struct LoopStep : ControlStep {
  static constexpr std::string_view name = Loop::name;

  std::shared_ptr<const LoopLayout> layout;

  [[nodiscard]] std::int64_t scratch_bytes(SpecSpan /*inputs*/, Workers /*workers*/) const {
    return layout->scratch_bytes;
  }

  void run(const KernelCall& call) const {
    const LoopParts& parts = layout->parts;
    const std::int64_t count =
        *call.input(1).data<std::uint8_t>() == 0 ? 0 : std::max<std::int64_t>(integer_in(call.input(0)), 0);
    if (parts.proceed == no_index && count > layout->entries) LoopRun::throw_past_the_end(*layout);
    for (std::size_t k = 1; k <= parts.carried.size(); ++k) {
      const TensorView& initial = call.input(k + 1);
      if (initial.pointer != call.output(k).pointer)
        std::copy_n(initial.data<std::byte>(), initial.spec.bytes(), call.output(k).data<std::byte>());
    }

    // The shards do equal work, so the times of the first, which is this thread's, stand for all.
    Recording* const recording = modes().recording;
    std::int64_t steps = 0;
    call.workers.run(static_cast<int>(layout->shards.size()), [&](int shard) {
      LoopRun run(*layout, layout->shards[static_cast<std::size_t>(shard)], call, shard == 0 ? recording : nullptr);
      const std::int64_t taken = run.run(count);
      if (shard == 0) steps = taken;
    });

    *call.output(0).data<std::int32_t>() = static_cast<std::int32_t>(steps);
    for (std::size_t k = 0; k < parts.stacks.size(); ++k) {
      const OutputView& stack = call.output(1 + parts.carried.size() + k);
      if (is_history(stack.spec)) continue;
      std::fill(stack.data<std::byte>() + steps * layout->stack_bytes[k], stack.data<std::byte>() + stack.spec.bytes(),
                std::byte{0});
    }
  }
};

/// How many threads should each take rows of the batch. With 1, the kernels share out each step's work instead.
int shard_count(const LoopLayout& layout, std::int64_t rows, Workers workers) {
  const Graph& body = layout.parts.body;
  double step_nanoseconds = 0;
  std::int64_t shared_bytes = 0;
  for (ValueId value = 0; value < body.specs.size(); ++value) {
    if (layout.parts.by_rows[value]) step_nanoseconds += 0.2 * static_cast<double>(body.specs[value].size());
  }
  for (const LoopParts::Link& link : layout.parts.invariants) {
    if (!layout.parts.by_rows[link.inner]) shared_bytes += body.specs[link.inner].bytes();
  }
  step_nanoseconds += 0.005 * static_cast<double>(shared_bytes * rows);

  // Each shard reads all the weights in each step, which pays only if they stay in its cache or it has many rows.
  constexpr std::int64_t cached_bytes = 512 * std::int64_t{1024};
  constexpr std::int64_t rows_for_large_weights = 16;
  constexpr std::int64_t most_steps_assumed = 32;
  if (shared_bytes > cached_bytes && rows < rows_for_large_weights * workers.count()) return 1;
  return workers.shards_for(step_nanoseconds * static_cast<double>(std::min(layout.entries, most_steps_assumed)) / 4,
                            rows);
}

void add_shards(LoopLayout& layout, Workers workers) {
  const LoopParts& parts = layout.parts;
  std::vector<std::size_t> donors(parts.body.outputs.size(), no_index);
  for (std::size_t k = 1; k <= parts.carried.size(); ++k) donors[k] = k;
  const std::int64_t rows = parts.by_rows.empty() ? 1 : parts.body.specs[parts.body.outputs[1]].shape.front();
  const int shards = parts.by_rows.empty() || layout.has_history ? 1 : shard_count(layout, rows, workers);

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
    LoopShard shard{std::make_shared<const Body>(std::move(graph), donors, shards == 1 ? workers : Workers(1)),
                    layout.scratch_bytes};
    for (const ValueId value : parts.body.inputs) shard.input_offsets.push_back(offset_of(value));
    for (const ValueId value : parts.body.outputs) shard.output_offsets.push_back(offset_of(value));
    layout.scratch_bytes += shard.body->scratch_bytes();
    layout.shards.push_back(std::move(shard));
  }
}

}  // namespace

std::shared_ptr<const Op> plan_loop(const Graph& graph, const GraphNode& node, Workers workers) {
  LoopLayout layout{open_loop(node), node.info};
  const LoopParts& parts = layout.parts;
  layout.entries = std::min<std::int64_t>(entries_of(parts, graph).value_or(INT32_MAX), INT32_MAX);
  for (const LoopParts::Link& link : parts.sequences)
    layout.sequence_bytes.push_back(parts.body.specs[link.inner].bytes());
  for (const LoopParts::Link& link : parts.stacks) {
    layout.stack_bytes.push_back(parts.body.specs[link.inner].bytes());
    layout.has_history = layout.has_history || is_history(graph.specs[link.outer]);
    layout.passes_histories = layout.passes_histories || parts.body.specs[link.inner].dtype == history_spec().dtype;
  }
  add_shards(layout, workers);
  layout.parts.body = {};
  return OpAdapter<LoopStep>({{*node.as<Loop>()}, std::make_shared<const LoopLayout>(std::move(layout))}).clone();
}

}  // namespace tinyml::detail
