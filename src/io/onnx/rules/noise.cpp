// The ops that draw random numbers. A node with a seed has a generator of its own, which each run moves on.
#include <cmath>
#include <random>

#include "io/onnx/rules/rules.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// ONNX does not say which numbers a seed stands for. ONNX Runtime takes them from this engine, whose state is its last
/// number, and from the distributions of the standard library.
struct SeededEngine : std::minstd_rand0 {
  explicit SeededEngine(result_type state) : std::minstd_rand0(state), last(state) {}
  result_type operator()() { return last = std::minstd_rand0::operator()(); }

  result_type last;
};

/// state -> (numbers, the next state)
struct SeededDraw {
  static constexpr std::string_view name = "SeededRandom";
  static constexpr OpTraits traits{.no_gradient = true};

  TensorSpec spec{};
  bool normal = false;
  double first = 0;   ///< The lowest number, or the mean.
  double second = 1;  ///< The bound above, or the standard deviation.

  [[nodiscard]] Config attributes() const {
    return Config::object({{"shape", spec.shape},
                           {"dtype", spec.dtype},
                           {"normal", normal},
                           {"parameters", Config::list({first, second})}});
  }
  [[nodiscard]] SpecList infer(SpecSpan inputs) const {
    if (!is_floating(spec.dtype)) throw TypeError("expected a floating dtype for random numbers, got {}", spec.dtype);
    return {spec, inputs[0]};
  }
  [[nodiscard]] static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  void reference(const KernelCall& call) const {
    SeededEngine engine(static_cast<SeededEngine::result_type>(*call.input().data<std::int64_t>()));
    if (spec.dtype == DType::float32) {
      fill(call.output().data<float>(), engine);
    } else {
      fill(call.output().data<double>(), engine);
    }
    *call.output(1).data<std::int64_t>() = static_cast<std::int64_t>(engine.last);
  }
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void run(const KernelCall& call) const { reference(call); }

  template <typename T>
  void fill(T* numbers, SeededEngine& engine) const {
    std::normal_distribution<T> bell;
    std::uniform_real_distribution<T> flat;
    const T width = static_cast<T>(normal ? second : second - first);
    for (T& number : std::span(numbers, static_cast<std::size_t>(spec.size())))
      number = (normal ? bell(engine) : flat(engine)) * width + static_cast<T>(first);
  }
};

/// From the library's generator, if the node has no seed.
Tensor drawn_for(const NodeCall& call, const SeededDraw& draw) {
  const Variable& generator = call.node.generator;
  if (!generator.defined()) {
    return draw.normal ? random::normal(draw.spec.shape, {draw.first, draw.second, draw.spec.dtype})
                       : random::uniform(draw.spec.shape, {draw.first, draw.second, draw.spec.dtype});
  }
  const Tensors results = tinyml::apply(draw, generator.value());
  generator.assign(results[1]);
  return results[0];
}

Values lower_random(const NodeCall& call) {
  const TensorSpec spec{named_dtype(call, "dtype", call.has(0) ? call.value().dtype() : DType::float32),
                        call.has(0) ? call.value().shape() : to_shape(call.integers("shape"))};
  if (call.node.type.starts_with("RandomNormal"))
    return drawn_for(call, {spec, true, call.real("mean", 0), call.real("scale", 1)});
  return drawn_for(call, {spec, false, call.real("low", 0), call.real("high", 1)});
}

/// Each draw is a place in the running sum of the classes' weights, which a bisection finds.
Values lower_multinomial(const NodeCall& call) {
  const Tensor logits = cast(call.tensor(), DType::float64);
  if (logits.rank() != 2 || logits.dim(1) == 0)
    throw ShapeError("expected logits [batch, classes] with a class or more, got {}", logits.shape());
  const DType dtype = named_dtype(call, "dtype", DType::int32);
  if (dtype != DType::int32 && dtype != DType::int64) throw TypeError("dtype must be int32 or int64, got {}", dtype);
  const Shape shape{logits.dim(0), call.positive("sample_size", 1)};
  const Tensor sums = cumsum(exp(logits - max(logits, 1, {.keepdims = true})), 1);
  const Tensor targets = drawn_for(call, {{DType::float64, shape}}) * slice(sums, 1, {-1});
  Tensor classes = zeros(shape, dtype);
  for (std::int64_t left = logits.dim(1); left > 1; left -= left / 2)
    classes = where(take_along_axis(sums, classes + (left / 2 - 1), 1) <= targets, classes + left / 2, classes);
  return classes;
}

/// The file says whether it drops, and `fit` does not change that.
Values lower_dropout(const NodeCall& call) {
  const Value& x = call.value();
  if (!call.has(2) || call.integer(2) == 0) {
    if (!call.wants(1)) return x;
    pin_sizes(x.shape());
    return {x, x.like(ones(x.stored().shape(), call.node.version < 10 ? x.dtype() : DType::boolean))};
  }
  pin_sizes(x.shape());
  const Tensor rate = call.has(1) ? call.tensor(1) : scalar(0.5F);
  const Tensor kept = drawn_for(call, {{DType::float32, x.shape()}}) >= rate;
  return {Value(cast(where(kept, x.tensor() / (1 - rate), 0), x.dtype())), Value(kept)};
}

}  // namespace

Variable seeded_generator(double seed) {
  const double whole = std::isfinite(seed) ? std::fmod(seed, 0x1p32) : 0;
  return Variable(scalar<std::int64_t>(static_cast<std::uint32_t>(static_cast<std::int64_t>(whole))),
                  {.name = "seed_state"});
}

OpRules noise_rules() {
  return {
      {"Dropout", lower_dropout, "ratio seed", ".fv", true},
      {"Multinomial", lower_multinomial, "dtype sample_size seed"},
      {"RandomNormal", lower_random, "dtype mean scale seed shape"},
      {"RandomNormalLike", lower_random, "dtype mean scale seed", "t"},
      {"RandomUniform", lower_random, "dtype high low seed shape"},
      {"RandomUniformLike", lower_random, "dtype high low seed", "t"},
  };
}

}  // namespace tinyml::detail::onnx
