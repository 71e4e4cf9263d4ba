// The zoo's models by name.
#include "tinyml/zoo.hpp"

#include <fmt/ranges.h>

#include "support/ascii.hpp"
#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

template <int Percent>
Model mobilenet_v2() {
  return MobileNetV2({.alpha = Percent / 100.0});
}

std::vector<parts::Entry> zoo_entries() {
  std::vector<parts::Entry> entries{{"DenseNet201", [] { return DenseNet201(); }},
                                    {"EfficientNetB7", [] { return EfficientNetB7(); }},
                                    {"InceptionResNetV2", [] { return InceptionResNetV2(); }},
                                    {"NASNetLarge", [] { return NASNetLarge(); }},
                                    {"ResNet50", [] { return ResNet50(); }},
                                    {"ResNet152V2", [] { return ResNet152V2(); }},
                                    {"VGG19", [] { return VGG19(); }},
                                    {"Xception", [] { return Xception(); }},
                                    {"MobileNetV2", mobilenet_v2<100>},
                                    {"MobileNetV2_025", mobilenet_v2<25>},
                                    {"MobileNetV2_035", mobilenet_v2<35>},
                                    {"MobileNetV2_050", mobilenet_v2<50>},
                                    {"MobileNetV2_075", mobilenet_v2<75>},
                                    {"MobileNetV2_100", mobilenet_v2<100>},
                                    {"MobileNetV2_130", mobilenet_v2<130>},
                                    {"MobileNetV2_140", mobilenet_v2<140>}};
  for (const parts::Entry& entry : parts::example_entries()) entries.push_back(entry);
  return entries;
}

}  // namespace

void register_layers() { parts::register_example_layers(); }

std::vector<std::string> names() {
  std::vector<std::string> all;
  for (const parts::Entry& entry : zoo_entries()) all.emplace_back(entry.name);
  return all;
}

Model make(std::string_view name) {
  for (const parts::Entry& entry : zoo_entries()) {
    if (detail::folded_name(entry.name) == detail::folded_name(name)) return entry.build();
  }
  throw ValueError("the zoo has no model \"{}\"; it has {}", name, fmt::join(names(), ", "));
}

}  // namespace tinyml::zoo
