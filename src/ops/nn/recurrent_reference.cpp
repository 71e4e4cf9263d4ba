// The references of the recurrent op and its gradient, in float64, one step of all unmasked rows at a time.
#include <cmath>

#include "ops/nn/recurrent_ops.hpp"
#include "ops/reference_matrix.hpp"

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

ReferenceMatrix squashed(Squash kind, ReferenceMatrix x) {
  for (double& element : x.storage()) element = squash_value(kind, element);
  return x;
}

/// The gradient of a squash's argument, from its result `y` and the gradient `dy` of that.
ReferenceMatrix before_squash(Squash kind, const ReferenceMatrix& y, ReferenceMatrix dy) {
  for (std::size_t i = 0; i < y.size(); ++i) dy.data()[i] *= squash_slope(kind, y.data()[i]);
  return dy;
}

/// The `index`th group of `width` columns: a gate, a slot of what a step keeps, or a direction.
ReferenceMatrix part_of(const ReferenceMatrix& matrix, std::size_t index, std::size_t width) {
  ReferenceMatrix part = ReferenceMatrix::from_shape({matrix.shape(0), width});
  for (std::size_t row = 0; row < matrix.shape(0); ++row)
    std::copy_n(matrix.data() + row * matrix.shape(1) + index * width, width, part.data() + row * width);
  return part;
}

/// All have one shape.
ReferenceMatrix side_by_side(const std::vector<ReferenceMatrix>& parts) {
  const auto [rows, width] = parts.front().shape();
  ReferenceMatrix whole = ReferenceMatrix::from_shape({rows, parts.size() * width});
  for (std::size_t row = 0; row < rows; ++row) {
    double* next = whole.data() + row * whole.shape(1);
    for (const ReferenceMatrix& part : parts) next = std::copy_n(part.data() + row * width, width, next);
  }
  return whole;
}

/// The rows that one step works on.
struct StepRows {
  RowNumbers active{};   ///< Of the batch: those that are not masked.
  RowNumbers inputs{};   ///< Theirs in x.
  RowNumbers kept{};     ///< Theirs in what is kept.
  RowNumbers giving{};   ///< Of the batch: those whose output is their state. The others give zeros, or no output.
  RowNumbers outputs{};  ///< Theirs in the output.
};

/// In the order in which that direction takes them.
std::vector<StepRows> steps_of(const Recurrent& op, const KernelCall& call, std::size_t direction) {
  const std::int64_t batch = call.input(0).shape()[0];
  const std::int64_t count = call.input(0).shape()[1];
  const bool* const mask = op.has_mask ? call.input(op.mask_input()).data<bool>() : nullptr;
  std::vector<StepRows> steps(static_cast<std::size_t>(count));
  for (std::int64_t row = 0; row < batch; ++row) {
    bool started = false;
    for (std::int64_t step = 0; step < count; ++step) {
      StepRows& rows = steps[static_cast<std::size_t>(step)];
      const std::int64_t place = row * count + (op.reverse[direction] ? count - 1 - step : step);
      const bool active = mask == nullptr || mask[place];
      started = started || active;
      if (active) {
        rows.active.push_back(row);
        rows.inputs.push_back(place);
        rows.kept.push_back((static_cast<std::int64_t>(direction) * count + step) * batch + row);
      }
      if ((op.zero_output_for_mask ? active : started) && (op.return_sequences || step + 1 == count)) {
        rows.giving.push_back(row);
        rows.outputs.push_back(op.return_sequences ? place : row);
      }
    }
  }
  return steps;
}

/// One direction's cell. Its steps work on the active rows alone; `scale` is dropout's factor for h.
struct ReferenceCell {
  ReferenceCell(const Recurrent& op, const KernelCall& call, std::size_t direction)
      : form(op.form),
        kernel(load_rows(call.input(op.kernel_input(direction)))),
        recurrent(load_rows(call.input(op.kernel_input(direction) + 1))),
        units(recurrent.shape(0)),
        x_bias({1, recurrent.shape(1)}, 0.0),
        h_bias(x_bias),
        scales({static_cast<std::size_t>(call.input(0).shape()[0]), units}, 1.0) {
    if (op.has_scale) scales = load_rows(call.input(op.scale_input(direction)));
    if (!op.has_bias) return;
    const ReferenceMatrix bias = load_rows(call.input(op.kernel_input(direction) + 2));
    x_bias = rows_of(bias, {0});
    if (form.cell == CellType::gru) h_bias = rows_of(bias, {1});
  }

  /// Advances `h` and `c`, and returns what the gradient needs.
  std::vector<ReferenceMatrix> step(const ReferenceMatrix& x, const ReferenceMatrix& scale, ReferenceMatrix& h,
                                    ReferenceMatrix& c) const {
    const ReferenceMatrix fed = h * scale;
    const ReferenceMatrix from_x = reference_product(x, kernel) + x_bias;
    const ReferenceMatrix from_h = reference_product(fed, recurrent) + h_bias;
    const ReferenceMatrix sums = from_x + from_h;
    const auto gate = [&](std::size_t index) {
      return squashed(form.recurrent_activation, part_of(sums, index, units));
    };
    if (form.cell == CellType::simple) return {std::exchange(h, squashed(form.activation, sums)), h};
    if (form.cell == CellType::lstm) {
      const ReferenceMatrix i = gate(0), f = gate(1), g = squashed(form.activation, part_of(sums, 2, units)),
                            o = gate(3);
      std::vector<ReferenceMatrix> kept{h, i, f, g, o, c};
      c = f * c + i * g;
      h = squashed(form.activation, c) * o;
      return kept;
    }
    const ReferenceMatrix z = gate(0), r = gate(1), n_from_h = part_of(from_h, 2, units);
    const ReferenceMatrix reset = form.cell == CellType::gru ? ReferenceMatrix(r * n_from_h)
                                                             : part_of(reference_product(r * fed, recurrent), 2, units);
    const ReferenceMatrix n = squashed(form.activation, part_of(from_x, 2, units) + reset);
    std::vector<ReferenceMatrix> kept{h, z, r, n};
    if (form.cell == CellType::gru) kept.push_back(n_from_h);
    h = z * h + (1 - z) * n;
    return kept;
  }

  /// Takes `dh` and `dc` one step back, and adds to `d_recurrent`. Returns the gradients of x W + b and of h U + b.
  std::array<ReferenceMatrix, 2> step_back(const ReferenceMatrix& kept, const ReferenceMatrix& scale,
                                           ReferenceMatrix& dh, ReferenceMatrix& dc,
                                           ReferenceMatrix& d_recurrent) const {
    const auto slot = [&](std::size_t index) { return part_of(kept, index, units); };
    const auto before_gate = [&](const ReferenceMatrix& y, ReferenceMatrix dy) {
      return before_squash(form.recurrent_activation, y, std::move(dy));
    };
    const ReferenceMatrix h = slot(0), fed = h * scale, zeros(h.shape(), 0.0);
    ReferenceMatrix x_sums, h_sums, carried = zeros;
    if (form.cell == CellType::simple) {
      h_sums = x_sums = before_squash(form.activation, slot(1), dh);
    } else if (form.cell == CellType::lstm) {
      const ReferenceMatrix i = slot(1), f = slot(2), g = slot(3), o = slot(4), c = slot(5);
      const ReferenceMatrix shown = squashed(form.activation, f * c + i * g);
      dc = before_squash(form.activation, shown, dh * o) + dc;
      h_sums = x_sums = side_by_side({before_gate(i, dc * g), before_gate(f, dc * c),
                                      before_squash(form.activation, g, dc * i), before_gate(o, dh * shown)});
      dc = dc * f;
    } else {
      const ReferenceMatrix z = slot(1), r = slot(2), n = slot(3);
      const ReferenceMatrix dz = before_gate(z, dh * (h - n)), dn = before_squash(form.activation, n, dh * (1 - z));
      ReferenceMatrix dr;
      carried = dh * z;
      if (form.cell == CellType::gru) {
        dr = before_gate(r, slot(4) * dn);
      } else {
        const ReferenceMatrix only_n = side_by_side({zeros, zeros, dn});
        const ReferenceMatrix d_reset = reference_product(only_n, recurrent, Transposed::second);
        d_recurrent = reference_product(r * fed, only_n, Transposed::first) + d_recurrent;
        dr = before_gate(r, d_reset * fed);
        carried = ReferenceMatrix(d_reset * r) * scale + carried;
      }
      x_sums = side_by_side({dz, dr, dn});
      h_sums = side_by_side({dz, dr, form.cell == CellType::gru ? ReferenceMatrix(dn * r) : zeros});
    }
    dh = reference_product(h_sums, recurrent, Transposed::second) * scale + carried;
    d_recurrent = reference_product(fed, h_sums, Transposed::first) + d_recurrent;
    return {x_sums, h_sums};
  }

  CellForm form;
  ReferenceMatrix kernel;
  ReferenceMatrix recurrent;
  std::size_t units;
  ReferenceMatrix x_bias;
  ReferenceMatrix h_bias;
  ReferenceMatrix scales;  ///< For the whole batch.
};

}  // namespace

void Recurrent::reference(const KernelCall& call) const {
  const RecurrentShape shape = shape_of(call.input(0).shape(), call.input(2).shape());
  const ReferenceMatrix x = load_rows(call.input(0));
  std::vector outputs(directions, filled_matrix(call.output().shape().slice(0, -1).elements(), shape.units));
  ReferenceMatrix kept = filled_matrix(keeps ? shape.directions * shape.steps * shape.batch : 0, shape.kept_width());
  for (std::size_t direction = 0; direction < directions; ++direction) {
    const ReferenceCell cell(*this, call, direction);
    std::vector state(2, filled_matrix(shape.batch, shape.units));
    for (std::size_t i = 0; has_state && i < states(); ++i)
      state[i] = load_rows(call.input(state_input(direction) + i));
    for (const StepRows& rows : steps_of(*this, call, direction)) {
      ReferenceMatrix h = rows_of(state[0], rows.active), c = rows_of(state[1], rows.active);
      const auto slots = cell.step(rows_of(x, rows.inputs), rows_of(cell.scales, rows.active), h, c);
      if (keeps) set_rows(kept, rows.kept, side_by_side(slots));
      set_rows(state[0], rows.active, h);
      set_rows(state[1], rows.active, c);
      set_rows(outputs[direction], rows.outputs, rows_of(state[0], rows.giving));
    }
    for (std::size_t i = 0; i < states(); ++i) store(call.output(state_output(direction) + i), state[i]);
  }
  store(call.output(0), side_by_side(outputs));
  if (keeps) store(call.output(kept_output()), kept);
}

void RecurrentGrad::reference(const KernelCall& call) const {
  const ReferenceMatrix x = load_rows(call.input(0));
  const ReferenceMatrix kept = load_rows(call.input(kept_input()));
  const ReferenceMatrix all_dy = load_rows(call.input(gradient_input(0)));
  ReferenceMatrix dx(x.shape(), 0.0);
  for (std::size_t direction = 0; direction < forward.directions; ++direction) {
    const ReferenceCell cell(forward, call, direction);
    const ReferenceMatrix dy = part_of(all_dy, direction, cell.units);
    const std::size_t state = gradient_input(forward.state_output(direction));
    std::array d_state{load_rows(call.input(state)), load_rows(call.input(state + forward.states() - 1))};
    ReferenceMatrix d_kernel(cell.kernel.shape(), 0.0), d_recurrent(cell.recurrent.shape(), 0.0);
    ReferenceMatrix d_bias({2, cell.recurrent.shape(1)}, 0.0);
    std::vector<StepRows> steps = steps_of(forward, call, direction);
    std::ranges::reverse(steps);
    for (const StepRows& rows : steps) {
      add_to_rows(d_state[0], rows.giving, rows_of(dy, rows.outputs));
      ReferenceMatrix dh = rows_of(d_state[0], rows.active), dc = rows_of(d_state[1], rows.active);
      const auto [x_sums, h_sums] =
          cell.step_back(rows_of(kept, rows.kept), rows_of(cell.scales, rows.active), dh, dc, d_recurrent);
      set_rows(d_state[0], rows.active, dh);
      set_rows(d_state[1], rows.active, dc);
      add_to_rows(dx, rows.inputs, reference_product(x_sums, cell.kernel, Transposed::second));
      d_kernel = reference_product(rows_of(x, rows.inputs), x_sums, Transposed::first) + d_kernel;
      add_to_rows(d_bias, {0}, sums_along(x_sums, 0));
      add_to_rows(d_bias, {1}, sums_along(h_sums, 0));
    }

    // An output that is not wanted has no elements, and a bias of one row takes the first.
    const std::size_t first = forward.kernel_input(direction);
    store_elements(call.output(first), d_kernel.data());
    store_elements(call.output(first + 1), d_recurrent.data());
    if (forward.has_bias) store_elements(call.output(first + 2), d_bias.data());
    for (std::size_t i = 0; forward.has_state && i < forward.states(); ++i)
      store_elements(call.output(forward.state_input(direction) + i), d_state[i].data());
  }
  store_elements(call.output(0), dx.data());
}

}  // namespace tinyml::detail
