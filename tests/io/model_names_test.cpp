// Inputs and outputs by name, and what a file says of itself.
#include <catch2/catch.hpp>

#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {

TEST_CASE("a model predicts by the names of its inputs and outputs", "[io]") {
  const Tensor b = Input({.shape = {2}, .name = "b"});
  const Tensor a = Input({.shape = {2}, .name = "a"});
  const Model layered({b, a}, {b - a, b * a}, {.output_keys = {"gap", "product"}});
  const TempDirectory folder;
  save_model(layered, folder.file("model.onnx"));
  const Tensor x = tensor({1.0F, 2.0F}, {1, 2});
  const Tensor y = tensor({5.0F, 9.0F}, {1, 2});
  for (const Model& model : {layered, load_model(folder.file("model.onnx"))}) {
    const std::map<std::string, Tensor> outputs = model.predict_by_name({{"a", x}, {"b", y}});
    CHECK(outputs.size() == 2);
    CHECK_THAT(outputs.at("gap"), AllClose({1, 2}, {4, 7}));
    CHECK_THAT(outputs.at("product"), AllClose({1, 2}, {5, 18}));
    CHECK_ERROR(model.predict_by_name({{"a", x}}), ValueError, "'b' is missing", "takes 'b', 'a'");
    CHECK_ERROR(model.predict_by_name({{"a", x}, {"b", Tensor()}}), ValueError, "'b' is missing");
    CHECK_ERROR(model.predict_by_name({{"a", x}, {"b", y}, {"c", y}}), ValueError, "no input 'c'", "takes 'b', 'a'");
  }
  CHECK(layered.metadata().format.empty());
  CHECK(layered.metadata().properties.as_object().empty());
}

TEST_CASE("an ONNX file's metadata is read, cloned and saved again", "[io]") {
  const TempDirectory folder;
  // Of a field that a message has twice, the last counts. The numbers are those of onnx.proto, and 0x28 is field 5.
  const std::string file = folder.write(
      "told.onnx", read_file(write_onnx(folder, graph_from_x_to_y({2}, {{"", "Neg", {"x"}, {"y"}}}))) +
                       proto_field(2, "smith") + proto_field(3, "4.2") + proto_field(4, "org.example") + "\x28\x07" +
                       proto_field(6, "It negates.") + proto_field(14, proto_field(1, "rate") + proto_field(2, "16k")));
  const Model model = load_model(file);
  CHECK(model.metadata().producer == "smith 4.2");
  save_model(model.clone(), file);
  CHECK(load_model(file).metadata().producer.starts_with("tinyml "));
  for (const ModelMetadata& metadata : {model.metadata(), model.clone().metadata(), load_model(file).metadata()}) {
    CHECK(metadata.format == "ONNX");
    CHECK(metadata.description == "It negates.");
    CHECK(metadata.domain == "org.example");
    CHECK(metadata.version == 7);
    CHECK(metadata.properties == Config::object({{"rate", "16k"}}));
  }
}

TEST_CASE("TensorFlow.js's metadata is read and saved again, in either kind of model", "[io]") {
  const TempDirectory folder;
  const std::string file = folder.file("model.json");
  save_model(Sequential{Input({.shape = {2}}), layers::Dense({.units = 1})}, file);
  const Config labels = Config::object({{"labels", Config::list({"cat", "dog"})}});
  folder.write(
      "model.json",
      to_string(detail::parse_json(read_file(file)).set("userDefinedMetadata", labels).set("generatedBy", "smith")));
  const Model model = load_model(file);
  CHECK(model.metadata().format == "TensorFlow.js");
  CHECK(model.metadata().producer == "smith");
  CHECK(model.metadata().properties == labels);
  save_model(model, file, {.as_graph = GENERATE(false, true)});
  CHECK(load_model(file).metadata().properties == labels);
}

TEST_CASE("a Keras file's metadata has the version that wrote it", "[io]") {
  const auto [name, version] =
      GENERATE(table<std::string, std::string>({{"k3_nested/model.keras", "3."}, {"k2_nested/model.h5", "2."}}));
  const ModelMetadata metadata = load_model(TINYML_SOURCE_DIR "/tests/fixtures/files/" + name).metadata();
  CHECK(metadata.format == "Keras");
  CHECK_THAT(metadata.producer, Catch::StartsWith("Keras " + version));
  CHECK_THAT(metadata.properties.at("keras_version").as_string(), Catch::StartsWith(version));
}

}  // namespace tinyml::testing
