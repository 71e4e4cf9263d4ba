// PyTorch's weights for convolutions, and for the layers that read or make a flattened image.
#include "io/torch_weights/torch_cases.hpp"
#include "support/ops_layer.hpp"

namespace tinyml::testing {
namespace {

using namespace layers;

TEST_CASE("PyTorch's Sequential loads by number, with its flattened image reordered", "[torch]") {
  const bool first = GENERATE(false, true);
  const DataFormat format = first ? DataFormat::channels_first : DataFormat::channels_last;
  const int axis = first ? 1 : -1;
  const Sequential model(
      Input({.shape = {6, 9, 2}}), Permute({.dims = first ? Axes{3, 1, 2} : Axes{1, 2, 3}}),
      Conv2D({.filters = 4, .kernel_size = 3, .padding = Padding::same, .data_format = format}),
      BatchNormalization({.axis = axis, .epsilon = 1e-5}), PReLU({.shared_axes = first ? Axes{2, 3} : Axes{1, 2}}),
      Conv2D({.filters = 4, .kernel_size = {2, 3}, .data_format = format, .groups = 2}),
      GroupNormalization({.groups = 2, .axis = axis, .epsilon = 1e-5}),
      DepthwiseConv2D({.kernel_size = 2, .depth_multiplier = 2, .data_format = format, .use_bias = false}),
      GroupNormalization({.groups = -1, .axis = axis, .epsilon = 1e-5}),
      MaxPooling2D({.pool_size = 2, .data_format = format}),
      Flatten({.data_format = GENERATE_COPY(DataFormat::channels_last, format)}), Dropout({.rate = 0.5}),
      BatchNormalization({.epsilon = 1e-5, .renorm = first}), LayerNormalization({.epsilon = 1e-5}), PReLU(),
      Dense({.units = 4, .activation = tinyml::Activation::tanh}),
      Dense({.units = 4, .activation = tinyml::Activation::tanh}), Dense({.units = 4}));
  check_torch_case(model, "classifier");
}

TEST_CASE("PyTorch's Linear before an Unflatten has its outputs reordered", "[torch]") {
  check_torch_case(
      Sequential(Input({.shape = {3}}), Dense({.units = 18}), BatchNormalization({.epsilon = 1e-5}), ReLU(),
                 Reshape({.target_shape = {2, 3, 3}}), Conv2DTranspose({.filters = 3, .kernel_size = 2, .strides = 2})),
      "decoder");
}

TEST_CASE("PyTorch's weights load into layers with LoRA around a flattened image", "[torch]") {
  const Sequential decoder(Input({.shape = {3}}), Dense({.units = 18, .lora_rank = 2}),
                           BatchNormalization({.epsilon = 1e-5}), ReLU(), Reshape({.target_shape = {2, 3, 3}}),
                           Conv2DTranspose({.filters = 3, .kernel_size = 2, .strides = 2}));
  const Sequential volume(
      Input({.shape = {2, 3, 4, 2}}), Conv3D({.filters = 3, .kernel_size = {1, 2, 3}, .lora_rank = 2}),
      Conv3DTranspose({.filters = 2, .kernel_size = 2}), Flatten(),
      EinsumDense({.equation = "ab,bc->ac", .output_shape = {2}, .bias_axes = "c", .lora_rank = 2}));
  for (const Sequential& model : {decoder, volume}) {
    for (const Variable& weight : model.weights()) weight.assign(ones(weight.shape()));
  }
  check_torch_case(decoder, "decoder");
  check_torch_case(volume, "volume");
}

TEST_CASE("PyTorch's weights find the channels of an image whose sizes are all equal", "[torch]") {
  check_torch_case(Sequential(Input({.shape = {5, 5, 2}}), Conv2D({.filters = 3, .kernel_size = 3}),
                              LayerNormalization({.axis = {1, 2, 3}, .epsilon = 1e-5}), PReLU(),
                              AdaptiveAveragePooling2D({.output_size = 2}), Flatten(), Dense({.units = 2})),
                   "square");
}

TEST_CASE("PyTorch's convolutions over one and three axes load, also under weight_norm", "[torch]") {
  check_torch_case(Sequential(Input({.shape = {2, 3, 4, 2}}), Conv3D({.filters = 3, .kernel_size = {1, 2, 3}}),
                              Conv3DTranspose({.filters = 2, .kernel_size = 2}), Flatten(),
                              EinsumDense({.equation = "ab,bc->ac", .output_shape = {2}, .bias_axes = "c"})),
                   "volume");
  check_torch_case(
      Sequential(Input({.shape = {6, 2}}), SeparableConv1D({.filters = 3, .kernel_size = 3, .depth_multiplier = 2}),
                 Conv1DTranspose({.filters = 2, .kernel_size = 2}), Flatten(), Dense({.units = 2})),
      "signal");
}

class TorchBranches final : public Network {
 public:
  TorchBranches() : Network("branches") {}

 private:
  void build(const Shape& /*input*/) override {
    gain_ = add_weight("gain", {2});
    offset_ = add_weight("offset", {2, 3, 2});
  }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    const Tensor image = stem_(x) * gain_ + offset_;
    const Tensor flat = reshape(image, {x.dim(0), -1});
    return head_(concatenate({mean(image, {1, 2}), flat + side_(flat), flatten(other_(x), 1)}, 1));
  }

  Conv2D stem_ = track("stem", Conv2D({.filters = 2, .kernel_size = 2}));
  Conv2D other_ = track("other", Conv2D({.filters = 3, .kernel_size = {2, 3}}));
  Dense side_ = track("side", Dense({.units = 12}));
  Dense head_ = track("head", Dense({.units = 2}));
  Variable gain_;
  Variable offset_;
};

TEST_CASE("PyTorch's order is followed through a user's own ops, sums and joins", "[torch]") {
  const Model model = make<TorchBranches>();
  model.build({1, 3, 4, 2});
  check_torch_case(model, "branches");
}

TEST_CASE("PyTorch's order is followed into a recurrence over frames", "[torch]") {
  check_torch_case(Sequential(Input({.shape = {open_dim, 3, 3, 2}}),
                              TimeDistributed({.layer = Conv2D({.filters = 3, .kernel_size = 2})}),
                              TimeDistributed({.layer = Flatten()}), LSTM({.units = 2, .return_sequences = true})),
                   "frames");
}

TEST_CASE("an order of PyTorch's that the graph does not show is asked for", "[torch]") {
  const Sequential pixels(Input({.shape = {3, 4, 2}}), Flatten(), Dense({.units = 2, .name = "fc"}));
  CHECK_ERROR(load_torch_weights(pixels, torch_file("pixels")), FileError, R"(.channels_first = {{"fc", true}})");
  check_torch_case(pixels, "pixels", {.channels_first = {{"fc", true}}});

  const Sequential as_in_torch(Input({.shape = {2, 3, 4}}), Flatten(), Dense({.units = 2}));
  load_torch_weights(as_in_torch, torch_file("pixels"), {.channels_first = {{"", false}}});
  CHECK_THAT(as_in_torch.predict(moveaxis(torch_value("pixels.x"), -1, 1)), AllClose(torch_value("pixels.y")));

  const auto columns = [](const Axes& dims) {
    return Sequential(Input({.shape = {3, 5, 2}}), Conv2D({.filters = 3, .kernel_size = 2}), Permute({.dims = dims}),
                      Reshape({.target_shape = {4, 6}}), GRU({.units = 2, .return_sequences = true, .name = "rnn"}));
  };
  CHECK_ERROR(load_torch_weights(columns({2, 1, 3}), torch_file("columns")), FileError, R"({"rnn", true})");
  check_torch_case(columns({2, 1, 3}), "columns", {.channels_first = {{"rnn", true}}});
  check_torch_case(columns({2, 3, 1}), "columns");
}

TEST_CASE("a flattened image whose order cannot be followed does not take PyTorch's weights unasked", "[torch]") {
  using Body = std::function<Tensor(const Tensor&)>;
  const auto with = [](const Body& body) {
    const Sequential model(Conv3D({.filters = 3, .kernel_size = {1, 2, 3}}),
                           Conv3DTranspose({.filters = 2, .kernel_size = 2}), make<OpsLayer>({body}),
                           Dense({.units = 2, .name = "fc"}));
    model.build({1, 2, 3, 4, 2});
    return model;
  };
  const std::string file = torch_file("volume");
  const Model rolled = with([](const Tensor& x) { return roll(flatten(x, 1), 1, 1); });
  CHECK_ERROR(load_torch_weights(rolled, file), FileError, "cannot be followed", R"({"fc", false})");
  CHECK_ERROR(load_torch_weights(rolled, file, {.channels_first = {{"fc", true}}}), FileError, "cannot be followed");

  const Model normalized = with([](const Tensor& x) { return flatten(layer_norm(x, {}, {}), 1); });
  CHECK_ERROR(load_torch_weights(normalized, file), FileError, R"({"fc", true})");
  const Model pooled = with(
      [](const Tensor& x) { return flatten(concatenate(Tensors(27, max(x, {1, 2, 3}, {.keepdims = true})), 1), 1); });
  CHECK_ERROR(load_torch_weights(pooled, file), FileError, R"({"fc", true})");
  const Model branching = with([](const Tensor& x) {
    return cond(isnan(sum(x)), [&] { return -flatten(x, 1); }, [&] { return flatten(x, 1); });
  });
  CHECK_ERROR(load_torch_weights(branching, file), FileError, R"({"fc", false})");

  check_torch_case(with([](const Tensor& x) { return flatten(moveaxis(x, -1, 1), 1); }), "volume");
  check_torch_case(
      with([](const Tensor& x) { return flatten(slice(pad(x, {{}, {1, 0}, {}, {}, {}}), 1, {.start = 1}), 1); }),
      "volume");
}

TEST_CASE("PyTorch's order survives what keeps an image whole", "[torch]") {
  const auto ops = [](const std::function<Tensor(const Tensor&)>& body) { return make<OpsLayer>({body}); };
  const auto gated = [](const Tensor& x) {
    return x * sigmoid(matmul(mean(x, {1, 2, 3}, {.keepdims = true}), ones({2, 2})));
  };
  const std::vector<std::vector<LayerHandle>> middles{
      {GroupNormalization({.groups = 1, .center = false, .scale = false})},
      {LayerNormalization({.axis = {1, 2, 3, 4}, .center = false, .scale = false})},
      {UpSampling3D({.size = 2}), AdaptiveMaxPooling3D({.output_size = 3})},
      {UnitNormalization(), Softmax()},
      {ops(gated)},
      {ops([](const Tensor& x) { return concatenate({slice(x, -1, {1, 2}), slice(x, -1, {0, 1})}, -1); })}};
  for (std::size_t i = 0; i < middles.size(); ++i) {
    // With the channels moved first by hand, the Linear's matrix needs no reordering.
    const auto predict = [&](const Axes& dims) {
      const Sequential model(Input({.shape = {2, 3, 4, 2}}), Conv3D({.filters = 3, .kernel_size = {1, 2, 3}}),
                             Conv3DTranspose({.filters = 2, .kernel_size = 2}), Sequential({.layers = middles[i]}),
                             Permute({.dims = dims}), Flatten(), Dense({.units = 2}));
      load_torch_weights(model, torch_file("volume"));
      return model.predict(torch_value("volume.x"));
    };
    CAPTURE(i);
    CHECK_THAT(predict({1, 2, 3, 4}), AllClose(predict({4, 1, 2, 3})));
  }
}

class TorchUntraceable final : public Network {
 public:
  TorchUntraceable() : Network("untraceable") {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return fc_(flatten(moveaxis(max(x).item<float>() > 100 ? x / 255 : x, -1, 1), 1));
  }

  Dense fc_ = track("fc", Dense({.units = 2}));
};

TEST_CASE("a model that cannot be traced takes PyTorch's weights once its order is given", "[torch]") {
  const Model model = make<TorchUntraceable>();
  static_cast<void>(model(torch_value("pixels.x")));
  CHECK_ERROR(load_torch_weights(model, torch_file("pixels")), FileError, R"({"fc", false})");
  load_torch_weights(model, torch_file("pixels"), {.channels_first = {{"fc", false}}});
  CHECK_THAT(model(torch_value("pixels.x")), AllClose(torch_value("pixels.y")));
}

}  // namespace
}  // namespace tinyml::testing
