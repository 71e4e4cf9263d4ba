#include "context.hpp"
#include <tinyml/tinyml.hpp>
#include <tinyml/bench.hpp>
#include <tinyml/tinyml.hpp>
#include <tinyml/tinyml.hpp>
#include <tinyml/xtensor.hpp>
#include <tinyml/distribute.hpp>
#include <tinyml/io.hpp>
#include <tinyml/core/limits.hpp>
#include <catch2/catch.hpp>
#include <tinyml/testing.hpp>
namespace manual::context::page_CONTRIBUTING {
}
namespace manual::context::page_README {
namespace line_26 {
#if 1
#line 26 "README.md"

using namespace tinyml;

int main() {
  const Tensor x = random::normal({512, 20});
  const Tensor y = sum(square(x), 1, {.keepdims = true});

  Sequential model(Input({.shape = {20}}),
                   layers::Dense({.units = 64, .activation = Activation::relu, .name = "hidden"}),
                   layers::Dense({.units = 1}));
  model.compile({.optimizer = "adam", .loss = "mse"});
  model.fit(x, y, {.epochs = 10});

  Profiler profiler;
  {
    const auto step = profiler.record();
    const Tensor predicted = model.predict_on_batch(x);
  }
  fmt::print("{}", profiler.profile(View::scope));
}
auto statements() {}
#endif
}}
namespace manual::context::page_api {
}
namespace manual::context::page_architecture {
}
namespace manual::context::page_attention {
namespace line_7 {
#if 1
#line 7 "docs/attention.md"
auto statements() {const layers::MultiHeadAttention attention({.num_heads = 4, .key_dim = 16, .dropout = 0.1});
const tl::Tensor mixed = attention({x, x});  // {query, value}, or {query, value, key}
const tl::Tensor causal = attention({x, x}, layers::AttentionCall{.use_causal_mask = true});
const tl::Tensors with_scores = attention.call_all({x, memory}, layers::AttentionCall{.return_attention_scores = true});
}
#endif
namespace line_49 {
#if 1
#line 49 "docs/attention.md"
auto statements() {// query [batch, queries, heads, width], key [batch, keys, key_heads, width], value [batch, keys, key_heads, value_width]
const tl::Tensor y = tl::dot_product_attention(query, key, value, {.is_causal = true, .dropout = 0.1});
}
#endif
}}}
namespace manual::context::page_benchmark_suites {
}
namespace manual::context::page_benchmarks {
namespace line_64 {
#if 1
#line 64 "docs/benchmarks.md"



int main(int argc, char** argv) {
  tinyml::bench::Suite suite;
  suite.sweep("matmul", {{"size", {64, 256}}}, [](tinyml::bench::State& state) {  // matmul/size:64, matmul/size:256
    const std::int64_t size = state.argument("size");
    const tinyml::Tensor a = tinyml::random::uniform({size, size});  // not timed
    state.time([&] { return tinyml::matmul(a, a); }, {.iter_volume = size, .iter_unit = "rows"});
  });
  return suite.main(argc, argv);  // the flags above, and --help
}
auto statements() {}
#endif
namespace line_91 {
#if 1
#line 91 "docs/benchmarks.md"
auto statements() {const tinyml::bench::Result result = tinyml::bench::measure_performance(
    make_model, x, y, {.optimizer = [] { return tinyml::optimizers::Adam(); }, .loss = "mse", .batch_size = 128});
const double speed = result.counter("exp_per_sec");
}
#endif
}}}
namespace manual::context::page_building {
}
namespace manual::context::page_cli {
}
namespace manual::context::page_compatibility {
}
namespace manual::context::page_control_flow {
namespace line_24 {
#if 1
#line 24 "docs/control-flow.md"
auto statements() {Tensor state = zeros({batch, units});
TensorArray outputs(steps, {batch, units});
for (const Tensor& t : tinyml::loop(max(lengths), state, outputs)) {
  const Tensor next = cell(inputs[t], state);
  const Tensor active = expand_dims(t < lengths, 1);
  outputs.write(t, where(active, next, 0.0f));
  state = where(active, next, state);
}
return outputs.stack();  // [steps, batch, units], with zeros where nothing was written
}
#endif
namespace line_44 {
#if 1
#line 44 "docs/control-flow.md"
auto statements() {const Tensor clipped = cond(norm(g) > 1, [&] { return g / norm(g); }, [&] { return g; });

const auto [halvings, rest] = while_loop([](const Tensor&, const Tensor& x) { return x > 1; },
                                         [](const Tensor& n, const Tensor& x) { return std::pair{n + 1, x / 2}; },
                                         std::pair{scalar(0), start});

const auto [total, running] = scan([](const Tensor& sum, const Tensor& x) { return std::pair{sum + x, sum + x}; },
                                   scalar(0.0f), values);

const Tensor lengths = map([](const Tensor& row) { return norm(row); }, matrix);
}
#endif
}}}
namespace manual::context::page_custom_ops {
namespace line_8 {
#if 1
#line 8 "docs/custom-ops.md"



namespace tl = tinyml;

/// scale * x^3.
struct ScaledCube {
  static constexpr std::string_view name = "ScaledCube";
  float scale = 1;  // Data members are the op's attributes.

  tl::Config attributes() const { return tl::Config::object({{"scale", scale}}); }

  tl::TensorSpec infer(tl::SpecSpan inputs) const {
    if (!tl::is_floating(inputs[0].dtype)) throw tl::TypeError("scaled_cube: expected a floating dtype, got {}", inputs[0]);
    return inputs[0];
  }

  tl::Cost cost(tl::SpecSpan inputs, tl::SpecSpan) const { return {.float_ops = 3 * inputs[0].size()}; }

  template <typename T>
  void compute(const tl::KernelCall& call) const {
    const auto x = tl::as_xtensor<T>(call.input());
    auto y = tl::as_xtensor<T>(call.output());
    xt::noalias(y) = static_cast<T>(scale) * x * x * x;
  }
  void reference(const tl::KernelCall& call) const {
    call.input().dtype() == tl::DType::float32 ? compute<float>(call) : compute<double>(call);
  }

  void run(const tl::KernelCall& call) const {
    const float* x = call.input().data<float>();
    float* y = call.output().data<float>();
    call.workers.for_ranges(call.output().size(), /*nanoseconds_per_item=*/0.3, [&](tl::IndexRange part) {
      for (std::int64_t i = part.begin; i < part.end; ++i) y[i] = scale * x[i] * x[i] * x[i];
    });
  }

  tl::Tensors vjp(const tl::Backward& backward) const {
    return {backward.gradient() * (3 * scale) * tl::square(backward.input())};
  }
};

tl::Tensor scaled_cube(const tl::Tensor& x, float scale, const tl::CallSite& site = {}) {
  return tl::apply(ScaledCube{scale}, x, site);
}
auto statements() {}
#endif
namespace line_98 {
#if defined(MANUAL_HAS_CHECK_OP)
#line 98 "docs/custom-ops.md"
auto statements() {check_op([](const Tensor& x) { return scaled_cube(x, 2); }, {uniform_data({3, 17})}, {.second_order = true});
}
#endif
}}}
namespace manual::context::page_data {
namespace line_9 {
#if 1
#line 9 "docs/data.md"
auto statements() {const Dataset batches = Dataset::zip(io::stream_npy("images.npy"), io::stream_npy("labels.npy"))
                            .shuffle(10'000)
                            .batch(64)
                            .prefetch();
model.fit(batches, {.epochs = 5});
}
#endif
namespace line_50 {
#if 1
#line 50 "docs/data.md"
auto statements() {const Tensor x = io::read_csv("houses.csv", {.columns = {"area", "rooms"}});
const Dataset rows = io::stream_csv("houses.csv", {.target_columns = {"price"}});
}
#endif
}}}
namespace manual::context::page_distributed {
namespace line_8 {
#if 1
#line 8 "docs/distributed.md"
auto statements() {model.compile({.optimizer = "adam", .loss = "mse", .strategy = "multi_worker_mirrored"});
model.fit(x, y, {.batch_size = 1024, .epochs = 10});
if (model.strategy().is_chief()) save_model(model, "trained.keras");
}
#endif
namespace line_93 {
#if 1
#line 93 "docs/distributed.md"
auto statements() {

const distribute::Step step(strategy, [&](TensorSpan batch) -> Tensors {
  GradientTape tape;
  const Tensor loss = summed_loss(batch[1], model(batch[0], {.training = true})) / distribute::replica().global_batch_size;
  optimizer.apply(distribute::reduce_gradients(tape.gradient(loss, weights)), weights);
  return {distribute::all_reduce(loss)};
});
strategy.broadcast(model.weights());
for (const Example& batch : batches) step({batch.input(), batch.target()});
}
#endif
namespace line_114 {
#if defined(MANUAL_HAS_MPI)
#line 114 "docs/distributed.md"
auto statements() {

MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);   // With less, sums do not advance in the background.
model.set_strategy(mpi::strategy(trainers));
}
#endif
}}}}
namespace manual::context::page_embedding {
namespace line_9 {
#if 1
#line 9 "docs/embedding.md"
auto statements() {Runner runner(model, {1, 100});                  // ahead of time: traces, and takes all its memory
std::array<float, 100> x{};
std::array<float, 1> y{};
if (runner.run(x, y) != RunStatus::ok) report(runner.error());
}
#endif
namespace line_39 {
#if 1
#line 39 "docs/embedding.md"
auto statements() {Runner runner(model, {1, 64, 1}, {.streaming = true});     // blocks of 64 steps
}
#endif
namespace line_75 {
#if 1
#line 75 "docs/embedding.md"
auto statements() {tinyml_model* model = NULL;
tinyml_runner* runner = NULL;
const tinyml_spec spec = {TINYML_FLOAT32, 3, {1, 64, 1}};
if (tinyml_model_load("amp.keras", &model) != TINYML_OK ||
    tinyml_runner_create(model, &spec, 1, TINYML_STREAMING, &runner) != TINYML_OK) {
  fprintf(stderr, "%s\n", tinyml_last_error());
}
const tinyml_input input = {samples, 64 * sizeof(float)};
const tinyml_output output = {samples, 64 * sizeof(float)};
tinyml_runner_run(runner, &input, 1, &output, 1);
}
#endif
}}}}
namespace manual::context::page_files {
namespace line_4 {
#if 1
#line 4 "docs/files.md"
auto statements() {   // Link tinyml::io.

const Model model = load_model("model.keras");
model.fit(x, y, {.epochs = 3});
save_model(model, "tuned.keras");
}
#endif
}}
namespace manual::context::page_from_keras {
namespace line_16 {
#if 1
#line 16 "docs/from-keras.md"
auto statements() {Sequential model(Input({.shape = {28, 28, 1}}),
                 layers::Conv2D({.filters = 32, .kernel_size = 3, .activation = Activation::relu}),
                 layers::Flatten(),
                 layers::Dense({.units = 10, .activation = Activation::softmax}));
model.compile({.optimizer = optimizers::Adam({.learning_rate = 3e-4}),
               .loss = "sparse_categorical_crossentropy",
               .metrics = {"accuracy"}});
const History history = model.fit(x, y, {.batch_size = 64, .epochs = 5, .validation_split = 0.1});
save_model(model, "digits.keras");
}
#endif
}}
namespace manual::context::page_graphs {
namespace line_9 {
#if 1
#line 9 "docs/graphs.md"
auto statements() {const auto cube = [](const Tensor& x) { return x * x * x; };
const Tensor slope = grad(cube)(scalar(2.0f));           // 12
const Tensor curvature = grad(grad(cube))(scalar(2.0f)); // 12

GradientTape tape;                                       // records what depends on a trainable variable
const Tensor loss = mean(square(matmul(x, weights) - y));
const Tensor gradient = tape.gradient(loss, weights);
}
#endif
namespace line_24 {
#if 1
#line 24 "docs/graphs.md"
auto statements() {const auto step = function([&](const Tensor& x, const Tensor& y) {
  GradientTape tape;
  const Tensor loss = mean(square(matmul(x, weights) - y));
  weights.assign(weights - 0.1 * tape.gradient(loss, weights));
  return loss;
});
const Tensor loss = step(x, y);
}
#endif
}}}
namespace manual::context::page_layers {
namespace line_8 {
#if 1
#line 8 "docs/layers.md"
auto statements() {namespace tl = tinyml;
const tl::Tensor image = tl::Input({.shape = {tl::open_dim, tl::open_dim, 3}, .dtype = tl::DType::uint8});
tl::Tensor x = tl::layers::Resizing({.height = 64, .width = 64})(image);
x = tl::layers::Rescaling({.scale = 1.0 / 255})(x);
x = tl::layers::RandomFlip({.mode = tl::layers::FlipMode::horizontal})(x);
x = tl::layers::Conv2D({.filters = 32, .kernel_size = 3, .padding = tl::Padding::same, .use_bias = false})(x);
x = tl::layers::ReLU({.max_value = 6})(tl::layers::BatchNormalization()(x));
x = tl::layers::GlobalAveragePooling2D()(x);
const tl::Model model(image, tl::layers::Dense({.units = 10, .activation = tl::Activation::softmax})(x));
}
#endif
namespace line_73 {
#if 1
#line 73 "docs/layers.md"
auto statements() {const tl::layers::Normalization standardize;
standardize->adapt(features);           // a tensor [samples, ...]
standardize->adapt(dataset.batch(256)); // or batches, for data that does not fit in memory
}
#endif
}}}
namespace manual::context::page_limits {
namespace line_7 {
#if 1
#line 7 "docs/limits.md"
auto statements() {   // Part of <tinyml/io.hpp>.

set_file_limits({.array_bytes = 256 << 20, .load_bytes = 64 << 20});   // The rest keep their defaults.
}
#endif
}}
namespace manual::context::page_models {
namespace line_17 {
#if 1
#line 17 "docs/models.md"
auto statements() {const tl::Variable kernel = model.get_layer("head").as<tl::layers::Dense>()->kernel();
}
#endif
namespace line_28 {
#if 1
#line 28 "docs/models.md"
auto statements() {tl::Sequential model(tl::Input({.shape = {784}}),
                     tl::layers::Dense({.units = 128, .activation = tl::Activation::relu}),
                     tl::layers::Dropout({.rate = 0.2}));
model.add(tl::layers::Dense({.units = 10, .activation = tl::Activation::softmax}));
}
#endif
namespace line_42 {
#if 1
#line 42 "docs/models.md"
auto statements() {const tl::Tensor left = tl::Input({.shape = {tl::open_dim, 8}, .name = "left"});  // any length
const tl::Tensor right = tl::Input({.shape = {tl::open_dim, 8}, .name = "right"});
const tl::layers::Dense encode({.units = 16, .name = "encode"});                  // shared
const tl::Tensor gap = tl::abs(tl::mean(encode(left), 1) - tl::mean(encode(right), 1));
const tl::Model model({left, right}, tl::layers::Dense({.units = 1})(gap));

const tl::Model encoder(left, encode->output(0));  // a sub-model, with the same weights
}
#endif
namespace line_65 {
#if 1
#line 65 "docs/models.md"
class Classifier final : public tl::Network {
 public:
  Classifier() : Network("classifier") {}

 private:
  tl::Tensor call(const tl::Tensor& x, const tl::CallContext&) const override { return head_(x + hidden_(x)); }

  tl::layers::Dense hidden_ = track("hidden", tl::layers::Dense({.units = 32, .activation = tl::Activation::relu}));
  tl::layers::Dense head_ = track("head", tl::layers::Dense({.units = 10}));
};
auto statements() {
const auto model = tl::make<Classifier>();
}
#endif
namespace line_82 {
#if 1
#line 82 "docs/models.md"
auto statements() {model.compile({.optimizer = tl::optimizers::Adam(), .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
const tl::History history = model.fit(x, y, {.batch_size = 64, .epochs = 5, .validation_split = 0.1});
const double accuracy = model.evaluate(x_test, y_test).at("accuracy");
const tl::Tensor probabilities = model.predict(x_test);
}
#endif
namespace line_125 {
#if 1
#line 125 "docs/models.md"
auto statements() {tl::GradientTape tape;
tl::Tensors penalties;
tl::Tensor loss = loss_function(y, model(x, {.training = true, .losses = &penalties}));
for (const tl::Tensor& penalty : penalties) loss += penalty;
for (const tl::Tensor& penalty : model->weight_penalties()) loss += penalty;
optimizer.apply(tape.gradient(loss, model.trainable_weights()), model.trainable_weights());
model->apply_constraints();
}
#endif
namespace line_147 {
#if 1
#line 147 "docs/models.md"
class ChannelScale final : public tl::Layer {
 public:
  struct Options {
    float initial_gain = 1.0f;
    std::string name{};

    void describe(tl::OptionVisitor& option) { option("initial_gain", initial_gain); }
  };
  explicit ChannelScale(const Options& options) : Layer("channel_scale", options.name), options_(options) {}

 private:
  void build(const tl::Shape& input) override {
    require_min_rank(input, 2);
    gain_ = add_weight("gain", {require_axis(input, -1)}, tl::initializers::Constant{options_.initial_gain});
  }
  tl::Tensor call(const tl::Tensor& x, const tl::CallContext&) const override { return x * gain_; }

  Options options_;
  tl::Variable gain_;
};
auto statements() {
tl::register_layer<ChannelScale>("ChannelScale");
const auto scale = tl::make<ChannelScale>({.initial_gain = 2.0f});
}
#endif
}}}}}}}}
namespace manual::context::page_onnx {
namespace line_6 {
#if 1
#line 6 "docs/onnx.md"
auto statements() {const tinyml::Model model = tinyml::load_model("resnet18.onnx");
const tinyml::Tensor logits = model.predict(images);   // in the file's layout: [batch, 3, 224, 224]

model.compile({.optimizer = "adam", .loss = tinyml::losses::SparseCategoricalCrossentropy({.from_logits = true})});
model.fit(images, labels, {.epochs = 2});
tinyml::save_model(model, "tuned.onnx");
}
#endif
}}
namespace manual::context::page_ops {
namespace line_8 {
#if 1
#line 8 "docs/ops.md"
auto statements() {const tl::Tensor x = tl::random::normal({32, 10});
const tl::Tensor y = tl::where(x > 0, tl::sqrt(x + 1), 0.5 * x);
}
#endif
namespace line_89 {
#if 1
#line 89 "docs/ops.md"
auto statements() {const tl::SeedGenerator generator(tl::Seed{7});
const auto noisy = tl::function([&](const tl::Tensor& x) { return tl::dropout(x, {.rate = 0.1, .seed = generator}); });
}
#endif
}}}
namespace manual::context::page_peers {
}
namespace manual::context::page_performance {
}
namespace manual::context::page_profiler_outputs {
}
namespace manual::context::page_profiler_testing {
namespace line_7 {
#if 1
#line 7 "docs/profiler-testing.md"
auto statements() {

using namespace tinyml::testing;

const tl::ProfileTree tree = profile_of([&] { return model.predict(x); });  // one warm run
CHECK_THAT(tree, RanOnce("project") && StaysWithin("upsample", {.bytes = 32768}));
CHECK_THAT(tree, AllocatesNothing());
CHECK_THAT(tree, DiffersAtMost(tl::Profiler::from_file("baseline").profile(), {.bytes = 0.1}));
}
#endif
namespace line_20 {
#if 1
#line 20 "docs/profiler-testing.md"
auto statements() {const auto result = tinyml::testing::ran(tree, "project", 1);
EXPECT_TRUE(result) << result;
}
#endif
}}}
namespace manual::context::page_profiler {
namespace line_9 {
#if 1
#line 9 "docs/profiler.md"
auto statements() {tl::Profiler profiler;
{
  const auto step = profiler.record();  // everything that this thread runs until the brace
  model.train_on_batch(x, y);
}
const tl::ProfileTree tree = profiler.profile(tl::View::scope);
fmt::print("{}", tree);
const std::int64_t flops = tree.at("conv2d").total.float_ops;
profiler.save_html_report("profile.html");
}
#endif
namespace line_100 {
#if 1
#line 100 "docs/profiler.md"
auto statements() {using enum tl::ProfileColumn;
profiler.profile(tl::View::op, {.max_depth = 5, .order_by = micros, .select = {micros, float_ops}});
profiler.profile(tl::View::scope, tl::ProfileOptionsBuilder(tl::ProfileOptions::float_operation()).with_step(3).build());
}
#endif
namespace line_148 {
#if 1
#line 148 "docs/profiler.md"
auto statements() {tl::callbacks::ProfileSteps profiled({.steps = {10, 11, 12}, .html = "fit.html"});  // batches, through all epochs
model.fit(x, y, {.epochs = 5, .callbacks = {profiled}});
fmt::print("{}", profiled.profiler().profile());
}
#endif
namespace line_157 {
#if 1
#line 157 "docs/profiler.md"
auto statements() {tl::ProfileContext context("profiles", {.trace_steps = {20, 21}, .dump_steps = {21}});  // saves profiles/profile_21
context.add_auto_profiling(tl::View::op, tl::ProfileOptions::time_and_memory(), {30});
serve_requests();
fmt::print("{}", context.get_profiles(tl::View::op).at(30));
}
#endif
}}}}}
namespace manual::context::page_recurrent {
namespace line_4 {
#if 1
#line 4 "docs/recurrent.md"
auto statements() {const tl::Sequential model(
    tl::Input({.shape = {tl::open_dim}, .dtype = tl::DType::int32}),
    layers::Embedding({.input_dim = 20000, .output_dim = 128, .mask_zero = true}),
    layers::Bidirectional({layers::LSTM({.units = 64, .dropout = 0.2})}),
    layers::Dense({.units = 1, .activation = tl::Activation::sigmoid}));
}
#endif
namespace line_37 {
#if 1
#line 37 "docs/recurrent.md"
auto statements() {const tl::Tensors encoded = layers::LSTM({.units = 64, .return_state = true}).call_all(source);
const tl::Tensor decoded = layers::LSTM({.units = 64, .return_sequences = true})(
    target, {.tensors = {{"initial_state", {encoded[1], encoded[2]}}, {"lengths", {lengths}}}});
}
#endif
namespace line_52 {
#if 1
#line 52 "docs/recurrent.md"
class MinimalCell final : public tl::RNNCell {
 public:
  MinimalCell() : RNNCell("minimal_cell") {}
  tl::Shapes state_shapes(const tl::Shape&) const override { return {{32}}; }

 private:
  void build(const tl::Shape& input) override { kernel_ = add_weight("kernel", {require_axis(input, -1) + 32, 32}); }
  tl::CellResult call_step(const tl::Tensor& x, tl::TensorSpan state, const tl::CallContext&) const override {
    const tl::Tensor h = tl::tanh(tl::matmul(tl::concatenate({x, state[0]}, 1), kernel_));
    return {h, {h}};
  }
  tl::Variable kernel_;
};
auto statements() {
const layers::RNN rnn({.cell = tl::make<MinimalCell>(), .return_sequences = true});
}
#endif
}}}}
namespace manual::context::page_supported {
}
namespace manual::context::page_tensors {
namespace line_13 {
#if 1
#line 13 "docs/tensors.md"
auto statements() {const tl::Tensor x = tl::tensor<float>({1, 2, 3, 4, 5, 6}, {2, 3});  // a copy, in row-major order
const tl::Tensor b = tl::borrow(pixels, {28, 28});                   // no copy: the memory must stay alive and unchanged
fmt::print("{} {}\n", x.shape(), x.at<float>({1, -1}));              // [2, 3] 6
}
#endif
namespace line_33 {
#if 1
#line 33 "docs/tensors.md"
auto statements() {const xt::xarray<float> values = {{1, 2}, {3, 4}};
const tl::Tensor x = tl::from_xtensor(values * 2.0f);        // evaluates any expression
const auto view = tl::as_xtensor<float>(tl::transpose(x));  // read-only, no copy, keeps the elements alive
}
#endif
}}}
namespace manual::context::page_training {
namespace line_4 {
#if 1
#line 4 "docs/training.md"
auto statements() {model.compile({.optimizer = optimizers::AdamW({.learning_rate = 3e-4}),
               .loss = "sparse_categorical_crossentropy",
               .metrics = {"accuracy"}});
const History history = model.fit(x, y, {.epochs = 20,
                                         .callbacks = {callbacks::EarlyStopping({.patience = 3})},
                                         .validation_split = 0.1});
}
#endif
namespace line_41 {
#if 1
#line 41 "docs/training.md"
auto statements() {const auto step = function([&](const Tensor& x, const Tensor& y) {
  GradientTape tape;
  Tensor loss = mean(square(model(x, {.training = true}) - y));
  optimizer.apply(tape.gradient(loss, weights), weights);
  return loss;
});
}
#endif
namespace line_69 {
#if 1
#line 69 "docs/training.md"
auto statements() {std::jthread trainer([&](std::stop_token stop) {
  try {
    model.fit(x, y, {.epochs = 1000, .stop = stop});
  } catch (const CancelledError&) {
  }
});
}
#endif
}}}}
namespace manual::context::page_tutorial {
}
namespace manual::context::page_zoo {
namespace line_7 {
#if 1
#line 7 "docs/zoo.md"
auto statements() {const tl::Model classifier = tl::zoo::ResNet50({.classes = 10});
const tl::Model features = tl::zoo::Xception({.include_top = false, .pooling = tl::layers::PoolingKind::average});
tl::load_weights(features, "xception_notop.weights.h5");  // as keras.applications saves them
}
#endif
}}
