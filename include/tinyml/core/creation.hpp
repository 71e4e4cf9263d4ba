// Making tensors from the host's data.
#pragma once
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "tinyml/core/detail/nested_values.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// Uninitialized elements to fill in place, which then become a Tensor without a copy.
class TensorBuilder {
 public:
  /// Throws ShapeError for a negative or overflowing size, and MemoryError.
  explicit TensorBuilder(const Shape& shape, DType dtype = DType::float32);
  TensorBuilder(TensorBuilder&&) = default;
  TensorBuilder& operator=(TensorBuilder&&) = default;
  TensorBuilder(const TensorBuilder&) = delete;
  TensorBuilder& operator=(const TensorBuilder&) = delete;
  ~TensorBuilder() = default;

  /// The elements in row-major order. Throws TypeError unless `T` is the dtype.
  template <Element T>
  [[nodiscard]] std::span<T> values() {
    const std::span<const T> elements = tensor_.values<T>();
    return {const_cast<T*>(elements.data()), elements.size()};
  }
  [[nodiscard]] std::span<std::byte> bytes();
  [[nodiscard]] OutputView view();

  /// Ends the writing.
  [[nodiscard]] Tensor build() && { return std::move(tensor_); }

 private:
  Tensor tensor_;
};

namespace detail {
[[nodiscard]] Tensor copy_from(const void* values, std::size_t count, const TensorSpec& spec);
[[nodiscard]] Tensor borrow(const TensorView& view, std::shared_ptr<const void> owner);
void require_count(std::size_t count, const Shape& shape);

/// A copy of nested ranges, with the shape that they have unless another is given.
template <typename T, typename Nested>
[[nodiscard]] Tensor copy_nested(const Nested& values, const Shape* shape) {
  Shape own;
  measure_nested(values, own);
  if (shape != nullptr) require_count(static_cast<std::size_t>(own.elements()), *shape);
  TensorBuilder result(shape != nullptr ? *shape : own, dtype_of<T>);
  flatten_nested(values, own, 0, result.values<T>().data());
  return std::move(result).build();
}

/// Contiguous elements that are still there after the statement, unlike those of a temporary vector.
template <typename Range>
concept Lendable = (std::is_lvalue_reference_v<Range> || std::ranges::enable_borrowed_range<std::remove_cv_t<Range>>) &&
                   Element<RangeEntry<Range>> && requires(Range& values) { values.data() + values.size(); };
}  // namespace detail

/// A copy of `values`, in row-major order. Throws ShapeError unless their count is that of `shape`.
template <Element T>
[[nodiscard]] Tensor tensor(std::span<const T> values, const Shape& shape) {
  return detail::copy_from(values.data(), values.size(), {dtype_of<T>, shape});
}
template <Element T>
[[nodiscard]] Tensor tensor(std::initializer_list<T> values, const Shape& shape) {
  return tensor(std::span<const T>(values.begin(), values.size()), shape);
}
template <Element T>
[[nodiscard]] Tensor tensor(const std::vector<T>& values, const Shape& shape) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<std::uint8_t> bytes(values.begin(), values.end());
    return detail::copy_from(bytes.data(), bytes.size(), {DType::boolean, shape});
  } else {
    return tensor(std::span<const T>(values), shape);
  }
}

/// A vector: `tensor({1.0f, 2.0f})`. The dtype is that of the values, so `1.0` gives float64.
template <Element T>
[[nodiscard]] Tensor tensor(std::initializer_list<T> values) {
  return tensor(values, {static_cast<std::int64_t>(values.size())});
}
template <Element T>
[[nodiscard]] Tensor tensor(const std::vector<T>& values) {
  return tensor(values, {static_cast<std::int64_t>(values.size())});
}

/// Nested lists, up to four deep: `tensor({{1, 2}, {3, 4}})`. Throws ShapeError if those of one level differ in length.
template <Element T>
[[nodiscard]] Tensor tensor(std::initializer_list<std::initializer_list<T>> values) {
  return detail::copy_nested<T>(values, nullptr);
}
template <Element T>
[[nodiscard]] Tensor tensor(std::initializer_list<std::initializer_list<std::initializer_list<T>>> values) {
  return detail::copy_nested<T>(values, nullptr);
}
template <Element T>
[[nodiscard]] Tensor tensor(
    std::initializer_list<std::initializer_list<std::initializer_list<std::initializer_list<T>>>> values) {
  return detail::copy_nested<T>(values, nullptr);
}

/// A copy of an array, a span or another range that has a size, or of such ranges within one another. The dtype is that
/// of the numbers, unless one is named to convert them to: `tensor<float>(doubles)`. Integers that have no dtype, such
/// as `short` and `size_t`, give int32 or int64; ValueError is thrown for one that int64 cannot hold.
template <typename T = void, detail::NestedNumbers<T> Range>
[[nodiscard]] Tensor tensor(const Range& values) {
  return detail::copy_nested<detail::ChosenElement<T, Range>>(values, nullptr);
}
template <typename T = void, detail::NestedNumbers<T> Range>
[[nodiscard]] Tensor tensor(const Range& values, const Shape& shape) {
  return detail::copy_nested<detail::ChosenElement<T, Range>>(values, &shape);
}

/// A copy of as many values as `shape` holds, from a pointer on. Throws ValueError if that is null.
template <typename T = void, typename Pointer>
  requires std::is_pointer_v<Pointer> && detail::NestedNumbers<std::span<std::remove_pointer_t<Pointer>>, T>
[[nodiscard]] Tensor tensor(const Pointer& values, const Shape& shape) {
  if (values == nullptr && shape.elements() != 0) throw ValueError("tensor: the pointer to {} is null", shape);
  std::span all(values, static_cast<std::size_t>(shape.elements()));
  return tensor<detail::ChosenElement<T, decltype(all)>>(all, shape);
}

/// A tensor of rank 0, with the dtype of `value`.
template <Element T>
[[nodiscard]] Tensor scalar(T value) {
  return detail::copy_from(&value, 1, {dtype_of<T>, {}});
}

/// A tensor over the host's own row-major memory, without a copy. The memory must stay alive and unchanged while the
/// tensor or any view of it is in use; `owner`, if given, is released when the last of them is gone.
template <Element T>
[[nodiscard]] Tensor borrow(const T* values, const Shape& shape, std::shared_ptr<const void> owner = nullptr) {
  return detail::borrow({{dtype_of<T>, shape}, detail::contiguous_strides(shape), values}, std::move(owner));
}
/// The same for a vector, an array or a span, which is one axis by default. A temporary vector does not compile. Throws
/// ShapeError unless the count of values is that of `shape`.
template <detail::Lendable Range>
[[nodiscard]] Tensor borrow(Range&& values, const Shape& shape, std::shared_ptr<const void> owner = nullptr) {
  detail::require_count(values.size(), shape);
  return borrow(values.data(), shape, std::move(owner));
}
template <detail::Lendable Range>
[[nodiscard]] Tensor borrow(Range&& values) {
  return borrow(values.data(), {static_cast<std::int64_t>(values.size())});
}
/// The same, for any layout. Strides count elements.
[[nodiscard]] inline Tensor borrow(const TensorView& view, std::shared_ptr<const void> owner = nullptr) {
  return detail::borrow(view, std::move(owner));
}

[[nodiscard]] Tensor full(const Shape& shape, double value, DType dtype = DType::float32);
[[nodiscard]] inline Tensor zeros(const Shape& shape, DType dtype = DType::float32) { return full(shape, 0, dtype); }
[[nodiscard]] inline Tensor ones(const Shape& shape, DType dtype = DType::float32) { return full(shape, 1, dtype); }
[[nodiscard]] inline Tensor zeros_like(const Tensor& x) { return zeros(x.shape(), x.dtype()); }
[[nodiscard]] inline Tensor ones_like(const Tensor& x) { return ones(x.shape(), x.dtype()); }
[[nodiscard]] inline Tensor full_like(const Tensor& x, double value) { return full(x.shape(), value, x.dtype()); }

/// start, start + step, ... up to but not including `stop`. Throws ValueError for a step of 0.
[[nodiscard]] Tensor arange(double start, double stop, double step = 1, DType dtype = DType::float32);
/// The same for integers, which give int32 by default, as in Keras.
template <std::integral Start, std::integral Stop, std::integral Step = int>
[[nodiscard]] Tensor arange(Start start, Stop stop, Step step = 1, DType dtype = DType::int32) {
  return arange(static_cast<double>(start), static_cast<double>(stop), static_cast<double>(step), dtype);
}
/// 0, 1, ..., count - 1.
[[nodiscard]] Tensor arange(std::int64_t count, DType dtype = DType::int32);

struct LinspaceOptions {
  bool endpoint = true;          ///< Whether `stop` is the last number, or would be the next.
  DType dtype = DType::float32;  ///< Integers are rounded down.
};

/// `count` evenly spaced numbers from `start` to `stop`. Throws ValueError for a negative count, or a bound that is not
/// finite.
[[nodiscard]] Tensor linspace(double start, double stop, std::int64_t count = 50, const LinspaceOptions& options = {});

/// Ones on the main diagonal: [rows, columns].
[[nodiscard]] Tensor eye(std::int64_t rows, std::int64_t columns, DType dtype = DType::float32);
/// The identity matrix.
[[nodiscard]] inline Tensor eye(std::int64_t size, DType dtype = DType::float32) { return eye(size, size, dtype); }
/// Ones on diagonal `k`; a positive one is above the main diagonal.
[[nodiscard]] Tensor eye(std::int64_t rows, std::int64_t columns, std::int64_t k, DType dtype = DType::float32);

}  // namespace tinyml
