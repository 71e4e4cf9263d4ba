// The definitions of the elementwise primitives, one element at a time.
#pragma once
#include <cstdint>

#include "ops/elementwise/elementwise_function.hpp"

namespace tinyml::detail {

/// Arguments past the function's arity are ignored. Truth is 1 or 0, and `cast` returns its argument.
[[nodiscard]] double evaluate(ElementFunction function, double a, double b, double c);

/// The same for the functions that take integers. Overflow wraps around.
[[nodiscard]] std::int64_t evaluate(ElementFunction function, std::int64_t a, std::int64_t b, std::int64_t c);

}  // namespace tinyml::detail
