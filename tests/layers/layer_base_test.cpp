// The Layer base class, its options and registry, and the four first layers.
#include <cmath>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/dropout.hpp"
#include "tinyml/layers/flatten.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::layer_base_test {

using testing::AllClose;

std::vector<std::string> names_of(const Variables& variables) {
  std::vector<std::string> names;
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

class Gain final : public Layer {
 public:
  struct Options {
    float initial = 1;
    void describe(OptionVisitor& option) { option("initial", initial); }
  };
  explicit Gain(Options options) : Layer("gain"), options_(options) {}

 private:
  void build(const Shape& /*input*/) override {
    offset_ = add_weight("offset", {}, initializers::Zeros{}, {.trainable = false});
    gain_ = add_weight("gain", {}, initializers::Constant{options_.initial});
  }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return x * gain_ + offset_; }

  Options options_;
  Variable gain_;
  Variable offset_;
};

/// Tracks one inner layer, and forgets to track another.
class Block final : public Layer {
 public:
  Block() : Layer("block") {}

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    context.add_loss(x * 2);
    return forgotten_(drop_(tracked_(x)));
  }

  layers::Dense tracked_ = track("first", layers::Dense({.units = 3, .name = "inner"}));
  layers::Dropout drop_ = track("drop", layers::Dropout({.rate = 1}));
  layers::Dense forgotten_{{.units = 2, .name = "last"}};
};

/// Two inputs, two outputs and both kinds of named argument.
class SumAndDifference final : public Layer {
 public:
  SumAndDifference() : Layer("sum_and_difference") {}

 private:
  Tensors call_all(TensorSpan inputs, const CallContext& context) const override {
    const double scale = context.argument("scale") == nullptr ? 1 : context.argument("scale")->as_real();
    const Tensor total = (inputs[0] + inputs[1]) * scale;
    return {context.tensors("shift").empty() ? total : total + context.tensors("shift")[0], inputs[0] - inputs[1]};
  }
};

TEST_CASE("Dense multiplies along the last axis, adds its bias and applies its activation", "[layers]") {
  const layers::Dense dense({.units = 2, .activation = Activation::relu});
  CHECK_FALSE(dense->built());
  CHECK(dense->output_specs({{DType::float32, {open_dim, open_dim, 3}}}) ==
        TensorSpecs{{DType::float32, {open_dim, open_dim, 2}}});
  dense->set_weights({tensor({1.0f, -1.0f, 2.0f, -2.0f, 3.0f, 1.0f}, {3, 2}), tensor({0.5, 0.25})});
  const Tensor x = tensor({1.0f, 1.0f, 1.0f, 0.0f, 0.0f, 2.0f}, {2, 1, 3});
  CHECK_THAT(dense(x), AllClose({2, 1, 2}, {6.5, 0, 6.5, 2.25}));
  CHECK(dense(testing::converted(x, DType::float64)).dtype() == DType::float32);
  CHECK(dense->count_params() == 8);
}

TEST_CASE("layers get Keras's automatic names, and their weights are named after them", "[layers]") {
  reset_layer_names();
  const layers::Dense first({.units = 1});
  const layers::Dense named({.units = 1, .name = "head"});
  const layers::Dense second({.units = 1});
  CHECK(first->name() == "dense");
  CHECK(second->name() == "dense_1");
  CHECK(layers::Flatten({})->name() == "flatten");
  named(ones({1, 2}));
  CHECK(names_of(named->weights()) == std::vector<std::string>{"head/kernel", "head/bias"});
  CHECK_ERROR(named->set_name("other"), StateError, "head", "built");
}

TEST_CASE("a layer names itself when its options or inputs are wrong", "[layers]") {
  CHECK_ERROR(layers::Dense({.units = 0, .name = "d"}), ValueError, "d: units must be positive, got 0");
  CHECK_ERROR(layers::Dropout({.rate = 1.5}), ValueError, "rate", "1.5");
  const layers::Dense dense({.units = 2, .name = "d"});
  CHECK_ERROR(dense->count_params(), StateError, "d", "not built");
  CHECK_ERROR(dense(ones({3})), ShapeError, "d:", "rank 2 or more", "[3]");
  CHECK_ERROR(dense(Input({.shape = {open_dim}})), ShapeError, "d:", "known size");
  CHECK_ERROR(dense(Tensor()), StateError, "d:", "undefined");
  dense(ones({1, 3}));
  CHECK(dense->weights().size() == 2);
  CHECK_ERROR(dense(ones({1, 4})), ShapeError, "d:", "size 3 on axis -1", "[1, 4]");
  CHECK_ERROR(dense({ones({1, 3}), ones({1, 3})}), ValueError, "d:", "1 input, got 2");
  CHECK_ERROR(LayerHandle()->name(), StateError, "undefined");
  CHECK_ERROR(LayerHandle(dense).as<layers::Flatten>(), TypeError, "'d' is a Dense");

  const Tensors before = dense->get_weights();
  CHECK_ERROR(dense->set_weights({ones({3, 2}), ones({3})}), ShapeError, "d/bias", "[2]", "[3]");
  CHECK_ERROR(dense->set_weights({ones({3, 2})}), ValueError, "expected 2 tensors, got 1");
  CHECK_THAT(dense->kernel().value(), AllClose(before[0], 0));
}

TEST_CASE("weights that were made trainable come first, and freezing spares those that were not", "[layers]") {
  const auto gain = make<Gain>({.initial = 3});
  gain->set_name("g");
  CHECK(gain(scalar(2.0f)).item<float>() == 6);
  CHECK(names_of(gain->own_weights()) == std::vector<std::string>{"g/gain", "g/offset"});
  gain->set_trainable(false);
  CHECK(gain->trainable_weights().empty());
  CHECK(gain->non_trainable_weights().size() == 2);
  gain->set_trainable(true);
  CHECK(names_of(gain->trainable_weights()) == std::vector<std::string>{"g/gain"});
}

TEST_CASE("inner layers are tracked, and inherit the training flag and the list of penalties", "[layers]") {
  const auto block = make<Block>();
  block->set_name("b");
  const Tensor x = tensor({1.0f, 2.0f}, {1, 2});
  Tensors losses;
  CHECK_THAT(block(x, {.training = true, .losses = &losses}), AllClose({1, 2}, {0, 0}));
  CHECK(sum(block(x) * block(x)).item<float>() > 0);
  REQUIRE(losses.size() == 1);
  CHECK(losses[0].item<float>() == 6);
  CHECK(names_of(block->weights()) ==
        std::vector<std::string>{"b/inner/kernel", "b/inner/bias", "b/last/kernel", "b/last/bias"});
  CHECK(block->state_variables().size() == 1);
  REQUIRE(block->sublayers().size() == 3);
  CHECK(block->sublayers()[0].attribute == "first");
  CHECK(block->sublayers()[2].attribute == "last");
  CHECK_ERROR(block(ones({1, 5})), ShapeError, "b/inner:");
}

TEST_CASE("a layer takes several inputs and named arguments, and gives several outputs", "[layers]") {
  const auto layer = make<SumAndDifference>();
  const CallOptions options{.arguments = Config::object({{"scale", 10}}), .tensors = {{"shift", {scalar(1.0f)}}}};
  const Tensors outputs = layer.call_all({scalar(3.0f), scalar(1.0f)}, options);
  CHECK(outputs.at(0).item<float>() == 41);
  CHECK(outputs.at(1).item<float>() == 2);
  CHECK_ERROR(layer({scalar(3.0f), scalar(1.0f)}), ValueError, "2 outputs", "call_all");
}

TEST_CASE("a layer that is first called under tracing or a tape makes ordinary weights", "[layers]") {
  const auto gain = make<Gain>({.initial = 3});
  const auto gradient = function([&](const Tensor& x) {
    GradientTape tape;
    const Tensor y = gain(x);
    return tape.gradient(y * y, gain->trainable_weights().front());
  });
  CHECK(gradient(scalar(2.0f)).item<float>() == 24);
  gain->weights().front().assign(scalar(1.0f));
  CHECK(gradient(scalar(2.0f)).item<float>() == 8);
}

TEST_CASE("a clone has the values and the state of the original, and shares none", "[layers]") {
  const auto block = make<Block>();
  const Tensor x = testing::normal_data({2, 4});
  const Tensor y = block(x);
  block(x, {.training = true});
  block->sublayers()[0].layer->set_trainable(false);
  const auto copy = block.clone();
  CHECK(copy->name() == block->name());
  CHECK(copy->trainable_weights().size() == 2);
  CHECK_THAT(copy->state_variables()[0].value(), AllClose(block->state_variables()[0].value(), 0));
  for (const Variable& weight : block->weights()) weight.assign(zeros(weight.shape()));
  CHECK_THAT(copy(x), AllClose(y, 0));
}

TEST_CASE("masks pass through the layers that support them, and logits stay behind probabilities", "[layers]") {
  const Tensor mask = tensor({true, false}, {1, 2});
  const Tensor x = with_mask(testing::normal_data({1, 2, 3}), mask);
  const layers::Dense dense({.units = 2, .activation = Activation::softmax});
  const Tensor y = dense(x);
  CHECK_THAT(mask_of(y), AllClose(mask));
  CHECK(detail::annotations_of(y).squashing == detail::Squashing::softmax);
  CHECK_THAT(detail::annotations_of(y).logits, AllClose(matmul(x, dense->kernel())));
  CHECK_FALSE(mask_of(layers::Flatten()(y)).defined());
}

TEST_CASE("each activation name gives its function", "[layers]") {
  // At -1.5 and 0.75, from the definitions.
  const auto [name, low, high] = GENERATE(table<std::string, double, double>({{"linear", -1.5, 0.75},
                                                                              {"celu", -0.776870, 0.75},
                                                                              {"elu", -0.776870, 0.75},
                                                                              {"exponential", 0.223130, 2.117000},
                                                                              {"gelu", -0.100211, 0.580029},
                                                                              {"hard_shrink", -1.5, 0.75},
                                                                              {"hard_sigmoid", 0.25, 0.625},
                                                                              {"hard_sigmoid_keras2", 0.2, 0.65},
                                                                              {"hard_swish", -0.375, 0.46875},
                                                                              {"hard_tanh", -1, 0.75},
                                                                              {"leaky_relu", -0.3, 0.75},
                                                                              {"log_sigmoid", -1.701413, -0.386871},
                                                                              {"log_softmax", -2.350207, -0.100207},
                                                                              {"mish", -0.298100, 0.610018},
                                                                              {"relu", 0, 0.75},
                                                                              {"relu6", 0, 0.75},
                                                                              {"selu", -1.365814, 0.788026},
                                                                              {"sigmoid", 0.182426, 0.679179},
                                                                              {"swish", -0.273638, 0.509384},
                                                                              {"soft_shrink", -1, 0.25},
                                                                              {"softmax", 0.095349, 0.904651},
                                                                              {"softplus", 0.201413, 1.136871},
                                                                              {"softsign", -0.6, 0.428571},
                                                                              {"sparse_plus", 0, 0.765625},
                                                                              {"sparse_sigmoid", 0, 0.875},
                                                                              {"sparsemax", 0, 1},
                                                                              {"squareplus", 0.5, 1.443000},
                                                                              {"tanh", -0.905148, 0.635149},
                                                                              {"tanh_shrink", -0.594852, 0.114851}}));
  INFO(name);
  const layers::Activation layer({parse_activation(name)});
  CHECK_THAT(layer(tensor({-1.5f, 0.75f}, {1, 2})), AllClose({1, 2}, {low, high}));
}

TEST_CASE("Flatten keeps the batch axis, and moves leading channels last", "[layers]") {
  const Tensor x = reshape(arange(6, DType::float32), {1, 2, 3});
  CHECK_THAT(layers::Flatten()(x), AllClose({1, 6}, {0, 1, 2, 3, 4, 5}));
  CHECK_THAT(layers::Flatten({DataFormat::channels_first})(x), AllClose({1, 6}, {0, 3, 1, 4, 2, 5}));
  CHECK(layers::Flatten()(ones({4})).shape() == Shape{4, 1});
  CHECK(layers::Flatten()(Input({.shape = {open_dim, 3}})).shape() == Shape{open_dim, open_dim});
}

TEST_CASE("Dropout draws a new mask in each training call, from its seed", "[layers]") {
  const Tensor x = ones({1, 4000});
  const layers::Dropout dropout({.rate = 0.25, .seed = 3});
  CHECK_THAT(dropout(x), AllClose(x, 0));
  const Tensor first = dropout(x, {.training = true});
  CHECK(max(first).item<double>() == Approx(4.0 / 3));
  CHECK(mean(first).item<double>() == Approx(1).margin(0.04));  // Four standard deviations.
  CHECK_THAT(dropout(x, {.training = true}), !AllClose(first));
  CHECK_THAT(layers::Dropout({.rate = 0.25, .seed = 3})(x, {.training = true}), AllClose(first, 0));
  CHECK(dropout->weights().empty());
}

TEST_CASE("a config has Keras 3's form, and gives the layer back", "[layers]") {
  const layers::Dense dense({.units = 3,
                             .activation = Activation::tanh,
                             .kernel_initializer = initializers::HeNormal{.seed = 4},
                             .activity_regularizer = regularizers::L2{0.5},
                             .kernel_constraint = constraints::MaxNorm{0.9},
                             .name = "d",
                             .trainable = false});
  const Config config = dense->config();
  CHECK(to_string(config.at("kernel_constraint")) ==
        R"({"module":"keras.constraints","class_name":"MaxNorm","config":{"max_value":0.9,"axis":0},)"
        R"("registered_name":null})");
  CHECK(config.at("activation") == "tanh");
  CHECK(config.at("dtype").at("config").at("name") == "float32");
  CHECK(config.at("bias_regularizer").is_null());
  const auto back = layers::deserialize("Dense", config).as<layers::Dense>();
  CHECK(back->config() == config);
  CHECK_FALSE(back->trainable());
  CHECK(back->options().kernel_initializer.get_if<initializers::HeNormal>()->seed == 4);
  CHECK(back->activity_regularizer().get_if<regularizers::L2>()->l2 == 0.5);

  const auto input = make<layers::InputLayer>({.shape = {open_dim, 3}, .dtype = DType::int32, .name = "ids"});
  CHECK(to_string(input->config()) == R"({"batch_shape":[null,null,3],"dtype":"int32","sparse":false,"name":"ids"})");
  CHECK(layers::deserialize(layers::serialize(*input))->config() == input->config());

  const LayerHandle wide = layers::deserialize("Dense", Config::object({{"units", 1}, {"dtype", "float64"}}));
  CHECK(wide(ones({1, 2})).dtype() == DType::float64);
}

TEST_CASE("a layer can be the activation of another, in a config too", "[layers]") {
  const layers::Dense dense({.units = 1,
                             .activation = layers::Activation({Activation::relu6}),
                             .kernel_initializer = initializers::Constant{4}});
  CHECK(layers::deserialize("Dense", dense->config())(ones({1, 2})).item<float>() == 6);
  CHECK(dense.clone()->options().activation.layer() != dense->options().activation.layer());
}

TEST_CASE("one error lists all that a config has wrong", "[layers]") {
  const Config config = Config::object({{"name", "d"},
                                        {"units", "many"},
                                        {"activation", "wobble"},
                                        {"flavour", 4},
                                        {"kernel_initializer", "mine"},
                                        {"dtype", "float16"},
                                        {"unset", Config()}});
  CHECK_ERROR(layers::deserialize("Dense", config), ValueError, "Dense 'd'", "'units'", "wobble",
              "unknown option 'flavour'", "register_initializer", "float16");
  CHECK_THROWS_WITH(layers::deserialize("Dense", config), !Catch::Contains("unset"));
  CHECK_ERROR(layers::deserialize("Relu", Config::object()), ValueError, "Relu", "register_layer");
  for (const char* name : {"HeNormal", "he_normal", "heNormal"})
    CHECK(Initializer(Config(name)).get_if<initializers::HeNormal>() != nullptr);
  CHECK(Regularizer(Config("l1_l2")).config().at("class_name") == "L1L2");
  CHECK_ERROR(Initializer(Config("Custom>Zeros")), ValueError, "Custom>Zeros", "register_initializer", "GlorotUniform");
  CHECK_ERROR(layers::deserialize("Mine>Dense", Config::object()), ValueError, "Mine>Dense", "register_layer");
  CHECK_ERROR(layers::deserialize("InputLayer", Config::object({{"sparse", true}})), ValueError, "sparse",
              "only false");
}

TEST_CASE("a user's layer is saved and loaded once it is registered", "[layers]") {
  CHECK_ERROR(layers::serialize(*make<SumAndDifference>()), ValueError, "register_layer<SumAndDifference>");
  register_layer<Gain>("Tests>Gain");
  const Config saved = layers::serialize(*make<Gain>({.initial = 0.1f}));
  CHECK(saved.at("class_name") == "Gain");
  CHECK(saved.at("registered_name") == "Tests>Gain");
  CHECK(saved.at("config").at("initial").as_real() == 0.1);
  const LayerHandle loaded = layers::deserialize(saved);
  CHECK(loaded->name() == saved.at("config").at("name").as_string());
  CHECK(loaded(scalar(1.0f)).item<float>() == 0.1f);
  CHECK(is_layer_registered("Gain"));
}

TEST_CASE("variance-scaling initializers have the spread that their fans ask for", "[layers]") {
  // The shape has fan_in = 3 * 20 and fan_out = 3 * 60.
  const auto [name, variance, bound] =
      GENERATE(table<std::string, double, double>({{"glorot_uniform", 1.0 / 120, 1.7321},
                                                   {"glorot_normal", 1.0 / 120, 2.2737},
                                                   {"he_uniform", 2.0 / 60, 1.7321},
                                                   {"he_normal", 2.0 / 60, 2.2737},
                                                   {"lecun_uniform", 1.0 / 60, 1.7321},
                                                   {"lecun_normal", 1.0 / 60, 2.2737}}));
  INFO(name);
  set_seed(1);
  const Tensor weights = Initializer(Config(name))({3, 20, 60});
  CHECK(mean(weights * weights).item<double>() == Approx(variance).epsilon(0.08));  // 3600 samples.
  CHECK(max(weights).item<double>() <= bound * std::sqrt(variance));
  CHECK(max(weights).item<double>() > 0.9 * bound * std::sqrt(variance));
}

TEST_CASE("the other initializers give what they define", "[layers]") {
  CHECK_THAT(initializers::Identity{2}({2, 3}), AllClose({2, 3}, {2, 0, 0, 0, 2, 0}));
  const Initializer rows = initializers::Constant{.values = tensor({1.0f, 2.0f})};
  CHECK_THAT(Initializer(rows.config())({2, 2}), AllClose({2, 2}, {1, 2, 1, 2}));
  const initializers::RandomNormal seeded{.mean = 5, .seed = 9};
  CHECK_THAT(seeded({50}), AllClose(seeded({50}), 0));
  CHECK(mean(seeded({50})).item<double>() == Approx(5).margin(0.03));

  const Tensor tall = reshape(initializers::Orthogonal{2, 1}({2, 3, 4}), {6, 4});
  CHECK_THAT(matmul(transpose(tall), tall), AllClose(eye(4, 4) * 4));
  const Tensor wide = initializers::Orthogonal{1, 1}({3, 5});
  CHECK_THAT(matmul(wide, transpose(wide)), AllClose(eye(3, 3)));

  // A periodic Hann window of 4 is 0, 1/2, 1, 1/2, and its sum is 2.
  const initializers::STFT stft{.scaling = initializers::STFT::Scaling::spectrum, .periodic = true};
  CHECK_THAT(Initializer(Initializer(stft).config())({4, 1, 3}),
             AllClose({4, 1, 3}, {0, 0, 0, 0.25, 0, -0.25, 0.5, -0.5, 0.5, 0.25, 0, -0.25}));

  const Initializer own = [](const Shape&, DType) { return ones({7}); };
  CHECK_ERROR(own.config(), ValueError, "register_initializer");
  CHECK_ERROR(layers::Dense({.units = 1, .kernel_initializer = own})(ones({1, 1})), ShapeError, "'kernel'", "[7]");
}

TEST_CASE("regularizers and constraints follow Keras's formulas", "[layers]") {
  const Tensor w = tensor({3.0f, 0.0f, -4.0f, 0.5f}, {2, 2});  // Its columns have the norms 5 and 0.5.
  CHECK(regularizers::L1{2}(w).item<float>() == 15);
  CHECK(regularizers::L1L2{2, 4}(w).item<float>() == 116);
  const regularizers::OrthogonalRegularizer columns{2, regularizers::OrthogonalRegularizer::Mode::columns};
  CHECK(Regularizer(Regularizer(columns).config())(w).item<double>() == Approx(1.6));
  CHECK_ERROR(regularizers::L2{-1}(w), ValueError, "l2", "-1");

  CHECK_THAT(constraints::MaxNorm{1}(w), AllClose({2, 2}, {0.6, 0, -0.8, 0.5}));
  CHECK_THAT(constraints::UnitNorm{}(w), AllClose({2, 2}, {0.6, 0, -0.8, 1}));
  CHECK_THAT(constraints::NonNeg{}(w), AllClose({2, 2}, {3, 0, 0, 0.5}));
  CHECK_THAT((constraints::MinMaxNorm{1, 3, 0.5}(w)), AllClose({2, 2}, {2.4, 0, -3.2, 0.75}));
}

}  // namespace tinyml::layer_base_test
