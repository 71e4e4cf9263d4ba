// Spectrograms: windows, the short-time Fourier transform and mel filters.
#pragma once
#include <cstdint>
#include <optional>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

struct WindowOptions {
  /// One period of a window that repeats, as spectrograms want it. Otherwise it is symmetric, as NumPy's are.
  bool periodic = true;
  DType dtype = DType::float32;
};

/// These give [length], with PyTorch's numbers. They throw ValueError for a negative length.
[[nodiscard]] Tensor hann_window(std::int64_t length, const WindowOptions& options = {});
[[nodiscard]] Tensor blackman_window(std::int64_t length, const WindowOptions& options = {});
/// alpha - (1 - alpha) * cos(2 pi i / period).
[[nodiscard]] Tensor hamming_window(std::int64_t length, const WindowOptions& options = {}, double alpha = 0.54);

struct StftOptions {
  std::int64_t frame_length = 0;
  std::int64_t frame_step = 0;
  std::optional<std::int64_t> fft_length{};  ///< Each frame is padded at its end to this. By default, `frame_length`.
  Tensor window{};                           ///< [frame_length], by which each frame is multiplied. By default, ones.
  /// Reflects `frame_length / 2` samples onto both ends first, so that frame i is centred on sample i * frame_step.
  bool center = false;
};

/// The `rfft` of each whole frame of real signals: [..., samples] -> [..., frames, fft_length / 2 + 1, 2]. Throws
/// ShapeError if not even one frame fits, and ValueError for a length or a step below 1.
[[nodiscard]] Tensor stft(const Tensor& x, const StftOptions& options, const CallSite& site = {});

struct MelOptions {
  std::int64_t num_mel_bins = 20;
  std::int64_t fft_length = 256;
  std::int64_t sample_rate = 8000;
  double lower_edge_hertz = 125;
  double upper_edge_hertz = 3800;
  DType dtype = DType::float32;
};

/// Triangular filters, evenly spaced on the mel scale: [fft_length / 2 + 1, num_mel_bins], for `matmul(power, mel)`.
/// As ONNX defines them, their corners lie on whole bins and their peaks are 1, so they are not librosa's or
/// TensorFlow's. Throws ValueError for edges that are negative or out of order, or that put a corner past the last bin.
[[nodiscard]] Tensor mel_weight_matrix(const MelOptions& options);

}  // namespace tinyml
