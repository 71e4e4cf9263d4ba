// What becomes of padding masks around attention in Keras's files. The fixtures *_attention_block have Keras's numbers.
#include <catch2/catch.hpp>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {
namespace {

Model padded_encoder(bool consumes_masks) {
  const Tensor ids = Input({.shape = {open_dim}, .dtype = DType::int32});
  const Tensor x = layers::Embedding({.input_dim = 5, .output_dim = 4, .mask_zero = true})(ids);
  const Tensor attended =
      layers::MultiHeadAttention({.num_heads = 2, .key_dim = 3, .consumes_masks = consumes_masks})({x, x});
  return {ids, layers::GlobalAveragePooling1D()(layers::Add()({x, attended}))};
}

TEST_CASE("an encoder built here ignores padding, also after a trip through either format", "[io]") {
  const Model model = padded_encoder(false);
  const Tensor expected = model.predict(tensor({3, 1}, {1, 2}));
  const Tensor padded = tensor({3, 1, 0, 0}, {1, 4});
  CHECK_THAT(model.predict(padded), AllClose(expected));
  const TempDirectory folder;
  for (const char* name : {"model.keras", "model.h5"}) {
    save_model(model, folder.file(name));
    CHECK_THAT(load_model(folder.file(name)).predict(padded), AllClose(expected));
  }
}

TEST_CASE("attention that takes a mask from another layer does so in Keras 2's format too", "[io]") {
  const TempDirectory folder;
  const Model model = padded_encoder(true);
  const Tensor padded = tensor({3, 1, 0, 0}, {1, 4});
  save_model(model, folder.file("model.h5"));
  CHECK_THAT(load_model(folder.file("model.h5")).predict(padded), AllClose(model.predict(padded)));
}

}  // namespace
}  // namespace tinyml::testing
