// The flags that say how images and sounds are fitted to a model.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tinyml::cli {

struct MediaArguments {
  std::vector<std::int64_t> image_size{};  ///< Height and width, or empty.
  std::optional<bool> channels_first{};
  std::string interpolation = "bilinear";
  bool antialias = false;
  bool crop = false;
  bool pad = false;
  bool bgr = false;
  std::string scale = "1";  ///< A number or a fraction.
  std::vector<double> mean{};
  std::vector<double> stddev{};
  std::optional<std::int64_t> sample_rate{};
  // A flag that was given and needs such an input, or empty.
  std::string image_flag{};
  std::string sound_flag{};
  std::string media_flag{};
};

}  // namespace tinyml::cli
