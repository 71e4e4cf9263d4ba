// How models are put together: sequential, functional and subclassed.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/dropout.hpp"
#include "tinyml/layers/flatten.hpp"
#include "tinyml/layers/merging.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/profiler.hpp"

namespace tinyml::structure_test {

using testing::AllClose;
using Names = std::vector<std::string>;

layers::Dense scaling(const std::string& name, double factor = 1, std::int64_t units = 1) {
  return layers::Dense(
      {.units = units, .use_bias = false, .kernel_initializer = initializers::Constant{factor}, .name = name});
}

Names layer_names(const Model& model) {
  Names names;
  for (const LayerHandle& layer : model.layers()) names.push_back(layer->name());
  return names;
}

class Residual final : public Network {
 public:
  Residual() : Network("residual") {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return x + inner_(x); }

  layers::Dense inner_ = track("inner", scaling("inner", 2));
};

TEST_CASE("a Sequential's layers are numbered from the first, and given names stay", "[model]") {
  reset_layer_names();
  const Sequential model(Input({.shape = {2}}), layers::Dense({.units = 1}), layers::Flatten(),
                         layers::Dense({.units = 2}), layers::Dense({.units = 3}));
  CHECK(layer_names(model) == Names{"dense", "flatten", "dense_1", "dense_2"});
  CHECK(model.weights().front().name().ends_with("dense/kernel"));
  CHECK(layer_names(Sequential(scaling("dense_1"), scaling("dense"))) == Names{"dense_1", "dense"});
}

TEST_CASE("a Sequential keeps the automatic names of layers that were made before it", "[model]") {
  reset_layer_names();
  const layers::Dense head({.units = 1});
  layers::Dense body({.units = 2});
  CHECK(layer_names(Sequential(body, head)) == Names{"dense_1", "dense"});
  CHECK(layer_names(Sequential({.layers = {body, head}})) == Names{"dense_1", "dense"});
  CHECK(layer_names(Sequential(LayerHandle(body), LayerHandle(head))) == Names{"dense_1", "dense"});
  CHECK(layer_names(Sequential(layers::Dense({.units = 3}), head, layers::Dense({.units = 4}))) ==
        Names{"dense_2", "dense", "dense_3"});
}

TEST_CASE("a Sequential builds each layer as it is added, and can lose the last", "[model]") {
  const Sequential model;
  model.add(Input({.shape = {1}}));
  model.add(scaling("a", 2, 3));
  CHECK(model.predict(ones({1, 1})).shape() == Shape{1, 3});
  model.add(scaling("b", 5));
  CHECK(model.count_params() == 6);
  CHECK(model.predict(ones({1, 1})).item<float>() == 30);
  CHECK(model.get_layer(-1) == model.get_layer("b"));

  CHECK_ERROR(model.add(scaling("a")), ValueError, "two of its layers are named 'a'");
  CHECK_ERROR(model.add(model.get_layer("b")), ShapeError, "b:", "size 3");
  CHECK_ERROR(model.add(Input({.shape = {1}})), StateError, "Input already");
  CHECK_ERROR(model.get_layer("c"), ValueError, "'c'", "a, b");
  CHECK_ERROR(model.get_layer(2), IndexError, "2 layers");
  CHECK(model.pop()->name() == "b");
  CHECK(layer_names(model) == Names{"a"});
  CHECK_THAT(model.predict(ones({1, 1})), AllClose({1, 3}, {2, 2, 2}));

  const Sequential outer(Input({.shape = {1}}), model);
  CHECK_ERROR(model.add(scaling("c")), StateError, "part of another model");
}

TEST_CASE("a Sequential without an Input is built by its first data", "[model]") {
  const Sequential model({.layers = {layers::Flatten(), scaling("a")}, .name = "late"});
  CHECK_ERROR(model.summary(), StateError, "'late' is not built");
  CHECK_ERROR(model.count_params(), StateError, "late", "not built");
  CHECK_THAT(model.predict(ones({2, 2, 3}, DType::uint8)), AllClose({2, 1}, {6, 6}));
  CHECK(model.input_specs() == TensorSpecs{{DType::float32, {open_dim, 2, 3}}});
  CHECK(model.weights().front().name() == "a/kernel");
  CHECK_ERROR(Sequential().predict(ones({1, 1})), StateError, "no layers");
}

TEST_CASE("a model checks and converts its inputs", "[model]") {
  const Sequential model({.layers = {scaling("a", 2)}, .input = Input({.shape = {1}, .name = "x"}), .name = "m"});
  CHECK_THAT(model.predict(tensor({1.0, 2.0})), AllClose(tensor({2.0f, 4.0f}, {2, 1})));
  CHECK_THAT(model.predict(ones({1, 1, 1})), AllClose({1, 1}, {2}));
  CHECK_ERROR(model.predict(ones({2, 3})), ShapeError, "'x'", "'m'", "[None, 1]", "[2, 3]");
  CHECK_ERROR(model.predict({ones({1, 1}), ones({1, 1})}), ValueError, "1 input (x), got 2");
  CHECK_ERROR(model.predict(ones({0, 1})), ValueError, "empty");
  CHECK_ERROR(model.predict(ones({2, 1}), {.batch_size = 0}), ValueError, "batch_size");
  CHECK_ERROR(Model().predict(ones({1, 1})), StateError, "undefined");
}

TEST_CASE("a functional model has several inputs and outputs, and lists its layers as Keras does", "[model]") {
  const Tensor left = Input({.shape = {1}, .name = "left"});
  const Tensor right = Input({.shape = {1}, .name = "right"});
  const layers::Dense shared = scaling("shared", 2);
  const Tensor near = scaling("near", 3)(left);
  const Tensor far = shared(shared(scaling("far", 5)(right)));
  const Tensor total = layers::Add({.name = "total"})({near, far});
  const Model model({left, right}, {scaling("head", 10)(total), near});

  // By falling distance from the outputs; of two at one distance, the one that a walk from the outputs meets first.
  CHECK(layer_names(model) == Names{"right", "far", "left", "shared", "near", "total", "head"});
  CHECK(model.output_names() == Names{"head", "near"});
  CHECK(model.count_params() == 4);
  const Tensors outputs = model.predict_all({ones({1, 1}), ones({1, 1})});
  CHECK(outputs.at(0).item<float>() == 230);
  CHECK(outputs.at(1).item<float>() == 3);
  CHECK_ERROR(model.predict({ones({1, 1}), ones({1, 1})}), ValueError, "2 outputs", "predict_all");
  CHECK_ERROR(model.predict_all({ones({1, 1}), ones({2, 1})}), ShapeError, "same number of samples", "[2, 1]");

  const Topology& graph = model.topology();
  REQUIRE(graph.nodes.size() == 8);
  CHECK(graph.nodes[5].layer == shared);
  CHECK(graph.nodes[5].call_index == 1);
  CHECK(graph.nodes[5].inputs.at(0).node == 4);
  CHECK(graph.nodes[5].op_type().empty());
  const Model with_op(left, matmul(left, ones({1, 2})));
  CHECK(with_op.topology().nodes.back().op_type() == "MatMul");
  CHECK(with_op.topology().nodes.back().op_attributes().is_object());
  const Tensors of_batch = model.predict_all_on_batch({ones({1, 1}), ones({1, 1})});
  CHECK(of_batch.at(0).item<float>() == 230);

  CHECK(Model(right, shared->output(1)).predict(ones({1, 1})).item<float>() == 20);
  CHECK(Model({near, shared->input()}, model.outputs()[0]).predict({ones({1, 1}), ones({1, 1})}).item<float>() == 50);
  CHECK_ERROR(shared->output(2), StateError, "shared", "2 times");
  CHECK_ERROR(Model(left, total), ValueError, "'right'", "not among");
  CHECK_ERROR(Model({left, left}, near), ValueError, "twice");
  CHECK_ERROR(Model(left, ones({1})), ValueError, "output 0 is not symbolic");
  CHECK_ERROR(Model(left, scaling("near")(near)), ValueError, "named 'near'");
}

TEST_CASE("ops on symbolic tensors become part of the model, with their constants and variables", "[model]") {
  const Variable gain(tensor({2.0f, 3.0f}), {.name = "gain"});
  const Tensor x = Input({.shape = {open_dim, 2}});
  const Tensor y = mean(relu(x * gain + tensor({1.0f, -100.0f})), 1) / 2;
  CHECK(y.shape() == Shape{open_dim, 2});
  const Model model(x, y);
  CHECK(model.trainable_weights().size() == 1);

  const Tensor data = tensor({1.0f, 1.0f, 3.0f, 1.0f}, {1, 2, 2});
  CHECK_THAT(model.predict(data), AllClose({1, 2}, {2.5, 0}));
  const Model copy = model.clone();
  gain.assign(tensor({0.0f, 110.0f}));
  CHECK_THAT(model.predict(ones({3, 5, 2})), AllClose({3, 2}, {0.5, 5, 0.5, 5, 0.5, 5}));
  CHECK_THAT(copy.predict(data), AllClose({1, 2}, {2.5, 0}));
  CHECK_ERROR(x + ones({3}), ShapeError, "[3]");
}

TEST_CASE("a model of raw ops gives what the ops give, whatever its open sizes are", "[model]") {
  using Function = Tensor (*)(const Tensor&);
  const std::vector<Function> functions{
      [](const Tensor& x) { return reshape(x, {-1, 2}); },
      [](const Tensor& x) { return slice(x, 1, {.start = 1}); },
      [](const Tensor& x) { return slice(x, 1, {.step = -2}); },
      [](const Tensor& x) { return take(x, -1, 1); },
      [](const Tensor& x) { return concatenate({x, x}, 1); },
      [](const Tensor& x) { return stack({x, x}, 1); },
      [](const Tensor& x) { return split(x, 2, -1)[1]; },
      [](const Tensor& x) { return expand_dims(x, 1); },
      [](const Tensor& x) { return squeeze(sum(x, -1, {.keepdims = true}), -1); },
      [](const Tensor& x) { return flatten(x, 1); },
      [](const Tensor& x) { return matmul(x, transpose(x, {0, 2, 1})); },
      [](const Tensor& x) { return softmax(x, 1); },
      [](const Tensor& x) { return var(x, 1); },
      [](const Tensor& x) { return pad(x, {{0, 0}, {1, 2}, {0, 0}}); },
      [](const Tensor& x) { return tile(x, {1, 2, 1}); },
      [](const Tensor& x) { return repeat(x, 2, 1); },
      [](const Tensor& x) { return where(x > 0, x, 1); },
      [](const Tensor& x) { return cumsum(x, 1); },
      [](const Tensor& x) { return einsum("bti,bsi->bts", {x, x}); },
      [](const Tensor& x) { return activate(Activation::softmax, x); },
  };
  const std::size_t index = GENERATE_COPY(range(std::size_t{0}, functions.size()));
  INFO("function " << index);
  const Tensor x = Input({.shape = {open_dim, 4}});
  const Model model(x, functions[index](x));
  const Tensor data = testing::normal_data({3, 5, 4});
  CHECK_THAT(model.predict(data), AllClose(functions[index](data)));
}

TEST_CASE("an open size follows the known size that it is merged with", "[model]") {
  CHECK((Input({.shape = {open_dim, 3}}) + Input({.shape = {7, 3}})).shape() == Shape{open_dim, 7, 3});
}

TEST_CASE("models nest, and a clone keeps what was shared within it", "[model]") {
  const layers::Dense shared = scaling("shared", 2);
  const Sequential core({.layers = {shared}, .input = Input({.shape = {open_dim, 1}}), .name = "core"});
  const auto residual = make<Residual>();
  const Tensor x = Input({.shape = {4, 1}});
  const Model model(x, residual(shared(core(core(x)))));
  CHECK(model.output().shape() == Shape{open_dim, 4, 1});
  CHECK(model.count_params() == 2);
  CHECK_THAT(model.predict(ones({1, 4, 1})), AllClose(full({1, 4, 1}, 24)));

  const Model copy = model.clone();
  CHECK(layer_names(copy) == layer_names(model));
  CHECK(copy.count_params() == 2);
  copy.get_layer("core").as<Sequential>().set_weights({ones({1, 1})});
  CHECK_THAT(copy.predict(ones({1, 4, 1})), AllClose(full({1, 4, 1}, 3)));
  CHECK_THAT(model.predict(ones({1, 4, 1})), AllClose(full({1, 4, 1}, 24)));
}

TEST_CASE("a call's own training flag wins over the model's", "[model]") {
  const Tensor x = Input({.shape = {1}});
  const layers::Dropout drop({.rate = 1});
  const Model model(x, {drop(x), drop(x, {.training = false}), drop(x, {.training = true})});
  const auto run = [&](bool training) { return concatenate(model.call_all(ones({1, 1}), {.training = training})); };
  CHECK_THAT(run(false), AllClose({3, 1}, {1, 1, 0}));
  CHECK_THAT(run(true), AllClose({3, 1}, {0, 1, 0}));
}

TEST_CASE("a model written as a class is a Model", "[model]") {
  const auto model = make<Residual>();
  CHECK_FALSE(model.built());
  CHECK(model.predict(tensor({1.0}, {1, 1})).item<float>() == 3);
  CHECK(model.output_specs() == TensorSpecs{{DType::float32, {open_dim, 1}}});
  CHECK(model.weights().front().name() == "inner/kernel");
  CHECK_THAT(model.summary(), Catch::Contains("inner (Dense)  [None, 1]"));
  CHECK_ERROR(model.topology(), StateError, "written as a class");
  CHECK(model.clone().predict(ones({1, 1})).item<float>() == 3);
}

TEST_CASE("the summary lists each layer with its shape and parameters", "[model]") {
  const Tensor x = Input({.shape = {500}, .name = "x"});
  const Tensor hidden = layers::Dense({.units = 4, .name = "hidden", .trainable = false})(x);
  const Model model(x, layers::Dense({.units = 1, .name = "out"})(exp(hidden, "grow")), {.name = "net"});
  CHECK(model.summary() ==
        "Model: \"net\"\n"
        "Layer (type)    Output shape  Params  Connected to\n"
        "--------------------------------------------------\n"
        "x (InputLayer)  [None, 500]        0  -\n"
        "hidden (Dense)  [None, 4]      2,004  x\n"
        "grow (Exp)      [None, 4]          0  hidden\n"
        "out (Dense)     [None, 1]          5  grow\n"
        "--------------------------------------------------\n"
        "Total params: 2,009 (7.85 KB)\n"
        "Trainable params: 5 (20.00 B)\n"
        "Non-trainable params: 2,004 (7.83 KB)\n");
}

TEST_CASE("profiles name nodes by layer, under nested models but not the outermost", "[model]") {
  const Sequential core({.layers = {scaling("a", 1, 3)}, .name = "core"});
  const Sequential model(Input({.shape = {2}}), core, scaling("b"));
  CHECK(Profiler(model).profile().find("core/a")->total.parameters == 6);

  model.set_run_eagerly(GENERATE(false, true));
  Profiler profiler;
  {
    const auto step = profiler.record();
    for (int run = 0; run < 2; ++run) static_cast<void>(model.predict(ones({5, 2})));
  }
  const ProfileTree tree = profiler.profile();
  REQUIRE(tree.find("core/a/MatMul") != nullptr);
  CHECK(tree.find("core/a/MatMul")->self.run_count == 2);
  CHECK(tree.find("b")->total.float_ops == 2 * (2 * 5 * 3));
}

TEST_CASE("a very long chain is made, walked and destroyed without recursion", "[model]") {
  const Tensor x = Input({.shape = {1}, .batch_size = 1});
  Tensor y = x;
  for (int i = 0; i < 30000; ++i) y = negative(y);
  CHECK(Model(x, y).topology().nodes.size() == 30001);
}

}  // namespace tinyml::structure_test
