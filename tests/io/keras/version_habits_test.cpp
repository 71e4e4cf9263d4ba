// Where a version or a backend of Keras predicts in a way of its own.
#include <catch2/catch.hpp>

#include "io/keras/weights/weight_layout.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::version_habits_test {

using testing::AllClose;
using testing::TempDirectory;

std::string stacked(std::string_view version, std::string_view input, std::string_view layers) {
  return fmt::format(R"({{"class_name": "Sequential", "keras_version": "{}", "config": {{"name": "model", "layers": [
      {{"class_name": "InputLayer", "config": {{"name": "x", {}}}}}, {}]}}}})",
                     version, input, layers);
}

/// A file of weights alone that has one layer, and no version.
void write_bare_weights(const std::string& path, const std::vector<std::pair<std::string, Tensor>>& weights,
                        const std::string& backend = {}) {
  detail::keras::Hdf5Contents contents;
  std::vector<std::string> names;
  for (const auto& [name, value] : weights) contents.datasets.emplace_back("c/" + names.emplace_back(name), value);
  detail::keras::add_name_list(contents, "c", "weight_names", names);
  detail::keras::add_name_list(contents, "", "layer_names", {"c"});
  if (!backend.empty()) contents.attributes.push_back({"", "backend", backend});
  contents.write(path);
}

TEST_CASE("Theano's kernels are flipped in a file of weights alone", "[architecture]") {
  const auto [name, expected] =
      GENERATE(table<std::string, double>({{"c_W", 12}, {"param_0", 12}, {"c_W:0", 21}, {"kernel", 21}}));
  const TempDirectory folder;
  write_bare_weights(folder.file("weights.h5"), {{name, tensor<float>({1, 2}, {1, 2, 1, 1})}});
  const Model model = model_from_json_and_weights(R"({"class_name": "Sequential", "keras_version": "1.2.2", "config": [
      {"class_name": "Convolution2D", "config": {"name": "c", "batch_input_shape": [null, 1, 2, 1], "nb_filter": 1,
       "nb_row": 1, "nb_col": 2, "dim_ordering": "tf", "border_mode": "valid", "subsample": [1, 1], "bias": false}}]})",
                                                  folder.file("weights.h5"));
  CHECK_THAT(model.predict(tensor<float>({1, 10}, {1, 1, 2, 1})), AllClose({1, 1, 1, 1}, {expected}));
}

TEST_CASE("Theano's ConvLSTM has both its kernels flipped", "[architecture]") {
  const Tensor kernel = reshape(arange(8, DType::float32), {1, 2, 1, 4});
  const TempDirectory folder;
  write_bare_weights(folder.file("weights.h5"), {{"kernel", kernel}, {"recurrent_kernel", -kernel}}, "theano");
  const Model model = Sequential(Input({.shape = {2, 1, 2, 1}}),
                                 layers::ConvLSTM2D({.filters = 1, .kernel_size = {1, 2}, .use_bias = false}));
  load_weights(model, folder.file("weights.h5"));
  CHECK_THAT(model.weights()[0].value(), AllClose({1, 2, 1, 4}, {4, 5, 6, 7, 0, 1, 2, 3}));
  CHECK_THAT(-model.weights()[1].value(), AllClose({1, 2, 1, 4}, {4, 5, 6, 7, 0, 1, 2, 3}));
}

TEST_CASE("the RandomCrop of Keras 3 leaves images whole at inference", "[architecture]") {
  constexpr std::string_view input = R"("batch_shape": [null, 1, 3, 1])";
  const std::string crop = R"({"class_name": "RandomCrop", "config": {"name": "crop", "height": 1, "width": 1}})";
  const Tensor x = tensor<float>({1, 2, 3}, {1, 1, 3, 1});
  const Model model = model_from_json(stacked("3.15.1", input, crop));
  CHECK_THAT(model.predict(x), AllClose(x));
  CHECK_THAT(model.clone().predict(x), AllClose(x));
  CHECK_THAT(model_from_json(to_json(model)).predict(x), AllClose(x));
  CHECK(model(x, {.training = true}).shape() == Shape{1, 1, 1, 1});
  CHECK_ERROR(to_json(model, {.keras_version = 2}), ValueError, "crop", "inference");

  const Model cropping = model_from_json(stacked("2.19.0", input, crop));
  CHECK_THAT(cropping.predict(x), AllClose({1, 1, 1, 1}, {2}));
  std::string warning;
  const std::string json = to_json(cropping, {.warn = [&](std::string_view text) { warning = text; }});
  CHECK_THAT(warning, Catch::Contains("leaves the images whole"));
  CHECK_THAT(model_from_json(json).predict(x), AllClose({1, 1, 1, 1}, {2}));

  const std::string head = R"(, {"class_name": "Flatten", "config": {"name": "flat"}},
      {"class_name": "Dense", "config": {"name": "sum", "units": 1, "kernel_initializer": "ones"}})";
  CHECK_THAT(model_from_json(stacked("3.15.1", input, crop + head)).predict(x), AllClose({1, 1}, {2}));
}

TEST_CASE("SpectralNormalization of integers is neither read from Keras 3 nor written for it", "[architecture]") {
  constexpr std::string_view input = R"("batch_shape": [null, 2], "dtype": "int32")";
  constexpr std::string_view wrapped = R"({"class_name": "SpectralNormalization", "config": {"name": "bounded",
      "layer": {"class_name": "Embedding", "config": {"name": "table", "input_dim": 3, "output_dim": 2}}}})";
  CHECK_ERROR(model_from_json(stacked("3.15.1", input, wrapped)), FileError, "bounded", "int32");
  CHECK_ERROR(to_json(model_from_json(stacked("2.19.0", input, wrapped))), ValueError, "bounded", "int32");
}

TEST_CASE("Discretization compares a float64 as its version of Keras does", "[architecture]") {
  constexpr std::string_view input = R"("batch_shape": [null, 2], "dtype": "float64")";
  constexpr std::string_view bins =
      R"({"class_name": "Discretization", "config": {"name": "bins", "bin_boundaries": [0.1, 0.7]}})";
  const Tensor x = tensor<double>({0.1, 0.7}, {1, 2});  // As a float32, the first grows and the second shrinks.
  const Model model = model_from_json(stacked("2.19.0", input, bins));
  CHECK(model.predict(x).to_vector<std::int32_t>() == std::vector{0, 2});
  CHECK(model_from_json(to_json(model, {.keras_version = 2})).predict(x).to_vector<std::int32_t>() ==
        std::vector{0, 2});
  CHECK(model_from_json(stacked("3.15.1", input, bins)).predict(x).to_vector<std::int32_t>() == std::vector{1, 2});
  constexpr std::string_view wide =
      R"({"class_name": "Discretization", "config": {"dtype": "float64", "bin_boundaries": [0.100000001, 0.7]}})";
  CHECK(model_from_json(stacked("3.15.1", input, wide)).predict(x).to_vector<std::int32_t>() == std::vector{1, 2});
  std::string warning;
  static_cast<void>(to_json(model, {.warn = [&](std::string_view text) { warning = text; }}));
  CHECK_THAT(warning, Catch::Contains("Keras 3 compares in float32"));
}

TEST_CASE("a tensor is reshaped to the open sizes of another", "[architecture]") {
  const Model model = model_from_json(R"({"class_name": "Functional", "keras_version": "2.19.0", "config": {
      "name": "model", "input_layers": [["image", 0, 0], ["pixels", 0, 0]], "output_layers": [["back", 0, 0]], "layers": [
      {"class_name": "InputLayer", "inbound_nodes": [], "config": {"name": "image", "batch_input_shape": [null, null, null, 2]}},
      {"class_name": "InputLayer", "inbound_nodes": [], "config": {"name": "pixels", "batch_input_shape": [null, null, 2]}},
      {"class_name": "TFOpLambda", "config": {"name": "sizes", "function": "compat.v1.shape"},
       "inbound_nodes": [["image", 0, 0, {}]]},
      {"class_name": "TFOpLambda", "config": {"name": "back", "function": "reshape"},
       "inbound_nodes": [["pixels", 0, 0, {"shape": ["sizes", 0, 0]}]]}]}})");
  CHECK(model.outputs().front().shape() == Shape{open_dim, open_dim, open_dim, 2});
  const Tensor numbers = arange(12, DType::float32);
  CHECK_THAT(model.predict_all({zeros({1, 2, 3, 2}), reshape(numbers, {1, 6, 2})}).front(),
             AllClose(reshape(numbers, {1, 2, 3, 2})));
  CHECK_THROWS_AS(model.predict_all({zeros({1, 2, 3, 2}), zeros({1, 5, 2})}), ShapeError);
}

}  // namespace tinyml::version_habits_test
