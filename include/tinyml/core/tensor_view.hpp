// What an op sees of a tensor: its dtype and shape, and for running, a pointer to its elements.
#pragma once
#include <cstdint>
#include <span>
#include <string>

#include "tinyml/core/dtype.hpp"
#include "tinyml/core/shape.hpp"

namespace tinyml {

struct TensorSpec {
  DType dtype = DType::float32;
  Shape shape{};

  [[nodiscard]] int rank() const { return shape.rank(); }
  [[nodiscard]] std::int64_t size() const { return shape.elements(); }
  /// Throws ShapeError if the count overflows.
  [[nodiscard]] std::int64_t bytes() const;
  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

/// Elements to read. It owns nothing.
struct TensorView {
  TensorSpec spec{};
  Strides strides{};
  const void* pointer = nullptr;  ///< To the element whose indices are all 0.

  [[nodiscard]] DType dtype() const { return spec.dtype; }
  [[nodiscard]] const Shape& shape() const { return spec.shape; }
  [[nodiscard]] std::int64_t size() const { return spec.size(); }
  /// Whether the elements are row-major with no gaps.
  [[nodiscard]] bool is_contiguous() const;
  /// Unchecked: `T` must be the dtype's type.
  template <typename T>
  [[nodiscard]] const T* data() const {
    return static_cast<const T*>(pointer);
  }
};

/// Elements to write, row-major with no gaps, and uninitialized. It owns nothing.
struct OutputView {
  TensorSpec spec{};
  void* pointer = nullptr;

  [[nodiscard]] DType dtype() const { return spec.dtype; }
  [[nodiscard]] const Shape& shape() const { return spec.shape; }
  [[nodiscard]] std::int64_t size() const { return spec.size(); }
  /// Unchecked: `T` must be the dtype's type.
  template <typename T>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(pointer);
  }
};

/// "float32[2, 3]".
[[nodiscard]] std::string to_string(const TensorSpec& spec);

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::TensorSpec> : tinyml::detail::ToStringFormatter<tinyml::TensorSpec> {};
template <>
inline constexpr bool tinyml::detail::streams_as_text<tinyml::TensorSpec> = true;
