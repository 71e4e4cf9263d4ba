// The built-in initializers.
#include "tinyml/layers/initializers.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/linalg.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::initializers {
namespace {

struct Fans {
  double in = 1;
  double out = 1;
};

Fans fans_of(const Shape& shape, const VarianceScaling& options) {
  const auto count = [](const Shape& sizes) { return static_cast<double>(sizes.elements()); };
  if (options.input_axes.has_value() != options.output_axes.has_value()) {
    throw ValueError("VarianceScaling: input_axes and output_axes must be given together");
  }
  if (options.input_axes) {
    const auto along = [&](const Axes& axes) {
      Shape sizes;
      for (const std::int64_t axis : axes)
        sizes.push_back(shape[normalize_axis("VarianceScaling", axis, shape.rank())]);
      return count(sizes);
    };
    return {along(*options.input_axes), along(*options.output_axes)};
  }
  if (shape.rank() < 2) return {count(shape), count(shape)};
  const double window = count(shape.slice(0, -2));
  return {window * static_cast<double>(shape.at(-2)), window * static_cast<double>(shape.back())};
}

/// The window at `position`, which runs from 0 to 1.
double window_value(STFT::Window window, double position) {
  const double angle = 2 * std::numbers::pi * position;
  switch (window) {
    case STFT::Window::hann: return 0.5 - (0.5 * std::cos(angle));
    case STFT::Window::hamming: return 0.54 - (0.46 * std::cos(angle));
    case STFT::Window::blackman: return 0.42 - (0.5 * std::cos(angle)) + (0.08 * std::cos(2 * angle));
    case STFT::Window::bartlett: return 1 - std::abs((2 * position) - 1);
    case STFT::Window::boxcar: break;
  }
  return 1;
}

std::vector<double> scaled_window(const STFT& options, std::size_t length) {
  std::vector<double> window(length, 1.0);
  if (!options.window || length < 2) return window;
  double energy = 0;
  double area = 0;
  for (std::size_t t = 0; t < length; ++t) {
    window[t] = window_value(*options.window,
                             static_cast<double>(t) / static_cast<double>(options.periodic ? length : length - 1));
    energy += window[t] * window[t];
    area += std::abs(window[t]);
  }
  if (options.scaling) {
    for (double& value : window) value /= *options.scaling == STFT::Scaling::density ? std::sqrt(energy) : area;
  }
  return window;
}

}  // namespace

static OptionNames option_names(VarianceScaling::Mode /*mode*/) {
  static constexpr std::array<std::string_view, 3> names{"fan_in", "fan_out", "fan_avg"};
  return names;
}
static OptionNames option_names(STFT::Side /*side*/) {
  static constexpr std::array<std::string_view, 2> names{"real", "imag"};
  return names;
}
OptionNames option_names(STFT::Window /*window*/) {
  static constexpr std::array<std::string_view, 5> names{"hann", "hamming", "blackman", "bartlett", "boxcar"};
  return names;
}
OptionNames option_names(STFT::Scaling /*scaling*/) {
  static constexpr std::array<std::string_view, 2> names{"density", "spectrum"};
  return names;
}

Tensor Zeros::operator()(const Shape& shape, DType dtype) const { return zeros(shape, dtype); }
Tensor Ones::operator()(const Shape& shape, DType dtype) const { return ones(shape, dtype); }

Tensor Constant::operator()(const Shape& shape, DType dtype) const {
  return values.defined() ? broadcast_to(cast(values, dtype), shape) : full(shape, value, dtype);
}

void Constant::describe(OptionVisitor& option) {
  Config saved = values.defined() ? OptionCodec<Tensor>::write(values) : Config(value);
  option("value", saved);
  if (!option.reading()) return;
  if (saved.is_number()) {
    value = saved.as_real();
  } else {
    values = OptionCodec<Tensor>::read(saved);
  }
}

Tensor Identity::operator()(const Shape& shape, DType dtype) const {
  if (shape.rank() != 2) throw ShapeError("Identity: expected the shape of a matrix, got {}", shape);
  return cast(eye(shape[0], shape[1], dtype) * gain, dtype);
}

void Identity::describe(OptionVisitor& option) { option("gain", gain); }

Tensor RandomNormal::operator()(const Shape& shape, DType dtype) const {
  return random::normal(shape, {mean, stddev, dtype, seed});
}

void RandomNormal::describe(OptionVisitor& option) {
  option("seed", seed);
  option("mean", mean);
  option("stddev", stddev);
}

Tensor TruncatedNormal::operator()(const Shape& shape, DType dtype) const {
  return random::truncated_normal(shape, {mean, stddev, dtype, seed});
}

void TruncatedNormal::describe(OptionVisitor& option) {
  option("seed", seed);
  option("mean", mean);
  option("stddev", stddev);
}

Tensor RandomUniform::operator()(const Shape& shape, DType dtype) const {
  return random::uniform(shape, {minval, maxval, dtype, seed});
}

void RandomUniform::describe(OptionVisitor& option) {
  option("seed", seed);
  option("minval", minval);
  option("maxval", maxval);
}

Tensor VarianceScaling::operator()(const Shape& shape, DType dtype) const {
  if (!(scale > 0)) throw ValueError("VarianceScaling: scale must be positive, got {}", scale);
  const Fans fans = fans_of(shape, *this);
  double fan = (fans.in + fans.out) / 2;
  if (mode != Mode::fan_avg) fan = mode == Mode::fan_in ? fans.in : fans.out;
  const double stddev = std::sqrt(scale / std::max(fan, 1.0));

  if (distribution == Distribution::untruncated_normal) return RandomNormal{0, stddev, seed}(shape, dtype);
  if (distribution == Distribution::truncated_normal) {
    constexpr double stddev_after_truncation = 0.87962566103423978;
    return TruncatedNormal{0, stddev / stddev_after_truncation, seed}(shape, dtype);
  }
  const double limit = std::numbers::sqrt3 * stddev;
  return RandomUniform{-limit, limit, seed}(shape, dtype);
}

void VarianceScaling::describe(OptionVisitor& option) {
  static constexpr std::array<std::string_view, 3> distributions{"truncated_normal", "untruncated_normal", "uniform"};
  Config saved = distributions[static_cast<std::size_t>(distribution)];
  option("seed", seed);
  option("scale", scale);
  option("mode", mode);
  option("distribution", saved);
  if (option.reading() || input_axes) option("input_axes", input_axes);
  if (option.reading() || output_axes) option("output_axes", output_axes);
  distribution = saved == "normal" ? Distribution::truncated_normal
                                   : static_cast<Distribution>(detail::find_option_name(distributions, saved));
}

Tensor Orthogonal::operator()(const Shape& shape, DType dtype) const {
  if (shape.rank() < 2) throw ShapeError("Orthogonal: expected a shape of rank 2 or more, got {}", shape);
  const std::int64_t rows = shape.slice(0, -1).elements();
  const std::int64_t columns = shape.back();
  const std::int64_t fewer = std::min(rows, columns);
  const linalg::Qr factors = linalg::qr(RandomNormal{0, 1, seed}({std::max(rows, columns), fewer}, dtype));
  // The signs of R's diagonal make Q uniform over the orthogonal matrices.
  std::vector<double> gains(static_cast<std::size_t>(fewer));
  for (std::int64_t i = 0; i < fewer; ++i) {
    gains[static_cast<std::size_t>(i)] = factors.r.at<double>({i, i}) < 0 ? -gain : gain;
  }
  const Tensor q = factors.q * cast(tensor(gains), dtype);
  return reshape(rows < columns ? transpose(q) : q, shape);
}

void Orthogonal::describe(OptionVisitor& option) {
  option("seed", seed);
  option("gain", gain);
}

Tensor STFT::operator()(const Shape& shape, DType dtype) const {
  if (shape.rank() != 3 || shape[1] != 1 || shape[2] < 2) {
    throw ShapeError("STFT: expected the shape [frame, 1, frequencies] with 2 or more frequencies, got {}", shape);
  }
  TensorBuilder kernel(shape, DType::float64);
  const auto frequencies = static_cast<std::size_t>(shape[2]);
  const std::vector<double> weights = scaled_window(*this, static_cast<std::size_t>(shape[0]));
  const std::span<double> values = kernel.values<double>();
  for (std::size_t t = 0; t < weights.size(); ++t) {
    for (std::size_t f = 0; f < frequencies; ++f) {
      const double angle = -std::numbers::pi * static_cast<double>(t * f) / static_cast<double>(frequencies - 1);
      values[(t * frequencies) + f] = weights[t] * (side == Side::real ? std::cos(angle) : std::sin(angle));
    }
  }
  return cast(std::move(kernel).build(), dtype);
}

void STFT::describe(OptionVisitor& option) {
  option("side", side);
  option("window", window);
  option("periodic", periodic);
  option("scaling", scaling);
}

}  // namespace tinyml::initializers
