// The toolkit for reference implementations, which are written in xtensor and compiled for float, double and int64:
//
//   void reference(const KernelCall& call) const {
//     detail::visit_wide(call.input().dtype(), [&]<typename T>() {
//       detail::store<T>(call.output(), detail::load<T>(call.input(0)) * detail::load<T>(call.input(1)));
//     });
//   }
//
// Each distinct expression is slow to compile, for each type. Where one type will do, `load<double>` takes any dtype.
// A fixed rank is cheaper still, and runs faster: `load<T>(x, outer, n, inner)` is an xt::xtensor<T, 3>.
#pragma once
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/strided.hpp"
#include "tinyml/core/op.hpp"
#include "tinyml/xtensor.hpp"

namespace tinyml::detail {

/// Calls `visitor.template operator()<T>()` with the type of a floating dtype, and with int64 for all others.
template <typename Visitor>
void visit_wide(DType dtype, const Visitor& visitor) {
  visit_dtype(dtype, [&]<typename T>() {
    visitor.template operator()<std::conditional_t<is_floating(dtype_of<T>), T, std::int64_t>>();
  });
}

/// A copy of `input`, converted to `T`, with another shape of as many elements.
template <Element T>
[[nodiscard]] xt::xarray<T> load(const TensorView& input, const Shape& shape) {
  xt::xarray<T> result = xt::xarray<T>::from_shape(xtensor_shape(shape));
  if (result.size() != 0) copy_elements(input, dtype_of<T>, result.data());
  return result;
}

/// A copy of `input`, converted to `T`.
template <Element T>
[[nodiscard]] xt::xarray<T> load(const TensorView& input) {
  return load<T>(input, input.shape());
}

/// A copy of `input`, converted to `T`, as an array of fixed rank with these sizes.
template <Element T, typename... Rest>
[[nodiscard]] xt::xtensor<T, 1 + sizeof...(Rest)> load(const TensorView& input, std::int64_t first, Rest... rest) {
  using Array = xt::xtensor<T, 1 + sizeof...(Rest)>;
  Array result(typename Array::shape_type{static_cast<std::size_t>(first), static_cast<std::size_t>(rest)...});
  if (result.size() != 0) copy_elements(input, dtype_of<T>, result.data());
  return result;
}

/// Writes row-major `values`, one for each element of `output`, converted to its dtype.
template <Element T>
void store_elements(const OutputView& output, const T* values) {
  if (output.size() == 0) return;
  copy_elements({{dtype_of<T>, {output.size()}}, {1}, values}, output.dtype(), output.pointer);
}

/// Evaluates `result` as `T`, and writes it converted to the output's dtype. Only its element count must match.
template <Element T>
void store(const OutputView& output, const xt::xarray<T>& result) {
  if (static_cast<std::int64_t>(result.size()) != output.size()) {
    throw ShapeError("a reference gave {} elements for an output of shape {}", result.size(), output.shape());
  }
  store_elements(output, result.data());
}

/// The same for an array of fixed rank.
template <Element T, std::size_t Rank>
void store(const OutputView& output, const xt::xtensor<T, Rank>& result) {
  if (static_cast<std::int64_t>(result.size()) != output.size()) {
    throw ShapeError("a reference gave {} elements for an output of shape {}", result.size(), output.shape());
  }
  store_elements(output, result.data());
}

}  // namespace tinyml::detail
