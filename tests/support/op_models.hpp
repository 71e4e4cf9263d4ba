// Puts a function of tensors into a model, and that into a Runner.
#pragma once
#include <catch2/catch.hpp>

#include "support/check_op.hpp"
#include "support/heap_counter.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {

/// A functional model of `op`, whose inputs are those given but for an open first size.
inline Model model_of_op(const OpUnderTest& op, const Tensors& inputs) {
  Tensors symbols;
  for (const Tensor& x : inputs) symbols.push_back(Input({.shape = x.shape().slice(1), .dtype = x.dtype()}));
  return {symbols, op(symbols)};
}

/// A Runner takes `op`, allocates nothing, and gives its one output as eager code does.
inline void check_in_runner(const OpUnderTest& op, const Tensors& inputs) {
  TensorSpecs specs;
  std::vector<InputBuffer> buffers;
  for (const Tensor& x : inputs) {
    REQUIRE(x.view().is_contiguous());
    specs.push_back(x.spec());
    buffers.emplace_back(x.view().pointer, static_cast<std::size_t>(x.size()), x.dtype());
  }
  const Tensor expected = op(inputs).front();
  TensorBuilder actual(expected.shape(), expected.dtype());
  const OutputBuffer output(actual.view().pointer, static_cast<std::size_t>(expected.size()), expected.dtype());
  Runner runner(model_of_op(op, inputs), specs);
  RunStatus status = RunStatus::stale;
  CHECK(heap_allocations_in([&] { status = runner.run_all(buffers, std::span(&output, 1)); }) == 0);
  REQUIRE(status == RunStatus::ok);
  CHECK_THAT(std::move(actual).build(), AllClose(expected));
}

}  // namespace tinyml::testing
