// Convolution by Winograd's methods, which take a fraction of the multiply-adds. They round a few times as much as a
// plain sum, and the last bits of an output depend on all inputs of its tile.
#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "backends/cpu/kernels/gemm/pack.hpp"
#include "backends/cpu/kernels/winograd/winograd_guard.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

struct WinogradMethod {
  std::string_view name;
  /// In multiply-adds of vectors; none if it does not apply. With `transforms_filter`, that is done on every call.
  std::optional<double> (*work)(const ConvShape& shape, bool transforms_filter);

  std::int64_t (*filter_floats)(const ConvShape& shape);
  /// With `flipped`, the shape is `reversed` and the filter is that of the original.
  void (*transform_filter)(const ConvShape& shape, const float* filter, bool flipped, float* transformed,
                           Workers workers);

  std::int64_t (*scratch_bytes)(const ConvShape& shape, Workers workers);
  /// `y` may not be the addend.
  void (*convolve)(const ConvShape& shape, const float* x, const float* transformed, float* y, const Epilogue& epilogue,
                   std::byte* scratch, Workers workers);

  std::int64_t (*filter_gradient_scratch_bytes)(const ConvShape& shape, Workers workers);
  void (*filter_gradient)(const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch,
                          Workers workers);
};

/// F(4x4, 3x3), for 3x3 windows. It saves the most, but only many channels pay for its transforms.
extern const WinogradMethod winograd_squares;
/// F(9 - r, r) along the width alone, for windows that are r = 3 to 7 wide, with any height and dilation.
extern const WinogradMethod winograd_rows;

/// The faster of the two, or null if a direct convolution is about as fast.
[[nodiscard]] const WinogradMethod* fastest_winograd(const ConvShape& shape, bool transforms_filter);

/// Whether an axis may be time, with no output to depend on a later input, not even in its last bit. Either its padding
/// comes before it, or the window slides along it alone, with no padding: the caller may have put the past there.
[[nodiscard]] bool may_be_causal(const ConvShape& shape);

// What the methods share.

/// An odd number of cache lines, so that the points of a tile do not compete for one set of the cache.
[[nodiscard]] constexpr std::int64_t staggered(std::int64_t floats) { return (divide_up(floats, 16) | 1) * 16; }

/// A transformed filter starts with the plain one, packed, for the outputs that are computed directly. Its points
/// follow.
[[nodiscard]] inline std::int64_t plain_filter_floats(const ConvShape& shape) {
  return round_up(shape.patch_size() * round_up(shape.filters, tile_shape().lanes), 16);
}

/// Packs one panel of one tap, as channels by filters: into the plain filter, and into `copy`.
void pack_filter_tap(const ConvShape& shape, const float* filter, bool flipped, std::int64_t tap, const Panels& panels,
                     std::int64_t panel, float* plain, float* copy);

/// From two classes that are made from a shape, scratch memory and workers, and have `scratch_bytes` and `run`. The
/// first also has `tile`.
template <typename Forward, typename FilterGradient>
[[nodiscard]] constexpr WinogradMethod make_winograd_method(
    std::string_view name, decltype(WinogradMethod::work) work, decltype(WinogradMethod::filter_floats) filter_floats,
    decltype(WinogradMethod::transform_filter) transform_filter) {
  return {
      name,
      work,
      filter_floats,
      transform_filter,
      [](const ConvShape& shape, Workers workers) {
        return std::max(Forward(shape, nullptr, workers).scratch_bytes(), mending_scratch_bytes(shape, workers));
      },
      [](const ConvShape& shape, const float* x, const float* transformed, float* y, const Epilogue& epilogue,
         std::byte* scratch, Workers workers) {
        const Forward forward(shape, scratch, workers);
        forward.run(x, transformed + plain_filter_floats(shape), y, epilogue, workers);
        mend_outputs(shape, forward.tile(), x, transformed, y, epilogue, scratch, workers);
      },
      [](const ConvShape& shape, Workers workers) {
        return std::max(FilterGradient(shape, nullptr, workers).scratch_bytes(),
                        filter_mending_scratch_bytes(shape, workers));
      },
      [](const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch, Workers workers) {
        FilterGradient(shape, scratch, workers).run(x, dy, dfilter, workers);
        mend_filter_gradient(shape, x, dy, dfilter, scratch, workers);
      }};
}

}  // namespace tinyml::kernels
