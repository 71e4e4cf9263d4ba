// Tensor: a cheap handle to an n-dimensional array whose values never change.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tinyml/core/allocator.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/tensor_view.hpp"

namespace tinyml {

struct Slice;
class Subscript;

namespace detail {
struct TensorData;
struct TensorAccess;

/// A span that keeps its elements alive.
template <typename T>
struct KeptValues : std::span<const T> {
  std::shared_ptr<const void> owner;
};

/// A view that does so.
struct KeptView : TensorView {
  std::shared_ptr<const void> owner;
};
}  // namespace detail

/// Copies share their elements, and may be read from any number of threads.
///
/// A default-constructed tensor is undefined: it stands for "none", and every query but `defined` throws StateError.
/// While a function is traced or a functional model is wired, tensors have a dtype and a shape but no value yet, and
/// reading their elements throws TraceError.
class Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor();  // Not inline, since code that composes ops ends many temporaries.
  /// Only a named tensor can be assigned: `t[0] = x` would change nothing. See `index_update`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  [[nodiscard]] bool defined() const { return data_ != nullptr; }
  [[nodiscard]] bool has_value() const;

  [[nodiscard]] const TensorSpec& spec() const;
  [[nodiscard]] DType dtype() const { return spec().dtype; }
  [[nodiscard]] const Shape& shape() const { return spec().shape; }
  [[nodiscard]] int rank() const { return shape().rank(); }
  /// The size of one axis; a negative axis counts from the end.
  [[nodiscard]] std::int64_t dim(int axis) const { return shape().at(axis); }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return spec().size(); }

  /// The pointer and strides of the elements, valid while this tensor or a copy of it lives.
  [[nodiscard]] const TensorView& view() const&;
  /// Those of a temporary live as long as the result. Those of `variable.value()` also stay with the variable until it
  /// is assigned.
  [[nodiscard]] detail::KeptView view() const&& { return {view(), kept_elements()}; }
  /// The same values, row-major with no gaps: this tensor if it is so already, or else a copy.
  [[nodiscard]] Tensor contiguous() const;

  /// The only element, converted to `T`. Throws ShapeError unless there is exactly one.
  template <Element T>
  [[nodiscard]] T item() const {
    T value{};
    read_item(dtype_of<T>, &value);
    return value;
  }
  /// One element, converted to `T`; negative indices count from the end. Throws IndexError.
  template <Element T>
  [[nodiscard]] T at(const Shape& index) const {
    T value{};
    read_at(index, dtype_of<T>, &value);
    return value;
  }
  /// All elements in row-major order, converted to `T`.
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<std::uint8_t> bytes(static_cast<std::size_t>(size()));
      read_all(DType::boolean, bytes.data());
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> result(static_cast<std::size_t>(size()));
      read_all(dtype_of<T>, result.data());
      return result;
    }
  }
  /// The elements without a copy, for as long as this tensor or a copy of it lives. Throws TypeError unless `T` is
  /// the dtype, and StateError unless they are contiguous.
  template <Element T>
  [[nodiscard]] std::span<const T> values() const& {
    return {static_cast<const T*>(contiguous_pointer(dtype_of<T>)), static_cast<std::size_t>(size())};
  }
  /// Those of a temporary live as long as the result, so a loop can go over them.
  template <Element T>
  [[nodiscard]] detail::KeptValues<T> values() const&& {
    return {{values<T>()}, kept_elements()};
  }

  /// One entry of the first axis, as a view: [n, ...] -> [...]. A negative index counts from the end.
  [[nodiscard]] Tensor operator[](std::int64_t index) const;
  /// The entries of the first axis at `indices`, or those of the leading axes where a bool mask is true.
  [[nodiscard]] Tensor operator[](const Tensor& indices) const;
  /// A stretch of the first axis, as a view: `x[Slice{1, 3}]`.
  [[nodiscard]] Tensor operator[](const Slice& range) const;
  /// NumPy's `x[i, j]` is `x[{i, j}]`; see `ops/subscript.hpp`.
  [[nodiscard]] Tensor operator[](std::initializer_list<Subscript> subscripts) const;
  /// `x[newaxis]` and `x[ellipsis]`.
  template <typename Kind, Kind Of>
    requires std::is_enum_v<Kind>
  [[nodiscard]] Tensor operator[](std::integral_constant<Kind, Of> marker) const {
    return (*this)[{marker}];
  }

 private:
  friend struct detail::TensorAccess;

  void read_item(DType as, void* destination) const;
  void read_at(const Shape& index, DType as, void* destination) const;
  void read_all(DType as, void* destination) const;
  [[nodiscard]] const void* contiguous_pointer(DType as) const;
  [[nodiscard]] std::shared_ptr<const void> kept_elements() const;

  std::shared_ptr<const detail::TensorData> data_;
};

using Tensors = std::vector<Tensor>;

/// A parameter that takes one tensor, a braced list or a vector, without copying. It owns nothing, so never store it.
class TensorSpan : public std::span<const Tensor> {
 public:
  TensorSpan() = default;
  TensorSpan(const Tensor& tensor) : span(&tensor, 1) {}
  TensorSpan(std::initializer_list<Tensor> tensors) : span(tensors.begin(), tensors.size()) {}
  TensorSpan(std::span<const Tensor> tensors) : span(tensors) {}
  template <typename Allocator>
  TensorSpan(const std::vector<Tensor, Allocator>& tensors) : span(tensors) {}

  [[nodiscard]] Tensors to_vector() const { return {begin(), end()}; }
};

/// The dtype, the shape and the values, with the middle of long axes left out.
[[nodiscard]] std::string to_string(const Tensor& tensor);

namespace detail {

/// As `to_string`, with each element in one of fmt's number formats, such as ".3f". Throws ValueError for a bad one.
[[nodiscard]] std::string formatted_tensor(const Tensor& tensor, std::string_view spec);
/// The same with the stream's width, precision and notation.
void write_tensor(std::ostream& stream, const Tensor& tensor);

/// With a number format, a tensor of rank 0 is a bare number.
struct TensorFormatter : SpecFormatter {
  fmt::format_context::iterator format(const Tensor& tensor, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", formatted_tensor(tensor, spec(context)));
  }
};

template <typename T>
inline constexpr bool streams_as_tensor = std::is_same_v<T, Tensor>;

}  // namespace detail

/// The stream's width, precision and notation apply to each element.
template <typename T>
  requires detail::streams_as_tensor<T>
std::ostream& operator<<(std::ostream& stream, const T& tensor) {
  detail::write_tensor(stream, tensor);
  return stream;
}

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::Tensor> : tinyml::detail::TensorFormatter {};
