// WAV files. The target is tinyml::media.
#pragma once
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "tinyml/core/tensor.hpp"

namespace tinyml::io {

struct Audio {
  Tensor samples{};              ///< [frames, channels]. Full scale is -1 to 1.
  std::int64_t sample_rate = 0;  ///< Frames in a second.
};

/// Reads PCM of 8 to 32 bits, floats, A-law and mu-law, as float32. Throws FileError for a file that is missing, of
/// another format, cut off, damaged, or past `FileLimits::array_bytes`.
[[nodiscard]] Audio read_audio(const std::filesystem::path& path);
/// The same for a file's bytes.
[[nodiscard]] Audio decode_audio(std::span<const std::byte> bytes);

/// The sound at another rate, through a windowed sinc filter: float32, with frames * sample_rate / audio.sample_rate
/// frames, rounded up. Throws ValueError for a rate that is not positive.
[[nodiscard]] Audio resample_audio(const Audio& audio, std::int64_t sample_rate);

enum class AudioEncoding : std::uint8_t { pcm8, pcm16, pcm24, pcm32, float32 };

struct WriteAudioOptions {
  AudioEncoding encoding = AudioEncoding::pcm16;  ///< PCM is rounded, and clipped to full scale.
};

/// Replaces a WAV file atomically. The samples are floats, [frames, channels] or [frames]. Throws TypeError,
/// ShapeError, ValueError for a bad rate, for NaN in PCM or for more than 4 GB, and FileError.
void write_audio(const std::filesystem::path& path, const Audio& audio, const WriteAudioOptions& options = {});
/// The bytes of such a file.
[[nodiscard]] std::vector<std::byte> encode_audio(const Audio& audio, const WriteAudioOptions& options = {});

}  // namespace tinyml::io
