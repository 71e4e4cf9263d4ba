// WAV files, through libsndfile.
#include <sndfile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>

#include "io/media/media_formats.hpp"
#include "platform/fork.hpp"
#include "recording/phase.hpp"
#include "support/limit_checks.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::io {
namespace {

void require_plain_encoding(std::uint64_t tag) {
  constexpr std::array<std::uint64_t, 4> pcm_float_alaw_mulaw{1, 3, 6, 7};
  if (std::ranges::count(pcm_float_alaw_mulaw, tag) != 0) return;
  const std::string name = tag == 0x02 || tag == 0x11 ? "ADPCM"
                           : tag == 0x31              ? "GSM"
                           : tag == 0x55              ? "MP3"
                                                      : fmt::format("number {:#x}", tag);
  throw FileError("the WAV file's encoding is {}, which is not read; convert it to PCM", name);
}

/// libsndfile reads a cut-off file as a shorter sound, and its decoder of MP3 prints, so the chunks are checked first.
void require_whole_wav(std::string_view bytes) {
  const auto number = [&](std::size_t at, std::size_t size) {
    if (at + size > bytes.size()) throw FileError("the WAV file is truncated: it ends before its samples");
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size; ++i) {
      value = value * 256 + static_cast<std::uint8_t>(bytes[at + (bytes.starts_with("RIFX") ? i : size - 1 - i)]);
    }
    return value;
  };
  constexpr std::uint64_t extensible = 0xFFFE;
  std::optional<std::uint64_t> long_size;
  bool has_format = false;
  for (std::size_t at = 12;;) {
    std::uint64_t size = number(at + 4, 4);
    const std::string_view name = bytes.substr(at, 4);
    at += 8;
    if (name == "ds64") long_size = number(at + 8, 8);
    if (name == "fmt ") require_plain_encoding(number(at, 2) == extensible ? number(at + 24, 4) : number(at, 2));
    has_format = has_format || name == "fmt ";
    if (name != "data") {
      at += size + size % 2;
      continue;
    }
    if (!has_format) throw FileError("the WAV file is damaged: no format comes before its samples");
    const std::size_t left = bytes.size() - at;
    size = long_size.value_or(size);
    // A program that writes to a pipe cannot go back to the header, so it declares nearly the most that 31 or 32 bits
    // hold.
    const bool unknown = size == 0x80000000 || (size <= 0xFFFFFFFF && size % 0x80000000 >= 0x7FFF0000);
    if (size > left && !unknown) {
      throw FileError("the WAV file is truncated: it declares {} bytes of samples, and has {}", size, left);
    }
    if (size == 0 && left > 0 && number(4, 4) + 8 != bytes.size()) {
      throw FileError("the WAV file was never finished: it declares no samples, and {} bytes follow", left);
    }
    return;
  }
}

/// A file in memory that libsndfile has open.
class SoundFile {
 public:
  SoundFile(std::string_view bytes, SF_INFO& info) : bytes_(bytes) { open(SFM_READ, info); }
  /// `room` must hold all that is written.
  SoundFile(std::span<std::byte> room, SF_INFO& info) : room_(room) { open(SFM_WRITE, info); }
  SoundFile(const SoundFile&) = delete;
  SoundFile& operator=(const SoundFile&) = delete;
  ~SoundFile() = default;

  [[nodiscard]] SNDFILE* get() const { return file_.get(); }
  /// Returns the file's size.
  std::size_t close() {
    file_.reset();
    return bytes_.size();
  }

 private:
  static SoundFile& of(void* self) { return *static_cast<SoundFile*>(self); }

  static sf_count_t seek(sf_count_t offset, int whence, void* user) {
    SoundFile& self = of(user);
    const sf_count_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : std::ssize(self.bytes_);
    return self.position_ = std::max<sf_count_t>(detail::saturating_sum(from, offset), 0);
  }
  static sf_count_t read(void* destination, sf_count_t count, void* user) {
    SoundFile& self = of(user);
    count = std::min(count, std::ssize(self.bytes_) - self.position_);
    if (count <= 0) return 0;
    std::memcpy(destination, self.bytes_.data() + self.position_, static_cast<std::size_t>(count));
    self.position_ += count;
    return count;
  }
  static sf_count_t write(const void* source, sf_count_t count, void* user) {
    SoundFile& self = of(user);
    if (count <= 0 || count > std::ssize(self.room_) - self.position_) return 0;
    std::memcpy(self.room_.data() + self.position_, source, static_cast<std::size_t>(count));
    self.position_ += count;
    self.bytes_ =
        detail::as_chars(self.room_.first(std::max(self.bytes_.size(), static_cast<std::size_t>(self.position_))));
    return count;
  }

  void open(int mode, SF_INFO& info) {
    SF_VIRTUAL_IO calls{[](void* user) -> sf_count_t { return std::ssize(of(user).bytes_); }, seek, read, write,
                        [](void* user) { return of(user).position_; }};
    // Opening uses global variables, one of which holds the reason for a failure.
    static std::mutex opening;
    const detail::ForkGuard fork_guard;
    const std::lock_guard lock(opening);
    file_.reset(sf_open_virtual(&calls, mode, &info, this));
    if (file_ != nullptr) return;
    throw FileError("{}: {}", mode == SFM_READ ? "the WAV file is damaged" : "cannot write WAV", sf_strerror(nullptr));
  }

  std::string_view bytes_;
  std::span<std::byte> room_;
  sf_count_t position_ = 0;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};  // Last, since closing uses the others.
};

Audio sound_of_file(std::string_view bytes) {
  detail::require_media_format(bytes, MediaKind::audio);
  require_whole_wav(bytes);
  SF_INFO info{};
  const SoundFile file(bytes, info);
  const std::int64_t count = detail::saturating_product(info.frames, info.channels);
  if (count > std::ssize(bytes)) throw FileError("the WAV file is damaged: it cannot hold {} samples", count);
  detail::require_within(&FileLimits::array_bytes, count * size_of(DType::float32), "the size in bytes of its samples");
  TensorBuilder samples({info.frames, info.channels});
  const sf_count_t frames = sf_readf_float(file.get(), samples.values<float>().data(), info.frames);
  if (frames != info.frames) throw FileError("the WAV file is truncated: it has {} of {} frames", frames, info.frames);
  return {std::move(samples).build(), info.samplerate};
}

/// At the top of 32 bits, from where libsndfile only shifts them. Its own conversion does not invert its reading.
std::vector<int> pcm_samples(const Tensor& samples, int bits) {
  const double full = std::ldexp(1.0, bits - 1);
  std::vector<int> result;
  result.reserve(static_cast<std::size_t>(samples.size()));
  for (const double value : samples.to_vector<double>()) {
    if (std::isnan(value)) throw ValueError("write_audio: sample {} is NaN", result.size());
    result.push_back(
        static_cast<int>(std::ldexp(std::clamp(std::nearbyint(value * full), -full, full - 1), 32 - bits)));
  }
  return result;
}

}  // namespace

Audio read_audio(const std::filesystem::path& path) {
  const detail::WholePhase phase(detail::phases::load);
  return detail::naming_file(path.string(),
                             [&] { return sound_of_file(detail::read_media_file(path, MediaKind::audio)); });
}

Audio decode_audio(std::span<const std::byte> bytes) {
  const detail::WholePhase phase(detail::phases::load);
  return detail::naming_file("decode_audio", [&] { return sound_of_file(detail::as_chars(bytes)); });
}

std::vector<std::byte> encode_audio(const Audio& audio, const WriteAudioOptions& options) {
  const detail::WholePhase phase(detail::phases::save);
  const Tensor& samples = audio.samples;
  const std::int64_t channels = samples.rank() == 2 ? samples.dim(1) : 1;
  if (samples.rank() < 1 || samples.rank() > 2 || channels < 1 || channels > 256) {
    throw ShapeError("write_audio: expected [frames] or [frames, 1 to 256 channels], got {}", samples.shape());
  }
  if (!is_floating(samples.dtype()))
    throw TypeError("write_audio: expected floats from -1 to 1, got {}", samples.dtype());
  if (audio.sample_rate < 1 || audio.sample_rate > INT32_MAX / (4 * channels)) {
    throw ValueError("write_audio: the sample rate must be from 1 to {}, got {}", INT32_MAX / (4 * channels),
                     audio.sample_rate);
  }
  constexpr std::array<std::pair<int, int>, 5> subtypes_and_bits{{{SF_FORMAT_PCM_U8, 8},
                                                                  {SF_FORMAT_PCM_16, 16},
                                                                  {SF_FORMAT_PCM_24, 24},
                                                                  {SF_FORMAT_PCM_32, 32},
                                                                  {SF_FORMAT_FLOAT, 32}}};
  const auto [subtype, bits] = subtypes_and_bits.at(static_cast<std::size_t>(options.encoding));
  constexpr std::int64_t header_room = 4096;
  const std::int64_t room = samples.size() * bits / 8 + header_room;
  if (room > UINT32_MAX)
    throw ValueError("write_audio: a WAV file holds up to 4 GB, and {} needs more", samples.shape());

  std::vector<std::byte> bytes(static_cast<std::size_t>(room));
  SF_INFO info{};
  info.samplerate = static_cast<int>(audio.sample_rate);
  info.channels = static_cast<int>(channels);
  info.format = SF_FORMAT_WAV | subtype;
  SoundFile file(bytes, info);
  sf_command(file.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);  // It holds the time of day.
  const sf_count_t written = subtype == SF_FORMAT_FLOAT
                                 ? sf_write_float(file.get(), samples.to_vector<float>().data(), samples.size())
                                 : sf_write_int(file.get(), pcm_samples(samples, bits).data(), samples.size());
  if (written != samples.size()) throw FileError("cannot write WAV: {}", sf_strerror(file.get()));
  bytes.resize(file.close());
  return bytes;
}

void write_audio(const std::filesystem::path& path, const Audio& audio, const WriteAudioOptions& options) {
  if (const detail::MediaFormat* const named = detail::media_format_named(path);
      named != nullptr && named->name != "WAV") {
    throw FileError("{}: sounds are written as WAV, not as {}", path.string(), named->name);
  }
  const auto bytes = detail::naming_file(path.string(), [&] { return encode_audio(audio, options); });
  detail::write_whole_file(path.string(), detail::as_chars(bytes));
}

}  // namespace tinyml::io
