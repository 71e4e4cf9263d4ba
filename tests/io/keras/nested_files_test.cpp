// Layers and models inside wrappers, structures of inputs and outputs, and odd names, through Keras's files.
#include <fstream>
#include <sstream>

#include "io/case_arrays.hpp"
#include "io/containers/hdf5.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::nested_files_test {

using testing::AllClose;
using testing::Mentions;
using testing::TempDirectory;

std::filesystem::path fixture(std::string_view name) {
  return std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/files" / name;
}

Model reopened(const Model& model, const std::string& name) {
  const TempDirectory folder;
  save_model(model, folder.file(name));
  return load_model(folder.file(name));
}

/// A config of the .h5 file that the model is saved as.
Config saved_attribute(const Model& model, const std::string& attribute) {
  const TempDirectory folder;
  save_model(model, folder.file("model.h5"));
  return detail::parse_json(detail::Hdf5File::open(folder.file("model.h5")).text("", attribute).value_or("null"));
}

/// Multiplies by the transposed kernel of a Dense that it never calls.
class TiedLayer final : public Layer {
 public:
  struct Options {
    LayerHandle base{};
    bool tracks = true;
    void describe(OptionVisitor& option) {
      option("base", base);
      option("tracks", tracks);
    }
  };
  explicit TiedLayer(const Options& options) : Layer("tied"), base_(options.base.as<layers::Dense>()) {
    if (options.tracks) track("base", base_);
  }

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return matmul(x, transpose(base_->kernel()));
  }

  layers::Dense base_;
};

/// x + inner(x).
class SkipLayer final : public Layer {
 public:
  struct Options {
    LayerHandle inner{};
    void describe(OptionVisitor& option) { option("inner", inner); }
  };
  explicit SkipLayer(const Options& options) : Layer("skip"), inner_(track("inner", options.inner)) {}

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override { return x + inner_(x, context); }

  LayerHandle inner_;
};

TEST_CASE("a model in TimeDistributed saves and loads", "[nested_files]") {
  set_seed(1);
  const auto make = [] {
    const Sequential frame(layers::Conv2D({.filters = 4, .kernel_size = 3}), layers::BatchNormalization(),
                           layers::GlobalMaxPooling2D());
    const Sequential video(Input({.shape = {3, open_dim, open_dim, 2}}), layers::TimeDistributed({.layer = frame}));
    return std::pair(frame, video);
  };
  const auto [frame, video] = make();
  const Tensor x = random::normal({2, 3, 6, 5, 2});
  Tensors steps;
  for (const Tensor& step : unstack(x, 1)) steps.push_back(frame.predict(step));
  const AllClose expected(stack(steps, 1));

  CHECK_THAT(reopened(video, GENERATE("video.keras", "video.h5")).predict(x), expected);
  const TempDirectory folder;
  save_weights(video, folder.file("video.weights.h5"));
  const Model again = make().second;
  load_weights(again, folder.file("video.weights.h5"));
  CHECK_THAT(again.predict(x), expected);
}

TEST_CASE("TimeDistributed keeps its way of training in either format", "[nested_files]") {
  const layers::Dense dense(
      {.units = 1, .kernel_initializer = initializers::Ones{}, .activity_regularizer = regularizers::L1{0.5}});
  const bool step_by_step = GENERATE(false, true);
  const Sequential model(Input({.shape = {2, 1}}),
                         layers::TimeDistributed({.layer = Sequential(dense), .step_by_step = step_by_step}));
  model.compile({.loss = "mse"});
  const Tensor x = reshape(tensor({1.0f, 3.0f}), {1, 2, 1});
  const Model loaded = reopened(model, GENERATE("model.keras", "model.h5"));
  CHECK(loaded.test_on_batch(x, x).at("loss") == Approx(step_by_step ? 2 : 1));
}

TEST_CASE("a stateful layer in TimeDistributed gets one step after another", "[nested_files]") {
  set_seed(2);
  const layers::GRU gru({.units = 2, .stateful = true});
  const Sequential model(Input({.shape = {3, 4, 2}, .batch_size = 2}), layers::TimeDistributed({.layer = gru}));
  const Tensor x = random::normal({2, 3, 4, 2});
  Tensors steps;
  for (const Tensor& step : unstack(x, 1)) steps.push_back(gru(step));
  reset_state(model);
  CHECK_THAT(model.predict_on_batch(x), AllClose(stack(steps, 1)));
}

TEST_CASE("a layer of the user's may hold a model, or read a layer that it never calls", "[nested_files]") {
  set_seed(3);
  register_layer<TiedLayer>("Tied");
  register_layer<SkipLayer>("Skip");
  const std::string file = GENERATE("model.keras", "model.h5");
  const layers::Dense base({.units = 2, .name = "base"});
  const Tensor x = random::normal({4, 3});
  const Tensor code = base(x);
  const Tensor decoded = matmul(code, transpose(base->kernel()));

  SECTION("a model") {
    const Sequential inner(layers::Dense({.units = 3}), layers::LeakyReLU({.negative_slope = 0.1}));
    const Sequential model(Input({.shape = {3}}), make<SkipLayer>({inner}));
    CHECK_THAT(reopened(model, file).predict(x), AllClose(x + inner.predict(x)));
  }
  SECTION("a layer that was built elsewhere") {
    const Sequential model(Input({.shape = {2}}), make<TiedLayer>({base}));
    CHECK_THAT(reopened(model, file).predict(code), AllClose(decoded));
  }
  SECTION("a layer of the same model, which stays one layer") {
    const Model loaded =
        reopened(Sequential(Input({.shape = {3}}), base, make<TiedLayer>({base, GENERATE(true, false)})), file);
    CHECK_THAT(loaded.predict(x), AllClose(decoded));
    CHECK(loaded.weights().size() == 2);
  }
  SECTION("a layer whose weights the file would lack") {
    const Sequential model(Input({.shape = {2}}), make<TiedLayer>({base, false}));
    CHECK_THROWS_MATCHES(reopened(model, file), ValueError, Mentions({"(Tied)", "'base'", "`track`"}));
  }
}

TEST_CASE("a layer's name comes back from a file, or the save is refused", "[nested_files]") {
  set_seed(4);
  const std::string file = GENERATE("model.keras", "model.h5");
  const auto named = [](const std::string& name) {
    const Tensor input = Input({.shape = {3}});
    return Model(input, layers::Dense({.units = 2, .name = "a_b"})(layers::Dense({.units = 2, .name = name})(input)));
  };
  for (const std::string name : {"a b", "a/b", "a_b/kernel:0", "h\xC3\xB6he", "_a", "/a", "a/", "a//b", ".", "..",
                                 "a\"\\\n", "_CONSTANT_VALUE", "top_level_model_weights"}) {
    INFO(name);
    const Model model = named(name);
    const Model loaded = reopened(model, file);
    const Tensor x = random::normal({2, 3});
    CHECK_THAT(loaded.predict(x), AllClose(model.predict(x)));
    CHECK(loaded.get_layer(1)->name() == name);
  }
  for (const std::string& name : {std::string("h\xF6he"), std::string("h\0he", 4)})
    CHECK_THROWS_MATCHES(reopened(named(name), file), ValueError, Mentions({"layer 'h"}));
  CHECK(saved_attribute(named("a b"), "model_config").at("config").at("layers").as_list()[1].at("name") == "a_b_1");
}

TEST_CASE("inputs and outputs keep their order when their keys are not sorted", "[nested_files]") {
  const Tensor a = Input({.shape = {1}});
  const Tensor b = Input({.shape = {1}});
  const Model keyed({a, b}, {layers::Subtract()({a, b}), layers::Add()({a, b})},
                    {.name = "keyed", .input_keys = {"z", "a"}, .output_keys = {"y", "b"}});
  const Tensor c = Input({.shape = {1}});
  const Tensor d = Input({.shape = {1}});
  const bool nested = GENERATE(false, true);
  const Model model = nested ? Model({c, d}, keyed.call_all({c, d})) : keyed;
  model.compile({.loss = {"mse", "mae"}, .loss_weights = {1, 10}});
  const Model loaded = reopened(model, GENERATE("model.keras", "model.h5"));

  const Tensors x{full({1, 1}, 5.0), full({1, 1}, 2.0)};
  CHECK_THAT(concatenate(loaded.predict_all(x)), AllClose({2, 1}, {3, 7}));
  const BatchLogs logs = loaded.test_on_batch(x, {zeros({1, 1}), zeros({1, 1})});
  CHECK(logs.at("loss") == Approx(9 + 70));
  if (!nested) CHECK(logs.at("y_loss") == Approx(9));
  CHECK((nested ? loaded.get_layer("keyed").as<Model>() : loaded).input_names() == std::vector<std::string>{"z", "a"});
}

TEST_CASE("a file of Keras 2 has none of our options, and metrics under the names of its logs", "[nested_files]") {
  const Tensor input = Input({.shape = {3, 2}});
  const Tensor x =
      layers::TimeDistributed({.layer = layers::BatchNormalization({.unbiased_moving_variance = true})})(input);
  const Model model(input, {layers::Dense({.units = 2, .name = "p"})(x), layers::Dense({.units = 3, .name = "q"})(x)});
  model.compile(
      {.loss = {"mse", "sparse_categorical_crossentropy"}, .output_metrics = {{LossHandle("mape")}, {"accuracy"}}});
  CHECK(to_string(saved_attribute(model, "model_config")).find("unbiased") == std::string::npos);

  const Config training = saved_attribute(model, "training_config");
  const auto metric = [&](std::size_t output) { return training.at("metrics").as_list().at(output).as_list().at(0); };
  CHECK(metric(0).at("class_name") == "MeanMetricWrapper");
  CHECK(metric(0).at("config") ==
        Config::object({{"name", "p_mean_absolute_percentage_error"}, {"fn", "mean_absolute_percentage_error"}}));
  CHECK(metric(1).at("config") == Config::object({{"name", "q_accuracy"}, {"fn", "sparse_categorical_accuracy"}}));
}

TEST_CASE("what a version of Keras cannot read in a wrapper is refused", "[nested_files]") {
  const Tensor a = Input({.shape = {2, 3}});
  const Tensor b = Input({.shape = {2, 3}});
  const Model two({a, b}, layers::TimeDistributed({.layer = layers::Add(), .name = "both"})({a, b}));
  CHECK_THROWS_MATCHES(reopened(two, "model.keras"), ValueError, Mentions({"layer 'both'", "one input"}));
  const Model normed(a, layers::Dense({.units = 2, .activation = layers::LayerNormalization(), .name = "outer"})(a));
  CHECK_THROWS_MATCHES(reopened(normed, "model.h5"), ValueError, Mentions({"layer 'outer'", "as an activation"}));
}

TEST_CASE("another epsilon than the version's is written as a Rescaling, which we do not read", "[nested_files]") {
  const Sequential model(Input({.shape = {2}}), layers::UnitNormalization());
  const Config scaling = saved_attribute(model, "model_config").at("config").at("layers").as_list().at(1);
  CHECK(scaling.at("config").at("scale").as_real() == Approx(1e6));
  const Model loaded = reopened(model, "model.h5");
  CHECK(loaded.layers().size() == 1);
  CHECK_THAT(loaded.predict(reshape(tensor({3e-8f, 4e-8f}), {1, 2})), AllClose({1, 2}, {0.6, 0.8}));
}

TEST_CASE("weights in shards load as one file", "[nested_files]") {
  const Sequential model(Input({.shape = {4}}),
                         layers::Dense({.units = 3, .activation = Activation::tanh, .name = "dense"}),
                         layers::Dense({.units = 2, .name = "dense_1"}));
  load_weights(model, fixture("k3_shards/mlp.weights.json"), {.by_name = GENERATE(false, true)});
  CHECK_THAT(model.predict(testing::case_array(fixture("k3_shards"), "input_0")),
             AllClose(testing::case_array(fixture("k3_shards"), "output_0")));

  const TempDirectory folder;
  for (const char* name : {"mlp.weights.json", "mlp_00000.weights.h5"})
    std::filesystem::copy_file(fixture("k3_shards") / name, folder.file(name));
  CHECK_THROWS_MATCHES(load_weights(model, folder.file("mlp.weights.json")), FileError,
                       Mentions({"shard 'mlp_00001.weights.h5'", "missing"}));
}

TEST_CASE("the logs have the names and values that the file's version of Keras gives", "[nested_files]") {
  const std::filesystem::path folder = fixture(GENERATE("k2_ends_crossed_keys", "k2_ends_nested", "k3_ends_nested"));
  INFO(folder.string());
  const auto arrays = [&](std::string_view stem) { return testing::case_arrays(folder, stem); };
  const std::string file = std::filesystem::exists(folder / "model.h5") ? "model.h5" : "model.keras";
  const Model model = load_model(folder / file);
  std::ostringstream text;
  text << std::ifstream(folder / "logs.json").rdbuf();
  const Config expected = detail::parse_json(text.str());
  for (const Model& each : {model, reopened(model, file)}) {
    const BatchLogs logs = each.test_on_batch(arrays("input"), arrays("target"));
    CHECK(logs.logs().size() == expected.as_object().size());
    for (const auto& [name, value] : expected.as_object())
      CHECK(logs.at(name) == Approx(value.as_real()).epsilon(1e-4));
  }
}

TEST_CASE("a save warns of what Keras 2 will train otherwise", "[nested_files]") {
  const auto warnings = [](const Model& model) {
    const TempDirectory folder;
    std::string all;
    save_model(model, folder.file("model.h5"), {.warn = [&](std::string_view text) { all += text; }});
    return all;
  };
  const Activation activation = GENERATE(Activation::linear, Activation::sigmoid);
  const Sequential model(Input({.shape = {2}}), layers::Dense({.units = 2, .activation = activation, .name = "twice"}));
  model.compile({.loss = "binary_crossentropy"});
  CHECK(warnings(model).empty() == (activation == Activation::sigmoid));

  const Tensor input = Input({.shape = {2}});
  const LayerHandle twice = model.get_layer("twice");
  const Sequential sharing(Input({.shape = {2}}), Model(input, twice(input)), twice);
  CHECK_THAT(warnings(sharing), Catch::Contains("a copy of layer 'twice'"));
}

TEST_CASE("a Sequential with several inputs comes back as a functional model", "[nested_files]") {
  const Sequential model(layers::Subtract(), layers::Rescaling({.scale = 2.0}));
  const Tensors x{full({1, 1}, 5.0), full({1, 1}, 2.0)};
  static_cast<void>(model.predict(x));
  CHECK_THAT(reopened(model, GENERATE("model.keras", "model.h5")).predict(x), AllClose({1, 1}, {6}));
}

TEST_CASE("an inner model keeps its activity regularizer", "[nested_files]") {
  const Sequential inner(layers::Rescaling({.scale = 1.0}));
  inner->set_activity_regularizer(regularizers::L1{0.5});
  const Sequential model(Input({.shape = {1}}), inner);
  model.compile({.loss = "mse"});
  const Tensor x = full({1, 1}, 3.0);
  CHECK(reopened(model, GENERATE("model.keras", "model.h5")).test_on_batch(x, x).at("loss") == Approx(1.5));
}

TEST_CASE("quantized weights and inputs of strings are named as the cause", "[nested_files]") {
  CHECK_THROWS_MATCHES(load_model(fixture("k3_unreadable/int8.keras")), FileError,
                       Mentions({"layer 'dense'", "quantized (int8)"}));
  CHECK_THROWS_MATCHES(load_model(fixture("k3_unreadable/strings.keras")), FileError,
                       Mentions({"layer 'text'", "takes strings"}));
}

}  // namespace tinyml::nested_files_test
