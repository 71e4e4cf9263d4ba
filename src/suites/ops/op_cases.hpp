// The cases of suite `ops`: one eager call of each public op. tests/peers/torch_ops.py has the same calls in PyTorch.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "tinyml/core/tensor.hpp"

namespace tinyml::cli {

/// One input of a case. Its elements are spread evenly over a range, in no order.
struct OpInput {
  struct Range {
    double low = 0;
    double high = 0;
  };

  Shape shape{256, 1024};
  Range reals{-3, 3};
  Range integers{-100, 100};
  std::optional<DType> dtype{};  ///< By default, that of the case.

  [[nodiscard]] static OpInput of(const Shape& shape) { return {.shape = shape}; }
  [[nodiscard]] static OpInput within(double low, double high, const Shape& shape = {256, 1024}) {
    return {shape, {low, high}, {1, 8}};
  }
  [[nodiscard]] static OpInput positive(const Shape& shape = {256, 1024}) { return within(0.5, 4, shape); }
  [[nodiscard]] static OpInput indices(const Shape& shape, double count) {
    return {.shape = shape, .integers = {0, count}, .dtype = DType::int32};
  }
  [[nodiscard]] static OpInput truths() { return {.integers = {0, 2}, .dtype = DType::boolean}; }
};

enum class OpDtypes : std::uint8_t { reals, numbers, integers };

struct OpCase {
  /// The function's name, and after a dot what sets this call apart from its others.
  const char* name;
  OpDtypes dtypes;
  std::vector<OpInput> inputs;
  Tensor (*call)(const Tensors& inputs);
};

[[nodiscard]] std::vector<OpCase> elementwise_cases();
[[nodiscard]] std::vector<OpCase> array_cases();
[[nodiscard]] std::vector<OpCase> network_cases();

}  // namespace tinyml::cli

/// A row of a table of cases. In the expression, `x` is the list of inputs.
#define TINYML_OP_CASE(name, dtypes, inputs, ...)                               \
  OpCase {                                                                      \
    name, OpDtypes::dtypes, std::vector<OpInput> inputs,                        \
        []([[maybe_unused]] const Tensors& x) -> Tensor { return __VA_ARGS__; } \
  }
