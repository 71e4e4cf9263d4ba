// What saving a recurrent or masked model says and changes. Its numbers are checked with the conformance cases.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/embedding.hpp"
#include "tinyml/layers/merging.hpp"
#include "tinyml/layers/recurrent.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml::testing {

TEST_CASE("a masked model keeps its numbers and names in either format, with no warning", "[io][recurrent]") {
  const Tensor first = Input({.shape = {3}, .dtype = DType::int32});
  const Tensor second = Input({.shape = {3}, .dtype = DType::int32});
  const layers::Embedding embed({.input_dim = 4, .output_dim = 2, .mask_zero = true});
  const Tensor joined = layers::Concatenate({.name = "concatenate"})({embed(first), embed(second)});
  const Model model({first, second}, layers::GRU({.units = 2})(joined));
  const Tensors ids{tensor<int>({1, 2, 0}, {1, 3}), tensor<int>({3, 0, 0}, {1, 3})};
  const TempDirectory folder;
  for (const std::string name : {"model.keras", "model.h5"}) {
    std::string warnings;
    save_model(model, folder.file(name), {.warn = [&](std::string_view text) { warnings += text; }});
    const Model loaded = load_model(folder.file(name));
    CHECK_THAT(loaded.predict_on_batch(ids), AllClose(model.predict_on_batch(ids)));
    CHECK(warnings.empty());
    CHECK(loaded.get_layer("concatenate").is<layers::Concatenate>());
  }
}

TEST_CASE("ops that share a name can be saved", "[io][recurrent]") {
  const Tensor x = Input({.shape = {2}});
  const Model model(x, exp(exp(x, "same"), "same"));
  const TempDirectory folder;
  save_model(model, folder.file("model.keras"));
  const Tensor data = uniform_data({1, 2});
  CHECK_THAT(load_model(folder.file("model.keras")).predict_on_batch(data), AllClose(exp(exp(data))));
}

TEST_CASE("a model that is wired with lengths is refused by name", "[io][recurrent]") {
  const Tensor x = Input({.shape = {3, 2}});
  const Tensor lengths = Input({.dtype = DType::int32});
  const Model model({x, lengths},
                    layers::LSTM({.units = 2, .name = "memory"})(x, {.tensors = {{"lengths", {lengths}}}}));
  const TempDirectory folder;
  CHECK_ERROR(save_model(model, folder.file("model.keras")), ValueError, "memory", "lengths");
}

}  // namespace tinyml::testing
