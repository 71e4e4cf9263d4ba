// The zoo's models by name.
#include "tinyml/zoo.hpp"

#include <array>

namespace tinyml::zoo {
namespace {

struct ZooEntry {
  std::string_view name;
  Model (*build)();
};

template <int Percent>
Model mobilenet_v2() {
  return MobileNetV2({.alpha = Percent / 100.0});
}

constexpr std::array<ZooEntry, 8> zoo_entries{{{"MobileNetV2", mobilenet_v2<100>},
                                               {"MobileNetV2_025", mobilenet_v2<25>},
                                               {"MobileNetV2_035", mobilenet_v2<35>},
                                               {"MobileNetV2_050", mobilenet_v2<50>},
                                               {"MobileNetV2_075", mobilenet_v2<75>},
                                               {"MobileNetV2_100", mobilenet_v2<100>},
                                               {"MobileNetV2_130", mobilenet_v2<130>},
                                               {"MobileNetV2_140", mobilenet_v2<140>}}};

std::string comparable_name(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (c != '_') result += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return result;
}

}  // namespace

std::vector<std::string> names() {
  std::vector<std::string> all;
  all.reserve(zoo_entries.size());
  for (const ZooEntry& entry : zoo_entries) all.emplace_back(entry.name);
  return all;
}

Model make(std::string_view name) {
  std::string known;
  for (const ZooEntry& entry : zoo_entries) {
    if (comparable_name(entry.name) == comparable_name(name)) return entry.build();
    known += fmt::format("{}{}", known.empty() ? "" : ", ", entry.name);
  }
  throw ValueError("the zoo has no model \"{}\"; it has {}", name, known);
}

}  // namespace tinyml::zoo
