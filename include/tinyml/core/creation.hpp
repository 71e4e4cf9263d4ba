// Making tensors from the host's data.
#pragma once
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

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
/// The same, for any layout. Strides count elements.
[[nodiscard]] inline Tensor borrow(const TensorView& view, std::shared_ptr<const void> owner = nullptr) {
  return detail::borrow(view, std::move(owner));
}

[[nodiscard]] Tensor full(const Shape& shape, double value, DType dtype = DType::float32);
[[nodiscard]] inline Tensor zeros(const Shape& shape, DType dtype = DType::float32) { return full(shape, 0, dtype); }
[[nodiscard]] inline Tensor ones(const Shape& shape, DType dtype = DType::float32) { return full(shape, 1, dtype); }
[[nodiscard]] inline Tensor zeros_like(const Tensor& x) { return zeros(x.shape(), x.dtype()); }
[[nodiscard]] inline Tensor ones_like(const Tensor& x) { return ones(x.shape(), x.dtype()); }

/// start, start + step, ... up to but not including `stop`. Throws ValueError for a step of 0.
[[nodiscard]] Tensor arange(double start, double stop, double step = 1, DType dtype = DType::float32);
/// The same for integers, which give int32 by default, as in Keras.
template <std::integral Start, std::integral Stop, std::integral Step = int>
[[nodiscard]] Tensor arange(Start start, Stop stop, Step step = 1, DType dtype = DType::int32) {
  return arange(static_cast<double>(start), static_cast<double>(stop), static_cast<double>(step), dtype);
}
/// 0, 1, ..., count - 1.
[[nodiscard]] Tensor arange(std::int64_t count, DType dtype = DType::int32);

/// Ones on the main diagonal: [rows, columns].
[[nodiscard]] Tensor eye(std::int64_t rows, std::int64_t columns, DType dtype = DType::float32);

}  // namespace tinyml
