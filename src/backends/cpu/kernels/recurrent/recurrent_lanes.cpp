// The forward pass with the batch in the vector lanes. Everything is transposed: a row holds one unit or feature of a
// group of sequences. No lane is then idle whatever the number of units, and the weights need no packing.
#include "backends/cpu/kernels/recurrent/recurrent_plan.hpp"

namespace tinyml::kernels {
namespace {

constexpr std::int64_t group_vectors = 2;
constexpr std::int64_t most_lane_units = 64;

class LaneShard {
 public:
  LaneShard(const RecurrentShape& shape, const TileShape& tile, ScratchCarver& scratch)
      : shape_(shape),
        lanes_(tile.lanes),
        most_width_(group_vectors * tile.lanes),
        padded_units_(round_up(shape.units, tile.lanes)),
        chunk_steps_(std::max<std::int64_t>(96 / std::max<std::int64_t>(shape.features, 1), 1)),
        bias_{scratch.floats(2 * shape.columns() * most_width_), most_width_},
        x_(scratch.floats(chunk_steps_ * shape.features * most_width_)),
        sums_(scratch.floats(shape.columns() * most_width_)),
        recurrent_sums_(scratch.floats(shape.columns() * most_width_)),
        h_(scratch.floats(padded_units_ * most_width_)),
        extra_(scratch.floats(padded_units_ * most_width_)),
        upright_(scratch.floats(padded_units_ * most_width_)) {}

  void run(const RowBlock& all, const RecurrentOutputs& outputs) {
    const float* const bias = all.side().operands.bias;
    for (std::int64_t i = 0; i < (shape_.form.cell == CellType::gru ? 2 : 1) * shape_.columns(); ++i) {
      std::fill_n(bias_[i], most_width_, bias == nullptr ? 0.0f : bias[i]);
    }
    for (std::int64_t row = all.rows.begin; row < all.rows.end; row += most_width_) {
      run_group({all.problem, all.direction, {row, std::min(row + most_width_, all.rows.end)}}, outputs);
    }
  }

 private:
  /// [group, count] -> [count, width]
  void lay_down(const RowBlock& group, Rows<const float> values, std::int64_t count, float* result) const {
    if (values.data == nullptr) {
      std::fill_n(result, count * width_, 0.0f);
    } else {
      pack_panels(values.matrix().transposed(), count, Panels(group.rows.size(), {lanes_, group_vectors}), {0, 1},
                  result);
    }
  }

  /// [units, width] -> [group, units]
  void stand_up(const RowBlock& group, const float* state, Rows<float> result) const {
    pack_panels({state, 1, width_}, width_, Panels(padded_units_, {lanes_, most_lane_units}), {0, 1}, upright_);
    blend_rows(
        {.rows = group.rows.size(), .width = shape_.units, .result = result, .values = {upright_, padded_units_}});
  }

  void run_group(const RowBlock& group, const RecurrentOutputs& outputs) {
    width_ = round_up(group.rows.size(), lanes_);
    const bool has_c = shape_.form.cell == CellType::lstm;
    lay_down(group, group.in_state(group.side().operands.h), shape_.units, h_);
    if (has_c) lay_down(group, group.in_state(group.side().operands.c), shape_.units, extra_);

    const std::int64_t features = shape_.features;
    for (std::int64_t first = 0; first < shape_.steps; first += chunk_steps_) {
      const std::int64_t end = std::min(first + chunk_steps_, shape_.steps);
      const std::int64_t earliest = group.side().reverse ? end - 1 : first;
      lay_down(group, group.in_sequence(group.problem.x, earliest, features), (end - first) * features, x_);
      for (std::int64_t step = first; step < end; ++step) {
        advance(group.side().operands, x_ + (group.time(step) - group.time(earliest)) * features * width_);
        if (group.has_output(step)) stand_up(group, h_, group.in_output(outputs.output, step));
      }
    }

    const RecurrentState<float>& state = outputs.state[static_cast<std::size_t>(group.direction)];
    stand_up(group, h_, group.in_state(state.h));
    if (has_c) stand_up(group, extra_, group.in_state(state.c));
  }

  void multiply(const float* weights, std::int64_t depth, std::int64_t columns, const float* values,
                Rows<const float> addend, float* result) const {
    const Strips strips{values, width_ == lanes_ ? 1 : group_vectors, lanes_, width_};
    multiply_strips({columns, depth, {weights, 1, shape_.columns()}, strips, addend, {result, width_}});
  }

  void advance(const RecurrentOperands<const float>& operands, const float* x) const {
    const std::int64_t units = shape_.units;
    const std::int64_t columns = shape_.columns();
    // To the gates, the whole group is one row.
    const GateStep gates{.form = shape_.form,
                         .units = units * width_,
                         .sums = {sums_},
                         .recurrent_sums = {recurrent_sums_},
                         .h = {h_},
                         .c = {extra_},
                         .fed_h = {h_},
                         .reset_h = {extra_}};
    multiply(operands.kernel, shape_.features, columns, x, bias_, sums_);
    if (shape_.form.cell == CellType::gru_reset_before) {
      multiply(operands.recurrent_kernel, units, 2 * units, h_, {}, recurrent_sums_);
      advance_gates(gates, StepPart::reset, {0, 1});
      multiply(operands.recurrent_kernel + 2 * units, units, units, extra_, {}, recurrent_sums_ + 2 * gates.units);
    } else if (shape_.form.cell == CellType::gru) {
      multiply(operands.recurrent_kernel, units, columns, h_, bias_.from(columns), recurrent_sums_);
    } else {
      multiply(operands.recurrent_kernel, units, columns, h_, {sums_, width_}, sums_);
    }
    advance_gates(gates, StepPart::main, {0, 1});
  }

  const RecurrentShape& shape_;
  std::int64_t lanes_;
  std::int64_t most_width_;
  std::int64_t width_ = 0;  ///< Of the current group, in whole vectors.
  std::int64_t padded_units_;
  std::int64_t chunk_steps_;
  Rows<float> bias_;
  float* x_;
  float* sums_;
  float* recurrent_sums_;
  float* h_;
  float* extra_;
  float* upright_;
};

bool is_narrow(const RecurrentShape& shape) {
  // The weights are read across their rows, which is quick only from the level-1 cache.
  constexpr std::int64_t most_weights = 8192;
  return shape.units <= most_lane_units && (shape.features + shape.units) * shape.columns() <= most_weights;
}

}  // namespace

bool suits_batch_lanes(const RecurrentShape& shape, std::int64_t rows) {
  const std::int64_t lanes = tile_shape().lanes;
  if (rows == 1 || shape.steps == 0 || !is_narrow(shape)) return false;
  // In vectors for one step of all rows, with an activation worth about 12 multiply-adds.
  const std::int64_t depth = shape.features + shape.units;
  const std::int64_t activations = 12 * (shape.form.gates() + (shape.form.cell == CellType::lstm ? 1 : 0));
  const std::int64_t row_overhead = 30;
  const std::int64_t by_units =
      rows * (depth * divide_up(shape.columns(), lanes) + activations * divide_up(shape.units, lanes) + row_overhead);
  const std::int64_t by_rows =
      divide_up(rows, lanes) * (depth * shape.columns() + activations * shape.units + 4 * shape.features);
  return by_rows < by_units;
}

std::int64_t batch_lanes_scratch_floats(const RecurrentShape& shape) {
  if (!is_narrow(shape)) return 0;
  ScratchCarver counter;
  const LaneShard shard(shape, {ScratchCarver::line, group_vectors}, counter);
  return counter.used();
}

void forward_in_batch_lanes(const RowBlock& block, const RecurrentOutputs& outputs, float* scratch) {
  ScratchCarver carver(scratch);
  LaneShard(block.problem.shape, tile_shape(), carver).run(block, outputs);
}

}  // namespace tinyml::kernels
