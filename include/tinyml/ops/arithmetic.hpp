// Elementwise arithmetic. Shapes broadcast as in NumPy, or ShapeError is thrown. The result has the later of the
// operands' dtypes (see `DType` and `Operand`). Integers wrap around on overflow, and NaN propagates.
#pragma once
#include "tinyml/ops/operand.hpp"

namespace tinyml {

/// `x` with another dtype. A real number becomes an integer by dropping its fraction and saturating, and NaN becomes 0.
/// Anything but zero is true. Gradients pass only between floating dtypes.
[[nodiscard]] Tensor cast(const Tensor& x, DType dtype, const CallSite& site = {});

[[nodiscard]] Tensor add(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor subtract(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor multiply(const Operand& a, const Operand& b, const CallSite& site = {});
/// True division: integers give float32.
[[nodiscard]] Tensor divide(const Operand& a, const Operand& b, const CallSite& site = {});
/// a / b, but 0 where b is 0.
[[nodiscard]] Tensor divide_no_nan(const Operand& a, const Operand& b, const CallSite& site = {});
/// The quotient, rounded down. An integer divided by 0 gives 0, as in NumPy. No gradient passes.
[[nodiscard]] Tensor floor_divide(const Operand& a, const Operand& b, const CallSite& site = {});
/// The remainder of `floor_divide`, with the sign of `b`.
[[nodiscard]] Tensor mod(const Operand& a, const Operand& b, const CallSite& site = {});
/// An integer to a negative power gives the real result without its fraction.
[[nodiscard]] Tensor power(const Operand& base, const Operand& exponent, const CallSite& site = {});
/// (a - b)^2.
[[nodiscard]] Tensor squared_difference(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor negative(const Tensor& x, const CallSite& site = {});

/// At a tie, the gradient goes to `a`.
[[nodiscard]] Tensor maximum(const Operand& a, const Operand& b, const CallSite& site = {});
/// At a tie, the gradient goes to `a`.
[[nodiscard]] Tensor minimum(const Operand& a, const Operand& b, const CallSite& site = {});
/// `x` limited to [low, high]. At either bound, the gradient goes to `x`.
[[nodiscard]] Tensor clip(const Operand& x, const Operand& low, const Operand& high, const CallSite& site = {});

[[nodiscard]] inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b, a.location()); }
[[nodiscard]] inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b, a.location()); }
[[nodiscard]] inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b, a.location()); }
[[nodiscard]] inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b, a.location()); }
[[nodiscard]] inline Tensor operator%(const Operand& a, const Operand& b) { return mod(a, b, a.location()); }
[[nodiscard]] Tensor operator-(const Operand& x);

/// These point the handle `a` at a new tensor. Copies of it keep the old values.
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = add(a, b, b.location()); }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = subtract(a, b, b.location()); }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = multiply(a, b, b.location()); }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = divide(a, b, b.location()); }
inline Tensor& operator%=(Tensor& a, const Operand& b) { return a = mod(a, b, b.location()); }

/// These assign the variable, so all its copies change. The result gets its dtype. Throws TypeError if it would lose a
/// fraction by that, and ShapeError if `b` does not broadcast to its shape.
const Variable& operator+=(const Variable& a, const Operand& b);
const Variable& operator-=(const Variable& a, const Operand& b);
const Variable& operator*=(const Variable& a, const Operand& b);
const Variable& operator/=(const Variable& a, const Operand& b);
const Variable& operator%=(const Variable& a, const Operand& b);

}  // namespace tinyml
