// Uses each library that tinyml::media links.
#include <tinyml/io/media.hpp>
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

int main() {
  for (const auto format : {tl::io::ImageFormat::png, tl::io::ImageFormat::jpeg}) {
    const tl::Tensor image = tl::io::decode_image(tl::io::encode_image(tl::full({2, 2}, 7, tl::DType::uint8), format));
    if (tl::max(image).item<int>() != 7) return 1;
  }
  return tl::io::decode_audio(tl::io::encode_audio({tl::zeros({3}), 8000})).sample_rate == 8000 ? 0 : 1;
}
