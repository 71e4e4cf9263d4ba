// The built-in layers: shapes, configs, errors, and what is random. The conformance cases have their values.
#include <cmath>
#include <set>

#include "layers/check_layer.hpp"
#include "tinyml/layers.hpp"

namespace tinyml::testing {
namespace {

constexpr std::int64_t any_size = open_dim;
constexpr DataFormat first = DataFormat::channels_first;

// From Keras's form of the options, which needs no template for each class.
LayerHandle configured(std::string_view class_name, std::initializer_list<Config::Entry> options = {}) {
  return layers::deserialize(class_name, Config::object(options));
}

Shape spatial_shape(int rank, std::int64_t size, std::int64_t channels) {
  return concatenate(concatenate(Shape{any_size}, Shape::filled(rank, size)), {channels});
}

Tensor in_training(const LayerHandle& layer, const Tensor& x) { return layer(x, {.training = true}); }

double mean_value(const Tensor& x) { return mean(x).item<double>(); }

TEST_CASE("the spatial layers pass the layer check at each rank", "[layers]") {
  const int rank = GENERATE(1, 2, 3);
  const auto check = [&](std::string_view pattern, std::initializer_list<Config::Entry> options, const Shape& output) {
    std::string class_name(pattern);
    class_name[class_name.find('#')] = static_cast<char>('0' + rank);
    check_layer(configured(class_name, options),
                {{spatial_shape(rank, 4, 2)}, output, {spatial_shape(rank - 1, 4, 2)}});
  };
  check("Conv#D", {{"filters", 4}, {"kernel_size", 2}, {"groups", 2}, {"activation", "relu"}},
        spatial_shape(rank, 3, 4));
  check("Conv#DTranspose", {{"filters", 1}, {"kernel_size", 2}, {"strides", 2}}, spatial_shape(rank, 8, 1));
  if (rank < 3) {
    check("DepthwiseConv#D", {{"kernel_size", 3}, {"depth_multiplier", 3}}, spatial_shape(rank, 2, 6));
    check("SeparableConv#D", {{"filters", 3}, {"kernel_size", 2}, {"padding", "same"}}, spatial_shape(rank, 4, 3));
  }
  for (const std::string kind : {"Max", "Average"}) {
    check(kind + "Pooling#D", {}, spatial_shape(rank, 2, 2));
    check("Global" + kind + "Pooling#D", {}, {any_size, 2});
    check("Adaptive" + kind + "Pooling#D", {{"output_size", rank == 1 ? 3 : 2}},
          spatial_shape(rank, rank == 1 ? 3 : 2, 2));
  }
  check("ZeroPadding#D", {}, spatial_shape(rank, 6, 2));
  check("Cropping#D", {{"cropping", 1}}, spatial_shape(rank, 2, 2));
  check("UpSampling#D", {}, spatial_shape(rank, 8, 2));
  check("SpatialDropout#D", {{"rate", 0.5}}, spatial_shape(rank, 4, 2));
}

TEST_CASE("spatial layers take open sizes and channels first", "[layers]") {
  check_layer(layers::Conv2D({.filters = 3, .kernel_size = {3, 2}, .strides = 2, .data_format = first}),
              {{{any_size, 2, any_size, 6}}, {any_size, 3, any_size, 3}, {{2, 3, 6, 6}}});
  check_layer(layers::Conv1D({.filters = 3, .kernel_size = 2, .padding = Padding::causal, .dilation_rate = 2}),
              {{{any_size, 2, any_size, 4}}, {any_size, 2, any_size, 3}, {{2, 5, 3}}});
  check_layer(layers::Conv2DTranspose({.filters = 1, .kernel_size = 3, .strides = 2, .output_padding = {1, 0}}),
              {{{any_size, 2, 2, 3}}, {any_size, 6, 5, 1}});
  check_layer(layers::MaxPooling2D({.pool_size = {1, 3}, .data_format = first}),
              {{{any_size, 2, any_size, 6}}, {any_size, 2, any_size, 2}});
  check_layer(layers::ZeroPadding2D({.padding = {{1, 2}, {0, 3}}}),
              {{{any_size, 2, any_size, 1}}, {any_size, 5, any_size, 1}});
  check_layer(layers::ZeroPadding1D({.padding = {1, 2}}), {{{any_size, 2, 1}}, {any_size, 5, 1}});
  check_layer(layers::Cropping2D({.cropping = {1, 4}, .data_format = first}),
              {{{any_size, 1, 5, any_size}}, {any_size, 1, 3, any_size}, {{2, 1, 2, 9}}});
  check_layer(layers::UpSampling2D({.size = {1, 3}, .interpolation = Interpolation::bilinear}),
              {{{any_size, any_size, 2, 1}}, {any_size, any_size, 6, 1}});
}

TEST_CASE("the layers that keep the shape pass the layer check", "[layers]") {
  const Shape image{any_size, 4, 3, 2};
  const auto check = [&](const LayerHandle& layer, const Shapes& refused = {}) {
    check_layer(layer, {{image}, image, refused});
  };
  const Shapes other_channels{{2, 4, 3, 5}};
  const Shapes no_image{{2, 4}};
  check(layers::BatchNormalization({.momentum = 0.5, .unbiased_moving_variance = true}), other_channels);
  check(layers::BatchNormalization({.axis = 1, .scale = false, .renorm = true, .renorm_clipping = {.rmax = 2}}));
  check(layers::LayerNormalization({.axis = {1, 3}}), other_channels);
  check(configured("LayerNormalization", {{"rms_scaling", true}}), other_channels);
  check(configured("GroupNormalization", {{"groups", 2}, {"axis", 1}}), {{2, 6, 3, 2}});
  check(configured("RMSNormalization"), other_channels);
  check(configured("UnitNormalization"));
  check(configured("Normalization"), other_channels);
  check(layers::Normalization({.axis = 2, .mean = {0.1, 0.2, 0.3}, .variance = 2.0, .invert = true}), {{2, 4, 5, 2}});
  check(layers::Rescaling({.scale = 1.0 / 255, .offset = {0.5, -0.5}}), other_channels);

  check(layers::ReLU({.max_value = 0.5, .negative_slope = 0.1, .threshold = 0.2}));
  check(layers::PReLU({.shared_axes = Axes{1, 2}}), other_channels);
  check(layers::Softmax({.axis = {1, 2}}));
  for (const char* class_name : {"LeakyReLU", "ELU", "ThresholdedReLU", "Identity", "ActivityRegularization"}) {
    check(configured(class_name));
  }

  check(configured("GaussianNoise", {{"stddev", 0.3}}));
  check(configured("GaussianDropout", {{"rate", 0.3}}));
  check(layers::AlphaDropout({.rate = 0.3, .noise_shape = Shape{any_size, 1, 1, any_size}}));
  check(layers::RandomFlip(), no_image);
  check(layers::RandomTranslation({.height_factor = 0.2, .width_factor = {-0.1, 0.3}}), no_image);
  check(layers::RandomZoom({.height_factor = 0.2, .data_format = first}), no_image);
  for (const char* class_name : {"RandomRotation", "RandomContrast", "RandomBrightness"}) {
    check(configured(class_name, {{"factor", 0.2}}), no_image);
  }
}

TEST_CASE("the layers that change the shape pass the layer check", "[layers]") {
  check_layer(layers::Reshape({.target_shape = {-1, 3}}), {{{any_size, 2, 6}}, {any_size, 4, 3}, {{2, 2, 5}}});
  check_layer(layers::Reshape({.target_shape = {3, -1}}), {{{any_size, any_size, 2}}, {any_size, 3, any_size}});
  check_layer(layers::Permute({.dims = {2, 1}}), {{{any_size, any_size, 2}}, {any_size, 2, any_size}, {{2, 2}}});
  check_layer(layers::RepeatVector({.n = 4}), {{{any_size, 2}}, {any_size, 4, 2}, {{2, 2, 2}}});
  check_layer(layers::Embedding({.input_dim = 5, .output_dim = 2}),
              {.inputs = {{any_size, any_size}}, .output = {any_size, any_size, 2}, .vocabulary = 5});
  check_layer(layers::EinsumDense({.equation = "abc,cde->abde", .output_shape = {any_size, 2, 3}, .bias_axes = "d"}),
              {{{any_size, any_size, 4}}, {any_size, any_size, 2, 3}, {{2, 3, 5}}});
  for (const char* class_name : {"Resizing", "CenterCrop", "RandomCrop"}) {
    check_layer(configured(class_name, {{"height", 3}, {"width", 5}}),
                {{{any_size, any_size, any_size, 2}}, {any_size, 3, 5, 2}, {{2, 2}}});
  }

  for (const char* class_name : {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"}) {
    check_layer(configured(class_name), {{{any_size, 2, any_size}, {any_size, 9}}, {any_size, 2, 9}, {{3, 2}, {3, 4}}});
  }
  check_layer(layers::Concatenate(),
              {{{any_size, any_size, 2}, {any_size, 9, 3}}, {any_size, 9, 5}, {{3, 2, 2}, {3, 4, 2}}});
  check_layer(layers::Dot({.axes = {1, 2}}),
              {{{any_size, any_size, 2}, {any_size, 4, 9}}, {any_size, 2, 4}, {{3, 2, 2}, {3, 4, 5}}});
  check_layer(layers::Dot({.normalize = true}), {{{any_size, 4}, {any_size, 4}}, {any_size, 1}, {{3, 4}}});
}

TEST_CASE("configs have Keras's keys and forms", "[layers]") {
  reset_layer_names();
  const Config conv = layers::Conv2D({.filters = 2, .kernel_size = 3})->config();
  CHECK(conv.at("name") == "conv2d");
  CHECK(conv.at("kernel_size") == Config::list({3, 3}));
  CHECK(layers::MaxPooling2D({.pool_size = 3})->config().at("strides") == Config::list({3, 3}));
  CHECK(layers::ZeroPadding2D({.padding = {1, 2}})->config().at("padding") ==
        Config::list({Config::list({1, 1}), Config::list({2, 2})}));
  CHECK(configured("Cropping2D", {{"cropping", Config::list({1, Config::list({0, 2})})}})->config().at("cropping") ==
        Config::list({Config::list({1, 1}), Config::list({0, 2})}));
  CHECK(configured("UpSampling1D")->config().at("size") == 2);
  CHECK(configured("Cropping1D")->config().find("data_format") == nullptr);
  CHECK(layers::BatchNormalization()->config().find("unbiased_moving_variance") == nullptr);
  CHECK(layers::ReLU()->name() == "re_lu");
}

TEST_CASE("bad options name the layer and the option", "[layers]") {
  const auto refuses = [](std::string_view class_name, std::initializer_list<Config::Entry> options, const char* key) {
    Config config = Config::object(options);
    CHECK_ERROR(layers::deserialize(class_name, config.set("name", "culprit")), ValueError, "culprit", key);
  };
  refuses("Conv2D", {{"kernel_size", 3}}, "filters");
  refuses("Conv2D", {{"filters", 2}}, "kernel_size");
  refuses("Conv2D", {{"filters", 2}, {"kernel_size", Config::list({1, 2, 3})}}, "kernel_size");
  refuses("Conv2D", {{"filters", 2}, {"kernel_size", 3}, {"padding", "causal"}}, "padding");
  refuses("Conv1D", {{"filters", 3}, {"kernel_size", 3}, {"groups", 2}}, "groups");
  refuses("Conv1D", {{"filters", 2}, {"kernel_size", 3}, {"strides", 2}, {"dilation_rate", 2}}, "dilation_rate");
  refuses("Conv1DTranspose", {{"filters", 2}, {"kernel_size", 3}, {"output_padding", 1}}, "output_padding");
  refuses("MaxPooling2D", {{"pool_size", 0}}, "pool_size");
  refuses("ZeroPadding2D", {{"padding", -1}}, "padding");
  refuses("Cropping3D", {{"cropping", Config::list({1, 2})}}, "cropping");
  refuses("UpSampling3D", {{"interpolation", "bilinear"}}, "interpolation");
  refuses("Reshape", {{"target_shape", Config::list({-1, -1})}}, "target_shape");
  refuses("Permute", {{"dims", Config::list({1, 1})}}, "dims");
  refuses("Normalization", {{"mean", 1.0}}, "variance");
  refuses("BatchNormalization", {{"momentum", 1.5}}, "momentum");
  refuses("Embedding", {{"output_dim", 2}}, "input_dim");
  refuses("EinsumDense", {{"equation", "ab,bc"}, {"output_shape", 2}}, "equation");
  refuses("EinsumDense", {{"equation", "ab,bc->ac"}, {"output_shape", 2}, {"bias_axes", "b"}}, "bias_axes");
  refuses("Resizing", {{"height", 2}}, "width");
  refuses("RandomZoom", {{"height_factor", 2.0}}, "height_factor");
  refuses("GaussianDropout", {{"rate", 1.0}}, "rate");

  CHECK_ERROR(layers::Conv1D({.filters = 2, .kernel_size = 1, .groups = 2, .name = "odd"})(ones({1, 2, 3})), ShapeError,
              "odd", "groups", "[1, 2, 3]");
  CHECK_ERROR(layers::Embedding({.input_dim = 3, .output_dim = 1, .name = "words"})(tensor({3})), IndexError, "words");
}

TEST_CASE("batch normalization's moving statistics follow the batch only while it trains", "[layers]") {
  const bool unbiased = GENERATE(false, true);
  const layers::BatchNormalization norm({.momentum = 0.75, .epsilon = 0, .unbiased_moving_variance = unbiased});
  const Tensor x = tensor({2.0F, 6.0F}, {2, 1, 1, 1});
  CHECK_THAT(norm(x), AllClose(x));
  CHECK_THAT(in_training(norm, x), AllClose(x.shape(), {-1, 1}));
  norm->set_trainable(false);
  const double variance = 0.75 + 0.25 * (unbiased ? 8 : 4);
  CHECK_THAT(in_training(norm, x), AllClose(x.shape(), {1 / std::sqrt(variance), 5 / std::sqrt(variance)}));
  CHECK_THAT(norm->moving_mean().value(), AllClose({1}, {1}));
  CHECK_THAT(norm->moving_variance().value(), AllClose({1}, {variance}));
}

TEST_CASE("adapt finds the statistics of a tensor or of uneven batches", "[layers]") {
  const Tensor data = tensor<std::uint8_t>({0, 10, 2, 10, 4, 10, 10, 10}, {4, 2});
  const layers::Normalization norm;
  SECTION("a tensor") { norm->adapt(data); }
  SECTION("batches") { norm->adapt(split(data, {1, 1})); }
  CHECK_THAT(norm->mean(), AllClose({2}, {4, 10}));
  CHECK_THAT(norm->variance(), AllClose({2}, {14, 0}));
  CHECK_THAT(norm(tensor({11.0F, 10.0F}, {1, 2})), AllClose({1, 2}, {7 / std::sqrt(14.0), 0}));
  CHECK_ERROR(norm->adapt(ones({2, 3})), ShapeError, norm->name());
  CHECK_ERROR(norm->adapt(Tensors{}), ValueError, "no samples");

  const layers::Normalization overall({.axis = {}});
  overall->adapt(tensor({1.0F, 5.0F}));
  CHECK_THAT(overall(tensor({7.0F}, {1, 1})), AllClose({1, 1}, {2}));
  CHECK_ERROR(layers::Normalization({.mean = 0.0, .variance = 1.0})->adapt(data), StateError, "adapt");
}

TEST_CASE("an embedding's mask marks id 0, and average pooling leaves it out", "[layers]") {
  const layers::Embedding words({.input_dim = 3, .output_dim = 1, .mask_zero = true});
  const Tensor ids = tensor({1.0F, 2.9F, 0.0F}, {1, 3});
  CHECK_THAT(mask_of(words(ids)), AllClose({1, 3}, {1, 1, 0}));
  words->set_weights(tensor({100.0F, 1.0F, 5.0F}, {3, 1}));
  CHECK_THAT(layers::GlobalAveragePooling1D()(words(ids)), AllClose({1, 1}, {3}));
}

TEST_CASE("a Softmax layer's output remembers its logits", "[layers]") {
  const Tensor logits = uniform_data({2, 3});
  CHECK_THAT(detail::annotations_of(layers::Softmax()(logits)).logits, AllClose(logits, 0));
}

// With 20,000 draws, each bound is more than four standard errors.
TEST_CASE("the noise layers have the stated moments in training", "[layers]") {
  const Tensor one = ones({100, 200});
  const Tensor noisy = in_training(layers::GaussianNoise({.stddev = 0.5, .seed = 1}), one);
  CHECK(mean_value(noisy) == Approx(1).margin(0.02));
  CHECK(var(noisy).item<double>() == Approx(0.25).margin(0.02));

  const Tensor scaled = in_training(layers::GaussianDropout({.rate = 0.2, .seed = 1}), one * 2);
  CHECK(mean_value(scaled) == Approx(2).margin(0.04));
  CHECK(var(scaled).item<double>() == Approx(1).margin(0.05));

  const Tensor normal = normal_data({100, 200});
  const Tensor alpha = in_training(layers::AlphaDropout({.rate = 0.3, .seed = 1}), normal);
  CHECK(mean_value(alpha) == Approx(0).margin(0.04));
  CHECK(var(alpha).item<double>() == Approx(1).margin(0.05));
  CHECK(mean_value(abs(alpha - normal)) > 0.3);

  const Tensor channels =
      in_training(layers::SpatialDropout2D({.rate = 0.5, .data_format = first, .seed = 1}), ones({50, 40, 2, 3}));
  CHECK(max(var(channels, {2, 3})).item<float>() == 0);
  CHECK(mean_value(channels == 2) == Approx(0.5).margin(0.05));
}

TEST_CASE("augmentations draw for each image, within their range", "[layers]") {
  // The distinct first pixels of 200 changed copies of an image [[0, 1, 2], [3, 4, 5]].
  const Tensor images = broadcast_to(reshape(arange(6), {1, 2, 3, 1}), {200, 2, 3, 1});
  const auto corners = [](const Tensor& changed) {
    const std::vector<float> values = slice(changed, {{}, {0, 1}, {0, 1}}).to_vector<float>();
    return std::set<float>(values.begin(), values.end());
  };
  CHECK(corners(in_training(layers::RandomFlip({.seed = 1}), images)) == std::set<float>{0, 2, 3, 5});
  CHECK(corners(in_training(layers::RandomFlip({layers::FlipMode::horizontal, 1}), images)) == std::set<float>{0, 2});
  CHECK(corners(in_training(layers::RandomFlip({layers::FlipMode::vertical, 1}), images)) == std::set<float>{0, 3});
  CHECK(corners(layers::RandomFlip()(images)) == std::set<float>{0});

  const auto spans = [&](const LayerHandle& layer, double low, double high) {
    const std::set<float> values = corners(in_training(layer, images));
    CHECK(*values.begin() == Approx(low).margin(0.05 * (high - low)));
    CHECK(*values.rbegin() == Approx(high).margin(0.05 * (high - low)));
  };
  spans(layers::RandomTranslation({.width_factor = {-0.5, 0}, .seed = 1}), 0, 1.5);
  spans(layers::RandomContrast({.factor = 0.4, .value_range = {-9, 9}, .seed = 1}), -1, 1);
  spans(layers::RandomBrightness({.factor = 0.1, .seed = 1}), 0, 25.5);

  const layers::RandomCrop crop({.height = 1, .width = 2, .seed = 1});
  std::set<float> starts;
  for (int step = 0; step < 40; ++step) starts.insert(in_training(crop, images[0]).at<float>({0, 0, 0}));
  CHECK(starts == std::set<float>{0, 1, 3, 4});
}

TEST_CASE("Resizing gives real numbers for integer images", "[layers]") {
  const Tensor pixels = tensor<std::uint8_t>({0, 255}, {1, 2, 1});
  CHECK_THAT(layers::Resizing({.height = 1, .width = 4})(pixels),
             AllClose(tensor<float>({0, 63.75F, 191.25F, 255}, {1, 4, 1})));
}

}  // namespace
}  // namespace tinyml::testing
