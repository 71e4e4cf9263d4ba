// The forward pass with units in the vector lanes. The input is projected a few steps at a time, so that the sums are
// still in the cache when their step comes.
#include "backends/cpu/kernels/recurrent/recurrent_plan.hpp"

namespace tinyml::kernels {
namespace {

/// Weights as the right-hand side of products.
class StepWeights {
 public:
  StepWeights(std::int64_t depth, std::int64_t columns, ScratchCarver& scratch)
      : depth_(depth), columns_(columns), memory_(scratch.strips(depth, columns)) {}

  /// Packs them, unless that would cost more than it saves on so many `rows` in all.
  void prepare(Rows<const float> weights, std::int64_t rows, Workers workers) {
    constexpr std::int64_t few_rows = 8;
    constexpr std::int64_t few_floats = 4096;
    const std::int64_t lanes = tile_shape().lanes;
    whole_columns_ = columns_ / lanes * lanes;
    const bool in_place = rows <= few_rows || (whole_columns_ == columns_ && depth_ * columns_ <= few_floats);
    if (!in_place) whole_columns_ = 0;
    in_place_ = strips_of(weights, whole_columns_, lanes);
    packed_ =
        pack_strips(weights.from(0, whole_columns_).matrix(), depth_, columns_ - whole_columns_, memory_, workers);
  }

  void multiply(std::int64_t rows, Rows<const float> a, Rows<const float> addend, Rows<float> c, Workers workers,
                PrefetchQueue* ahead) const {
    if (in_place_.count > 0) multiply_strips({rows, depth_, a.matrix(), in_place_, addend, c, ahead}, workers);
    if (packed_.count == 0) return;
    multiply_strips(
        {rows, depth_, a.matrix(), packed_, addend.from(0, whole_columns_), c.from(0, whole_columns_), ahead}, workers);
  }

 private:
  std::int64_t depth_;
  std::int64_t columns_;
  float* memory_;
  std::int64_t whole_columns_ = 0;
  Strips in_place_;
  Strips packed_;
};

class ForwardShard {
 public:
  ForwardShard(const RecurrentShape& shape, const RecurrentPlan& plan, ScratchCarver& scratch)
      : shape_(shape),
        plan_(plan),
        resets_before_(shape.form.cell == CellType::gru_reset_before),
        chunk_steps_(std::max<std::int64_t>(std::min((plan.large ? 96 : 24) / plan.block_rows, shape.steps), 1)),
        kernel_(shape.features, shape.columns(), scratch),
        recurrent_(shape.units, resets_before_ ? 2 * shape.units : shape.columns(), scratch),
        candidate_(shape.units, resets_before_ ? shape.units : 0, scratch),
        bias_(scratch.rows(2, shape.columns())),
        x_(scratch.rows(chunk_steps_ * plan.block_rows, shape.features)),
        sums_(scratch.rows(chunk_steps_ * plan.block_rows, shape.columns())),
        recurrent_sums_(scratch.rows(shape.form.is_gru() ? plan.block_rows : 0, shape.columns())),
        h_(scratch.rows(plan.block_rows, shape.units)),
        extra_(scratch.rows(plan.block_rows, shape.units)),
        scaled_h_(scratch.rows(plan.block_rows, shape.units)) {}

  void run(const RowBlock& all, const RecurrentOutputs& outputs) {
    const RecurrentOperands<const float>& operands = all.side().operands;
    const std::int64_t columns = shape_.columns();
    const std::int64_t uses = all.rows.size() * shape_.steps;
    const Rows<const float> recurrent{operands.recurrent_kernel, columns};
    kernel_.prepare({operands.kernel, columns}, uses, plan_.inner);
    recurrent_.prepare(recurrent, uses, plan_.inner);
    if (resets_before_) candidate_.prepare(recurrent.from(0, 2 * shape_.units), uses, plan_.inner);
    blend_rows({.rows = shape_.form.cell == CellType::gru ? 2 : 1,
                .width = columns,
                .result = bias_,
                .values = {operands.bias, columns}});
    plan_.for_blocks(all.rows, [&](IndexRange rows) { run_block({all.problem, all.direction, rows}, outputs); });
  }

 private:
  [[nodiscard]] PrefetchQueue* ahead() { return plan_.streams ? &queue_ : nullptr; }

  void copy_state(std::int64_t rows, Rows<const float> from, Rows<float> to, Rows<const bool> active = {}) const {
    blend_rows({.rows = rows, .width = shape_.units, .result = to, .values = from, .active = active});
  }

  void run_block(const RowBlock& block, const RecurrentOutputs& outputs) {
    const std::int64_t rows = block.rows.size();
    const bool has_c = shape_.form.cell == CellType::lstm;
    copy_state(rows, block.in_state(block.side().operands.h), h_);
    if (has_c) copy_state(rows, block.in_state(block.side().operands.c), extra_);
    if (shape_.steps == 0 && !block.problem.return_sequences) copy_state(rows, {}, block.in_output(outputs.output, 0));

    OutputMask gives_state(block);
    for (std::int64_t first = 0; first < shape_.steps; first += chunk_steps_) {
      const IndexRange steps{first, std::min(first + chunk_steps_, shape_.steps)};
      if (plan_.streams) {
        queue_.clear();
        block.prefetch_kept(queue_, outputs.kept, steps);
        block.prefetch(queue_, block.problem.x, {steps.end, std::min(steps.end + chunk_steps_, shape_.steps)},
                       shape_.features);
        block.prefetch_output(queue_, outputs.output, steps);
      }
      if (block.has_work(steps)) project(block, steps);
      for (std::int64_t step = steps.begin; step < steps.end; ++step) {
        if (block.has_work({step, step + 1})) advance(block, step, sums_.from((step - first) * rows), outputs.kept);
        if (block.has_output(step)) copy_state(rows, h_, block.in_output(outputs.output, step), gives_state.at(step));
      }
    }

    const RecurrentState<float>& state = outputs.state[static_cast<std::size_t>(block.direction)];
    copy_state(rows, h_, block.in_state(state.h));
    if (has_c) copy_state(rows, extra_, block.in_state(state.c));
  }

  void project(const RowBlock& block, IndexRange steps) {
    const std::int64_t rows = block.rows.size();
    const std::int64_t features = shape_.features;
    Rows<const float> x = block.in_sequence(block.problem.x, steps.begin, features);
    if (rows == 1) {
      x.stride = block.side().reverse ? -features : features;
    } else {
      for (std::int64_t step = steps.begin; step < steps.end; ++step) {
        blend_rows({.rows = rows,
                    .width = features,
                    .result = x_.from((step - steps.begin) * rows),
                    .values = block.in_sequence(block.problem.x, step, features)});
      }
      x = x_;
    }
    kernel_.multiply(steps.size() * rows, x, {bias_.data, 0}, sums_, plan_.inner, ahead());
  }

  void advance(const RowBlock& block, std::int64_t step, Rows<float> sums, float* kept) {
    const std::int64_t rows = block.rows.size();
    Rows<float> fed_h = h_;
    if (block.side().scale != nullptr) {
      fed_h = scaled_h_;
      blend_rows({.rows = rows,
                  .width = shape_.units,
                  .result = fed_h,
                  .values = h_,
                  .factor = block.in_state(block.side().scale)});
    }
    const GateStep gates{.form = shape_.form,
                         .units = shape_.units,
                         .active = block.active(step),
                         .sums = sums,
                         .recurrent_sums = recurrent_sums_,
                         .h = h_,
                         .c = extra_,
                         .fed_h = fed_h,
                         .reset_h = extra_,
                         .kept = block.in_kept(kept, step)};
    const auto run_gates = [&](StepPart part) {
      plan_.for_rows(rows, shape_.columns(), [&](IndexRange some) { advance_gates(gates, part, some); });
    };
    if (resets_before_) {
      recurrent_.multiply(rows, fed_h, {}, recurrent_sums_, plan_.inner, ahead());
      run_gates(StepPart::reset);
      candidate_.multiply(rows, extra_, {}, recurrent_sums_.from(0, 2 * shape_.units), plan_.inner, ahead());
    } else if (shape_.form.cell == CellType::gru) {
      recurrent_.multiply(rows, fed_h, {bias_[1], 0}, recurrent_sums_, plan_.inner, ahead());
    } else {
      recurrent_.multiply(rows, fed_h, sums, sums, plan_.inner, ahead());
    }
    run_gates(StepPart::main);
  }

  const RecurrentShape& shape_;
  const RecurrentPlan& plan_;
  bool resets_before_;
  std::int64_t chunk_steps_;
  StepWeights kernel_;
  StepWeights recurrent_;
  StepWeights candidate_;
  Rows<float> bias_;
  Rows<float> x_;
  Rows<float> sums_;
  Rows<float> recurrent_sums_;
  Rows<float> h_;
  Rows<float> extra_;  ///< An LSTM's c, or what a GRU's reset gate lets through.
  Rows<float> scaled_h_;
  PrefetchQueue queue_;
};

RecurrentPlan forward_plan(const RecurrentShape& shape, Workers workers) {
  return {shape, shape.directions * shape.batch, 1, workers};
}

std::int64_t forward_shard_floats(const RecurrentShape& shape, const RecurrentPlan& plan) {
  ScratchCarver counter;
  const ForwardShard shard(shape, plan, counter);
  return std::max(counter.used(), batch_lanes_scratch_floats(shape));
}

}  // namespace

std::int64_t recurrent_scratch_floats(const RecurrentShape& shape, Workers workers) {
  const RecurrentPlan plan = forward_plan(shape, workers);
  return plan.shards * forward_shard_floats(shape, plan);
}

void recurrent_forward(const RecurrentProblem& problem, const RecurrentOutputs& outputs, float* scratch,
                       Workers workers) {
  const RecurrentShape& shape = problem.shape;
  const RecurrentPlan plan = forward_plan(shape, workers);
  const std::int64_t shard_floats = plan.shards == 1 ? 0 : forward_shard_floats(shape, plan);
  workers.run(plan.shards, [&](int shard) {
    float* const memory = scratch + shard * shard_floats;
    const IndexRange sequences = detail::shard_range(shape.directions * shape.batch, shard, plan.shards);
    for (int direction = 0; direction < shape.directions; ++direction) {
      const std::int64_t start = direction * shape.batch;
      const RowBlock block{
          problem,
          direction,
          {std::max<std::int64_t>(sequences.begin - start, 0), std::min(sequences.end - start, shape.batch)}};
      if (block.rows.size() <= 0) continue;
      const bool plain = problem.mask == nullptr && block.side().scale == nullptr && outputs.kept == nullptr;
      if (plain && suits_batch_lanes(shape, block.rows.size())) {
        forward_in_batch_lanes(block, outputs, memory);
      } else {
        ScratchCarver carver(memory);
        ForwardShard(shape, plan, carver).run(block, outputs);
      }
    }
  });
}

}  // namespace tinyml::kernels
