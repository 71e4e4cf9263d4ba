// WAV files: bad ones, writing, and resampling. images_test.cpp holds the reader to soundfile's numbers.
#include <catch2/catch.hpp>
#include <cmath>
#include <numbers>

#include "support/limits_guard.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing::audio_test {

io::Audio decode(std::string_view bytes) { return io::decode_audio(std::as_bytes(std::span(bytes))); }

/// Its header has 44 bytes, of which the last four count the bytes of the samples.
std::string plain_wav() {
  const std::vector<std::byte> bytes = io::encode_audio({tensor({0.5f, -0.25f, 0.0f, -1.0f}), 8000});
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Tensor tone(double hertz, std::int64_t rate, std::int64_t frames) {
  return cast(sin(arange(frames, DType::float64) * (2 * std::numbers::pi * hertz / static_cast<double>(rate))),
              DType::float32);
}

TEST_CASE("a sound is written in each encoding, rounded and clipped", "[io]") {
  using enum io::AudioEncoding;
  const auto [encoding, bits] =
      GENERATE(table<io::AudioEncoding, int>({{pcm8, 8}, {pcm16, 16}, {pcm24, 24}, {pcm32, 32}}));
  const TempDirectory folder;
  const double step = std::ldexp(1.0, 1 - bits);
  const Tensor samples = tensor({0.5, -1.0, 0.6 * step, -0.4 * step, 3.0, -3.0}, {2, 3});
  io::write_audio(folder.file("a.wav"), {samples, 22050}, {encoding});
  const io::Audio read = io::read_audio(folder.file("a.wav"));
  CHECK(read.sample_rate == 22050);
  CHECK_THAT(read.samples, AllClose(cast(tensor({0.5, -1.0, step, 0.0, 1 - step, -1.0}, {2, 3}), DType::float32), 0));
  CHECK_THAT(io::decode_audio(io::encode_audio({samples, 1}, {float32})).samples,
             AllClose(cast(samples, DType::float32), 0));
  CHECK(io::decode_audio(io::encode_audio({zeros({0, 2}), 8000}, {encoding})).samples.shape() == Shape{0, 2});
}

TEST_CASE("a sound that is cut off, unfinished or of another format is an error", "[io]") {
  const std::string wav = plain_wav();
  for (std::size_t size = 12; size < wav.size(); ++size)
    CHECK_ERROR(decode(wav.substr(0, size)), FileError, "truncated");
  CHECK_ERROR(decode(std::string(wav).replace(40, 4, "\1\1\1\xF0")), FileError, "declares 4026597633 bytes");
  CHECK_ERROR(decode(std::string(wav).replace(4, 4, 4, '\0').replace(40, 4, 4, '\0')), FileError, "never finished");
  CHECK_ERROR(decode(std::string(wav).replace(20, 1, 1, '\x55')), FileError, "MP3");
  CHECK_ERROR(decode(std::string(wav).replace(22, 1, 1, '\0')), FileError, "damaged");
  CHECK_ERROR(decode("fLaC and so on"), FileError, "FLAC");
  CHECK_ERROR(decode("ID3\3 and so on"), FileError, "MP3");
  const LimitsGuard guard({.array_bytes = 15});
  CHECK_ERROR(decode(wav), FileError, "array_bytes");
}

TEST_CASE("a sound from a pipe, or with other chunks, gives the plain file's samples", "[io]") {
  const std::string wav = plain_wav();
  const AllClose same({4, 1}, {0.5, -0.25, 0, -1}, 0);
  for (const std::string_view size : {std::string_view("\xFF\xFF\xFF\xFF"),
                                      {"\0\xF0\xFF\x7F", 4},
                                      {"\0\0\0\x80", 4},
                                      {"\xFF\xFF\xFF\x7F"},
                                      {"\0\0\xFF\x7F", 4}}) {
    CHECK_THAT(decode(std::string(wav).replace(4, 4, size).replace(40, 4, size)).samples, same);
  }
  const std::string odd_chunk("JUNK\3\0\0\0abc\0", 12);
  CHECK_THAT(decode(std::string(wav).insert(36, odd_chunk) + odd_chunk).samples, same);
}

TEST_CASE("what WAV cannot hold is refused", "[io]") {
  const TempDirectory folder;
  const std::string path = folder.write("a.wav", "old");
  CHECK_ERROR(io::write_audio(path, {arange(3), 8000}), TypeError, "int32");
  CHECK_ERROR(io::write_audio(path, {zeros({1, 8000}), 8000}), ShapeError, "[1, 8000]");
  CHECK_ERROR(io::write_audio(path, {zeros({3}), 0}), ValueError, "sample rate");
  CHECK_ERROR(io::write_audio(path, {tensor({0.0, std::nan("")}), 8000}), ValueError, "sample 1 is NaN");
  CHECK_ERROR(io::write_audio(folder.file("a.mp3"), {zeros({3}), 8000}), FileError, "MP3");
  CHECK(read_file(path) == "old");
}

TEST_CASE("resampling keeps a tone, and removes one that the new rate cannot hold", "[io]") {
  const auto [from, to] =
      GENERATE(table<std::int64_t, std::int64_t>({{44100, 16000}, {8000, 22050}, {48000, 16000}, {16001, 8000}}));
  const Tensor second = from > to ? tone(0.505 * static_cast<double>(to), from, 2000) : zeros({2000});
  const io::Audio result = io::resample_audio({stack({tone(3000, from, 2000), second}, 1), from}, to);
  const std::int64_t frames = (2000 * to + from - 1) / from;
  REQUIRE(result.samples.shape() == Shape{frames, 2});
  // Near the ends, the filter reaches into silence.
  const Tensor expected = stack({tone(3000, to, frames), zeros({frames})}, 1);
  CHECK_THAT(slice(result.samples, 0, {100, -100}), AllClose(slice(expected, 0, {100, -100}), 3e-4));
}

}  // namespace tinyml::testing::audio_test
