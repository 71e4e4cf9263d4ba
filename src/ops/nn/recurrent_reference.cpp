// The references of the recurrent op and its gradient, in float64, one step of the whole batch at a time.
#include <cmath>

#include "ops/nn/recurrent_ops.hpp"
#include "ops/products/reference_product.hpp"
#include "ops/reference.hpp"

namespace tinyml::detail {
namespace {

double squash_value(Squash kind, double x) {
  switch (kind) {
    case Squash::linear: break;
    case Squash::relu: return x < 0 ? 0 : x;
    case Squash::tanh: return std::tanh(x);
    case Squash::sigmoid: return 1 / (1 + std::exp(-x));
    case Squash::hard_sigmoid: return std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case Squash::hard_sigmoid_keras2: return std::clamp(0.2 * x + 0.5, 0.0, 1.0);
    case Squash::softsign: return x / (1 + std::abs(x));
  }
  return x;
}

/// The derivative where the result is `y`.
double squash_slope(Squash kind, double y) {
  switch (kind) {
    case Squash::linear: break;
    case Squash::relu: return y > 0 ? 1 : 0;
    case Squash::tanh: return 1 - y * y;
    case Squash::sigmoid: return y * (1 - y);
    case Squash::hard_sigmoid: return y > 0 && y < 1 ? 1.0 / 6 : 0;
    case Squash::hard_sigmoid_keras2: return y > 0 && y < 1 ? 0.2 : 0;
    case Squash::softsign: return (1 - std::abs(y)) * (1 - std::abs(y));
  }
  return 1;
}

ReferenceMatrix filled_matrix(std::size_t rows, std::size_t columns, double value = 0) {
  return ReferenceMatrix(ReferenceMatrix::shape_type{rows, columns}, value);
}

/// All of `view`, with its last axis as the columns.
ReferenceMatrix load_rows(const TensorView& view) {
  return load<double>(view, view.shape().slice(0, -1).elements(), view.shape().back());
}

double* row_of(ReferenceMatrix& matrix, std::size_t row) { return matrix.data() + row * matrix.shape(1); }
const double* row_of(const ReferenceMatrix& matrix, std::size_t row) { return matrix.data() + row * matrix.shape(1); }

void add_matrix(ReferenceMatrix& total, const ReferenceMatrix& part) {
  for (std::size_t i = 0; i < total.size(); ++i) total.data()[i] += part.data()[i];
}

/// One direction's operands, and what both passes do with them.
struct ReferenceDirection {
  ReferenceDirection(const Recurrent& of, const KernelCall& call, std::size_t index)
      : op(of),
        direction(index),
        batch(static_cast<std::size_t>(call.input(0).shape()[0])),
        steps(static_cast<std::size_t>(call.input(0).shape()[1])),
        units(static_cast<std::size_t>(call.input(2).shape()[0])),
        columns(static_cast<std::size_t>(op.form.gates()) * units),
        mask(op.has_mask ? call.input(op.mask_input()).data<bool>() : nullptr),
        x(load_rows(call.input(0))),
        kernel(load_rows(call.input(op.kernel_input(index)))),
        recurrent(load_rows(call.input(op.kernel_input(index) + 1))),
        bias(op.has_bias ? load_rows(call.input(op.kernel_input(index) + 2)) : filled_matrix(2, columns)),
        scale(op.has_scale ? load_rows(call.input(op.scale_input(index))) : filled_matrix(batch, units, 1)) {}

  /// The row of a tensor [batch, steps, ...] for a step in the order taken.
  [[nodiscard]] std::size_t place(std::size_t row, std::size_t step) const {
    return row * steps + (op.reverse[direction] ? steps - 1 - step : step);
  }
  [[nodiscard]] std::size_t kept_place(std::size_t row, std::size_t step) const {
    return (direction * steps + step) * batch + row;
  }
  [[nodiscard]] bool active(std::size_t row, std::size_t step) const {
    return mask == nullptr || mask[place(row, step)];
  }

  /// The steps of a row whose output is its state. The others give zeros, or are not returned.
  [[nodiscard]] std::vector<bool> output_steps(std::size_t row) const {
    std::vector<bool> result(steps);
    bool started = false;
    for (std::size_t step = 0; step < steps; ++step) {
      started = started || active(row, step);
      result[step] =
          (op.zero_output_for_mask ? active(row, step) : started) && (op.return_sequences || step + 1 == steps);
    }
    return result;
  }
  [[nodiscard]] std::size_t output_place(std::size_t row, std::size_t step) const {
    return op.return_sequences ? place(row, step) : row;
  }

  /// [batch, units] from `value(row, unit)`, and zeros in masked rows.
  [[nodiscard]] ReferenceMatrix at_step(std::size_t step, std::size_t width,
                                        FunctionRef<double(std::size_t, std::size_t)> value) const {
    ReferenceMatrix result = filled_matrix(batch, width);
    for_active(step, width, [&](std::size_t row, std::size_t j) { row_of(result, row)[j] = value(row, j); });
    return result;
  }
  [[nodiscard]] ReferenceMatrix input_at(std::size_t step) const {
    return at_step(step, x.shape(1), [&](std::size_t row, std::size_t j) { return row_of(x, place(row, step))[j]; });
  }
  void for_active(std::size_t step, std::size_t width, FunctionRef<void(std::size_t, std::size_t)> visit) const {
    for (std::size_t row = 0; row < batch; ++row) {
      for (std::size_t j = 0; j < width && active(row, step); ++j) visit(row, j);
    }
  }

  const Recurrent& op;
  std::size_t direction;
  std::size_t batch;
  std::size_t steps;
  std::size_t units;
  std::size_t columns;
  const bool* mask;
  ReferenceMatrix x;
  ReferenceMatrix kernel;
  ReferenceMatrix recurrent;
  ReferenceMatrix bias;
  ReferenceMatrix scale;
};

void reference_step(const ReferenceDirection& side, std::size_t step, ReferenceMatrix& h, ReferenceMatrix& c,
                    ReferenceMatrix& all_kept) {
  const CellForm& form = side.op.form;
  const std::size_t u = side.units;
  const ReferenceMatrix fed = side.at_step(
      step, u, [&](std::size_t row, std::size_t j) { return row_of(h, row)[j] * row_of(side.scale, row)[j]; });
  const ReferenceMatrix x_sums = reference_product(side.input_at(step), side.kernel);
  const ReferenceMatrix h_sums = reference_product(fed, side.recurrent);
  const auto from_x = [&](std::size_t row, std::size_t j) { return row_of(x_sums, row)[j] + row_of(side.bias, 0)[j]; };
  const auto from_h = [&](std::size_t row, std::size_t j) {
    return row_of(h_sums, row)[j] + (form.cell == Cell::gru ? row_of(side.bias, 1)[j] : 0);
  };
  const auto gate = [&](std::size_t row, std::size_t j) {
    return squash_value(form.recurrent_activation, from_x(row, j) + from_h(row, j));
  };
  ReferenceMatrix reset_sums;
  if (form.cell == Cell::gru_reset_before) {
    reset_sums = reference_product(
        side.at_step(step, u, [&](std::size_t row, std::size_t j) { return gate(row, u + j) * row_of(fed, row)[j]; }),
        side.recurrent);
  }

  side.for_active(step, u, [&](std::size_t row, std::size_t j) {
    double* const kept = row_of(all_kept, side.kept_place(row, step)) + j;
    double& state = row_of(h, row)[j];
    kept[0] = state;
    if (form.cell == Cell::simple) {
      state = kept[u] = squash_value(form.activation, from_x(row, j) + from_h(row, j));
    } else if (form.cell == Cell::lstm) {
      double& carry = row_of(c, row)[j];
      const double i = kept[u] = gate(row, j);
      const double f = kept[2 * u] = gate(row, u + j);
      const double g = kept[3 * u] = squash_value(form.activation, from_x(row, 2 * u + j) + from_h(row, 2 * u + j));
      const double o = kept[4 * u] = gate(row, 3 * u + j);
      kept[5 * u] = carry;
      carry = f * carry + i * g;
      state = o * squash_value(form.activation, carry);
    } else {
      const double z = kept[u] = gate(row, j);
      const double r = kept[2 * u] = gate(row, u + j);
      if (form.cell == Cell::gru) kept[4 * u] = from_h(row, 2 * u + j);
      const double recurrent = form.cell == Cell::gru ? r * kept[4 * u] : row_of(reset_sums, row)[2 * u + j];
      const double n = kept[3 * u] = squash_value(form.activation, from_x(row, 2 * u + j) + recurrent);
      state = z * state + (1 - z) * n;
    }
  });
}

struct ReferenceGradients {
  ReferenceMatrix kernel;
  ReferenceMatrix recurrent;
  ReferenceMatrix bias;
  ReferenceMatrix h;
  ReferenceMatrix c;
};

/// Takes `d.h` and `d.c` one step back, adds to the weights' gradients, and returns that of x W + b.
ReferenceMatrix reference_step_back(const ReferenceDirection& side, std::size_t step, const ReferenceMatrix& all_kept,
                                    ReferenceGradients& d) {
  const CellForm& form = side.op.form;
  const std::size_t u = side.units;
  const auto slot = [&](std::size_t row, std::size_t index, std::size_t j) {
    return row_of(all_kept, side.kept_place(row, step))[index * u + j];
  };
  const auto gate_slope = [&](double y) { return squash_slope(form.recurrent_activation, y); };
  ReferenceMatrix x_sums = filled_matrix(side.batch, side.columns);
  side.for_active(step, u, [&](std::size_t row, std::size_t j) {
    double* const sums = row_of(x_sums, row) + j;
    const double dh = std::exchange(row_of(d.h, row)[j], 0);
    if (form.cell == Cell::simple) {
      sums[0] = dh * squash_slope(form.activation, slot(row, 1, j));
    } else if (form.cell == Cell::lstm) {
      const double i = slot(row, 1, j), f = slot(row, 2, j), g = slot(row, 3, j), o = slot(row, 4, j);
      const double squashed = squash_value(form.activation, f * slot(row, 5, j) + i * g);
      const double dc = row_of(d.c, row)[j] + dh * o * squash_slope(form.activation, squashed);
      sums[0] = dc * g * gate_slope(i);
      sums[u] = dc * slot(row, 5, j) * gate_slope(f);
      sums[2 * u] = dc * i * squash_slope(form.activation, g);
      sums[3 * u] = dh * squashed * gate_slope(o);
      row_of(d.c, row)[j] = dc * f;
    } else {
      const double z = slot(row, 1, j), n = slot(row, 3, j);
      sums[0] = dh * (slot(row, 0, j) - n) * gate_slope(z);
      sums[2 * u] = dh * (1 - z) * squash_slope(form.activation, n);
      if (form.cell == Cell::gru) sums[u] = sums[2 * u] * slot(row, 4, j) * gate_slope(slot(row, 2, j));
      row_of(d.h, row)[j] = dh * z;
    }
  });

  const ReferenceMatrix fed = side.at_step(
      step, u, [&](std::size_t row, std::size_t j) { return slot(row, 0, j) * row_of(side.scale, row)[j]; });
  if (form.cell == Cell::gru_reset_before) {
    const ReferenceMatrix candidate = side.at_step(
        step, 3 * u, [&](std::size_t row, std::size_t j) { return j < 2 * u ? 0 : row_of(x_sums, row)[j]; });
    const ReferenceMatrix through = reference_product(candidate, side.recurrent, Transposed::second);
    const ReferenceMatrix reset =
        side.at_step(step, u, [&](std::size_t row, std::size_t j) { return slot(row, 2, j) * row_of(fed, row)[j]; });
    add_matrix(d.recurrent, reference_product(reset, candidate, Transposed::first));
    side.for_active(step, u, [&](std::size_t row, std::size_t j) {
      row_of(x_sums, row)[u + j] = row_of(through, row)[j] * row_of(fed, row)[j] * gate_slope(slot(row, 2, j));
      row_of(d.h, row)[j] += row_of(through, row)[j] * slot(row, 2, j) * row_of(side.scale, row)[j];
    });
  }
  const ReferenceMatrix h_sums = side.at_step(step, side.columns, [&](std::size_t row, std::size_t j) {
    if (!form.is_gru() || j < 2 * u) return row_of(x_sums, row)[j];
    return form.cell == Cell::gru ? row_of(x_sums, row)[j] * slot(row, 2, j - 2 * u) : 0;
  });
  const ReferenceMatrix to_fed = reference_product(h_sums, side.recurrent, Transposed::second);
  side.for_active(step, u, [&](std::size_t row, std::size_t j) {
    row_of(d.h, row)[j] += row_of(to_fed, row)[j] * row_of(side.scale, row)[j];
  });
  add_matrix(d.kernel, reference_product(side.input_at(step), x_sums, Transposed::first));
  add_matrix(d.recurrent, reference_product(fed, h_sums, Transposed::first));
  side.for_active(step, side.columns, [&](std::size_t row, std::size_t j) {
    row_of(d.bias, 0)[j] += row_of(x_sums, row)[j];
    row_of(d.bias, 1)[j] += row_of(h_sums, row)[j];
  });
  return x_sums;
}

}  // namespace

void Recurrent::reference(const KernelCall& call) const {
  const RecurrentShape shape = shape_of(call.input(0).shape(), call.input(2).shape());
  const auto size = [](std::int64_t count) { return static_cast<std::size_t>(count); };
  ReferenceMatrix output =
      filled_matrix(size(call.output().shape().slice(0, -1).elements()), directions * size(shape.units));
  ReferenceMatrix kept = filled_matrix(directions * size(shape.steps * shape.batch), size(shape.kept_width()));
  for (std::size_t d = 0; d < directions; ++d) {
    const ReferenceDirection side(*this, call, d);
    std::array<ReferenceMatrix, 2> state{filled_matrix(side.batch, side.units), filled_matrix(side.batch, side.units)};
    for (std::size_t i = 0; has_state && i < states(); ++i) state[i] = load_rows(call.input(state_input(d) + i));
    std::vector<std::vector<bool>> gives_state(side.batch);
    for (std::size_t row = 0; row < side.batch; ++row) gives_state[row] = side.output_steps(row);

    for (std::size_t step = 0; step < side.steps; ++step) {
      reference_step(side, step, state[0], state[1], kept);
      for (std::size_t row = 0; row < side.batch; ++row) {
        if (!gives_state[row][step]) continue;
        std::copy_n(row_of(state[0], row), side.units, row_of(output, side.output_place(row, step)) + d * side.units);
      }
    }
    for (std::size_t i = 0; i < states(); ++i) store_elements(call.output(state_output(d) + i), state[i].data());
  }
  store_elements(call.output(0), output.data());
  if (keeps) store_elements(call.output(kept_output()), kept.data());
}

void RecurrentGrad::reference(const KernelCall& call) const {
  const ReferenceMatrix kept = load_rows(call.input(kept_input()));
  const ReferenceMatrix dy = load_rows(call.input(gradient_input(0)));
  ReferenceMatrix dx = load_rows(call.input(0));
  dx.fill(0);
  for (std::size_t direction = 0; direction < forward.directions; ++direction) {
    const ReferenceDirection side(forward, call, direction);
    const std::size_t state = gradient_input(forward.state_output(direction));
    ReferenceGradients d{filled_matrix(dx.shape(1), side.columns), filled_matrix(side.units, side.columns),
                         filled_matrix(2, side.columns), load_rows(call.input(state)),
                         load_rows(call.input(state + forward.states() - 1))};
    std::vector<std::vector<bool>> gives_state(side.batch);
    for (std::size_t row = 0; row < side.batch; ++row) gives_state[row] = side.output_steps(row);

    for (std::size_t step = side.steps; step-- > 0;) {
      for (std::size_t row = 0; row < side.batch; ++row) {
        for (std::size_t j = 0; j < side.units && gives_state[row][step]; ++j) {
          row_of(d.h, row)[j] += row_of(dy, side.output_place(row, step))[direction * side.units + j];
        }
      }
      const ReferenceMatrix to_x =
          reference_product(reference_step_back(side, step, kept, d), side.kernel, Transposed::second);
      side.for_active(step, dx.shape(1), [&](std::size_t row, std::size_t j) {
        row_of(dx, side.place(row, step))[j] += row_of(to_x, row)[j];
      });
    }

    // An output that is not wanted has no elements, and a bias of one row takes the first.
    const std::size_t first = forward.kernel_input(direction);
    store_elements(call.output(first), d.kernel.data());
    store_elements(call.output(first + 1), d.recurrent.data());
    if (forward.has_bias) store_elements(call.output(first + 2), d.bias.data());
    for (std::size_t i = 0; forward.has_state && i < forward.states(); ++i) {
      store_elements(call.output(forward.state_input(direction) + i), (i == 0 ? d.h : d.c).data());
    }
  }
  store_elements(call.output(0), dx.data());
}

}  // namespace tinyml::detail
