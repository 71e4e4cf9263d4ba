// What a saved model says of its masks. tests/interop/keras/masks.py checks that Keras computes the same from it.
#include <catch2/catch.hpp>
#include <filesystem>

#include "io/case_arrays.hpp"
#include "io/containers/zip.hpp"
#include "support/data.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/train/metrics.hpp"

namespace tinyml::testing {
namespace {

Tensor word_input() { return Input({.shape = {4}, .dtype = DType::int32}); }
Tensor padded_words() { return tensor<int>({1, 2, 0, 0, 0, 3, 4, 1}, {2, 4}); }
Tensor embedded_words(const Tensor& ids) {
  return layers::Embedding({.input_dim = 5, .output_dim = 3, .mask_zero = true})(ids);
}

Tensor decoded(const Tensor& x) {
  const Tensor state = layers::Dense({.units = 2})(layers::Flatten()(x));
  return layers::GRU({.units = 2, .return_sequences = true, .name = "decoder"})({x, state});
}

/// Saves with no warning, and checks the predictions and the mask of what is read back.
Model reopened_alike(const Model& model, const std::string& path) {
  save_model(model, path, {.warn = [](std::string_view warning) { FAIL(warning); }});
  Model loaded = load_model(path);
  const Tensor expected = model(padded_words());
  const Tensor actual = loaded(padded_words());
  CHECK_THAT(actual, AllClose(expected));
  REQUIRE(mask_of(actual).defined() == mask_of(expected).defined());
  if (mask_of(expected).defined()) CHECK(all(mask_of(actual) == mask_of(expected)).item<bool>());
  return loaded;
}

Config saved_layer(const std::string& path, std::string_view name) {
  std::string text;
  detail::ZipReader::open(path).read("config.json", [&](std::string_view piece) { text += piece; });
  const Config model = detail::parse_json(text);
  for (const Config& entry : model.at("config").at("layers").as_list()) {
    if (entry.at("name").as_string() == name) return entry;
  }
  throw ValueError("no layer '{}'", name);
}

Model mask_fixture(std::string_view file) {
  return load_model(std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures" / file);
}

TEST_CASE("a decoder with an initial state is given its mask by name, as Keras 3 needs", "[io][masks]") {
  const Tensor ids = word_input();
  const TempDirectory folder;
  const std::string path = folder.file("model.keras");
  static_cast<void>(reopened_alike(Model(ids, decoded(embedded_words(ids))), path));

  const Config call = saved_layer(path, "decoder").at("inbound_nodes").as_list().front();
  const Config& source = call.at("kwargs").at("mask").at("config").at("keras_history").as_list().front();
  CHECK(saved_layer(path, source.as_string()).at("class_name") == "NotEqual");
}

TEST_CASE("a mask that Keras 3 would lose inside a nested model is refused by name", "[io][masks]") {
  const Tensor ids = word_input();
  const Tensor inner = Input({.shape = {4, 3}});
  const Model model(ids, Model(inner, decoded(inner))(embedded_words(ids)));
  const TempDirectory folder;
  CHECK_ERROR(save_model(model, folder.file("model.keras")), ValueError, "layer 'decoder'", "mask", ".h5");
  static_cast<void>(reopened_alike(model, folder.file("model.h5")));
}

TEST_CASE("a model keeps its masks in a version whose layers pass them on otherwise", "[io][masks]") {
  const Tensor ids = word_input();
  const Tensor x = embedded_words(ids);
  const Tensor unmasked = layers::Conv1D({.filters = 3, .kernel_size = 1})(x);
  const Tensors steps{layers::Add()({x, unmasked}),
                      layers::Add({.mask_rules = MaskRules::keras2})({x, unmasked}),
                      layers::Multiply({.mask_rules = MaskRules::keras2})({x, unmasked}),
                      layers::Concatenate({.axis = 1})({x, x}),
                      layers::Dot({.axes = {2, 2}})({unmasked, x}),
                      layers::Rescaling({.scale = 2})(x),
                      layers::Softmax()(x),
                      layers::GroupNormalization({.groups = 1})(x),
                      layers::TimeDistributed({.layer = layers::Flatten()})(x),
                      layers::Dense({.units = 2})(unmasked, {.tensors = {{"mask", {ids > 1}}}})};
  const TempDirectory folder;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const char* name : {"model.keras", "model.h5"}) {
      INFO(name << " " << i);
      static_cast<void>(reopened_alike(Model(ids, steps[i]), folder.file(name)));
      static_cast<void>(reopened_alike(Model(ids, layers::GlobalAveragePooling1D()(steps[i])), folder.file(name)));
    }
  }
}

TEST_CASE("a formula for masked steps that the version lacks is refused by name", "[io][masks]") {
  const Tensor ids = word_input();
  const Tensor x = embedded_words(ids);
  const auto attended = [&](bool as_keras2) {
    return Model(
        ids, layers::MultiHeadAttention(
                 {.num_heads = 1, .key_dim = 2, .dropout = 0.1, .name = "heads", .always_attends = as_keras2})({x, x}));
  };
  const TempDirectory folder;
  CHECK_ERROR(save_model(attended(false), folder.file("model.h5")), ValueError, "layer 'heads'", "sees no key");
  CHECK_ERROR(save_model(attended(true), folder.file("model.keras")), ValueError, "layer 'heads'", "sees no key");
  CHECK_ERROR(save_model(Model(ids, layers::Maximum({.name = "larger"})({x, -x})), folder.file("model.h5")), ValueError,
              "layer 'larger'", "leaves out");
  CHECK_ERROR(save_model(mask_fixture("files/k2_softmax_all_masked/model.h5"), folder.file("model.keras")), ValueError,
              "(Softmax)", "masked whole");
}

TEST_CASE("a clone keeps the mask rules of its file", "[io][masks]") {
  const std::filesystem::path folder =
      std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/cases/k2_mask_dropped";
  const Model clone = load_model(folder / "model.h5").clone();
  CHECK_THAT(clone.predict(testing::case_array(folder, "input_0")),
             AllClose(testing::case_array(folder, "output_0"), 1e-4));
}

TEST_CASE("a model of Keras 3's counts masked steps in its confusion metrics, and one built here does not",
          "[io][masks]") {
  const auto negatives_counted = [](const Model& model, const Tensors& inputs) {
    model.compile({.loss = "mse", .metrics = {metrics::TrueNegatives({.name = "negatives"})}});
    for (const Variable& weight : model->weights()) weight.assign(zeros(weight.shape()));
    return model.evaluate(inputs, zeros(model.predict(inputs).shape()), {.verbose = 0}).at("negatives");
  };
  const Tensor ids = tensor<int>({1, 2, 0, 0, 0}, {1, 5});
  const Model loaded = mask_fixture("cases/mask_restored_by_nested_call/model.keras");
  CHECK(negatives_counted(loaded, {ids}) == 5 * 2);
  const Tensor input = Input({.shape = {5}, .dtype = DType::int32});
  const Model built(input, embedded_words(input));
  CHECK(negatives_counted(built, {ids}) == 2 * 3);

  const TempDirectory folder;
  std::string warnings;
  save_model(built, folder.file("model.keras"), {.warn = [&](std::string_view text) { warnings += text; }});
  CHECK_THAT(warnings, Catch::Contains("counts masked steps in the metric 'negatives'"));
  CHECK(negatives_counted(load_model(folder.file("model.keras")), {ids}) == 2 * 3);
}

}  // namespace
}  // namespace tinyml::testing
