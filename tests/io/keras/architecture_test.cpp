// Architectures as JSON, weights in shards, and ops that need the sizes of each call.
#include <catch2/catch.hpp>

#include "io/case_arrays.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

std::filesystem::path fixture_folder(std::string_view name) {
  return std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures" / name;
}

void check_folder_outputs(const Model& model, const std::filesystem::path& folder) {
  const Tensors actual = model.predict_all(case_arrays(folder, "input"));
  const Tensors expected = case_arrays(folder, "output");
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i], 1e-4));
}

Model two_dense_layers() {
  return Sequential(Input({.shape = {4}}), layers::Dense({.units = 3, .bias_initializer = initializers::Ones{}}),
                    layers::Dense({.units = 2}));
}

TEST_CASE("an architecture and its weights give the numbers of the Keras that wrote them", "[architecture]") {
  const int major = GENERATE(2, 3);
  const std::filesystem::path folder = fixture_folder(fmt::format("files/k{}_architecture", major));
  const std::filesystem::path weights = folder / (major < 3 ? "weights.h5" : "all.weights.h5");
  const std::string json = read_file(folder / "architecture.json");
  const Model model = model_from_json(json);
  CHECK(max(abs(model.weights().front())).item<float>() > 0);
  load_weights(model, weights);
  check_folder_outputs(model, folder);
  check_folder_outputs(model_from_json_and_weights(to_json(model, {.keras_version = major}), weights), folder);
  CHECK_ERROR(to_json(model, {.keras_version = 5 - major}), ValueError, "hard_sigmoid", "(Dense)");
  CHECK_ERROR(load_model(folder / "architecture.json"), FileError, "no weights", "model_from_json");
}

TEST_CASE("the architecture of Keras 1 is known without its version", "[architecture]") {
  const Model model = model_from_json(R"({"class_name": "Sequential", "config": [{"class_name": "Dense", "config": {
      "name": "dense_1", "output_dim": 2, "input_dim": 1, "batch_input_shape": [null, 1], "W_regularizer": null,
      "init": "glorot_uniform", "activation": "hard_sigmoid", "bias": true}}]})");
  model->set_weights({tensor<float>({1, 2}, {1, 2}), zeros({2})});
  CHECK_THAT(model.predict(ones({1, 1})), AllClose({1, 2}, {0.7, 0.9}));
}

TEST_CASE("the JSON of Keras 3 has the loss and the optimizer", "[architecture]") {
  const Model model = two_dense_layers();
  model.compile({.optimizer = "adam", .loss = "mse"});
  CHECK(model_from_json(to_json(model)).optimizer().class_name() == "Adam");
  CHECK_FALSE(model_from_json(to_json(model), {.compile = false}).compiled());
  CHECK_FALSE(model_from_json(to_json(model, {.include_optimizer = false})).compiled());
  CHECK_THAT(model_from_json(to_json(model)).weights()[1].value(), AllClose(ones({3})));
}

TEST_CASE("text that is no architecture is refused", "[architecture]") {
  CHECK_ERROR(model_from_json("{\"class_name\": "), FileError, "the model's JSON");
  CHECK_ERROR(model_from_json("[1, 2]"), FileError, "'class_name' and 'config'");
  CHECK_ERROR(model_from_json(R"({"class_name": "Dense", "config": {"units": 1}})"), FileError, "is no model");
  CHECK_ERROR(to_json(two_dense_layers(), {.keras_version = 1}), ValueError, "2 or 3");
}

TEST_CASE("weights are saved in shards of a given size, which replace the old ones", "[architecture]") {
  const TempDirectory folder;
  const std::string list = folder.file("mlp.weights.json");
  const Model model = two_dense_layers();
  // The weights have 48, 12, 24 and 8 bytes.
  save_weights(model, list, {.max_shard_bytes = 40});
  REQUIRE(files_of_model(list).size() == 4);
  CHECK(detail::parse_json(read_file(list)).at("weight_map").at("/layers/dense/vars") ==
        Config::list({"mlp_00000.weights.h5", "mlp_00001.weights.h5"}));
  const Model other = two_dense_layers();
  load_weights(other, list);
  CHECK_THAT(other.predict(ones({1, 4})), AllClose(model.predict(ones({1, 4}))));

  save_weights(model, list);
  CHECK(files_of_model(list).size() == 2);
  CHECK_FALSE(std::filesystem::exists(folder.file("mlp_00001.weights.h5")));
  CHECK_ERROR(save_weights(model, list, {.max_shard_bytes = 0}), ValueError, "max_shard_bytes");
  folder.write("mlp_00001.weights.h5", "another's");
  CHECK_ERROR(save_weights(model, list, {.max_shard_bytes = 40}), FileError, "not its own");
  CHECK_ERROR(save_model(model, list), ValueError, "weights alone");
}

TEST_CASE("ops on open sizes follow the sizes of each call", "[architecture]") {
  const std::filesystem::path folder = fixture_folder("cases/k2_op_open_sizes");
  const Model model = load_model(folder / "model.h5");
  CHECK(model.output_specs()[0].shape == Shape{open_dim, open_dim, 2, 2});
  const Tensors outputs = model.predict_all(ones({3, 8, 10, 2}));
  CHECK(outputs[0].shape() == Shape{3, 6, 2, 2});
  CHECK(outputs[1].shape() == Shape{3, 16, 20, 1});
  check_folder_outputs(model, folder);
  check_folder_outputs(model.clone(), folder);
}

}  // namespace
}  // namespace tinyml::testing
