// Fine-tuning imported graphs. The folders in onnx_tuning come from tests/interop/onnx/fine_tuning.py, with what
// twenty steps of PyTorch's SGD make of each model.
#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

std::set<std::string> trainable_names(const Model& model) {
  std::set<std::string> names;
  for (const Variable& weight : model.trainable_weights()) names.insert(weight.name());
  return names;
}

}  // namespace

TEST_CASE("fine-tuning PyTorch's export ends where PyTorch does, also through a save halfway", "[onnx]") {
  const testing::TempDirectory scratch;
  for (const std::filesystem::directory_entry& entry :
       std::filesystem::directory_iterator(std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/onnx_tuning")) {
    CAPTURE(entry.path().filename().string());
    const std::map<std::string, Tensor> values = io::read_npz(entry.path() / "values.npz");
    Model model = load_model(entry.path() / "model.onnx");
    CHECK_THAT(model.predict(values.at("input")), testing::AllClose(values.at("output")));
    for (const bool eagerly : {false, true}) {
      model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.01}), .loss = "mse"});
      model.set_run_eagerly(eagerly);
      for (int step = 0; step < 10; ++step) model.train_on_batch(values.at("input"), values.at("target"));
      save_model(model, scratch.file("model.onnx"));
      model = load_model(scratch.file("model.onnx"));
    }
    CHECK_THAT(model.predict(values.at("input")), testing::AllClose(values.at("trained_output")));
  }
}

TEST_CASE("a parameter trains however plainly it starts", "[onnx]") {
  const testing::TempDirectory folder;
  const Model model = load_model(
      testing::write_onnx(folder, testing::graph_from_x_to_y({open_dim, 2},
                                                             {{"a", "MatMul", {"x", "onnx::MatMul_7"}, {"a"}},
                                                              {"b", "Add", {"fc.bias", "a"}, {"b"}},
                                                              {"c", "Mul", {"b", "log_std"}, {"c"}},
                                                              {"d", "Add", {"c", "mask_token"}, {"y"}}},
                                                             {{"onnx::MatMul_7", eye(2, 2)},
                                                              {"fc.bias", zeros({2})},
                                                              {"log_std", ones({2})},
                                                              {"mask_token", full({2}, 0.5)}})));
  CHECK(trainable_names(model) == std::set<std::string>{"onnx::MatMul_7", "fc.bias", "log_std", "mask_token"});
}

TEST_CASE("a graph from TensorFlow trains its layers, and neither its input's statistics nor its literals", "[onnx]") {
  const auto noise = [](const Shape& shape, std::int64_t seed) { return random::uniform(shape, {.seed = seed}); };
  const testing::TempDirectory folder;
  const Model model = load_model(testing::write_onnx(
      folder, testing::graph_from_x_to_y({open_dim, 2},
                                         {{"a", "Sub", {"x", "model/normalization/sub/y:0"}, {"a"}},
                                          {"b", "Mul", {"a", "ConstantFolding/model/truediv_recip:0"}, {"b"}},
                                          {"c", "MatMul", {"b", "const_fold_opt__3"}, {"c"}},
                                          {"d", "Add", {"c", "const_fold_opt__4"}, {"d"}},
                                          {"e", "Mul", {"d", "model/scale/ReadVariableOp:0"}, {"e"}},
                                          {"f", "Add", {"e", "model/add/y:0"}, {"y"}}},
                                         {{"model/normalization/sub/y:0", noise({1, 2}, 1)},
                                          {"ConstantFolding/model/truediv_recip:0", noise({1, 2}, 2)},
                                          {"const_fold_opt__3", noise({2, 3}, 3)},
                                          {"const_fold_opt__4", noise({3}, 4)},
                                          {"model/scale/ReadVariableOp:0", noise({3}, 5)},
                                          {"model/add/y:0", noise({3}, 6)}})));
  CHECK(trainable_names(model) ==
        std::set<std::string>{"const_fold_opt__3", "const_fold_opt__4", "model/scale/ReadVariableOp:0"});

  for (const Variable& weight : model.weights()) weight.set_trainable(weight.name() == "model/add/y:0");
  CHECK(trainable_names(model) == std::set<std::string>{"model/add/y:0"});
}

}  // namespace tinyml
