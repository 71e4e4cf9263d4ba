// Keras's numbers for these layers are in tests/fixtures/cases. This file has what saved models cannot show.
#include "layers/check_layer.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/layers/conv_lstm.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/wrappers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml::testing {
namespace {

/// Adds up its scaled inputs, and gives twice the sum. Each step costs the square of its input.
class SummingCell final : public RNNCell {
 public:
  SummingCell() : RNNCell("summing_cell") {}
  Shapes state_shapes(const Shape& input) const override { return {input.slice(1)}; }

 private:
  void build(const Shape& /*input*/) override { gain_ = add_weight("gain", {}, initializers::Ones{}); }
  CellResult call_step(const Tensor& x, TensorSpan state, const CallContext& context) const override {
    context.add_loss(square(x));
    const Tensor total = state[0] + gain_ * x;
    return {2 * total, {total}};
  }

  Variable gain_;
};

Cell any_builtin_cell(double dropout = 0) {
  switch (GENERATE(0, 1, 2, 3)) {
    case 0: return layers::SimpleRNNCell({.units = 5, .dropout = dropout, .recurrent_dropout = dropout});
    case 1: return layers::GRUCell({.units = 5, .dropout = dropout, .recurrent_dropout = dropout});
    case 2:
      return layers::GRUCell({.units = 5, .dropout = dropout, .recurrent_dropout = dropout, .reset_after = false});
    default: return layers::LSTMCell({.units = 5, .dropout = dropout, .recurrent_dropout = dropout});
  }
}

void randomize_weights(const LayerHandle& layer) {
  Tensors weights = layer->get_weights();
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = uniform_data(weights[i].shape(), 20 + i, -0.6, 0.6);
  layer->set_weights(weights);
}

}  // namespace

TEST_CASE("the recurrent layers pass the layer check", "[layers][recurrent]") {
  const Shapes open{{open_dim, open_dim, 4}};
  const Shapes wider{{3, 2, 5}};
  check_layer(layers::SimpleRNN({.units = 3, .dropout = 0.3}), {open, {open_dim, 3}, wider});
  check_layer(layers::GRU({.units = 3, .recurrent_dropout = 0.3, .return_sequences = true, .go_backwards = true}),
              {open, {open_dim, open_dim, 3}, wider});
  check_layer(layers::LSTM({.units = 3, .activation = Activation::elu, .dropout = 0.2, .recurrent_dropout = 0.2}),
              {open, {open_dim, 3}, {{3, 4}}});
  const layers::StackedRNNCells stack({{layers::LSTMCell({.units = 2}), layers::GRUCell({.units = 3})}});
  check_layer(layers::RNN({.cell = stack}), {open, {open_dim, 3}, wider});
  check_layer(layers::Bidirectional({layers::LSTM({.units = 3, .recurrent_dropout = 0.4, .return_sequences = true})}),
              {open, {open_dim, open_dim, 6}, wider});
  check_layer(
      layers::Bidirectional({layers::RNN({layers::GRUCell({.units = 3, .dropout = 0.4})}), layers::MergeMode::mul}),
      {open, {open_dim, 3}, wider});
  check_layer(layers::TimeDistributed({layers::Dense({.units = 2})}), {open, {open_dim, open_dim, 2}, wider});
  check_layer(layers::Masking({.mask_value = 1}), {open, open[0]});
  check_layer(layers::ConvLSTM2D({.filters = 2, .kernel_size = 2, .recurrent_dropout = 0.2}),
              {{{open_dim, 2, 4, 3, 1}}, {open_dim, 3, 2, 2}, {{3, 2, 5, 3, 1}}});
}

TEST_CASE("a cell stepped by hand gives what the fused layer gives", "[layers][recurrent]") {
  const Cell cell = any_builtin_cell();
  const layers::RNN rnn({.cell = cell, .return_sequences = true, .return_state = true});
  const Tensor x = uniform_data({3, 4, 2});
  static_cast<void>(rnn.call_all(x));
  randomize_weights(rnn);
  const Tensors whole = rnn.call_all(x);
  CellResult result;
  for (std::int64_t t = 0; t < 4; ++t) {
    result = cell.step(take(x, t, 1), result.state);
    CHECK_THAT(result.output, AllClose(take(whole[0], t, 1)));
  }
  CHECK_THAT(result.state.back(), AllClose(whole.back()));
}

TEST_CASE("dropout keeps its masks for all steps, in the fused op as in the scan", "[layers][recurrent]") {
  const Cell cell = any_builtin_cell(0.4);
  const layers::RNN fused({.cell = cell, .return_sequences = true});
  const Tensor x = uniform_data({6, 4, 3});
  static_cast<void>(fused(x));
  randomize_weights(fused);
  // A penalty on each step's outputs is one of the things that only the scan can do.
  const layers::RNN scanned = fused.clone();
  scanned->cell()->set_activity_regularizer(regularizers::L2{});
  const Tensor dropped = fused(x, {.training = true});
  CHECK_THAT(scanned(x, {.training = true}), AllClose(dropped));
  CHECK_THAT(fused(x), !AllClose(dropped));
  CHECK_THAT(fused(x, {.training = true}), !AllClose(dropped));
}

TEST_CASE("input dropout drops the same features at every step", "[layers][recurrent]") {
  const layers::SimpleRNN rnn({.units = 8,
                               .activation = Activation::linear,
                               .kernel_initializer = initializers::Identity{},
                               .recurrent_initializer = initializers::Zeros{},
                               .dropout = 0.5,
                               .return_sequences = true});
  const Tensor y = rnn(ones({8, 2, 8}), {.training = true});
  CHECK_THAT(take(y, 1, 1), AllClose(take(y, 0, 1), 0));
  CHECK_THAT(stack({min(y), max(y)}), AllClose({2}, {0, 2}));
}

TEST_CASE("RNN runs a user's cell with lengths, a state, penalties and gradients", "[layers][recurrent]") {
  const layers::RNN rnn({.cell = make<SummingCell>(), .return_sequences = true, .return_state = true});
  const auto run = [&](const Tensor& x, const Tensor& lengths) {
    Tensors losses;
    GradientTape tape;
    Tensors results = rnn.call_all(
        x, {.losses = &losses, .tensors = {{"initial_state", {full({2, 1}, 10)}}, {"lengths", {lengths}}}});
    results.insert(results.end(), {losses.at(0), tape.gradient(results[1], rnn->weights()[0])});
    return results;
  };
  const Tensor x = tensor<float>({1, 2, 3, 4, 5, 6}, {2, 3, 1});
  const auto compiled = function(run);
  for (const Tensors& results : {run(x, tensor<int>({3, 1})), Tensors(compiled(x, tensor<int>({3, 1})))}) {
    CHECK_THAT(results[0], AllClose({2, 3, 1}, {22, 26, 32, 28, 28, 28}));
    CHECK_THAT(results[1], AllClose({2, 1}, {16, 14}));
    CHECK_THAT(results[2], AllClose({}, {91}));
    CHECK_THAT(results[3], AllClose({}, {10}));
  }
  CHECK_THAT(compiled(x, tensor<int>({0, 2}))[0], AllClose({2, 3, 1}, {0, 0, 0, 28, 38, 38}));
  CHECK(rnn.call_all(zeros({2, 0, 1}))[0].shape() == Shape{2, 0, 1});
}

TEST_CASE("each direction of a user's cell has weights of its own, in a clone too", "[layers][recurrent]") {
  const layers::Bidirectional both({layers::RNN({.cell = make<SummingCell>(), .return_sequences = true})});
  const Tensor x = tensor<float>({1, 2}, {1, 2, 1});
  static_cast<void>(both(x));
  both->set_weights({scalar(1.0f), scalar(10.0f)});
  CHECK_THAT(both(x), AllClose({1, 2, 2}, {2, 60, 6, 40}));
  CHECK_THAT(both.clone()(x), AllClose(both(x)));
}

TEST_CASE("a stateful layer goes on where it stopped, until it is reset", "[layers][recurrent]") {
  const auto make_model = [](bool stateful) {
    return Sequential(Input({.shape = {open_dim, 2}, .batch_size = 3}),
                      layers::LSTM({.units = 4, .return_sequences = true, .stateful = stateful}),
                      layers::GRU({.units = 2, .return_sequences = true, .stateful = stateful}));
  };
  const Model whole = make_model(false);
  const Model stepping = make_model(true);
  stepping.set_run_eagerly(GENERATE(false, true));
  stepping.set_weights(whole.get_weights());
  const Tensor x = uniform_data({3, 5, 2});
  const Tensors pieces = split(x, {2}, 1);
  const Tensors expected = split(whole.predict_on_batch(x), {2}, 1);
  CHECK_THAT(stepping.predict_on_batch(pieces[0]), AllClose(expected[0]));
  CHECK_THAT(stepping.predict_on_batch(pieces[1]), AllClose(expected[1]));
  reset_state(stepping);
  CHECK_THAT(stepping.predict_on_batch(pieces[0]), AllClose(expected[0]));

  stepping.compile({.optimizer = "sgd", .loss = "mse"});
  static_cast<void>(stepping.train_on_batch(pieces[1], expected[1]));
  CHECK_THAT(stepping.layers()[1].as<layers::GRU>()->states()[0].value(), AllClose(take(expected[1], -1, 1)));
}

TEST_CASE("padding changes neither the loss nor the metrics", "[layers][recurrent]") {
  const Sequential model(Input({.shape = {open_dim, 2}}), layers::Masking(),
                         layers::Bidirectional({layers::GRU({.units = 3, .return_sequences = true})}),
                         layers::TimeDistributed({layers::Dense({.units = 1})}));
  model.compile({.optimizer = "sgd", .loss = "mse", .metrics = {"mae"}});
  const Tensor x = uniform_data({2, 3, 2});
  const Tensor y = uniform_data({2, 3, 1}, 2);
  const Logs plain = model.evaluate(x, y, {.verbose = 0});
  const Logs padded =
      model.evaluate(concatenate({x, zeros({2, 2, 2})}, 1), concatenate({y, full({2, 2, 1}, 50)}, 1), {.verbose = 0});
  CHECK(padded.at("loss") == Approx(plain.at("loss")));
  CHECK(padded.at("mae") == Approx(plain.at("mae")));
}

TEST_CASE("an LSTM starts with its forget gate open", "[layers][recurrent]") {
  const layers::LSTM lstm({.units = 2});
  static_cast<void>(lstm(zeros({1, 1, 1})));
  CHECK_THAT(lstm->weights()[2].value(), AllClose({8}, {0, 0, 1, 1, 0, 0, 0, 0}));
}

TEST_CASE("the recurrent layers say what does not fit", "[layers][recurrent]") {
  const Tensor x = zeros({2, 3, 4});
  const layers::LSTM lstm({.units = 5, .name = "memory"});
  CHECK_ERROR(layers::GRU({.units = 0}), ValueError, "units must be positive");
  CHECK_ERROR(layers::GRU({.units = 1, .dropout = 2}), ValueError, "dropout must be from 0 to 1");
  CHECK_ERROR(layers::RNN({}), ValueError, "cell");
  CHECK_ERROR(lstm({x, zeros({2, 5})}), ValueError, "memory", "expected 2 states, got 1");
  CHECK_ERROR(lstm({x, zeros({2, 5}), zeros({2, 4})}), ShapeError, "memory", "state 1", "[2, 5]");
  CHECK_ERROR(lstm(x, {.tensors = {{"lengths", {tensor<int>({1})}}}}), ShapeError, "memory", "lengths", "[2]");
  CHECK_ERROR(lstm(x, {.tensors = {{"mask", {ones({2, 4})}}}}), ShapeError, "memory", "mask [2, 3]");
  CHECK_ERROR(layers::LSTM({.units = 1, .stateful = true})(Input({.shape = {3, 4}})), ShapeError, "fixed batch size");
  CHECK_ERROR(layers::Bidirectional({layers::Dense({.units = 1})}), TypeError, "expected a recurrent layer");
  CHECK_ERROR(layers::Bidirectional({.layer = lstm, .backward_layer = layers::GRU({.units = 1})}), ValueError,
              "go_backwards");
}

}  // namespace tinyml::testing
