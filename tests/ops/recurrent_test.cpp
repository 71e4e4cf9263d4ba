#include "tinyml/ops/recurrent.hpp"

#include <cmath>
#include <limits>

#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {
namespace {

/// A call of `recurrent` whose floating operands come from one list, as `check_op` wants them.
struct SequenceCase {
  std::int64_t batch = 3;
  std::int64_t steps = 4;
  std::int64_t features = 2;
  std::int64_t units = 5;
  RecurrentOptions options{};
  std::vector<bool> reverse{false};
  bool bias = true;
  bool state = false;
  bool scale = false;

  [[nodiscard]] std::size_t states() const { return !state ? 0 : (options.cell == CellKind::lstm ? 2 : 1); }

  [[nodiscard]] Tensors inputs() const {
    const std::int64_t columns = units * (options.cell == CellKind::simple ? 1
                                          : options.cell == CellKind::lstm ? 4
                                                                           : 3);
    const double limit = 1.5 / std::sqrt(static_cast<double>(features + units));
    Tensors all{uniform_data({batch, steps, features})};
    const auto add = [&](const Shape& shape, double most) {
      all.push_back(uniform_data(shape, all.size() + 1, -most, most));
    };
    for (std::size_t d = 0; d < reverse.size(); ++d) {
      add({features, columns}, limit);
      add({units, columns}, limit);
      if (bias) add(options.cell == CellKind::gru ? Shape{2, columns} : Shape{columns}, 0.5);
      for (std::size_t i = 0; i < states(); ++i) add({batch, units}, 1);
    }
    return all;
  }

  Tensors operator()(const Tensors& all) const {
    std::vector<RecurrentDirection> directions;
    auto next = all.begin() + 1;
    for (const bool backwards : reverse) {
      RecurrentDirection& each = directions.emplace_back();
      each.kernel = *next++;
      each.recurrent_kernel = *next++;
      if (bias) each.bias = *next++;
      for (std::size_t i = 0; i < states(); ++i) each.initial_state.push_back(*next++);
      if (scale) each.recurrent_scale = uniform_data({batch, units}, directions.size(), 0, 2, all[0].dtype());
      each.reverse = backwards;
    }
    RecurrentResult result = recurrent(all[0], directions, options);
    result.state.push_back(result.output);
    return result.state;
  }

  void check(const CheckOptions& how = {}, SourceLocation caller = {}) const {
    CAPTURE(batch, steps, features, units, options.cell, options.return_sequences);
    check_op(*this, inputs(), how, caller);
  }
};

/// Has gaps at the start, in the middle and at the end, and an empty row.
Tensor ragged_mask(std::int64_t batch, std::int64_t steps) {
  return uniform_data({batch, steps}, 9) > -0.3 && expand_dims(arange(batch) != 1, 1) && arange(steps) != 1;
}

CellKind any_cell() { return GENERATE(CellKind::simple, CellKind::gru, CellKind::gru_reset_before, CellKind::lstm); }

/// A running sum: h = x + h.
RecurrentDirection running_sum(bool reverse = false) {
  return {.kernel = ones({1, 1}), .recurrent_kernel = ones({1, 1}), .reverse = reverse};
}

}  // namespace

TEST_CASE("recurrent repeats or zeroes its output at masked steps, in either direction", "[ops][recurrent]") {
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Tensor x = tensor<float>({nan, 2, nan, 8}, {1, 4, 1});
  RecurrentOptions options{.cell = CellKind::simple,
                           .activation = GateActivation::linear,
                           .mask = tensor<bool>({false, true, false, true}, {1, 4})};
  RecurrentDirection forward = running_sum();
  forward.initial_state = {full({1, 1}, 100)};
  const RecurrentResult both = recurrent(x, {forward, running_sum(true)}, options);
  CHECK_THAT(both.output, AllClose({1, 4, 2}, {0, 10, 102, 10, 102, 8, 110, 8}));
  CHECK_THAT(concatenate(both.state), AllClose({2, 1}, {110, 10}));
  options.zero_output_for_mask = true;
  CHECK_THAT(recurrent(x, {forward}, options).output, AllClose({1, 4, 1}, {0, 102, 0, 110}));
  options.return_sequences = false;
  CHECK_THAT(recurrent(x, {forward, running_sum(true)}, options).output, AllClose({1, 2}, {110, 0}));
  const auto total = [&](const Tensor& kernel) {
    return sum(recurrent(x, {{.kernel = kernel, .recurrent_kernel = ones({1, 1})}}, options).output);
  };
  CHECK_THAT(grad(total)(ones({1, 1})), AllClose({1, 1}, {10}));
  CHECK_THAT(sequence_mask(tensor<int>({0, 2, 5}), 3), AllClose({3, 3}, {0, 0, 0, 1, 1, 0, 1, 1, 1}));
}

TEST_CASE("the gates' activations are within 1e-6, saturate, and keep NaN", "[ops][recurrent]") {
  const Tensor x = concatenate({uniform_data({4000}, 1, -12, 12), uniform_data({1000}, 2, -0.01, 0.01),
                                tensor<float>({0, 1e30f, -1e30f, 90, -90, std::numeric_limits<float>::quiet_NaN()})});
  const auto activate = [&](GateActivation activation) {
    const RecurrentDirection plain{.kernel = ones({1, 1}), .recurrent_kernel = zeros({1, 1})};
    return flatten(
        recurrent(reshape(x, {-1, 1, 1}), {plain}, {.cell = CellKind::simple, .activation = activation}).output);
  };
  const Tensor sigmoids = map_in_double(x, [](double v) { return 1 / (1 + std::exp(-v)); });
  CHECK(describe_mismatch(activate(GateActivation::sigmoid), sigmoids, 1e-6, 1e-20).empty());
  CHECK(describe_mismatch(activate(GateActivation::tanh), map_in_double(x, [](double v) { return std::tanh(v); }), 1e-6,
                          0)
            .empty());
}

TEST_CASE("recurrent is right with every option", "[ops][recurrent]") {
  const CellKind cell = any_cell();
  SequenceCase{.options = {.cell = cell}, .state = true}.check({.second_order = true});
  SequenceCase{.options = {.cell = cell, .return_sequences = false}, .reverse = {true}, .bias = false}.check();
  SequenceCase masked{.batch = 4,
                      .options = {.cell = cell, .mask = ragged_mask(4, 4)},
                      .reverse = {false, true},
                      .state = true,
                      .scale = true};
  masked.check({.second_order = cell == CellKind::lstm});
  masked.options.return_sequences = false;
  masked.scale = false;
  masked.check();
  masked.options.return_sequences = masked.options.zero_output_for_mask = true;
  masked.check();
  SequenceCase{.options = {cell, GateActivation::softsign, GateActivation::hard_sigmoid}}.check();
  SequenceCase{.options = {cell, GateActivation::relu, GateActivation::hard_sigmoid_keras2}}.check();
}

TEST_CASE("recurrent is right in each way that its kernels divide the work", "[ops][recurrent]") {
  const auto [batch, steps, features, units] = GENERATE(table<std::int64_t, std::int64_t, std::int64_t, std::int64_t>(
      {{1, 1, 7, 19}, {1, 27, 3, 16}, {2, 3, 1, 1}, {7, 5, 9, 33}, {41, 7, 17, 3}, {113, 2, 5, 9}}));
  SequenceCase sized{batch, steps, features, units, {.cell = any_cell()}, {batch == 7, true}};
  sized.state = batch != 113;
  sized.check({.finite_differences = false});
}

TEST_CASE("recurrent is right with large weights and few rows", "[ops][recurrent]") {
  SequenceCase{2, 2, 20, 141, {.cell = CellKind::gru_reset_before}}.check({.finite_differences = false});
}

TEST_CASE("recurrent is right over long stretches that are masked in every row", "[ops][recurrent]") {
  const Tensor mask = sequence_mask(tensor<int>({3, 9}), 160);
  SequenceCase{2, 160, 2, 3, {.cell = CellKind::gru, .mask = mask}, {false, true}}.check({.finite_differences = false});
}

TEST_CASE("recurrent gives the initial state for an empty sequence", "[ops][recurrent]") {
  RecurrentDirection direction = running_sum();
  direction.initial_state = {full({2, 1}, 3)};
  const RecurrentResult result =
      recurrent(zeros({2, 0, 1}), {direction}, {.cell = CellKind::simple, .return_sequences = false});
  CHECK_THAT(result.output, AllClose({2, 1}, {0, 0}));
  CHECK_THAT(result.state[0], AllClose({2, 1}, {3, 3}));
  CHECK(recurrent(zeros({0, 4, 1}), {running_sum()}, {.cell = CellKind::simple}).output.shape() == Shape{0, 4, 1});
}

TEST_CASE("recurrent says which operand does not fit", "[ops][recurrent]") {
  const Tensor x = zeros({2, 3, 1});
  const RecurrentOptions simple{.cell = CellKind::simple};
  CHECK_ERROR(recurrent(zeros({2, 3}), {running_sum()}, simple), ShapeError, "[batch, steps, features]");
  CHECK_ERROR(recurrent(x, {}, simple), ValueError, "1 or 2 directions");
  CHECK_ERROR(recurrent(x, {running_sum()}), ShapeError, "the recurrent kernel", "[1, 4]");
  CHECK_ERROR(recurrent(zeros({2, 3, 5}), {running_sum()}, simple), ShapeError, "the kernel", "[5, 1]");
  CHECK_ERROR(recurrent(x, {running_sum()}, {.cell = CellKind::simple, .mask = ones({2, 3})}), TypeError, "the mask");
  RecurrentDirection direction = running_sum();
  direction.initial_state = {zeros({3, 1})};
  CHECK_ERROR(recurrent(x, {direction}, simple), ShapeError, "the initial state", "[2, 1]");
  CHECK_ERROR(recurrent(x, {direction}), ValueError, "2 initial states");
}

}  // namespace tinyml::testing
