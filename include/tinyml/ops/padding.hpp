// What windowed ops (convolution and pooling) share: padding modes and per-axis sizes.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "tinyml/core/shape.hpp"

namespace tinyml {

enum class Padding : std::uint8_t {
  valid,   ///< None: only whole windows count.
  same,    ///< Enough to give ceil(size / stride) outputs; an odd amount puts the extra one at the end.
  causal,  ///< All at the start, so that no output sees a later input. For 1-D convolution.
};

/// Keras's name: "valid", "same" or "causal".
[[nodiscard]] std::string_view to_string(Padding padding);

/// One size for every spatial axis, or one for each: `3` or `{3, 5}`. Empty stands for a default.
class Sizes : public Shape {
 public:
  Sizes() = default;
  Sizes(std::int64_t size) : Shape{size} {}
  Sizes(std::initializer_list<std::int64_t> sizes) : Shape(sizes) {}
  explicit Sizes(const Shape& sizes) : Shape(sizes) {}

  /// One size for each of `axes` axes. Throws ValueError, naming `what`, for another count or a size below 1.
  [[nodiscard]] Shape per_axis(std::string_view what, int axes) const;
};

namespace detail {

/// How a window slides along one axis.
struct WindowPlacement {
  std::int64_t outputs = 0;
  std::int64_t pad_before = 0;
};

/// Throws ShapeError, naming `who`, if the dilated window is larger than the padded input.
[[nodiscard]] WindowPlacement place_window(std::string_view who, std::int64_t input, std::int64_t window,
                                           std::int64_t stride, std::int64_t dilation, Padding padding);

}  // namespace detail
}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::Padding> : tinyml::detail::ToStringFormatter<tinyml::Padding> {};
