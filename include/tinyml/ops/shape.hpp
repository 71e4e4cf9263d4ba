// Ops that rearrange elements. They take every dtype, follow NumPy, and count a negative axis from the end.
// Those called views share their input's memory. Sizes or axes that do not fit throw ShapeError.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// The same elements, in row-major order, with another shape. One size may be -1, to be inferred. A view where the
/// strides allow it.
[[nodiscard]] Tensor reshape(const Tensor& x, const Shape& shape, const CallSite& site = {});
/// Merges the axes from `first_axis` to `last_axis` into one: `flatten(x, 1)` keeps the batch axis.
[[nodiscard]] Tensor flatten(const Tensor& x, int first_axis = 0, int last_axis = -1, const CallSite& site = {});
/// Cuts one axis into several, of which one size may be -1: `unflatten(x, -1, {heads, -1})`.
[[nodiscard]] Tensor unflatten(const Tensor& x, int axis, const Shape& sizes, const CallSite& site = {});
/// A view with new axes of size 1, at these places of the result.
[[nodiscard]] Tensor expand_dims(const Tensor& x, const Axes& axes, const CallSite& site = {});
/// A view without these axes, which must have size 1; by default, without all that have.
[[nodiscard]] Tensor squeeze(const Tensor& x, const Axes& axes = {}, const CallSite& site = {});

/// A view whose axis i is axis `permutation[i]` of `x`; by default, the axes are reversed.
[[nodiscard]] Tensor transpose(const Tensor& x, const Axes& permutation = {}, const CallSite& site = {});
/// A view with two axes exchanged.
[[nodiscard]] Tensor swapaxes(const Tensor& x, int axis1, int axis2, const CallSite& site = {});
/// A view with the `source` axes moved to `destination`; the others keep their order.
[[nodiscard]] Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination, const CallSite& site = {});

/// A view that repeats `x` along new leading axes and along those of size 1. A size of -1 keeps that of `x`.
[[nodiscard]] Tensor broadcast_to(const Tensor& x, const Shape& shape, const CallSite& site = {});
/// A view with the order reversed along `axes`; by default, along all.
[[nodiscard]] Tensor flip(const Tensor& x, const Axes& axes = {}, const CallSite& site = {});

/// Python's `start:stop:step`: `{}` is the whole axis, `{2, 5}` is 2:5, `{.stop = -1}` is :-1, and `{.step = -1}` is
/// ::-1. Negative bounds count from the end, and bounds past either end are clamped.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

/// A view of part of each leading axis: `slice(x, {{}, {1, -1}})` is x[:, 1:-1]. Throws ValueError for a step of 0.
[[nodiscard]] Tensor slice(const Tensor& x, const std::vector<Slice>& slices, const CallSite& site = {});
/// A view of part of one axis: `slice(x, -1, {0, 3})` is x[..., 0:3].
[[nodiscard]] Tensor slice(const Tensor& x, int axis, const Slice& range, const CallSite& site = {});

/// Joins tensors along an axis that they have; their other sizes must match. Mixed dtypes are promoted.
[[nodiscard]] Tensor concatenate(TensorSpan tensors, int axis = 0, const CallSite& site = {});
/// Joins tensors of one shape along a new axis.
[[nodiscard]] Tensor stack(TensorSpan tensors, int axis = 0, const CallSite& site = {});
/// The inverse of `stack`.
[[nodiscard]] Tensors unstack(const Tensor& x, int axis = 0, const CallSite& site = {});

/// Cuts an axis into `sections` equal parts.
[[nodiscard]] Tensors split(const Tensor& x, std::int64_t sections, int axis = 0, const CallSite& site = {});
/// Cuts an axis before each of `indices`, which must not decrease: {2, 5} gives [:2], [2:5] and [5:].
[[nodiscard]] Tensors split(const Tensor& x, const std::vector<std::int64_t>& indices, int axis = 0,
                            const CallSite& site = {});
/// Keeps `{2}` a list of one index.
[[nodiscard]] inline Tensors split(const Tensor& x, std::initializer_list<std::int64_t> indices, int axis = 0,
                                   const CallSite& site = {}) {
  return split(x, std::vector<std::int64_t>(indices), axis, site);
}

/// How `pad` extends `a b c`.
enum class PadMode : std::uint8_t {
  constant,   ///< 0 0 | a b c | 0 0
  reflect,    ///< c b | a b c | b a
  symmetric,  ///< b a | a b c | c b
  edge,       ///< a a | a b c | c c
  wrap,       ///< b c | a b c | a b
};

/// NumPy's name for the mode.
[[nodiscard]] std::string_view to_string(PadMode mode);

struct PadWidth {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

struct PadOptions {
  PadMode mode = PadMode::constant;
  double constant_values = 0;
};

/// Extends each axis: `pad(x, {{0, 0}, {1, 2}})`. One width alone is for all axes. Throws ValueError if one is
/// negative.
[[nodiscard]] Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const PadOptions& options = {},
                         const CallSite& site = {});

/// Repeats all of `x` along each axis. The shorter of `repeats` and the shape gets leading ones.
[[nodiscard]] Tensor tile(const Tensor& x, const Shape& repeats, const CallSite& site = {});
/// Repeats each entry of an axis: `a b` becomes `a a b b`. Without an axis, `x` is flattened first.
[[nodiscard]] Tensor repeat(const Tensor& x, std::int64_t repeats, std::optional<int> axis = {},
                            const CallSite& site = {});
/// Moves entries `shift` places towards the end of each of `axes`, wrapping around. Without axes, it moves them through
/// the flattened tensor.
[[nodiscard]] Tensor roll(const Tensor& x, std::int64_t shift, const Axes& axes = {}, const CallSite& site = {});

/// Zeroes what is above diagonal `k` of the last two axes; a positive `k` is above the main diagonal.
[[nodiscard]] Tensor tril(const Tensor& x, std::int64_t k = 0, const CallSite& site = {});
/// Zeroes what is below diagonal `k`.
[[nodiscard]] Tensor triu(const Tensor& x, std::int64_t k = 0, const CallSite& site = {});

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::PadMode> : tinyml::detail::ToStringFormatter<tinyml::PadMode> {};
