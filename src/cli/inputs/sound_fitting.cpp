// A sound's rate, length and channels, from a model's input and the flags.
#include "cli/commands.hpp"
#include "media_fitting.hpp"
#include "tinyml/io/audio.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::cli {
namespace {

struct SoundLayout {
  std::int64_t frames = open_dim;
  std::int64_t channels = 1;
  bool channels_first = false;
};

/// None if the shape is not that of a wave, as a spectrogram's is not.
std::optional<SoundLayout> sound_layout(const Shape& shape, std::int64_t own_channels,
                                        std::optional<bool> channels_first) {
  if (shape.rank() == 1) return SoundLayout{.frames = shape[0]};
  if (shape.rank() != 2) return std::nullopt;
  const auto counts_channels = [&](std::int64_t size) { return size == 1 || size == 2 || size == own_channels; };
  if (!channels_first && shape == Shape{open_dim, open_dim}) {
    throw UsageError(
        fmt::format("the model takes samples of shape {}; say where the channels are with --data-format", shape));
  }
  const bool first = channels_first.value_or(!counts_channels(shape[1]) && counts_channels(shape[0]));
  const std::int64_t channels = shape[first ? 0 : 1] == open_dim ? own_channels : shape[first ? 0 : 1];
  if (!counts_channels(channels)) return std::nullopt;
  return SoundLayout{shape[first ? 1 : 0], channels, first};
}

Tensor with_channels(const Tensor& sound, std::int64_t channels, const std::string& name) {
  if (sound.dim(1) == channels) return sound;
  if (channels == 1) return mean(sound, {1}, {.keepdims = true});
  if (sound.dim(1) == 1) return broadcast_to(sound, {sound.dim(0), channels});
  throw FileError("'{}' has {} channels, but the model takes {}", name, sound.dim(1), channels);
}

}  // namespace

MediaFitting fit_sounds(const std::optional<TensorSpec>& sample, const std::filesystem::path& first,
                        const MediaArguments& flags) {
  const io::Audio first_sound = io::read_audio(first);
  const std::int64_t own_channels = first_sound.samples.dim(1);
  const Shape unbuilt =
      flags.channels_first.value_or(false) ? Shape{own_channels, open_dim} : Shape{open_dim, own_channels};
  const TensorSpec spec = sample.value_or(TensorSpec{DType::float32, unbuilt});
  const std::optional<SoundLayout> found = sound_layout(spec.shape, own_channels, flags.channels_first);
  if (!found || !is_floating(spec.dtype)) {
    throw FileError("'{}' is a sound, {}, but the model takes samples of {}, which are no wave", first.string(),
                    first_sound.samples.spec(), spec);
  }
  const SoundLayout layout = *found;
  const std::int64_t rate = flags.sample_rate.value_or(first_sound.sample_rate);
  const auto load = [=](const std::filesystem::path& path) {
    const io::Audio audio = io::read_audio(path);
    if (audio.sample_rate != rate && !flags.sample_rate) {
      throw FileError("'{}' has a sample rate of {}, but '{}' has {}; give the model's with --sample-rate",
                      path.string(), audio.sample_rate, first.string(), rate);
    }
    Tensor sound = with_channels(audio.samples, layout.channels, path.string());
    if (audio.sample_rate != rate) sound = io::resample_audio({sound, audio.sample_rate}, rate).samples;
    if (layout.frames != open_dim && sound.dim(0) > layout.frames) {
      if (!flags.crop) {
        throw FileError(
            "'{}' has {} frames at {} Hz, but the model takes {}; resample it with --sample-rate, or keep its start "
            "with --crop",
            path.string(), sound.dim(0), rate, layout.frames);
      }
      sound = slice(sound, 0, {0, layout.frames});
    }
    if (sound.dim(0) < layout.frames) sound = pad(sound, {{0, layout.frames - sound.dim(0)}, {}});
    if (layout.channels_first) sound = transpose(sound);
    return (spec.rank() == 1 ? reshape(sound, {sound.size()}) : sound).contiguous();
  };
  return {load,
          fmt::format("{} Hz, {}{}", rate, layout.channels == 1 ? "mono" : fmt::format("{} channels", layout.channels),
                      layout.frames == open_dim ? "" : fmt::format(", {} frames", layout.frames))};
}

}  // namespace tinyml::cli
