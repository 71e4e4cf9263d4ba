// Initializers: the first values of weights. Those without a seed draw from the stream that `set_seed` starts.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

#include "tinyml/layers/detail/weight_function.hpp"

namespace tinyml {

/// Holds any callable `Tensor(const Shape&, DType)`: one of `initializers`, a lambda, or a struct of the user's.
class Initializer : public detail::WeightFunction<detail::WeightRole::initializer> {
 public:
  using WeightFunction::WeightFunction;

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const {
    return callable().call({dtype, shape}, {});
  }
};

/// Lets models that use the struct `T` be saved and loaded.
template <Described T>
void register_initializer(std::string_view class_name) {
  detail::register_weight_class(Initializer::role, class_name, detail::weight_class_of<Initializer::role, T>());
}

namespace initializers {

struct Zeros {
  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
};

struct Ones {
  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
};

struct Constant {
  double value = 0;
  Tensor values{};  ///< If defined, it replaces `value`, and is broadcast to the weight's shape.

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
  void describe(OptionVisitor& option);
};

/// `gain` on the diagonal of a matrix.
struct Identity {
  double gain = 1;

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
  void describe(OptionVisitor& option);
};

struct RandomNormal {
  double mean = 0;
  double stddev = 0.05;
  std::optional<std::int64_t> seed{};

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
  void describe(OptionVisitor& option);
};

/// A normal distribution without the values more than two `stddev` from the mean.
struct TruncatedNormal {
  double mean = 0;
  double stddev = 0.05;
  std::optional<std::int64_t> seed{};

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
  void describe(OptionVisitor& option);
};

struct RandomUniform {
  double minval = -0.05;
  double maxval = 0.05;
  std::optional<std::int64_t> seed{};

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
  void describe(OptionVisitor& option);
};

/// Values of mean 0 and variance `scale / fan`. The last two axes of a weight are its inputs and outputs, and the
/// others multiply both fans. Given together, `input_axes` and `output_axes` name the axes of each fan instead.
struct VarianceScaling {
  enum class Mode : std::uint8_t { fan_in, fan_out, fan_avg };
  enum class Distribution : std::uint8_t { truncated_normal, untruncated_normal, uniform };

  double scale = 1;
  Mode mode = Mode::fan_in;
  Distribution distribution = Distribution::truncated_normal;
  std::optional<std::int64_t> seed{};
  std::optional<Axes> input_axes{};
  std::optional<Axes> output_axes{};

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
  void describe(OptionVisitor& option);
};

namespace presets {

/// VarianceScaling with its first three options fixed.
template <int Scale, VarianceScaling::Mode FanMode, VarianceScaling::Distribution Kind>
struct Scaled {
  std::optional<std::int64_t> seed{};
  std::optional<Axes> input_axes{};
  std::optional<Axes> output_axes{};

  [[nodiscard]] VarianceScaling expanded() const { return {Scale, FanMode, Kind, seed, input_axes, output_axes}; }
  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const {
    return expanded()(shape, dtype);
  }
  void describe(OptionVisitor& option) {
    option("seed", seed);
    // Older versions of Keras reject these keys, so they are written only when they are set.
    if (option.reading() || input_axes) option("input_axes", input_axes);
    if (option.reading() || output_axes) option("output_axes", output_axes);
  }
};

}  // namespace presets

using GlorotNormal =
    presets::Scaled<1, VarianceScaling::Mode::fan_avg, VarianceScaling::Distribution::truncated_normal>;
using GlorotUniform = presets::Scaled<1, VarianceScaling::Mode::fan_avg, VarianceScaling::Distribution::uniform>;
using HeNormal = presets::Scaled<2, VarianceScaling::Mode::fan_in, VarianceScaling::Distribution::truncated_normal>;
using HeUniform = presets::Scaled<2, VarianceScaling::Mode::fan_in, VarianceScaling::Distribution::uniform>;
using LecunNormal = presets::Scaled<1, VarianceScaling::Mode::fan_in, VarianceScaling::Distribution::truncated_normal>;
using LecunUniform = presets::Scaled<1, VarianceScaling::Mode::fan_in, VarianceScaling::Distribution::uniform>;

/// `gain` times a matrix with orthonormal rows or columns, whichever are fewer. Leading axes count as rows.
struct Orthogonal {
  double gain = 1;
  std::optional<std::int64_t> seed{};

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
  void describe(OptionVisitor& option);
};

/// The kernel [frame, 1, frequencies] of a 1-D convolution that computes one side of a short-time Fourier transform.
struct STFT {
  enum class Side : std::uint8_t { real, imag };
  enum class Window : std::uint8_t { hann, hamming, blackman, bartlett, boxcar };
  enum class Scaling : std::uint8_t { density, spectrum };

  Side side = Side::real;
  std::optional<Window> window = Window::hann;
  std::optional<Scaling> scaling = Scaling::density;
  bool periodic = false;

  [[nodiscard]] Tensor operator()(const Shape& shape, DType dtype = DType::float32) const;
  void describe(OptionVisitor& option);
};
[[nodiscard]] OptionNames option_names(STFT::Window window);
[[nodiscard]] OptionNames option_names(STFT::Scaling scaling);

}  // namespace initializers
}  // namespace tinyml
