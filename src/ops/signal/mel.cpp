// The filters that turn a spectrum into mel bands.
#include <algorithm>
#include <cmath>

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/signal.hpp"

namespace tinyml {

Tensor mel_weight_matrix(const MelOptions& options) {
  const std::int64_t bands = options.num_mel_bins;
  if (bands < 1 || options.fft_length < 1 || options.sample_rate < 1) {
    throw ValueError("mel_weight_matrix: num_mel_bins, fft_length and sample_rate must be positive, got {}, {} and {}",
                     bands, options.fft_length, options.sample_rate);
  }
  if (!is_floating(options.dtype))
    throw TypeError("mel_weight_matrix: expected a floating dtype, got {}", options.dtype);
  const std::int64_t bins = options.fft_length / 2 + 1;
  TensorBuilder matrix({bins, bands}, DType::float64);

  const auto mels = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double lowest = mels(options.lower_edge_hertz);
  const double spacing = (mels(options.upper_edge_hertz) - lowest) / static_cast<double>(bands + 2);
  const auto corner = [&](std::int64_t index) {
    const double hertz = 700 * (std::pow(10, (lowest + spacing * static_cast<double>(index)) / 2595) - 1);
    return std::floor((static_cast<double>(options.fft_length) + 1) * hertz / static_cast<double>(options.sample_rate));
  };
  if (!(options.lower_edge_hertz >= 0 && spacing >= 0 && corner(bands + 1) < static_cast<double>(bins))) {
    throw ValueError("mel_weight_matrix: expected rising edges from 0 to half of the sample rate {}, got {} and {}",
                     options.sample_rate, options.lower_edge_hertz, options.upper_edge_hertz);
  }

  std::ranges::fill(matrix.values<double>(), 0);
  double* weights = matrix.values<double>().data();
  for (std::int64_t band = 0; band < bands; ++band) {
    const double left = corner(band);
    const double peak = corner(band + 1);
    const double right = corner(band + 2);
    for (auto bin = static_cast<std::int64_t>(left); bin <= static_cast<std::int64_t>(right); ++bin) {
      const auto at = static_cast<double>(bin);
      weights[bin * bands + band] = at < peak   ? (at - left) / (peak - left)
                                    : at > peak ? (right - at) / (right - peak)
                                                : 1;
    }
  }
  return cast(std::move(matrix).build(), options.dtype);
}

}  // namespace tinyml
