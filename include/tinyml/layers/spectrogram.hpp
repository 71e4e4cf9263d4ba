// Layers that turn sound into spectrograms.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "tinyml/layers/data_format.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/layers/detail/spatial.hpp"
#include "tinyml/ops/padding.hpp"

namespace tinyml::layers {

using Window = initializers::STFT::Window;
using SpectrumScaling = initializers::STFT::Scaling;

/// What each frame is multiplied by: a `Window`, a tensor with a number for each sample, or `std::nullopt` for nothing.
class FrameWindow {
 public:
  FrameWindow(Window window) : saved_(OptionCodec<Window>::write(window)) {}
  FrameWindow(const Tensor& values) : saved_(OptionCodec<Tensor>::write(values)) {}
  FrameWindow(std::nullopt_t /*none*/) {}

  /// A name, a list of numbers, or null. A file may name any of SciPy's windows.
  [[nodiscard]] const Config& config() const { return saved_; }

 private:
  friend struct OptionCodec<FrameWindow>;

  Config saved_;
};

}  // namespace tinyml::layers

template <>
struct tinyml::OptionCodec<tinyml::layers::FrameWindow> {
  static Config write(const layers::FrameWindow& window) { return window.config(); }
  static layers::FrameWindow read(const Config& config);
};

namespace tinyml::layers {

struct MelSpectrogramOptions {
  std::int64_t fft_length = 2048;
  std::int64_t sequence_stride = 512;
  std::optional<std::int64_t> sequence_length{};  ///< That of the window. By default, `fft_length`.
  FrameWindow window = Window::hann;
  double sampling_rate = 16000;
  std::int64_t num_mel_bins = 128;
  double min_freq = 20;
  std::optional<double> max_freq{};  ///< By default, half of the sampling rate.
  bool power_to_db = true;
  double top_db = 80;  ///< Nothing is more decibels below the loudest entry of the whole batch.
  double mag_exp = 2;  ///< The power of the magnitudes.
  double min_power = 1e-10;
  double ref_power = 1;  ///< The power that has 0 decibels.
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("fft_length", fft_length);
    option("sequence_stride", sequence_stride);
    option("sequence_length", sequence_length);
    option("window", window);
    option("sampling_rate", sampling_rate);
    option("num_mel_bins", num_mel_bins);
    option("min_freq", min_freq);
    option("max_freq", max_freq);
    option("power_to_db", power_to_db);
    option("top_db", top_db);
    option("mag_exp", mag_exp);
    option("min_power", min_power);
    option("ref_power", ref_power);
  }
};

/// [..., samples] -> [..., num_mel_bins, frames]. Frame i is centred on sample i * sequence_stride, and the ends are
/// reflected, so there must be more than fft_length / 2 samples. Of the named windows, it takes `hann` and `hamming`.
class MelSpectrogramLayer final : public detail::Configured<MelSpectrogramOptions> {
 public:
  explicit MelSpectrogramLayer(const Options& options);

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& x, const CallContext& context) const override;
  [[nodiscard]] TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;

  Tensor window_;   // [fft_length], or undefined.
  Tensor filters_;  // [frequencies, num_mel_bins]
};
using MelSpectrogram = Handle<MelSpectrogramLayer>;

enum class SpectrogramMode : std::uint8_t {
  log,  ///< The logarithm of the magnitude.
  magnitude,
  psd,  ///< The power, in which each frequency also counts for its negative.
  real,
  imag,
  angle,
  stft,  ///< The real parts, and then the imaginary ones.
};
[[nodiscard]] OptionNames option_names(SpectrogramMode mode);

struct STFTSpectrogramOptions {
  SpectrogramMode mode = SpectrogramMode::log;
  std::int64_t frame_length = 256;
  std::optional<std::int64_t> frame_step{};  ///< By default, half of `frame_length`.
  std::optional<std::int64_t> fft_length{};  ///< By default, the least power of 2 that holds a frame.
  FrameWindow window = Window::hann;
  bool periodic = false;
  std::optional<SpectrumScaling> scaling = SpectrumScaling::density;
  Padding padding = Padding::valid;
  bool expand_dims = false;  ///< Keeps the channels on an axis of their own, as an image has them.
  DataFormat data_format = DataFormat::channels_last;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("mode", mode);
    option("frame_length", frame_length);
    option("frame_step", frame_step);
    option("fft_length", fft_length);
    option("window", window);
    option("periodic", periodic);
    option("scaling", scaling);
    option("padding", padding);
    option("data_format", data_format);
    option("expand_dims", expand_dims);
  }
};

/// The short-time Fourier transform of each channel, as convolutions whose kernels can be trained:
///
///                     channels last                            channels first
///     input           [batch, samples, channels]               [batch, channels, samples]
///     output          [batch, frames, channels * frequencies]  [batch, channels * frequencies, frames]
///     `expand_dims`   [batch, frames, frequencies, channels]   [batch, channels, frames, frequencies]
class STFTSpectrogramLayer final : public detail::Configured<STFTSpectrogramOptions> {
 public:
  explicit STFTSpectrogramLayer(const Options& options);

  /// [frame_length, 1, frequencies], or undefined if the mode needs only the other.
  [[nodiscard]] const Variable& real_kernel() const { return real_kernel_; }
  [[nodiscard]] const Variable& imag_kernel() const { return imag_kernel_; }

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& x, const CallContext& context) const override;
  [[nodiscard]] TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;

  /// [signals, samples, 1] -> [signals, frames, frequencies]
  [[nodiscard]] Tensor spectra_of(const Tensor& signals) const;

  Variable real_kernel_;
  Variable imag_kernel_;
};
using STFTSpectrogram = Handle<STFTSpectrogramLayer>;

}  // namespace tinyml::layers
