// One trace of a model of built-in layers serves for other sizes, and a layer of the user's is traced for each.
#include "model/model_runtime.hpp"
#include "support/matchers.hpp"
#include "support/ops_layer.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

/// Predicts at each size in turn, and returns how often that traced.
std::int64_t traces_over_sizes(const Model& model, const std::vector<Shape>& shapes) {
  for (const Shape& shape : shapes) {
    CAPTURE(shape);
    const Tensor x = model.input_specs().front().dtype == DType::float32 ? random::normal(shape, {.seed = 1})
                                                                         : random::integers(shape, 0, 4, {.seed = 1});
    CHECK_THAT(model.predict_on_batch(x), testing::AllClose(model(x), 1e-4));
  }
  return detail::ModelRuntime::of(model).inference().trace_count();
}

}  // namespace

TEST_CASE("a transformer with a padding mask is traced once for all batches and lengths", "[model][sizes]") {
  const Tensor ids = Input({.shape = {open_dim}, .dtype = DType::int32});
  const Tensor x = layers::Embedding({.input_dim = 20, .output_dim = 8, .mask_zero = true})(ids);
  const Tensor attended = layers::MultiHeadAttention({.num_heads = 2, .key_dim = 4})(
      {x, x}, layers::AttentionCall{.use_causal_mask = true});
  const Tensor mixed = layers::LayerNormalization()(layers::Add()({x, attended}));
  const Tensor read = layers::Bidirectional({.layer = layers::LSTM({.units = 6, .return_sequences = true})})(mixed);
  const Model model(
      ids, layers::Dense({.units = 3, .activation = Activation::softmax})(layers::GlobalAveragePooling1D()(read)));
  CHECK(traces_over_sizes(model, {{5, 17}, {7, 9}, {2, 2}, {8, 4}, {3, 100}}) == 1);
  CHECK(traces_over_sizes(model, {{1, 17}, {1, 18}, {1, 8}, {1, 300}, {1, 2}}) == 2);
}

TEST_CASE("a convolutional network is traced once for images of any size", "[model][sizes]") {
  const Sequential model(
      Input({.shape = {open_dim, open_dim, 3}}),
      layers::Conv2D({.filters = 32, .kernel_size = 3, .padding = Padding::same}), layers::BatchNormalization(),
      layers::ReLU(), layers::Conv2D({.filters = 32, .kernel_size = 3}), layers::ZeroPadding2D({.padding = 1}),
      layers::DepthwiseConv2D({.kernel_size = 3, .strides = 2}), layers::MaxPooling2D({.padding = Padding::same}),
      layers::GlobalMaxPooling2D(), layers::Flatten(), layers::Dense({.units = 2}));
  CHECK(traces_over_sizes(model, {{5, 101, 75, 3}, {2, 64, 64, 3}, {7, 9, 30, 3}}) == 1);
}

TEST_CASE("sizes that equal a constant by chance are not mistaken for it", "[model][sizes]") {
  const Sequential model(Input({.shape = {open_dim, 4}}), layers::Reshape({.target_shape = {6, -1}}),
                         layers::Softmax());
  CHECK(traces_over_sizes(model, {{5, 6, 4}, {5, 12, 4}, {7, 12, 4}, {6, 3, 4}, {4, 3, 4}}) <= 4);
  CHECK_THROWS_AS(model.predict(zeros({5, 7, 4})), ShapeError);
  CHECK_THROWS_AS(model.predict(zeros({5, 12, 8})), ShapeError);
}

TEST_CASE("code of the user's that reads a size is traced for each", "[model][sizes]") {
  const Tensor x = Input({.shape = {open_dim, 2}});
  const auto by_length = [](const Tensor& y) { return y / y.dim(1); };
  const Model model(x, make<testing::OpsLayer>({by_length})(layers::Dense({.units = 3})(x)));
  CHECK(traces_over_sizes(model, {{5, 7, 2}, {5, 9, 2}, {5, 11, 2}}) == 3);

  const Sequential inner(Input({.shape = {open_dim, 2}}), layers::Dense({.units = 3}));
  const auto outer = function([&](const Tensor& y) { return by_length(inner.predict(y)); });
  for (const std::int64_t steps : {7, 9}) {
    const Tensor y = random::normal({5, steps, 2}, {.seed = 1});
    CHECK_THAT(outer(y), testing::AllClose(by_length(inner(y))));
  }
}

}  // namespace tinyml
