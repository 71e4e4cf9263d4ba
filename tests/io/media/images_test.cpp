// PNG and JPEG files: Pillow's pixels, bad files, and writing.
#include <catch2/catch.hpp>
#include <cstdlib>

#include "fuzz/png_checksums.hpp"
#include "support/limits_guard.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing::images_test {

using enum io::ColorMode;

const std::filesystem::path& fixtures() {
  static const std::filesystem::path folder = TINYML_SOURCE_DIR "/tests/fixtures/media";
  return folder;
}

Tensor decode(std::string_view bytes, const io::ReadImageOptions& options = {}) {
  return io::decode_image(std::as_bytes(std::span(bytes)), options);
}

Tensor noise(const Shape& shape, std::int64_t bound = 256) {
  set_seed(3);
  return random::integers(shape, 0, bound);
}

std::string encoded(const Tensor& image, io::ImageFormat format) {
  const std::vector<std::byte> bytes = io::encode_image(image, format);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

TEST_CASE("each kind of image and sound gives what Pillow and soundfile give", "[io][media-cases]") {
  const char* const other = std::getenv("TINYML_MEDIA_CASES");
  const std::filesystem::path folder = other != nullptr ? other : fixtures();
  const std::map<std::string, io::ColorMode> modes{
      {"unchanged", unchanged}, {"L", grayscale}, {"RGB", rgb}, {"RGBA", rgba}};
  const std::map<std::string, Tensor> cases = io::read_npz(folder / "expected.npz");
  REQUIRE(cases.size() > 100);
  for (const auto& [key, expected] : cases) {
    INFO(key);
    const std::filesystem::path file = folder / key.substr(0, key.find('/'));
    const std::string part = key.substr(key.find('/') + 1);
    if (part == "rate") {
      CHECK(io::read_audio(file).sample_rate == expected.item<std::int64_t>());
    } else {
      const Tensor found = part == "samples" ? io::read_audio(file).samples : io::read_image(file, {modes.at(part)});
      CHECK_THAT(found, AllClose(expected, 0));
    }
  }
}

TEST_CASE("the content decides an image's format, and other formats are named", "[io]") {
  const TempDirectory folder;
  const std::string png = read_file(fixtures() / "rgb8.png");
  CHECK_THAT(io::read_image(folder.write("really_png.jpg", png)), AllClose(decode(png), 0));
  using namespace std::string_literals;
  for (const auto& [start, name] :
       std::vector<std::pair<std::string, std::string>>{{"GIF89a\1\0"s, "GIF"},
                                                        {"RIFF\0\0\0\0WEBPVP8 "s, "WebP"},
                                                        {"\0\0\0\x18"
                                                         "ftypheic"s,
                                                         "HEIC"},
                                                        {"II*\0\x08"s, "TIFF"},
                                                        {"RIFF\0\0\0\0WAVE"s, "WAV"},
                                                        {"<!DOCTYPE html>", "HTML"},
                                                        {"version https://git-lfs.github.com", "Git LFS"},
                                                        {"", "empty"},
                                                        {"BMI,age\n", "not a PNG or JPEG"}}) {
    CHECK_ERROR(io::read_image(folder.write("a.jpg", start)), FileError, "a.jpg", name);
  }
  CHECK_ERROR(io::read_image(folder.file("absent.png")), FileError, "absent.png");
  CHECK_ERROR(io::read_image(folder.path()), FileError, "directory");
  CHECK_FALSE(io::media_kind_of(folder.write("a.csv", "BMI,ID3,P5\n1,2,3\n4,5,6\n")));
  CHECK(io::media_kind_of(folder.write("photo", png)) == io::MediaKind::image);
}

TEST_CASE("an image that is cut off anywhere is an error", "[io]") {
  const std::string bytes =
      read_file(fixtures() / GENERATE("rgb16_interlaced.png", "rgb_baseline_420.jpg", "rgb_progressive_422.jpg"));
  for (std::size_t size = 4; size < bytes.size(); ++size) {
    CAPTURE(size);
    CHECK_THROWS_AS(decode(bytes.substr(0, size)), FileError);
  }
  CHECK_ERROR(decode(bytes.substr(0, bytes.size() - 20)), FileError, "truncated");
}

TEST_CASE("lost data is an error, and padding is not", "[io]") {
  const std::string jpeg = encoded(noise({32, 32, 3}), io::ImageFormat::jpeg);
  const std::string body = jpeg.substr(0, jpeg.size() - 2);
  const std::string end = "\xFF\xD9";
  CHECK_ERROR(decode(body.substr(0, body.size() - 200) + end), FileError, "damaged", "premature end");
  CHECK_THAT(decode(body + std::string(40, 'x') + end), AllClose(decode(jpeg), 0));
  CHECK_THAT(decode(body + std::string(40, '\0') + end), AllClose(decode(jpeg), 0));
  CHECK_THAT(decode(jpeg + "a phone's trailer"), AllClose(decode(jpeg), 0));

  std::string png = encoded(noise({32, 32, 3}), io::ImageFormat::png);
  png[png.size() / 2] ^= 1;
  CHECK_ERROR(decode(png), FileError, "damaged");
  CHECK_ERROR(decode(fuzz::with_png_checksums(png)), FileError, "damaged");
}

TEST_CASE("blocks that damage pushes out of a JPEG image are not taken for stray bytes", "[io]") {
  const std::string jpeg = encoded(noise({64, 32, GENERATE(1, 3)}), io::ImageFormat::jpeg);
  const std::size_t scan = jpeg.find("\xFF\xDA") + 20;
  for (std::size_t count = 700; count < 764; ++count) {
    CAPTURE(count);
    // A stretch of the file that was written twice.
    CHECK_THROWS_AS(decode(std::string(jpeg).insert(scan + count, jpeg, scan, count)), FileError);
  }
  CHECK_ERROR(decode(std::string(jpeg).replace(jpeg.find("\xFF\xC0") + 5, 2, "\0\x20", 2)), FileError, "extraneous");
}

TEST_CASE("a webcam's stray bytes before restart markers are passed over", "[io]") {
  const std::string jpeg = encoded(noise({16, 16, 3}), io::ImageFormat::jpeg);
  const std::size_t scan = jpeg.find("\xFF\xDA");
  const std::string blocks = jpeg.substr(scan + 14, jpeg.size() - scan - 16);
  // The same image three times, one below the other, with a restart between them.
  std::string header = jpeg.substr(0, scan + 14).insert(scan, "\xFF\xDD\0\4\0\1", 6);
  header[header.find("\xFF\xC0") + 6] = 48;
  const auto with = [&](const std::string& stray) {
    return decode(header + blocks + stray + "\xFF\xD0" + blocks + stray + "\xFF\xD1" + blocks + stray + "\xFF\xD9");
  };
  for (std::size_t count = 1; count < 12; ++count) {
    CAPTURE(count);
    CHECK_THAT(with(std::string(count, '\0')), AllClose(with(""), 0));
    CHECK_THAT(with(std::string("stray bytes", count)), AllClose(with(""), 0));
  }
}

TEST_CASE("a PNG file with too small a window is read, and Apple's form is named", "[io]") {
  const Tensor row = noise({1, 200, 3});
  const std::string png =
      encoded(concatenate({row, noise({3, 200, 3}, 100), row, noise({3, 200, 3}, 100)}, 0), io::ImageFormat::png);
  CHECK_THAT(decode(fuzz::with_png_checksums(std::string(png).replace(png.find("IDAT") + 4, 2, "\x08\x1D"))),
             AllClose(decode(png), 0));
  CHECK_ERROR(decode(std::string(png).insert(8, "\0\0\0\4CgBI", 8)), FileError, "Apple's CgBI");
}

TEST_CASE("an image that declares a huge size is refused before it is allocated", "[io]") {
  const auto png_of_side = [](std::string_view side) {
    return fuzz::with_png_checksums(read_file(fixtures() / "rgb8.png").replace(16, 4, side).replace(20, 4, side));
  };
  CHECK_ERROR(decode(png_of_side("\x7F\xFF\xFF\xFF")), FileError, "2147483647 by 2147483647", "image_pixels");
  CHECK_ERROR(decode(png_of_side({"\0\0\x30\0", 4})), FileError, "cannot hold the 12288 by 12288 pixels");
  CHECK_ERROR(decode(read_file(fixtures() / "rgb8.png").insert(33, "\x7F\xFF\xFF\xF0tEXt")), FileError, "truncated");
  const auto jpeg_of_size = [](std::string_view size) {
    std::string bytes = read_file(fixtures() / "rgb_progressive_422.jpg");
    return bytes.replace(bytes.find("\xFF\xC2") + 5, 4, size);
  };
  CHECK_ERROR(decode(jpeg_of_size("\xFF\1\xFF\1")), FileError, "65281 by 65281", "image_pixels");
  CHECK_ERROR(decode(jpeg_of_size("\x30\1\x30\1")), FileError, "cannot hold");

  // The best that deflate can do is within the bound.
  const std::string blank = encoded(zeros({2000, 2000}, DType::uint8), io::ImageFormat::png);
  const LimitsGuard guard({.image_pixels = 4'000'000});
  CHECK(decode(blank, {grayscale}).shape() == Shape{2000, 2000, 1});
  set_file_limits({.image_pixels = 3'999'999});
  CHECK_ERROR(decode(blank), FileError, "3999999");
}

TEST_CASE("a PNG file gives back what was written, and a JPEG file nearly", "[io]") {
  const TempDirectory folder;
  for (const std::int64_t channels : {1, 2, 3, 4}) {
    const Tensor image = transpose(cast(noise({7, 5, channels}), DType::uint8), {1, 0, 2});
    io::write_image(folder.file("a.PNG"), image);
    CHECK_THAT(io::read_image(folder.file("a.PNG"), {unchanged}), AllClose(image, 0));
  }
  io::write_image(folder.file("mask.png"), tensor({true, false}, {1, 2}));
  CHECK_THAT(io::read_image(folder.file("mask.png"), {grayscale}), AllClose({1, 2, 1}, {255, 0}));

  const Tensor ramp = reshape(arange(100), {100, 1, 1}) + reshape(arange(40), {40, 1}) + tensor({0, 50, 100});
  io::write_image(folder.file("a.jpeg"), ramp);
  CHECK(max(abs(io::read_image(folder.file("a.jpeg")) - ramp)).item<int>() <= 3);
}

TEST_CASE("16-bit grey is kept, clipped or scaled", "[io]") {
  const TempDirectory folder;
  const std::string path = folder.file("deep.png");
  io::write_image(path, tensor({0, 200, 100 * 257, 65535}, {1, 4}), {.bit_depth = 16});
  CHECK_THAT(io::read_image(path, {unchanged}), AllClose({1, 4, 1}, {0, 200, 25700, 65535}));
  CHECK_THAT(io::read_image(path, {grayscale}), AllClose({1, 4, 1}, {0, 200, 255, 255}));
  CHECK_THAT(io::read_image(path, {.color_mode = grayscale, .scale_16_bit = true}),
             AllClose({1, 4, 1}, {0, 0, 100, 255}));
  CHECK_THAT(io::load_image(path, {grayscale}), AllClose({1, 4, 1}, {0, 0, 100, 255}));
}

TEST_CASE("an image can be read as it is stored", "[io]") {
  const Tensor stored = io::read_image(fixtures() / "turned6_big.jpg", {.exif_transpose = false});
  CHECK_THAT(io::read_image(fixtures() / "turned6_big.jpg"), AllClose(flip(transpose(stored, {1, 0, 2}), {1}), 0));
}

TEST_CASE("what a format cannot hold is refused, and the old file stays", "[io]") {
  const TempDirectory folder;
  const std::string path = folder.write("a.jpg", "old");
  CHECK_ERROR(io::write_image(path, ones({2, 2, 3})), TypeError, "float32", "cast");
  CHECK_ERROR(io::write_image(path, tensor({1, 256}, {1, 2})), ValueError, "256");
  CHECK_ERROR(io::write_image(path, noise({2, 2, 4})), ValueError, "alpha");
  CHECK_ERROR(io::write_image(path, noise({3, 8, 8})), ShapeError, "[3, 8, 8]");
  CHECK_ERROR(io::write_image(path, noise({0, 8})), ShapeError, "[0, 8]");
  CHECK_ERROR(io::write_image(path, noise({2, 2}), {.bit_depth = 16}), ValueError, "bit_depth");
  CHECK_ERROR(io::write_image(path, noise({2, 2}), {.quality = 0}), ValueError, "quality");
  CHECK_ERROR(io::write_image(path, noise({1, 70000})), FileError, "a.jpg", "65500");
  CHECK_ERROR(io::write_image(folder.file("a.gif"), noise({2, 2})), FileError, "a.gif", ".png");
  CHECK(read_file(path) == "old");
}

TEST_CASE("load_image resizes as Keras's image_dataset_from_directory does", "[io]") {
  const TempDirectory folder;
  const std::string path = folder.file("a.png");
  io::write_image(path, reshape(arange(15) * 10, {3, 5}));
  const auto load = [&](io::LoadImageOptions options) {
    options.color_mode = grayscale;
    return io::load_image(path, options);
  };
  CHECK_THAT(load({.image_size = {2, 2}}), AllClose(tensor({20.0f, 45.0f, 95.0f, 120.0f}, {2, 2, 1})));
  CHECK_THAT(
      load({.image_size = {2, 2}, .interpolation = Interpolation::nearest, .data_format = DataFormat::channels_first}),
      AllClose({1, 2, 2}, {10, 30, 110, 130}));
  CHECK_THAT(load({.image_size = {2, 2}, .crop_to_aspect_ratio = true}), AllClose({2, 2, 1}, {25, 40, 100, 115}));
  CHECK_THAT(load({.image_size = {4, 4}, .pad_to_aspect_ratio = true}),
             AllClose({4, 4, 1}, {13.75, 26.25, 38.75, 51.25, 88.75, 101.25, 113.75, 126.25, 0, 0, 0, 0, 0, 0, 0, 0}));
  CHECK_ERROR(load({.image_size = {2, 2, 1}}), ValueError, "image_size");
}

TEST_CASE("a large image is resized as a small one is", "[io]") {
  const TempDirectory folder;
  io::write_image(folder.file("a.jpg"), noise({600, 701, 3}));
  const Tensor pixels = io::read_image(folder.file("a.jpg"));
  for (const Interpolation kind : {Interpolation::bilinear, Interpolation::lanczos3, Interpolation::gaussian}) {
    CHECK_THAT(io::load_image(folder.file("a.jpg"), {.image_size = {50, 41}, .interpolation = kind, .antialias = true}),
               AllClose(resize(pixels, {50, 41}, {kind, true})));
  }
}

}  // namespace tinyml::testing::images_test
