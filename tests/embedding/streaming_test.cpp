// A streaming Runner gives what the whole sequence gives, or refuses and names the node.
#include <catch2/catch.hpp>

#include "support/check_stream.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

/// With masked steps at the start and across the end of a block of 8.
Tensor signal_with_gaps() {
  const Tensor x = slice_update(uniform_data({2, 32, 8}), {{}, {7, 10}}, zeros({}));
  return slice_update(x, {{0, 1}, {0, 18}}, zeros({}));
}

}  // namespace

TEST_CASE("a stream follows time through masks, reshapes, strides and loops", "[embedding]") {
  const Tensor in = Input({.shape = {open_dim, 8}});
  const Tensor masked = layers::Masking()(in);
  const auto causal = [] { return layers::Conv1D({.filters = 2, .kernel_size = 3, .padding = Padding::causal}); };
  const auto smoothed = [](const Tensor& x) {
    const auto step = [](const Tensor& level, const Tensor& next) { return std::pair{level * 0.9 + next, level}; };
    return swapaxes(scan(step, zeros({x.dim(0), 8}), swapaxes(x, 0, 1)).second, 0, 1);
  };
  const std::vector<std::pair<std::string, Model>> models{
      {"a masked LSTM", {in, layers::LSTM({.units = 8, .return_sequences = true})(masked)}},
      {"a masked loop",
       {in, layers::GRU({.units = 3, .activation = Activation::elu, .return_sequences = true})(masked)}},
      {"a convolution along axis 2", {in, causal()(expand_dims(in, -1))}},
      {"time on another axis", {in, swapaxes(causal()(swapaxes(expand_dims(in, -1), 1, 2)), 1, 2)}},
      {"pooling within blocks", {in, causal()(layers::UpSampling1D()(layers::MaxPooling1D()(causal()(in))))}},
      {"a transposed convolution",
       {in, causal()(layers::Conv1DTranspose({.filters = 2, .kernel_size = 2, .strides = 2})(in))}},
      {"stacked frames", {in, causal()(layers::Reshape({{-1, 16}})(in))}},
      {"every other step", stream_model([](const Tensor& x) { return slice(x, 1, {.start = 1, .step = 2}); })},
      {"causal pooling",
       {in, layers::AveragePooling1D({.pool_size = 3, .strides = 1})(layers::ZeroPadding1D({.padding = {2, 0}})(in))}},
      {"a delay", {in, layers::Cropping1D({.cropping = {0, 1}})(layers::ZeroPadding1D({.padding = {1, 0}})(in))}},
      {"scan", stream_model(smoothed)}};
  const Tensor x = signal_with_gaps();
  for (const auto& [name, model] : models) {
    INFO(name);
    Runner runner(model, {2, 8, 8}, {.streaming = true});
    CHECK_THAT(run_in_blocks(runner, x), AllClose(model(x)));
  }
}

TEST_CASE("an output without time is that of the sequence so far", "[embedding]") {
  const Tensor in = Input({.shape = {open_dim, 8}});
  const Tensor steps = layers::GRU({.units = 3, .return_sequences = true})(in);
  const Tensor x = signal_with_gaps();
  for (const Tensor& last : {layers::LSTM({.units = 3})(layers::Masking()(in)), take(steps, -1, 1),
                             make<OpsLayer>({[](const Tensor& y) { return take(y, y.dim(1) - 1, 1); }})(steps)}) {
    const Model model(in, layers::Dense({.units = 2})(last));
    for (const std::int64_t block : {1, 8}) {
      Runner runner(model, {2, block, 8}, {.streaming = true});
      std::int64_t seen = 0;
      for (const Tensor& y : run_blocks(runner, x)) CHECK_THAT(y, AllClose(model(slice(x, 1, {0, seen += block}))));
    }
  }
}

TEST_CASE("a model for one number of steps streams as the same layers do for any", "[embedding]") {
  const std::int64_t block = GENERATE(1, 4);
  const std::int64_t batch = GENERATE(1, 2);
  const Sequential layers(Input({.shape = {open_dim, 8}}),
                          layers::Conv1D({.filters = 4, .kernel_size = 3, .padding = Padding::causal}),
                          layers::TimeDistributed({.layer = layers::Dense({.units = 3})}),
                          layers::GRU({.units = 2, .return_sequences = true}));
  const Tensor x = uniform_data({batch, 12, 8});
  const Tensor whole = layers(x);
  const Tensor in = Input({.shape = {block, 8}});
  Runner runner(Model(in, layers(layers::Reshape({{block, 8}})(in))), {batch, block, 8}, {.streaming = true});
  CHECK_THAT(run_in_blocks(runner, x), AllClose(whole));
  if (block == 1) return;
  const Model flattened(in, layers::Dense({.units = 1, .name = "all"})(layers::Flatten()(in)));
  CHECK_ERROR(Runner(flattened, {batch, block, 8}, {.streaming = true}), ValueError, "cannot stream 'all");
}

TEST_CASE("a stream refuses what would see only one block, and names the node", "[embedding]") {
  const Tensor in = Input({.shape = {open_dim, 8}});
  const auto refused = [&](const Tensor& out, const std::string& name, const std::string& reason) {
    INFO(name);
    CHECK_ERROR(Runner(Model(in, out), {1, 8, 8}, {.streaming = true}), ValueError, "cannot stream", name, reason);
  };
  const layers::MultiHeadAttention attention({.num_heads = 2, .key_dim = 4, .name = "heads"});
  refused(attention({in, in}), "heads", "mixes");
  refused(layers::GroupNormalization({.groups = 2, .name = "groups"})(in), "groups", "");
  refused(layers::GlobalAveragePooling1D({.name = "all"})(in), "all", "mixes");
  const Tensor summary = layers::GRU({.units = 8})(in);
  refused(layers::GRU({.units = 8, .return_sequences = true, .name = "decoder"})(
              in, {.tensors = {{"initial_state", {summary}}}}),
          "decoder", "looks ahead");

  const Variable calls(scalar(0.0f), {.trainable = false});
  const std::vector<std::pair<StreamBody, std::string>> bodies{
      {[](const Tensor& x) { return flip(x, 1); }, "mixes"},
      {[](const Tensor& x) { return x - slice(x, 1, {0, 1}); }, "only the first block"},
      {[](const Tensor& x) { return x + expand_dims(arange(x.dim(1)), 1); }, "position"},
      {[](const Tensor& x) { return x * expand_dims(arange(x.dim(1)) < 500, 1); }, "position"},
      {[](const Tensor& x) { return x / static_cast<double>(x.dim(1)); }, "size"},
      {[&](const Tensor& x) {
         const Tensor y = x + calls;
         calls.assign(calls + 1);
         return y;
       },
       "variable"}};
  for (const auto& [body, reason] : bodies) refused(make<OpsLayer>({body})(in), "ops", reason);
}

}  // namespace tinyml::testing
