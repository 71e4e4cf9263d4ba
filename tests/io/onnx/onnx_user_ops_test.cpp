// Rules that a program registers for ONNX ops. The registry is the process's, so each test has a domain of its own.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {
namespace {

detail::op_graph::OpNode node_of_domain(const std::string& domain, const std::string& type,
                                        std::vector<std::string> inputs, Config attributes = Config::object()) {
  return {.type = domain + '.' + type,
          .inputs = std::move(inputs),
          .outputs = {"y"},
          .attributes = std::move(attributes),
          .version = 3,
          .domain = domain};
}

}  // namespace

TEST_CASE("a registered rule gets a node's inputs and attributes, and its model trains and saves", "[onnx]") {
  auto node = node_of_domain("org.trained", "Affine", {"x", "", "weight", "table"},
                             Config::object({{"gain", 0.5}, {"dtype", 99}}));
  node.tensors["shift"] = scalar(10.0F);
  const TempDirectory folder;
  const std::string file = write_onnx(
      folder,
      graph_from_x_to_y({open_dim, 2}, {node}, {{"weight", tensor({2.0F, 4.0F})}, {"table", normal_data({2})}}));
  register_onnx_op("org.trained", "Affine",
                   [](const OnnxNode& given) -> Tensors {
                     CHECK((given.version == 3 && given.output_count == 1 && !given.inputs.at(1).defined()));
                     CHECK(given.attributes.at("dtype") == 99);
                     return {given.inputs[0] * given.inputs[2] * given.attributes.at("gain").as_real() +
                             given.tensor_attributes.at("shift") + given.inputs[3] * 0};
                   },
                   {.fixed_inputs = {3}});
  const Model model = load_model(file);
  const Tensor x = ones({1, 2});
  CHECK_THAT(model.predict(x), AllClose({1, 2}, {11, 12}));
  CHECK(model.trainable_weights().size() == 1);

  model.compile({.optimizer = optimizers::SGD({.learning_rate = 1}), .loss = "mse"});
  static_cast<void>(model.train_on_batch(x, full({1, 2}, 10)));
  save_model(model, file);
  CHECK_THAT(load_model(file).predict(x), AllClose({1, 2}, {10.75, 11.5}));
}

TEST_CASE("a new rule serves the models that are loaded after it, and may read an input's values", "[onnx]") {
  const TempDirectory folder;
  const std::string file = write_onnx(
      folder,
      graph_from_x_to_y({2}, {node_of_domain("org.replaced", "Repeat", {"x", "n"})}, {{"n", tensor({2.0F, 1.0F})}}));
  const auto repeats_by_entry = [](std::size_t entry) {
    return [entry](const OnnxNode& node) -> Tensors {
      return {repeat(node.inputs[0], node.inputs[1].to_vector<std::int64_t>()[entry])};
    };
  };
  register_onnx_op("org.replaced", "Repeat", repeats_by_entry(0), {.value_inputs = {1}});
  const Model twice = load_model(file);
  register_onnx_op("org.replaced", "Repeat", repeats_by_entry(1), {.value_inputs = {1}});
  CHECK(twice.weights().empty());
  CHECK_THAT(twice.predict(tensor({5.0F, 6.0F})), AllClose({4}, {5, 5, 6, 6}));
  CHECK_THAT(load_model(file).predict(tensor({5.0F, 6.0F})), AllClose({2}, {5, 6}));
}

TEST_CASE("a missing or faulty rule is reported with its op", "[onnx]") {
  const TempDirectory folder;
  const auto load = [&](const detail::op_graph::OpNode& node) {
    return load_model(write_onnx(folder, graph_from_x_to_y({2}, {node})));
  };
  CHECK_ERROR(load(node_of_domain("org.faulty", "Absent", {"x"})), FileError, "the op org.faulty.Absent");
  register_onnx_op("org.faulty", "Nothing", [](const OnnxNode&) { return Tensors(); });
  CHECK_ERROR(load(node_of_domain("org.faulty", "Nothing", {"x"})), FileError, "org.faulty.Nothing", "0 outputs");
  register_onnx_op("org.faulty", "Undefined", [](const OnnxNode&) { return Tensors(1); });
  auto node = node_of_domain("org.faulty", "Undefined", {"x"});
  CHECK_ERROR(load(node), FileError, "org.faulty.Undefined", "output 0 undefined");
  node.graphs["body"] = std::make_shared<detail::op_graph::OpGraph>();
  CHECK_ERROR(load(node), FileError, "the attribute 'body' of org.faulty.Undefined");
  CHECK_ERROR(register_onnx_op("ai.onnx", "Relu", [](const OnnxNode& given) { return given.inputs; }), ValueError,
              "Relu");
  CHECK_ERROR(register_onnx_op("org.faulty", "Empty", {}), ValueError, "a rule");
}

}  // namespace tinyml::testing
