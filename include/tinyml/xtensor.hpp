// Exchange with xtensor. It also includes xtensor's containers, maths and views, wherever this version keeps them.
// `tinyml.hpp` leaves it out, because xtensor is slow to compile.
#pragma once
#if __has_include(<xtensor/containers/xarray.hpp>)  // 0.26 and later.
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/core/xvectorize.hpp>
#include <xtensor/views/xstrided_view.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xarray.hpp>
#include <xtensor/xmath.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xstrided_view.hpp>
#include <xtensor/xtensor.hpp>
#include <xtensor/xvectorize.hpp>
#include <xtensor/xview.hpp>
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "tinyml/core/creation.hpp"
#include "tinyml/platform/compiler.hpp"

#if TINYML_CLANG_MAJOR >= 19 && XTENSOR_VERSION_MAJOR == 0 && XTENSOR_VERSION_MINOR < 26
// To these compilers, two of xtensor's own specializations fit its shapes and strides equally well.
template <typename X>
struct xt::rebind_container<X, xt::svector<std::size_t>> {
  using type = svector<X>;
};
template <typename X>
struct xt::rebind_container<X, xt::svector<std::ptrdiff_t>> {
  using type = svector<X>;
};
#endif

namespace tinyml {

namespace detail {

/// The element type that holds values of `T`: itself if it can, else int64 or float64.
template <typename T>
using ElementFor = std::conditional_t<Element<T>, T, std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>;

[[nodiscard]] inline xt::dynamic_shape<std::size_t> xtensor_shape(const Shape& shape) {
  xt::dynamic_shape<std::size_t> sizes;
  for (const std::int64_t size : shape) sizes.push_back(static_cast<std::size_t>(size));
  return sizes;
}

/// Row-major memory as an xtensor of any rank. `T` may be const.
template <typename T>
[[nodiscard]] auto adapt_memory(T* elements, const Shape& shape) {
  return xt::adapt(static_cast<T*>(elements), static_cast<std::size_t>(shape.elements()), xt::no_ownership(),
                   xtensor_shape(shape));
}

}  // namespace detail

/// Evaluates any xtensor expression into a new tensor. An element type that no dtype has becomes int64 or float64.
template <typename Expression>
[[nodiscard]] Tensor from_xtensor(const xt::xexpression<Expression>& expression) {
  using T = detail::ElementFor<std::remove_cv_t<typename Expression::value_type>>;
  const Expression& source = expression.derived_cast();
  Shape shape;
  for (const auto size : source.shape()) shape.push_back(static_cast<std::int64_t>(size));
  TensorBuilder result(shape, dtype_of<T>);
  auto element = source.template cbegin<xt::layout_type::row_major>();
  for (T& value : result.values<T>()) {
    value = static_cast<T>(*element);
    ++element;
  }
  return std::move(result).build();
}

/// A read-only xtensor expression over the elements of `tensor`, whatever its strides, without a copy. It keeps the
/// elements alive. Throws TypeError unless `T` is the dtype.
template <Element T>
[[nodiscard]] auto as_xtensor(const Tensor& tensor) {
  const TensorView& view = tensor.view();
  if (view.dtype() != dtype_of<T>) {
    throw TypeError("as_xtensor: expected a tensor of {}, got {}; cast it first", dtype_of<T>, view.spec);
  }
  // xtensor wants the whole range of memory that the view spans, and a stride of 0 along an axis of size 1.
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  xt::dynamic_shape<std::ptrdiff_t> strides;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const std::int64_t stride = view.shape()[axis] == 1 || view.size() == 0 ? 0 : view.strides[axis];
    (stride < 0 ? lowest : highest) += stride * (view.shape()[axis] - 1);
    strides.push_back(stride);
  }
  const std::size_t extent = view.size() == 0 ? 0 : static_cast<std::size_t>(highest - lowest + 1);
  return xt::strided_view(xt::adapt_smart_ptr(view.data<T>() + lowest, xt::dynamic_shape<std::size_t>{extent},
                                              std::make_shared<const Tensor>(tensor)),
                          detail::xtensor_shape(view.shape()), std::move(strides), static_cast<std::size_t>(-lowest),
                          xt::layout_type::dynamic);
}

/// For an op's `reference`: one of its inputs, which are contiguous there. Unchecked: `T` must be the dtype's type.
template <Element T>
[[nodiscard]] auto as_xtensor(const TensorView& input) {
  return detail::adapt_memory(input.data<T>(), input.shape());
}

/// For an op's `reference`: an output, to be assigned an expression of the same shape with `xt::noalias`.
template <Element T>
[[nodiscard]] auto as_xtensor(const OutputView& output) {
  return detail::adapt_memory(output.data<T>(), output.shape());
}

}  // namespace tinyml
