// The backward pass. Every few steps, the gradients of their sums go into those of the input and the weights, while
// they are still in the cache. Each shard adds up the weights' gradients of its own rows.
#include "backends/cpu/kernels/recurrent/recurrent_plan.hpp"

namespace tinyml::kernels {
namespace {

/// One shard's gradients of one direction's weights. A GRU's recurrent kernel comes in two parts, since its candidate
/// has other factors than its gates.
struct WeightSums {
  WeightSums(const RecurrentShape& shape, ScratchCarver& scratch)
      : gate_columns(shape.form.is_gru() ? 2 * shape.units : shape.columns()),
        kernel(scratch.rows(shape.features, shape.columns())),
        recurrent(scratch.rows(shape.units, gate_columns)),
        candidate(scratch.rows(shape.form.is_gru() ? shape.units : 0, shape.units)),
        bias(scratch.rows(2, shape.columns())) {}

  void clear() const { std::fill(kernel.data, bias[2], 0.0f); }

  std::int64_t gate_columns;
  Rows<float> kernel;
  Rows<float> recurrent;
  Rows<float> candidate;
  Rows<float> bias;  ///< The second row is for the candidate of a GRU that resets after.
};

class BackwardShard {
 public:
  BackwardShard(const RecurrentShape& shape, const RecurrentPlan& plan, ScratchCarver& scratch)
      : shape_(shape),
        plan_(plan),
        lanes_(tile_shape().lanes),
        chunk_steps_(std::max<std::int64_t>(std::min((plan.large ? 288 : 144) / plan.block_rows, shape.steps), 1)),
        weight_sums_(shape, scratch),
        kernel_memory_(scratch.strips(shape.columns(), shape.features)),
        recurrent_memory_(scratch.strips(weight_sums_.gate_columns, shape.units)),
        candidate_memory_(scratch.strips(shape.columns() - weight_sums_.gate_columns, shape.units)),
        x_(scratch.rows(chunk_steps_ * plan.block_rows, shape.features)),
        fed_h_(scratch.rows(chunk_steps_ * plan.block_rows, shape.units)),
        sums_(scratch.rows(chunk_steps_ * plan.block_rows, shape.columns())),
        candidate_(scratch.rows(shape.form.is_gru() ? chunk_steps_ * plan.block_rows : 0, shape.units)),
        h_(scratch.rows(plan.block_rows, shape.units)),
        c_(scratch.rows(plan.block_rows, shape.units)),
        through_(scratch.rows(plan.block_rows, shape.units)) {}

  [[nodiscard]] const WeightSums& weight_sums() const { return weight_sums_; }

  void run(const RowBlock& all, const RecurrentGradients& gradients) {
    const RecurrentOperands<const float>& operands = all.side().operands;
    const std::int64_t columns = shape_.columns();
    const std::int64_t gate_columns = weight_sums_.gate_columns;
    const Matrix recurrent{operands.recurrent_kernel, 1, columns};
    if (gradients.x != nullptr) {
      kernel_ = pack_strips({operands.kernel, 1, columns}, columns, shape_.features, kernel_memory_, plan_.inner);
    }
    recurrent_ = pack_strips(recurrent, gate_columns, shape_.units, recurrent_memory_, plan_.inner);
    recurrent_candidate_ = pack_strips(recurrent.from(gate_columns, 0), columns - gate_columns, shape_.units,
                                       candidate_memory_, plan_.inner);
    if (gradients.operands[0].kernel != nullptr) weight_sums_.clear();
    plan_.for_blocks(all.rows, [&](IndexRange rows) { run_block({all.problem, all.direction, rows}, gradients); });
  }

 private:
  void multiply(StripProduct product) {
    if (plan_.streams) product.ahead = &queue_;
    multiply_strips(product, plan_.inner);
  }

  void copy_state(std::int64_t rows, Rows<const float> from, Rows<float> to) const {
    if (to.data != nullptr) blend_rows({.rows = rows, .width = shape_.units, .result = to, .values = from});
  }

  void run_block(const RowBlock& block, const RecurrentGradients& gradients) {
    const std::int64_t rows = block.rows.size();
    const auto direction = static_cast<std::size_t>(block.direction);
    copy_state(rows, block.in_state(gradients.state[direction].h), h_);
    copy_state(rows, block.in_state(gradients.state[direction].c), c_);

    OutputMask gives_state(block);
    for (std::int64_t end = shape_.steps; end > 0; end -= chunk_steps_) {
      const IndexRange steps{std::max<std::int64_t>(end - chunk_steps_, 0), end};
      const bool has_work = block.has_work(steps);
      if (plan_.streams) {
        queue_.clear();
        block.prefetch(queue_, block.problem.x, steps, shape_.features);
      }
      for (std::int64_t step = end - 1; step >= steps.begin; --step) {
        if (block.has_output(step)) {
          blend_rows({.rows = rows,
                      .width = shape_.units,
                      .result = h_,
                      .values = block.in_output(gradients.output, step),
                      .active = gives_state.at(step),
                      .addend = h_});
        }
        if (has_work) retreat(block, step, (step - steps.begin) * rows, gradients.kept);
      }
      if (plan_.streams) {
        const IndexRange next{std::max<std::int64_t>(steps.begin - chunk_steps_, 0), steps.begin};
        queue_.clear();
        block.prefetch_kept(queue_, gradients.kept, next);
        block.prefetch(queue_, gradients.x, steps, shape_.features);
        block.prefetch_output(queue_, gradients.output, next);
      }
      if (has_work && gradients.operands[direction].kernel != nullptr) add_weight_gradients(block, steps);
      if (gradients.x != nullptr) write_input_gradient(block, steps, has_work, gradients.x);
    }

    copy_state(rows, h_, block.in_state(gradients.operands[direction].h));
    copy_state(rows, c_, block.in_state(gradients.operands[direction].c));
  }

  /// One step back. Its rows in the chunk's buffers start at `slot`.
  void retreat(const RowBlock& block, std::int64_t step, std::int64_t slot, const float* kept) {
    const std::int64_t rows = block.rows.size();
    const std::int64_t units = shape_.units;
    const Rows<const float> scale = block.in_state(block.side().scale);
    const GateGradientStep gates{.form = shape_.form,
                                 .units = units,
                                 .active = block.active(step),
                                 .kept = block.in_kept(kept, step),
                                 .h = h_,
                                 .c = c_,
                                 .sums = sums_.from(slot),
                                 .candidate = candidate_.from(slot),
                                 .fed_h = fed_h_.from(slot),
                                 .through = through_};
    const auto run_gates = [&](StepPart part) {
      plan_.for_rows(rows, shape_.columns(), [&](IndexRange some) { reverse_gates(gates, part, some); });
    };
    run_gates(StepPart::main);
    blend_rows({.rows = rows,
                .width = units,
                .result = fed_h_.from(slot),
                .values = gates.kept,
                .active = gates.active,
                .factor = scale});

    const bool resets_before = shape_.form.cell == CellType::gru_reset_before;
    if (shape_.form.is_gru()) {
      const Rows<float> sums = resets_before ? gates.sums.from(0, 2 * units) : gates.candidate;
      multiply({rows, units, sums.matrix(), recurrent_candidate_, {}, through_});
      if (resets_before) run_gates(StepPart::reset);
    }
    const bool direct = !shape_.form.is_gru() && scale.data == nullptr;
    const Rows<float> result = direct ? h_ : through_;
    const Rows<float> addend = direct || shape_.form.is_gru() ? result : Rows<float>{};
    multiply({rows, weight_sums_.gate_columns, gates.sums.matrix(), recurrent_, addend, result});
    if (!direct) {
      blend_rows({.rows = rows, .width = units, .result = h_, .values = through_, .factor = scale, .addend = h_});
    }
  }

  void add_weight_gradients(const RowBlock& block, IndexRange steps) {
    const std::int64_t rows = block.rows.size();
    const std::int64_t units = shape_.units;
    for (std::int64_t step = steps.begin; step < steps.end; ++step) {
      blend_rows({.rows = rows,
                  .width = shape_.features,
                  .result = x_.from((step - steps.begin) * rows),
                  .values = block.in_sequence(block.problem.x, step, shape_.features),
                  .active = block.active(step)});
    }
    const auto add = [&](const Matrix& factors, std::int64_t count, Rows<float> sums, std::int64_t columns,
                         Rows<float> total) {
      multiply({count, steps.size() * rows, factors.transposed(), strips_of(sums, columns, lanes_), total, total});
    };
    static constexpr float one = 1;
    const Matrix ones{&one, 0, 0};
    add(ones, 1, sums_, shape_.columns(), weight_sums_.bias);
    add(fed_h_.matrix(), units, sums_, weight_sums_.gate_columns, weight_sums_.recurrent);
    add(x_.matrix(), shape_.features, sums_, shape_.columns(), weight_sums_.kernel);
    if (shape_.form.cell == CellType::gru) {
      add(fed_h_.matrix(), units, candidate_, units, weight_sums_.candidate);
      add(ones, 1, candidate_, units, weight_sums_.bias.from(1));
    } else if (shape_.form.cell == CellType::gru_reset_before) {
      add(candidate_.matrix(), units, sums_.from(0, 2 * units), units, weight_sums_.candidate);
    }
  }

  /// The second direction adds to what the first wrote.
  void write_input_gradient(const RowBlock& block, IndexRange steps, bool has_work, float* dx) {
    const std::int64_t rows = block.rows.size();
    if (has_work) multiply({steps.size() * rows, shape_.columns(), sums_.matrix(), kernel_, {}, x_});
    for (std::int64_t step = steps.begin; step < steps.end; ++step) {
      const Rows<float> result = block.in_sequence(dx, step, shape_.features);
      blend_rows({.rows = rows,
                  .width = shape_.features,
                  .result = result,
                  .values = has_work ? x_.from((step - steps.begin) * rows) : Rows<float>{},
                  .addend = block.direction == 0 ? Rows<float>{} : result});
    }
  }

  const RecurrentShape& shape_;
  const RecurrentPlan& plan_;
  std::int64_t lanes_;
  std::int64_t chunk_steps_;
  WeightSums weight_sums_;
  float* kernel_memory_;
  float* recurrent_memory_;
  float* candidate_memory_;
  // The weights, transposed.
  Strips kernel_;
  Strips recurrent_;
  Strips recurrent_candidate_;
  // For each step of a chunk. `x_` holds the input, and then its gradient.
  Rows<float> x_;
  Rows<float> fed_h_;
  Rows<float> sums_;
  Rows<float> candidate_;
  // The gradients of the state.
  Rows<float> h_;
  Rows<float> c_;
  Rows<float> through_;
  PrefetchQueue queue_;
};

/// Writes a shard's sums to the gradients, or if it is not the first, adds them.
void collect(const RecurrentShape& shape, const WeightSums& sums, bool first, const RecurrentOperands<float>& result) {
  const auto add = [&](std::int64_t rows, std::int64_t width, Rows<float> values, float* start) {
    const Rows<float> total{start, shape.columns()};
    blend_rows(
        {.rows = rows, .width = width, .result = total, .values = values, .addend = first ? Rows<float>{} : total});
  };
  add(shape.features, shape.columns(), sums.kernel, result.kernel);
  add(shape.units, sums.gate_columns, sums.recurrent, result.recurrent_kernel);
  if (shape.form.is_gru()) add(shape.units, shape.units, sums.candidate, result.recurrent_kernel + sums.gate_columns);
  if (result.bias == nullptr) return;
  add(1, shape.columns(), sums.bias, result.bias);
  if (shape.form.cell == CellType::gru) {
    add(1, sums.gate_columns, sums.bias, result.bias + shape.columns());
    add(1, shape.units, sums.bias.from(1), result.bias + shape.columns() + sums.gate_columns);
  }
}

RecurrentPlan backward_plan(const RecurrentShape& shape, Workers workers) { return {shape, shape.batch, 2, workers}; }

std::int64_t backward_shard_floats(const RecurrentShape& shape, const RecurrentPlan& plan) {
  ScratchCarver counter;
  const BackwardShard shard(shape, plan, counter);
  return counter.used();
}

}  // namespace

std::int64_t recurrent_gradient_scratch_floats(const RecurrentShape& shape, Workers workers) {
  const RecurrentPlan plan = backward_plan(shape, workers);
  return plan.shards * backward_shard_floats(shape, plan);
}

void recurrent_backward(const RecurrentProblem& problem, const RecurrentGradients& gradients, float* scratch,
                        Workers workers) {
  const RecurrentShape& shape = problem.shape;
  const RecurrentPlan plan = backward_plan(shape, workers);
  const std::int64_t shard_floats = backward_shard_floats(shape, plan);
  const auto shard_at = [&](int shard) {
    ScratchCarver carver(scratch + shard * shard_floats);
    return BackwardShard(shape, plan, carver);
  };
  for (int direction = 0; direction < shape.directions; ++direction) {
    workers.run(plan.shards, [&](int shard) {
      shard_at(shard).run({problem, direction, detail::shard_range(shape.batch, shard, plan.shards)}, gradients);
    });
    const RecurrentOperands<float>& result = gradients.operands[static_cast<std::size_t>(direction)];
    for (int shard = 0; shard < plan.shards && result.kernel != nullptr; ++shard) {
      collect(shape, shard_at(shard).weight_sums(), shard == 0, result);
    }
  }
}

}  // namespace tinyml::kernels
