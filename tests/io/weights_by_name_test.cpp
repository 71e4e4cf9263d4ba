// Loading weights by name: a layer gets all of its weights or none, and never those of another.
#include <catch2/catch.hpp>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing::weights_by_name_test {

constexpr std::array every_format{"w.safetensors", "model.json", "w.weights.h5", "w.h5", "model.keras", "model.h5"};

LayerHandle dense(const std::string& name = "", std::int64_t units = 4) {
  return layers::Dense({.units = units, .bias_initializer = initializers::RandomNormal{}, .name = name});
}

Model stack_of(const std::vector<LayerHandle>& layers, const Shape& input = {4}) {
  return Sequential({.layers = layers, .input = Input({.shape = input})});
}

Model unnamed(int count) {
  std::vector<LayerHandle> layers(static_cast<std::size_t>(count));
  std::ranges::generate(layers, [] { return dense(); });
  return stack_of(layers);
}

std::string saved(const TempDirectory& folder, const Model& model, std::string_view name) {
  if (name.starts_with("w.")) {
    save_weights(model, folder.file(name));
  } else {
    save_model(model, folder.file(name));
  }
  return folder.file(name);
}

std::vector<std::vector<float>> values_of(const LayerHandle& layer) {
  std::vector<std::vector<float>> values;
  for (const Variable& weight : layer->weights()) values.push_back(weight.value().to_vector<float>());
  return values;
}

TEST_CASE("unnamed layers load into the same model built again", "[weights_by_name]") {
  const std::string name = GENERATE(from_range(every_format));
  const LoadWeightsOptions options =
      GENERATE(LoadWeightsOptions{}, LoadWeightsOptions{.skip_mismatch = true}, LoadWeightsOptions{.by_name = true});
  // With 1, most names are in both models, for other layers.
  const int layers_before = GENERATE(0, 1, 95);
  CAPTURE(name, options.skip_mismatch, options.by_name, layers_before);
  const auto build = [](int made_before) {
    reset_layer_names();
    for (int i = 0; i < made_before; ++i) static_cast<void>(dense());
    const auto lstm = [] { return layers::LSTM({.units = 4, .return_sequences = true}); };
    return stack_of({layers::TimeDistributed({.layer = dense()}), lstm(), lstm(),
                     layers::Bidirectional({.layer = layers::LSTM({.units = 2})}), unnamed(9), dense("named"), dense()},
                    {3, 4});
  };
  const TempDirectory folder;
  const Model source = build(0);
  const Model again = build(layers_before);
  load_weights(again, saved(folder, source, name), options);
  CHECK(values_of(again) == values_of(source));
}

TEST_CASE("unnamed layers of another model get no weights by chance", "[weights_by_name]") {
  const TempDirectory folder;
  reset_layer_names();
  const Model source = unnamed(4);
  const std::string file = saved(folder, source, GENERATE(from_range(every_format)));
  reset_layer_names();
  const Model start = unnamed(2);
  load_weights(start, file, {.by_name = true});
  CHECK(values_of(start.get_layer(-1)) == values_of(source.get_layer(-3)));
  CHECK_ERROR(load_weights(unnamed(2), file, {.by_name = true}), FileError, "'dense_2' was given no name");
  CHECK_ERROR(load_weights(unnamed(2), file, {.by_name = true}), FileError, "no layer of the model");
}

TEST_CASE("the parts of layers that are alike are found through their layers", "[weights_by_name]") {
  const auto lstm = [](const char* name) { return layers::LSTM({.units = 4, .return_sequences = true, .name = name}); };
  const TempDirectory folder;
  const Model source = stack_of({lstm("first"), lstm("second")}, {3, 4});
  const Model model = stack_of({lstm("second"), lstm("third")}, {3, 4});
  const auto before = values_of(model.get_layer("third"));
  load_weights(model, saved(folder, source, GENERATE(from_range(every_format))), {.by_name = true});
  CHECK(values_of(model.get_layer("second")) == values_of(source.get_layer("second")));
  CHECK(values_of(model.get_layer("third")) == before);
}

TEST_CASE("a new head is left as it is, whole, and is named", "[weights_by_name]") {
  const TempDirectory folder;
  const Model source = stack_of({dense("base"), dense()});
  const std::string file = saved(folder, source, GENERATE(from_range(every_format)));
  // Its bias has the shape of the old head's.
  const Model model = stack_of({dense("base"), layers::RepeatVector({.n = 2}), layers::Flatten(), dense()});
  const auto before = values_of(model.get_layer(-1));
  std::string told;
  const bool by_name = GENERATE(false, true);
  load_weights(model, file,
               {.skip_mismatch = !by_name, .by_name = by_name, .warn = [&](std::string_view text) { told += text; }});
  CHECK(values_of(model.get_layer("base")) == values_of(source.get_layer("base")));
  CHECK(values_of(model.get_layer(-1)) == before);
  CHECK_THAT(told, Catch::Contains("'" + model.get_layer(-1)->name() + "' is left"));
}

TEST_CASE("a layer that a file names gets all of its weights, or the error says which it lacks", "[weights_by_name]") {
  const TempDirectory folder;
  const std::string file = folder.file("w.safetensors");
  const Model model = stack_of({dense("first"), dense("fc")});
  const auto before = values_of(model);
  const auto load = [&](std::map<std::string, Tensor> tensors, const LoadWeightsOptions& options = {.by_name = true}) {
    if (options.by_name) tensors.insert({{"first.kernel", ones({4, 4})}, {"first.bias", ones({4})}});
    io::write_safetensors(file, tensors);
    load_weights(model, file, options);
  };
  const std::map<std::string, Tensor> of_pytorch{{"fc.weight", ones({4, 4})}, {"fc.bias", ones({4})}};
  CHECK_ERROR(load(of_pytorch), FileError, "'fc/kernel' is missing", "PyTorch", "load_torch_weights");
  CHECK_ERROR(load(of_pytorch, {.skip_mismatch = true}), FileError, "'fc/kernel' is missing");
  CHECK_ERROR(load({{"fc.weight", ones({4, 4})}}), FileError, "'fc/kernel' is missing");
  CHECK_ERROR(load({{"fc.kernel", ones({4, 4})}, {"fc.bias", ones({4})}, {"fc.scale", ones({4})}}), FileError,
              "'fc.scale'");
  CHECK_ERROR(load({{"a.fc.kernel", ones({4, 4})},
                    {"a.fc.bias", ones({4})},
                    {"b.fc.kernel", ones({4, 4})},
                    {"b.fc.bias", ones({4})}}),
              FileError, "'a.fc.kernel' or 'b.fc.kernel'");
  CHECK(values_of(model) == before);
}

}  // namespace tinyml::testing::weights_by_name_test
