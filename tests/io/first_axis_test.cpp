// What `predict`, `evaluate` and `fit` make of the first axis of a model from a file.
#include <catch2/catch.hpp>

#include "io/case_arrays.hpp"
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {

TEST_CASE("an ONNX model whose first axis is no batch is not cut", "[onnx]") {
  const std::filesystem::path folder = std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/onnx_files" /
                                       GENERATE("peak_normalization", "time_first_dilated");
  CAPTURE(folder);
  const Model model = load_model(folder / "model.onnx");
  const Tensor x = case_array(folder, "input_0");
  const Tensor y = case_array(folder, "output_0");
  CHECK_FALSE(model.is_batched());
  CHECK_THAT(model.predict(x), AllClose(y));
  CHECK_THAT(model.predict(x, {.batch_size = 3}), AllClose(y));
  model.compile({.optimizer = "sgd", .loss = "mse"});
  if (folder.filename() == "peak_normalization") {
    CHECK(model.evaluate(x, y, {.batch_size = x.dim(0), .verbose = 0}).at("loss") < 1e-10);
    return;
  }
  CHECK(model.evaluate(x, y, {.verbose = 0}).at("loss") < 1e-10);
  CHECK_ERROR(model.fit(x, y, {.verbose = 0}), ValueError, "for time", "Dataset");
}

TEST_CASE("a file that fixes its first axis takes a multiple of it only if the entries are apart", "[onnx]") {
  const Tensor in = Input({.shape = {3}, .batch_size = 4});
  const Tensor x = uniform_data({8, 3});
  const TempDirectory folder;
  save_model(Model(in, softmax(in, 1)), folder.file("apart.onnx"));
  CHECK_THAT(load_model(folder.file("apart.onnx")).predict(x), AllClose(softmax(x, 1)));
  save_model(Model(in, softmax(in, 0)), folder.file("mixed.onnx"));
  CHECK_ERROR(load_model(folder.file("mixed.onnx")).predict(x), ShapeError, "[4, 3]", "[8, 3]");
}

TEST_CASE("a file whose first axis is empty predicts nothing", "[onnx]") {
  const TempDirectory folder;
  const Model model = load_model(write_onnx(folder, graph_from_x_to_y({0, 3}, {{"r", "Relu", {"x"}, {"y"}}})));
  CHECK_FALSE(model.is_batched());
  CHECK(model.predict(zeros({0, 3})).shape() == Shape{0, 3});
}

TEST_CASE("a Keras file predicts batch by batch, as Keras does", "[io]") {
  const Tensor in = Input({.shape = {3}});
  const TempDirectory folder;
  save_model(Model(in, in - mean(in, 0, {.keepdims = true})), folder.file("centred.keras"));
  const Tensor x = uniform_data({40, 3});
  const Tensor last = slice(x, 0, {32, 40});
  CHECK_THAT(slice(load_model(folder.file("centred.keras")).predict(x), 0, {32, 40}), AllClose(last - mean(last, 0)));
}

}  // namespace tinyml::testing
