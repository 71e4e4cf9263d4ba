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
  const auto [name, parameters, trainable, layer_count] = GENERATE(
      table<std::string, std::int64_t, std::int64_t, std::size_t>({{"mobilenet_v2_025", 1529768, 1519112, 157},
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

TEST_CASE("the applications have Keras's layers, parameters and last feature maps", "[zoo]") {
  struct Expected {
    Model (*make)(const zoo::ApplicationOptions&);
    Shape features;
    std::size_t layer_count;
    std::int64_t parameters;
    std::int64_t trainable;
  };
  const auto efficient_net = [](const zoo::ApplicationOptions& options) { return zoo::EfficientNetB7(options); };
  const SkipInitializers skip;
  for (const Expected& expected : std::vector<Expected>{{zoo::DenseNet201, {7, 7, 1920}, 709, 20242984, 20013928},
                                                        {efficient_net, {19, 19, 2560}, 816, 66658687, 66347960},
                                                        {zoo::InceptionResNetV2, {8, 8, 1536}, 782, 55873736, 55813192},
                                                        {zoo::NASNetLarge, {11, 11, 4032}, 1041, 88949818, 88753150},
                                                        {zoo::ResNet50, {7, 7, 2048}, 177, 25636712, 25583592},
                                                        {zoo::ResNet152V2, {7, 7, 2048}, 566, 60380648, 60236904},
                                                        {zoo::VGG19, {7, 7, 512}, 26, 143667240, 143667240},
                                                        {zoo::Xception, {10, 10, 2048}, 134, 22910480, 22855952}}) {
    const Model model = expected.make({});
    INFO(model.name());
    CHECK(model.layers().size() == expected.layer_count);
    CHECK(model.count_params() == expected.parameters);
    std::int64_t trainable = 0;
    for (const Variable& weight : model.trainable_weights()) trainable += weight.size();
    CHECK(trainable == expected.trainable);
    int last_map = -1;
    while (model.get_layer(last_map)->output().rank() < 4) --last_map;
    CHECK(model.get_layer(last_map)->output().shape().slice(1) == expected.features);
  }
  const zoo::ApplicationOptions options{
      .input_shape = Shape{open_dim, open_dim, 1}, .include_top = false, .pooling = layers::PoolingKind::average};
  CHECK(zoo::ResNet50(options).output().shape() == Shape{open_dim, 2048});
}

TEST_CASE("the small models have their parameter counts", "[zoo]") {
  const SkipInitializers skip;
  const auto [name, parameters] =
      GENERATE(table<std::string, std::int64_t>({{"antirectifier", 531466},
                                                 {"bidirectional_lstm", 2757761},
                                                 {"cifar10_cnn", 1250858},
                                                 {"mnist_conv", 34826},
                                                 {"mnist_hierarchical_rnn", 199434},
                                                 {"mnist_irnn", 11210},
                                                 {"reuters_mlp", 536110},
                                                 {"text_classification_transformer", 653566},
                                                 {"mnist_mlp", 669706},
                                                 {"mnist_convnet", 1199882},
                                                 {"imdb_lstm", 2691713},
                                                 {"attention", 53216}}));
  CHECK(zoo::make(name).count_params() == parameters);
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
