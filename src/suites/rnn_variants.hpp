// One recurrence, h' = tanh(concatenate(x, h) W + b), written in each of the ways that suite `rnn` compares.
#pragma once
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "tinyml/tinyml.hpp"

namespace tinyml::cli {

struct PlainCell {
  Variable kernel;  ///< [features + units, units].
  Variable bias;

  [[nodiscard]] std::int64_t units() const { return bias.size(); }
  [[nodiscard]] Tensor operator()(const Tensor& x, const Tensor& h) const {
    return tanh(matmul(concatenate({x, h}, 1), kernel) + bias);
  }
};

/// x [batch, steps, features] and lengths [batch] -> the outputs [batch, steps, units] and the last state. A row past
/// its length gives zeros and keeps its state.
using DynamicRnn = std::function<std::pair<Tensor, Tensor>(const Tensor& x, const Tensor& lengths)>;

inline std::pair<Tensor, Tensor> dynamic_eager(const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
  const Tensor inputs = transpose(x, {1, 0, 2});
  Tensor state = zeros({x.dim(0), cell.units()});
  Tensors outputs;
  const int steps = max(lengths).item<int>();
  for (int t = 0; t < steps; ++t) {
    const Tensor next = cell(inputs[t], state);
    const Tensor active = expand_dims(t < lengths, 1);
    outputs.push_back(where(active, next, 0.0f));
    state = where(active, next, state);
  }
  while (std::ssize(outputs) < x.dim(1)) outputs.push_back(zeros_like(state));
  return {transpose(stack(outputs), {1, 0, 2}), state};
}

inline std::pair<Tensor, Tensor> dynamic_handwritten(const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
  const Tensor inputs = transpose(x, {1, 0, 2});
  const Tensor steps = max(lengths);
  const Shape shape{x.dim(0), cell.units()};
  const auto [taken, state, outputs] =
      while_loop([&](const Tensor& t, const Tensor& /*h*/, const TensorArray& /*written*/) { return t < steps; },
                 [&](const Tensor& t, const Tensor& h, TensorArray written) {
                   const Tensor next = cell(inputs[t], h);
                   const Tensor active = expand_dims(t < lengths, 1);
                   written.write(t, where(active, next, 0.0f));
                   return std::tuple{t + 1, where(active, next, h), written};
                 },
                 std::tuple{scalar(0), zeros(shape), TensorArray(x.dim(1), shape)});
  return {transpose(outputs.stack(), {1, 0, 2}), state};
}

inline std::pair<Tensor, Tensor> dynamic_autograph(const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
  const Tensor inputs = transpose(x, {1, 0, 2});
  Tensor state = zeros({x.dim(0), cell.units()});
  TensorArray outputs(x.dim(1), state.shape());
  for (const Tensor& t : loop(max(lengths), state, outputs)) {
    const Tensor next = cell(inputs[t], state);
    const Tensor active = expand_dims(t < lengths, 1);
    outputs.write(t, where(active, next, 0.0f));
    state = where(active, next, state);
  }
  return {transpose(outputs.stack(), {1, 0, 2}), state};
}

/// The library's own layer, with the cell's weights.
inline auto dynamic_official(const PlainCell& cell) {
  const layers::RNN layer({.cell = layers::SimpleRNNCell({.units = cell.units()}),
                           .return_sequences = true,
                           .return_state = true,
                           .zero_output_for_mask = true});
  const std::int64_t features = cell.kernel.shape().front() - cell.units();
  static_cast<void>(layer.call_all(zeros({1, 1, features})));
  const Tensors kernels = split(cell.kernel, {features});
  layer->set_weights({kernels[0], kernels[1], cell.bias});
  return [layer, units = cell.units()](const Tensor& x, const Tensor& lengths) {
    const Tensors results =
        layer.call_all(x, {.tensors = {{"initial_state", {zeros({x.dim(0), units})}}, {"lengths", {lengths}}}});
    return std::pair{results[0], results[1]};
  };
}

/// The minimal variants take max(lengths) steps with no mask, and give only the last state.
inline Tensor minimal_eager(const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
  const Tensor inputs = transpose(x, {1, 0, 2});
  Tensor state = zeros({x.dim(0), cell.units()});
  const int steps = max(lengths).item<int>();
  for (int t = 0; t < steps; ++t) state = cell(inputs[t], state);
  return state;
}

inline Tensor minimal_handwritten(const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
  const Tensor inputs = transpose(x, {1, 0, 2});
  const Tensor steps = max(lengths);
  return while_loop([&](const Tensor& t, const Tensor& /*h*/) { return t < steps; },
                    [&](const Tensor& t, const Tensor& h) { return std::pair{t + 1, cell(inputs[t], h)}; },
                    std::pair{scalar(0), zeros({x.dim(0), cell.units()})})
      .second;
}

inline Tensor minimal_autograph(const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
  const Tensor inputs = transpose(x, {1, 0, 2});
  Tensor state = zeros({x.dim(0), cell.units()});
  for (const Tensor& t : loop(max(lengths), state)) state = cell(inputs[t], state);
  return state;
}

/// The same, written against NumPy's names, which `Np` binds to some array library.
template <typename Np, typename Array, typename Integers>
Array minimal_numpy(const Array& x, const Array& kernel, const Array& bias, Array state, const Integers& lengths) {
  const Array inputs = Np::transpose(x, {1, 0, 2});
  for (const auto& t : Np::range(Np::amax(lengths), state)) {
    state = Np::tanh(Np::dot(Np::concatenate(Np::take(inputs, t), state, 1), kernel) + bias);
  }
  return state;
}

struct TinymlNumpy {
  static Tensor transpose(const Tensor& x, const Axes& axes) { return tinyml::transpose(x, axes); }
  static Tensor amax(const Tensor& x) { return max(x); }
  static LoopRange range(const Tensor& count, Tensor& carried) { return loop(count, carried); }
  static Tensor take(const Tensor& x, const Tensor& index) { return x[index]; }
  static Tensor concatenate(const Tensor& a, const Tensor& b, int axis) { return tinyml::concatenate({a, b}, axis); }
  static Tensor dot(const Tensor& a, const Tensor& b) { return matmul(a, b); }
  static Tensor tanh(const Tensor& x) { return tinyml::tanh(x); }
};

/// The arguments of `minimal_numpy` in the host's own memory.
struct HostArrays {
  HostArrays(const PlainCell& cell, const Tensor& inputs, const Tensor& counts)
      : x_shape(inputs.shape()),
        x(inputs.to_vector<float>()),
        kernel(cell.kernel.value().to_vector<float>()),
        bias(cell.bias.value().to_vector<float>()),
        state(static_cast<std::size_t>(inputs.dim(0) * cell.units())),
        lengths(counts.to_vector<std::int32_t>()) {}

  /// Calls `minimal_numpy`, or a compiled function of it.
  template <typename Callable>
  [[nodiscard]] Tensor feed(const Callable& callable) const {
    const std::int64_t units = std::ssize(bias);
    return callable(borrow(x.data(), x_shape), borrow(kernel.data(), {x_shape.back() + units, units}),
                    borrow(bias.data(), {units}), borrow(state.data(), {x_shape.front(), units}),
                    borrow(lengths.data(), {std::ssize(lengths)}));
  }

  Shape x_shape;
  std::vector<float> x;
  std::vector<float> kernel;
  std::vector<float> bias;
  std::vector<float> state;
  std::vector<std::int32_t> lengths;
};

}  // namespace tinyml::cli
