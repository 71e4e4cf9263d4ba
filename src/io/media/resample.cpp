// Changes the rate of a sound by a ratio of integers. Frames a period apart lie alike between the old ones, and so
// share the weights of the filter.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/limit_checks.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/audio.hpp"

namespace tinyml::io {
namespace {

// With these, a Blackman window passes 83% of the narrower band, and takes 74 dB off all that lies outside it.
constexpr double sinc_zeros = 32;
constexpr double sinc_band = 0.92;

/// `x` counts zeros of the sinc from its middle.
double windowed_sinc(double x) {
  if (std::abs(x) >= sinc_zeros) return 0;
  const double angle = std::numbers::pi * x;
  const double cosine = std::cos(angle / sinc_zeros);
  return (x == 0 ? 1 : std::sin(angle) / angle) * (0.34 + 0.5 * cosine + 0.16 * cosine * cosine);
}

}  // namespace

Audio resample_audio(const Audio& audio, std::int64_t sample_rate) {
  if (std::min(audio.sample_rate, sample_rate) < 1 || std::max(audio.sample_rate, sample_rate) > INT32_MAX) {
    throw ValueError("resample_audio: rates must be from 1 to {}, got {} and {}", INT32_MAX, audio.sample_rate,
                     sample_rate);
  }
  const Tensor& samples = audio.samples;
  if (samples.rank() < 1 || samples.rank() > 2) {
    throw ShapeError("resample_audio: expected [frames] or [frames, channels], got {}", samples.shape());
  }
  const std::vector<float> input = samples.to_vector<float>();
  if (sample_rate == audio.sample_rate) return {tensor(input, samples.shape()), sample_rate};

  const std::int64_t up = sample_rate / std::gcd(sample_rate, audio.sample_rate);
  const std::int64_t down = audio.sample_rate / std::gcd(sample_rate, audio.sample_rate);
  const std::int64_t old_frames = samples.dim(0);
  const std::int64_t channels = samples.rank() == 2 ? samples.dim(1) : 1;
  const std::int64_t frames = detail::saturating_sum(detail::saturating_product(old_frames, up), down - 1) / down;
  // A file may claim a rate of 1.
  detail::require_within(&FileLimits::array_bytes,
                         detail::saturating_product(frames, channels * size_of(DType::float32)),
                         "the size in bytes of the resampled sound");
  TensorBuilder result(samples.shape().with(0, frames));
  float* const output = result.values<float>().data();

  const double cutoff = sinc_band * std::min(1.0, static_cast<double>(up) / static_cast<double>(down));
  const std::int64_t reach = std::min(static_cast<std::int64_t>(sinc_zeros / cutoff) + 1, old_frames);
  std::vector<double> weights(static_cast<std::size_t>(2 * reach + 1));
  double* const weight_at = weights.data() + reach;
  for (std::int64_t phase = 0; phase < std::min(up, frames); ++phase) {
    const double between = static_cast<double>(phase * down % up) / static_cast<double>(up);
    for (std::int64_t k = -reach; k <= reach; ++k) {
      weight_at[k] = cutoff * windowed_sinc(cutoff * (static_cast<double>(k) - between));
    }
    for (std::int64_t frame = phase, middle = phase * down / up; frame < frames; frame += up, middle += down) {
      const std::int64_t last = std::min(reach, old_frames - 1 - middle);
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const float* const centre = input.data() + middle * channels + channel;
        double sum = 0;
        for (std::int64_t k = std::max(-reach, -middle); k <= last; ++k) sum += weight_at[k] * centre[k * channels];
        output[frame * channels + channel] = static_cast<float>(sum);
      }
    }
  }
  return {std::move(result).build(), sample_rate};
}

}  // namespace tinyml::io
