// The short-time Fourier transform: frames, a window and `rfft`.
#include "ops/image/patches_op.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/fft.hpp"
#include "tinyml/ops/signal.hpp"

namespace tinyml {

Tensor stft(const Tensor& x, const StftOptions& options, const CallSite& site) {
  const std::int64_t length = options.frame_length;
  const detail::Patches framing{.kernel = Sizes(length).per_axis("stft: frame_length", 1),
                                .strides = Sizes(options.frame_step).per_axis("stft: frame_step", 1),
                                .dilation = {1},
                                .before = {0},
                                .after = {0}};
  if (options.fft_length.value_or(length) < length)
    throw ValueError("stft: the fft_length {} is less than the frame_length {}", *options.fft_length, length);
  if (!is_floating(x.dtype())) throw TypeError("stft: expected a floating dtype, got {}", x.dtype());
  if (options.window.defined() && options.window.shape() != Shape{length})
    throw ShapeError("stft: expected a window [{}], got {}", length, options.window.shape());
  if (x.rank() < 1 || (x.dim(-1) != open_dim && x.dim(-1) + (options.center ? length / 2 * 2 : 0) < length))
    throw ShapeError("stft: expected [..., samples] with room for a frame of {}, got {}", length, x.shape());

  const CallSite step = site.unnamed();
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  widths.back() = {length / 2, length / 2};
  const Tensor samples = options.center ? pad(x, widths, {PadMode::reflect}, step) : x;
  Tensor frames = apply(framing, expand_dims(samples, -1, step), step);
  if (options.window.defined()) frames = multiply(frames, cast(options.window, x.dtype(), step), step);
  return rfft(frames, options.fft_length, site);
}

}  // namespace tinyml
