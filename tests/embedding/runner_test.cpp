// Runners: their results, their refusals, the weights that they share, and the state that they keep.
#include "tinyml/model/runner.hpp"

#include <array>
#include <catch2/catch.hpp>
#include <thread>

#include "embedding/models.hpp"
#include "support/check_op.hpp"
#include "support/ops_layer.hpp"
#include "tinyml/layers/depthwise_convolution.hpp"
#include "tinyml/layers/wrappers.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

Tensor any_sequence(std::int64_t features = 3) { return Input({.shape = {open_dim, features}}); }

}  // namespace

TEST_CASE("a Runner gives what the model gives eagerly", "[embedding]") {
  const std::int64_t batch = GENERATE(1, 37);
  for (const SampleModel& sample : sample_models()) {
    INFO(sample.name);
    const Shape shape = sample.input.with(0, batch);
    Runner runner(sample.model, shape);
    for (const std::uint64_t seed : {1U, 2U}) {
      const bool takes_ids = runner.input_specs().front().dtype == DType::int32;
      const Tensor x = takes_ids ? integer_data(shape, seed, 0, 50) : uniform_data(shape, seed);
      CHECK_THAT(run_on(runner, x), AllClose(sample.model(x)));
    }
    CHECK(runner.state().empty());
  }
}

TEST_CASE("outputs may be views, and may share memory with the inputs", "[embedding]") {
  const Tensor a = Input({.shape = {2, 2}});
  const Tensor b = Input({.shape = {2, 2}});
  const Model model({a, b}, {reshape(b, {-1, 4}), transpose(a, {0, 2, 1}), a + b});
  Runner runner(model, {{DType::float32, {1, 2, 2}}, {DType::float32, {1, 2, 2}}});
  std::array<float, 4> first{1, 2, 3, 4};
  std::array<float, 4> second{10, 20, 30, 40};
  std::vector<float> sums(4);
  REQUIRE(runner.run_all({first, second}, {first, second, sums}) == RunStatus::ok);
  CHECK(first == std::array<float, 4>{10, 20, 30, 40});
  CHECK(second == std::array<float, 4>{1, 3, 2, 4});
  CHECK(sums == std::vector<float>{11, 22, 33, 44});
}

TEST_CASE("a run that fails says why, and changes neither outputs nor state", "[embedding]") {
  const RuntimeGuard guard;
  const Sequential model(Input({.shape = {open_dim}, .dtype = DType::int32}),
                         layers::Embedding({.input_dim = 5, .output_dim = 3, .name = "words"}),
                         layers::GRU({.units = 2}));
  Runner runner(model, {1, 2}, {.streaming = true});
  const std::array<std::int32_t, 2> ids{1, 4};
  std::array<float, 2> y{};
  REQUIRE(runner.run(ids, y) == RunStatus::ok);
  const std::array<float, 2> kept = y;
  const std::vector<std::byte> state(runner.state().begin(), runner.state().end());
  const auto fails = [&](RunStatus status, RunStatus expected, const std::string& text) {
    CHECK(status == expected);
    CHECK_THAT(std::string(runner.error()), Catch::Contains(text));
    CHECK(y == kept);
    CHECK(std::ranges::equal(runner.state(), state));
  };
  fails(runner.run(std::array<std::int32_t, 2>{1, 5}, y), RunStatus::rejected_value, "IndexError: words: embedding");
  fails(runner.run(std::array<float, 2>{}, y), RunStatus::wrong_buffers, "2 elements of int32, got 2 of float32");
  fails(runner.run(ids, std::span(y).first(1)), RunStatus::wrong_buffers, "output 0: expected 2 elements");
  fails(runner.run({nullptr, 2, DType::int32}, y), RunStatus::wrong_buffers, "null");
  fails(runner.run_all({ids, ids}, {y}), RunStatus::wrong_buffers, "expected 1 inputs, got 2");
  if (instruction_sets().size() > 1) {
    set_instruction_set(instruction_sets().back());
    fails(runner.run(ids, y), RunStatus::stale, "instruction set");
    set_instruction_set(instruction_sets().front());
  }
  CHECK(runner.run(ids, y) == RunStatus::ok);
  CHECK(runner.error().empty());
}

TEST_CASE("what cannot run in real time is refused when the Runner is made", "[embedding]") {
  const auto model_of = [](const std::function<Tensor(const Tensor&)>& body) {
    return Sequential(Input({.shape = {2, 2}}), make<OpsLayer>({body}));
  };
  CHECK_ERROR(Runner(model_of([](const Tensor& x) { return linalg::inv(x); }), {1, 2, 2}), ValueError, "ops",
              "no tuned kernel");
  CHECK_ERROR(Runner(model_of([](const Tensor& x) { return x + random::normal({2}); }), {1, 2, 2}), ValueError,
              "state outside the graph");
  const Model dense = sample_dense_model();
  CHECK_ERROR(Runner(dense, {1, 99}), ShapeError, "99");
  CHECK_ERROR(Runner(dense, {open_dim, 100}), ShapeError, "a size for each axis");
  const RuntimeGuard guard;
  set_kernels(Kernels::reference);
  CHECK_ERROR(Runner(dense, {1, 100}), StateError, "reference");
}

TEST_CASE("Runners share one copy of the weights", "[embedding]") {
  const Sequential model(Input({.shape = {256}}), layers::Dense({.units = 256}));
  constexpr std::int64_t weight_bytes = std::int64_t{256} * 256 * 4;
  std::vector<Runner> runners;
  runners.emplace_back(model, Shape{1, 256});
  const std::int64_t before = memory_stats().live_bytes;
  for (std::int64_t batch = 1; batch <= 4; ++batch) {
    runners.emplace_back(model, Shape{batch, 256});
    runners.push_back(runners.front().clone());
  }
  CHECK(memory_stats().live_bytes - before < weight_bytes / 8);
}

TEST_CASE("a Runner keeps its weights while the model trains on another thread, and after it is gone", "[embedding]") {
  Model model = sample_dense_model();
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor x = uniform_data({1, 100});
  const Tensor expected = model(x);
  Runner runner(model, {1, 100});
  std::thread trainer([&] {
    for (int step = 0; step < 50; ++step) model.train_on_batch(x, full({1, 1}, 5));
  });
  Tensors results;
  for (int call = 0; call < 50; ++call) results.push_back(run_on(runner, x));
  trainer.join();
  CHECK_THAT(model(x), !AllClose(expected, 0.1));
  model = {};
  results.push_back(run_on(runner, x));
  CHECK_THAT(concatenate(results), AllClose(tile(expected, {51, 1})));
}

TEST_CASE("a stream gives block by block what the whole sequence gives at once", "[embedding]") {
  const auto causal = [](std::int64_t size, std::int64_t stride, std::int64_t dilation) {
    return layers::Conv1D({.filters = 4,
                           .kernel_size = size,
                           .strides = stride,
                           .padding = Padding::causal,
                           .dilation_rate = dilation,
                           .activation = Activation::tanh});
  };
  const Tensor weights = uniform_data({7, 12}, 5);
  const auto bare_recurrence = [&](const Tensor& x) {
    const RecurrentDirection direction{.kernel = slice(weights, 0, {0, 3}),
                                       .recurrent_kernel = slice(weights, 0, {3, 6})};
    return recurrent(x, {direction}, {.cell = CellKind::lstm, .return_sequences = true}).output;
  };
  const layers::GRU shared({.units = 3, .return_sequences = true});
  const Tensor x = any_sequence();
  const Tensor first_step = reshape(slice(x, 1, {0, 1}), {-1, 3});
  const Tensor frames = Input({.shape = {open_dim, 5, 2}});
  const std::vector<std::pair<std::string, Model>> models{
      {"cells", Sequential(any_sequence(), layers::LSTM({.units = 5, .return_sequences = true}), shared.clone(),
                           layers::SimpleRNN({.units = 2, .return_sequences = true}))},
      {"a loop",
       Sequential(any_sequence(), layers::LSTM({.units = 5, .activation = Activation::elu, .return_sequences = true}))},
      {"one layer twice", Model(x, shared(shared(x)))},
      {"a computed initial state", Model(x, shared(x, {.tensors = {{"initial_state", {first_step}}}}))},
      {"the bare op", Sequential(any_sequence(), make<OpsLayer>({bare_recurrence}))},
      {"dilations and strides", Sequential(any_sequence(), causal(3, 1, 4), causal(4, 2, 1), causal(2, 1, 1))},
      {"separable", Sequential(any_sequence(),
                               layers::SeparableConv1D({.filters = 2, .kernel_size = 3, .padding = Padding::causal}))},
      {"a pad before it",
       Sequential(any_sequence(), make<OpsLayer>({[](const Tensor& y) { return pad(y, {{}, {2, 0}, {}}); }}),
                  layers::Conv1D({.filters = 2, .kernel_size = 3}))},
      {"two axes",
       Model(frames, layers::Conv2D({.filters = 2, .kernel_size = {2, 3}})(pad(frames, {{}, {1, 0}, {1, 1}, {}})))},
      {"within each step",
       Sequential(Input({.shape = {open_dim, 5, 2}}), layers::TimeDistributed({.layer = causal(3, 1, 1)}),
                  layers::TimeDistributed({.layer = layers::Bidirectional({.layer = layers::GRU({.units = 2})})}),
                  layers::GRU({.units = 2, .return_sequences = true}))}};
  for (const auto& [name, model] : models) {
    for (const auto& [batch, block] : {std::pair{1, 2}, std::pair{3, 6}}) {
      INFO(name << ", blocks of " << block);
      const Shape shape = model.input_specs().front().shape.with(0, batch);
      const Tensor signal = uniform_data(shape.with(1, 24));
      const Tensor whole = model(signal);
      Runner runner(model, shape.with(1, block), {.streaming = true});
      CHECK_THAT(run_in_blocks(runner, signal), AllClose(whole));
      runner.reset_state();
      CHECK_THAT(run_in_blocks(runner, signal), AllClose(whole));
    }
  }
}

TEST_CASE("a stream can be forked, saved and put back", "[embedding]") {
  const Model model = sample_models().at(2).model;
  const Tensor signal = uniform_data({1, 16, 4});
  const Tensor rest = slice(signal, 1, {8, 16});
  const Tensor expected = slice(model(signal), 1, {8, 16});
  Runner runner(model, {1, 4, 4}, {.streaming = true});
  static_cast<void>(run_in_blocks(runner, slice(signal, 1, {0, 8})));
  Runner fork = runner.clone();
  Runner fresh(model, {1, 4, 4}, {.streaming = true});
  std::ranges::copy(runner.state(), fresh.state().begin());
  for (Runner* each : {&runner, &fork, &fresh}) CHECK_THAT(run_in_blocks(*each, rest), AllClose(expected));
}

TEST_CASE("a stateful layer advances in its Runner, and not in the model", "[embedding]") {
  const layers::LSTM lstm({.units = 3, .return_sequences = true, .stateful = true});
  const Sequential model(Input({.shape = {open_dim, 2}, .batch_size = 1}), lstm);
  Runner runner(model, {1, 3, 2}, {.streaming = GENERATE(false, true)});
  const Tensor signal = uniform_data({1, 9, 2});
  const Tensor streamed = run_in_blocks(runner, signal);
  CHECK_THAT(lstm->states().front().value(), AllClose(zeros({1, 3}), 0));
  CHECK_THAT(streamed, AllClose(model(signal)));
}

TEST_CASE("a model that goes backwards cannot stream, and one that looks ahead lags", "[embedding]") {
  const auto streamed = [](const LayerHandle& layer) {
    return Runner(Sequential(any_sequence(), layer), {1, 5, 3}, {.streaming = true});
  };
  CHECK_ERROR(streamed(layers::GRU({.units = 2, .go_backwards = true, .name = "back"})), ValueError, "back",
              "backwards");
  CHECK_ERROR(streamed(layers::Bidirectional({.layer = layers::LSTM({.units = 2}), .name = "both"})), ValueError,
              "both", "backwards");
  CHECK(streamed(layers::Conv1D({.filters = 1, .kernel_size = 3, .padding = Padding::same})).delay() == 1);
  CHECK(streamed(layers::Conv1D({.filters = 1, .kernel_size = 3})).delay() == 2);
  CHECK_ERROR(streamed(layers::Conv1D({.filters = 1, .kernel_size = 3, .strides = 2, .padding = Padding::causal})),
              ValueError, "5 steps", "stride of 2");
  CHECK(streamed(layers::Conv1DTranspose({.filters = 1, .kernel_size = 3})).delay() == 0);
}

}  // namespace tinyml::testing
