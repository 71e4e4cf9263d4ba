// The zoo's models by name.
#include "tinyml/zoo.hpp"

#include <array>

#include "support/ascii.hpp"
#include "zoo/examples.hpp"
#include "zoo/parts.hpp"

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

constexpr std::array<ZooEntry, 28> zoo_entries{
    {{"DenseNet201", [] { return DenseNet201(); }},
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
     {"MobileNetV2_140", mobilenet_v2<140>},
     {"antirectifier", examples::antirectifier},
     {"bidirectional_lstm", examples::bidirectional_lstm},
     {"cifar10_cnn", examples::cifar10_cnn},
     {"mnist_conv", examples::mnist_conv},
     {"mnist_hierarchical_rnn", examples::mnist_hierarchical_rnn},
     {"mnist_irnn", examples::mnist_irnn},
     {"reuters_mlp", examples::reuters_mlp},
     {"text_classification_transformer", examples::text_classification_transformer},
     {"mnist_mlp", examples::mnist_mlp},
     {"mnist_convnet", examples::mnist_convnet},
     {"imdb_lstm", examples::imdb_lstm},
     {"attention", examples::attention}}};

}  // namespace

void register_layers() {
  parts::register_scaled_sum();
  parts::register_example_layers();
}

std::vector<std::string> names() {
  std::vector<std::string> all;
  all.reserve(zoo_entries.size());
  for (const ZooEntry& entry : zoo_entries) all.emplace_back(entry.name);
  return all;
}

Model make(std::string_view name) {
  std::string known;
  for (const ZooEntry& entry : zoo_entries) {
    if (detail::folded_name(entry.name) == detail::folded_name(name)) return entry.build();
    known += fmt::format("{}{}", known.empty() ? "" : ", ", entry.name);
  }
  throw ValueError("the zoo has no model \"{}\"; it has {}", name, known);
}

}  // namespace tinyml::zoo
