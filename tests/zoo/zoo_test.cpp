// The zoo against Keras 3.15's applications.
#include "tinyml/zoo.hpp"

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::testing {
namespace {

TEST_CASE("MobileNetV2 has the parameters of Keras's", "[zoo]") {
  const SkipInitializers skip;
  const auto [name, parameters, trainable, layer_count] =
      GENERATE(table<std::string, std::int64_t, std::int64_t, std::size_t>({{"mobilenet_v2_025", 1529768, 1519112, 157},
                                                                            {"MobileNetV2_050", 1987224, 1968680, 156},
                                                                            {"MobileNetV2_075", 2663064, 2636424, 156},
                                                                            {"MobileNetV2", 3538984, 3504872, 156},
                                                                            {"MobileNetV2_140", 6156712, 6108776, 156}}));
  const Model model = zoo::make(name);
  CHECK(model.count_params() == parameters);
  CHECK(model.layers().size() == layer_count);
  std::int64_t total = 0;
  for (const Variable& weight : model.trainable_weights()) total += weight.size();
  CHECK(total == trainable);
}

// The file has the name, class, output shape and parameters of each layer after the input of
// keras.applications.MobileNetV2((35, 40, 3), alpha=0.35, weights=None, classes=7).
TEST_CASE("MobileNetV2 has Keras's layers, and classifies", "[zoo]") {
  reset_layer_names();
  const Model model = zoo::MobileNetV2({.input_shape = {35, 40, 3}, .alpha = 0.35, .classes = 7});
  CHECK(model.name() == "mobilenetv2_0.35_35");
  std::string listing;
  for (const LayerHandle& layer : model.layers()) {
    if (layer == model.get_layer(0)) continue;
    listing += fmt::format("{} {} {} {}\n", layer->name(), layer->class_name(), layer->output().shape(),
                           layer->count_params());
  }
  CHECK(listing == read_file(TINYML_SOURCE_DIR "/tests/zoo/mobilenet_v2_layers.txt"));
  CHECK_THAT(sum(model.predict(uniform_data({1, 35, 40, 3})), 1), AllClose({1}, {1}));
}

TEST_CASE("MobileNetV2 without its classifier takes images of any size", "[zoo]") {
  const SkipInitializers skip;
  zoo::MobileNetV2Options options{.input_shape = {open_dim, open_dim, 3}, .alpha = 0.25, .include_top = false};
  CHECK(zoo::MobileNetV2(options).output().shape() == Shape{open_dim, open_dim, open_dim, 1280});
  options.pooling = layers::PoolingKind::max;
  CHECK(zoo::MobileNetV2(options).output().shape() == Shape{open_dim, 1280});
}

TEST_CASE("the zoo refuses unknown names and bad options", "[zoo]") {
  CHECK_ERROR(zoo::make("ResNet"), ValueError, "ResNet", zoo::names().back());
  CHECK_ERROR(zoo::MobileNetV2({.alpha = 0}), ValueError, "alpha");
  CHECK_ERROR(zoo::MobileNetV2({.input_shape = {224, 224}}), ValueError, "input_shape", "[224, 224]");
}

}  // namespace
}  // namespace tinyml::testing
