// The windows, filters and layouts of the two spectrograms.
#include "tinyml/layers/spectrogram.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/sizes/open_sizes.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml {

layers::FrameWindow OptionCodec<layers::FrameWindow>::read(const Config& config) {
  layers::FrameWindow window(std::nullopt);
  window.saved_ = config.is_string() ? config : OptionCodec<Tensor>::write(OptionCodec<Tensor>::read(config));
  return window;
}

namespace layers {
namespace {

/// Sizes up to this can be added and doubled.
constexpr std::int64_t longest_frame = std::int64_t{1} << 40;

bool fits_frame(const FrameWindow& window, std::int64_t length) {
  const Config& saved = window.config();
  return saved.is_null() || saved.is_string() || OptionCodec<Tensor>::read(saved).shape() == Shape{length};
}

const Shape& only_signal_shape(const TensorSpecs& inputs) {
  if (inputs.size() != 1) throw ValueError("expected 1 input, got {}", inputs.size());
  return inputs.front().shape;
}

void require_room_to_reflect(const Shape& signals, std::int64_t reflected) {
  if (signals.back() != open_dim && signals.back() <= reflected)
    throw ShapeError("expected more than fft_length / 2 = {} samples, got the shape {}", reflected, signals);
  detail::rely_on_sizes(signals.slice(-1), [=](const Shape& samples) { return Shape{samples[0] > reflected ? 1 : 0}; });
}

/// In the middle of a frame. As in TensorFlow, a named window of odd length is symmetric.
Tensor mel_window(const MelSpectrogramOptions& options, DType dtype) {
  const Config& saved = options.window.config();
  if (saved.is_null()) return {};
  const std::int64_t length = options.sequence_length.value_or(options.fft_length);
  const WindowOptions form{.periodic = length % 2 == 0, .dtype = dtype};
  const Tensor window = saved == "hann"      ? hann_window(length, form)
                        : saved == "hamming" ? hamming_window(length, form)
                                             : cast(OptionCodec<Tensor>::read(saved), dtype);
  const std::int64_t before = (options.fft_length - length) / 2;
  return pad(window, {PadWidth{before, options.fft_length - length - before}});
}

/// Triangles on the mel scale, whose corners may lie between frequencies. Those of `mel_weight_matrix` may not.
Tensor mel_triangles(const MelSpectrogramOptions& options) {
  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const std::int64_t frequencies = options.fft_length / 2 + 1;
  const std::int64_t bands = options.num_mel_bins;
  const double lowest = mels(options.min_freq);
  const double spacing = (mels(options.max_freq.value_or(0)) - lowest) / static_cast<double>(bands + 1);
  TensorBuilder matrix({frequencies, bands}, DType::float64);
  double* const weights = matrix.values<double>().data();
  std::fill_n(weights, bands, 0.0);
  for (std::int64_t f = 1; f < frequencies; ++f) {
    const double hertz = options.sampling_rate / 2 * static_cast<double>(f) / static_cast<double>(frequencies - 1);
    const double place = (mels(hertz) - lowest) / spacing;
    for (std::int64_t band = 0; band < bands; ++band)
      weights[f * bands + band] = std::max(0.0, 1 - std::abs(place - static_cast<double>(band + 1)));
  }
  return std::move(matrix).build();
}

Initializer fourier_initializer(const STFTSpectrogramOptions& options, initializers::STFT::Side side) {
  return [options, side](const Shape& shape, DType dtype) {
    const Config& window = options.window.config();
    if (!window.is_list()) {
      const auto named = OptionCodec<std::optional<Window>>::read(window);
      return initializers::STFT{side, named, options.scaling, options.periodic}(shape, dtype);
    }
    Tensor values = cast(OptionCodec<Tensor>::read(window), dtype);
    if (options.scaling) values /= norm(values, {}, {.ord = options.scaling == SpectrumScaling::density ? 2.0 : 1.0});
    return initializers::STFT{side, std::nullopt}(shape, dtype) * reshape(values, {-1, 1, 1});
  };
}

std::int64_t frame_step_of(const STFTSpectrogramOptions& options) {
  return options.frame_step.value_or(options.frame_length / 2);
}

std::int64_t frequency_count(const STFTSpectrogramOptions& options) {
  const auto rounded_up = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(options.frame_length)));
  return options.fft_length.value_or(rounded_up) / 2 + 1;
}

}  // namespace

MelSpectrogramLayer::MelSpectrogramLayer(const Options& options) : Configured("mel_spectrogram", options) {
  // As in Keras, 0 stands for the default too.
  if (options.sequence_length.value_or(0) == 0) options_.sequence_length = options.fft_length;
  if (options.max_freq.value_or(0) == 0) options_.max_freq = std::trunc(options.sampling_rate / 2);
  const std::int64_t length = options_.sequence_length.value_or(0);
  const Config& window = options.window.config();
  require_option(options.fft_length > 0 && options.fft_length <= longest_frame, "fft_length", "from 1 to 2^40",
                 options.fft_length);
  require_option(options.sequence_stride > 0, "sequence_stride", "positive", options.sequence_stride);
  require_option(length > 0 && length <= options.fft_length, "sequence_length", "from 1 to fft_length", length);
  require_option(window.is_string() ? window == "hann" || window == "hamming" : fits_frame(options.window, length),
                 "window", "hann, hamming or sequence_length numbers", window);
  require_option(options.sampling_rate > 0, "sampling_rate", "positive", options.sampling_rate);
  require_option(options.num_mel_bins > 0, "num_mel_bins", "positive", options.num_mel_bins);
  require_option(options.min_freq >= 0 && options.min_freq < options_.max_freq, "min_freq", "from 0 to below max_freq",
                 options.min_freq);
}

void MelSpectrogramLayer::build(const Shape& input) {
  require_min_rank(input, 1);
  filters_ = cast(mel_triangles(options_), dtype());
  window_ = mel_window(options_, dtype());
}

Tensor MelSpectrogramLayer::call(const Tensor& x, const CallContext& /*context*/) const {
  require_room_to_reflect(x.shape(), options_.fft_length / 2);
  const Tensor parts = stft(
      cast(x, dtype()),
      {.frame_length = options_.fft_length, .frame_step = options_.sequence_stride, .window = window_, .center = true});
  const Tensor squares = square(take(parts, 0, -1)) + square(take(parts, 1, -1));
  Tensor bands = matmul(options_.mag_exp == 2 ? squares : power(sqrt(squares), options_.mag_exp), filters_);
  if (options_.power_to_db) {
    const double reference = 10 * std::log10(std::max(std::abs(options_.ref_power), options_.min_power));
    bands = log(maximum(bands, options_.min_power)) * (10 / std::numbers::ln10) - reference;
    if (bands.dim(0) != 0) bands = maximum(bands, max(bands) - options_.top_db);
  }
  return swapaxes(bands, -1, -2);
}

TensorSpecs MelSpectrogramLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& /*options*/) {
  const Shape& input = only_signal_shape(inputs);
  require_room_to_reflect(input, options_.fft_length / 2);
  const std::int64_t frames =
      input.back() == open_dim ? open_dim : (input.back() - options_.fft_length % 2) / options_.sequence_stride + 1;
  return {{dtype(), concatenate(input.slice(0, -1), Shape{options_.num_mel_bins, frames})}};
}

OptionNames option_names(SpectrogramMode /*mode*/) {
  static constexpr std::array<std::string_view, 7> names{"log", "magnitude", "psd", "real", "imag", "angle", "stft"};
  return names;
}

STFTSpectrogramLayer::STFTSpectrogramLayer(const Options& options) : Configured("stft_spectrogram", options) {
  const std::int64_t length = options.frame_length;
  const std::int64_t step = frame_step_of(options);
  require_option(length > 1 && length <= longest_frame, "frame_length", "from 2 to 2^40", length);
  require_option(step > 0 && step <= length, "frame_step", "from 1 to frame_length", step);
  require_option(options.fft_length.value_or(length) >= length, "fft_length", "at least frame_length",
                 options.fft_length.value_or(length));
  require_option(fits_frame(options.window, length), "window", "a name or frame_length numbers",
                 options.window.config());
  require_option(options.padding != Padding::causal, "padding", "valid or same", "causal");
}

void STFTSpectrogramLayer::build(const Shape& input) {
  using Side = initializers::STFT::Side;
  require_rank(input, 3);
  const Shape shape{options_.frame_length, 1, frequency_count(options_)};
  if (options_.mode != SpectrogramMode::imag)
    real_kernel_ = add_weight("real_kernel", shape, fourier_initializer(options_, Side::real));
  if (options_.mode != SpectrogramMode::real)
    imag_kernel_ = add_weight("imag_kernel", shape, fourier_initializer(options_, Side::imag));
}

Tensor STFTSpectrogramLayer::spectra_of(const Tensor& signals) const {
  const tinyml::ConvOptions framing{.strides = frame_step_of(options_), .padding = options_.padding};
  if (options_.mode == SpectrogramMode::real) return conv1d(signals, real_kernel_, framing);
  const Tensor imaginary = conv1d(signals, imag_kernel_, framing);
  if (options_.mode == SpectrogramMode::imag) return imaginary;
  const Tensor real = conv1d(signals, real_kernel_, framing);
  if (options_.mode == SpectrogramMode::angle) return arctan2(imaginary, real);
  if (options_.mode == SpectrogramMode::stft) return concatenate({real, imaginary}, -1);

  const Tensor squares = square(real) + square(imaginary);
  if (options_.mode == SpectrogramMode::psd) {
    std::vector<double> sides(static_cast<std::size_t>(frequency_count(options_)), 2);
    sides.front() = sides.back() = 1;
    return squares * cast(tensor(sides), dtype());
  }
  const Tensor magnitude = sqrt(maximum(squares, 1e-7));
  return options_.mode == SpectrogramMode::magnitude ? magnitude : log(magnitude);
}

Tensor STFTSpectrogramLayer::call(const Tensor& x, const CallContext& /*context*/) const {
  const bool last = options_.data_format == DataFormat::channels_last;
  const Tensor by_channel = cast(last ? swapaxes(x, 1, 2) : x, dtype());
  const std::int64_t channels = by_channel.dim(1);
  detail::pin_size(channels);
  // [batch, channels, frames, frequencies]
  const Tensor y = unflatten(spectra_of(expand_dims(flatten(by_channel, 0, 1), -1)), 0, {-1, channels});
  if (options_.expand_dims) return last ? moveaxis(y, 1, -1) : y;
  return last ? flatten(swapaxes(y, 1, 2), 2, 3) : flatten(swapaxes(y, 2, 3), 1, 2);
}

TensorSpecs STFTSpectrogramLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& /*options*/) {
  const Shape& input = only_signal_shape(inputs);
  const bool last = options_.data_format == DataFormat::channels_last;
  const std::int64_t channels = input[last ? 2 : 1];
  std::int64_t frames = input[last ? 1 : 2];
  if (frames != open_dim)
    frames = detail::place_window("frames", frames, options_.frame_length, frame_step_of(options_), 1, options_.padding)
                 .outputs;
  const std::int64_t width = frequency_count(options_) * (options_.mode == SpectrogramMode::stft ? 2 : 1);
  if (options_.expand_dims)
    return {{dtype(), last ? Shape{input[0], frames, width, channels} : Shape{input[0], channels, frames, width}}};
  const std::int64_t joined = channels == open_dim ? open_dim : Shape{channels, width}.elements();
  return {{dtype(), last ? Shape{input[0], frames, joined} : Shape{input[0], joined, frames}}};
}

}  // namespace layers
}  // namespace tinyml
