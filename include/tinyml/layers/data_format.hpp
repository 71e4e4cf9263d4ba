// Where the channels of an image or a sequence are.
#pragma once
#include <array>
#include <cstdint>
#include <string_view>

#include "tinyml/layers/options.hpp"

namespace tinyml {

enum class DataFormat : std::uint8_t {
  channels_last,   ///< [batch, ..., channels]
  channels_first,  ///< [batch, channels, ...]
};

inline OptionNames option_names(DataFormat /*format*/) {
  static constexpr std::array<std::string_view, 2> names{"channels_last", "channels_first"};
  return names;
}

}  // namespace tinyml
