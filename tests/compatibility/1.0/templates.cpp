// Instantiates the templates and operators of the public API, which api.cpp can only name. Nothing here is called.
#include <tinyml/bench.hpp>
#include <tinyml/testing.hpp>
#include <tinyml/tinyml.hpp>
#include <tinyml/xtensor.hpp>

namespace tl = tinyml;

template <typename T>
void use_element(const tl::Tensor& x, const T* data, tl::TensorBuilder& builder, const tl::KernelCall& call) {
  (void)tl::tensor<T>({T{}}), (void)tl::tensor<T>({T{}}, {1}), (void)tl::tensor(std::vector<T>{});
  (void)tl::tensor(std::vector<T>{}, {0}), (void)tl::tensor(std::span<const T>(), {0});
  (void)tl::scalar(T{}), (void)tl::borrow(data, {1}), (void)tl::dtype_of<T>;
  (void)x.item<T>(), (void)x.at<T>({0}), (void)x.to_vector<T>(), (void)x.values<T>(), (void)builder.values<T>();
  (void)call.input().data<T>(), (void)call.output().data<T>();
  (void)tl::from_xtensor(tl::as_xtensor<T>(x));
  (void)tl::as_xtensor<T>(call.input()), (void)tl::as_xtensor<T>(call.output());
}

void use_elements(const tl::Tensor& x, tl::TensorBuilder& builder, const tl::KernelCall& call) {
  tl::visit_dtype(x.dtype(), [&]<typename T>() { use_element<T>(x, nullptr, builder, call); });
}

void use_inherited(const tl::Model& model, const tl::Tensor& x, const tl::OptimizerHandle& optimizer) {
  const tl::layers::RandomRotation::Options options = tl::layers::RandomRotation({.factor = {0.1, 0.2}})->options();
  (void)options.factor.low(), (void)tl::layers::LSTMCell({.units = 1})->kernel();
  if (optimizer.defined()) (void)optimizer.get_if<tl::optimizers::Adam>(), (void)&*optimizer;
  const tl::Regularizer penalty = tl::regularizers::L2{};
  if (penalty.defined()) (void)penalty.get_if<tl::regularizers::L2>(), (void)penalty.config();
  const tl::GraphFunction::Results results = model.predict_all_on_batch(x);
  const tl::Tensors outputs = results;
  (void)tl::TensorSpan(results), (void)results[0], (void)results.size(), (void)tl::arange(0, outputs.size(), 2);
}

void use_operators(tl::Tensor x, const tl::Variable& v) {
  x = -(x + 1) * (2.0 - v) / x;
  x += v, x -= 1, x *= 2.0f, x /= x;
  x = x < 1, x = x <= v, x = x > 1, x = x >= 1;
  x = x[0], x = x[x];
  (void)fmt::format("{} {} {} {} {} {}", x, x.shape(), x.dtype(), x.spec(), tl::Config(1), tl::ProfileTree());
}

struct Twice {
  static constexpr std::string_view name = "Twice";
  tl::TensorSpec infer(tl::SpecSpan inputs) const { throw tl::ShapeError("{}", inputs[0]); }
  void reference(const tl::KernelCall&) const {}
};

void use_graphs(tl::Tensor x) {
  const auto square = [](const tl::Tensor& a) { return a * a; };
  x = tl::apply(Twice{}, x), x = tl::apply(Twice{}, {x, x});
  x = tl::grad(square)(x), (void)tl::value_and_grad(square)(x);
  x = tl::function(square)(x), (void)tl::function(square, {.cache_size = 1}).only({0})(x);
  x = tl::cond(x > 0, [&] { return x; }, [&] { return -x; });
  x = tl::while_loop([](const tl::Tensor& a) { return a > 1; }, square, x);
  x = tl::scan([](const tl::Tensor& a, const tl::Tensor& b) { return std::pair{a + b, b}; }, x, x).first;
  x = tl::map(square, x);
  tl::TensorArray array(3, {1});
  for (const tl::Tensor& step : tl::loop(3, x, array)) array.write(step, x);
}

struct Gain {
  double gain = 1;
  std::optional<std::vector<std::int64_t>> axes{};
  tl::Tensor operator()(const tl::Tensor& x) const { return x * gain; }
  void describe(tl::OptionVisitor& option) { option("gain", gain), option("axes", axes); }
};

class Block final : public tl::Network {
 public:
  using Options = Gain;
  explicit Block(const Options&) : Network("block") { track_in_list("more", tl::layers::Flatten()); }

 private:
  tl::Tensor call(const tl::Tensor& x, const tl::CallContext&) const override { return dense_(x); }
  tl::layers::Dense dense_ = track("dense", tl::layers::Dense({.units = 1, .activation = tl::layers::ReLU()}));
};

void use_models(const tl::Tensor& x, const tl::Dataset& batches, tl::bench::State& state) {
  tl::register_layer<Block>("Block"), tl::register_regularizer<Gain>("Gain"), tl::register_constraint<Gain>("Gain");
  tl::register_initializer<tl::initializers::HeNormal>("He");
  (void)tl::read_options<Gain>("gain", tl::write_options(Gain{}));
  const tl::LayerHandle layer = tl::make<Block>({.gain = 2});
  if (layer.is<tl::Handle<Block>>()) (void)layer.as<tl::Model>()(x);
  (void)tl::layers::ConvLSTM2D({.filters = 1, .kernel_size = 3})(x);
  tl::layers::Normalization()->adapt(batches);

  const tl::Sequential model(tl::Input({.shape = {1}}), tl::layers::Dense({.units = 1, .kernel_regularizer = Gain{}}));
  model.compile({.optimizer = tl::optimizers::SGD({.learning_rate = [](const tl::Tensor& step) { return step; }}),
                 .loss = [](const tl::Tensor& y, const tl::Tensor& predicted) { return y - predicted; },
                 .metrics = {"accuracy", tl::metrics::AUC(), tl::losses::Huber()},
                 .strategy = {"mirrored", 2}});
  tl::callbacks::TerminateOnNaN kept;
  model.fit(x, x, {.callbacks = {kept, tl::callbacks::EarlyStopping({.patience = 1})}});

  std::vector<float> input(1), output(1);
  (void)tl::Runner(model, {1, 1}).run(input, output);

  (void)tl::Profiler(model), (void)tl::profile(model), (void)tl::profile(model, tl::Trace());
  (void)tl::advise(model), (void)tl::advise(model, tl::Trace());
  (void)tl::testing::profile_of([&] { return model.predict(x); });
  state.time([&] { tl::bench::do_not_optimize(x); });
}
