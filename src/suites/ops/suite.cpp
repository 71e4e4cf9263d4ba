// Suite `ops`. Each record describes its inputs and its result, so that a peer can show that it did the same work.
#include <cmath>

#include "suites/ops/op_cases.hpp"
#include "suites/suites.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::cli {
namespace {

/// A number in [0, 1) for element `index` of input `place`. Any language can compute it.
double scattered(std::size_t index, std::size_t place) {
  std::uint32_t bits = static_cast<std::uint32_t>(index + 1 + (place << 24U)) * 0x9E3779B1U;
  bits = (bits ^ bits >> 15U) * 0x85EBCA6BU;
  return std::ldexp((bits ^ bits >> 13U) >> 8U, -24);
}

void time_op(bench::State& state, const OpCase& op, DType dtype) {
  Tensors inputs;
  Config described = Config::list();
  for (const OpInput& input : op.inputs) {
    const DType own = input.dtype.value_or(dtype);
    const auto [low, high] = is_floating(own) ? input.reals : input.integers;
    std::vector<double> values(static_cast<std::size_t>(input.shape.elements()));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = low + (high - low) * scattered(i, inputs.size());
      values[i] = is_floating(own) ? value : std::floor(value);
    }
    inputs.push_back(cast(tensor(values, input.shape), own));
    described.as_list().push_back(
        Config::object({{"shape", input.shape}, {"dtype", own}, {"low", low}, {"high", high}}));
  }
  // A case that makes a tensor from nothing reads the dtype from this.
  inputs.push_back(zeros({}, dtype));
  const Tensor result = op.call(inputs);
  state.set_extra("inputs", described);
  state.set_extra("result_size", result.size());
  state.set_extra("result_magnitude", sum(abs(cast(result, DType::float64))).item<double>());
  state.time([&] { return op.call(inputs); }, {.warmup = 1, .iterations = state.quick() ? 1 : 0});
}

}  // namespace

void add_ops_suite(bench::Suite& suite) {
  for (const auto cases : {elementwise_cases, array_cases, network_cases}) {
    for (const OpCase& op : cases()) {
      for (const DType dtype : {DType::float32, DType::float64, DType::int32}) {
        if (op.dtypes == (is_floating(dtype) ? OpDtypes::integers : OpDtypes::reals)) continue;
        suite.add(fmt::format("ops/{}/{}", op.name, dtype), [=](bench::State& state) { time_op(state, op, dtype); });
      }
    }
  }
}

}  // namespace tinyml::cli
