// Random tensors and dropout: pure functions of a key. Every real distribution is a transform of one uniform draw.
#include "tinyml/ops/random.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "ops/elementwise/promotion.hpp"
#include "ops/random/random_ops.hpp"
#include "ops/reference.hpp"
#include "platform/checked_math.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml {
namespace {

using detail::DropoutOp, detail::RandomFill, detail::RandomUniform, detail::RandomWords, detail::stream_of;

std::uint64_t wide_draw(RandomWords stream, std::int64_t index) {
  return detail::joined(detail::threefry(stream, detail::halves_of(index)));
}

/// Fractions in [0, 1), with as many bits as `dtype` has.
xt::xtensor<double, 1> draw_fractions(RandomWords stream, std::int64_t count, DType dtype) {
  auto fractions = xt::xtensor<double, 1>::from_shape({static_cast<std::size_t>(count)});
  for (std::int64_t i = 0; i < count; ++i) {
    fractions.data()[i] = dtype == DType::float32 ? (detail::random_word(stream, i) >> 8) * 0x1p-24
                                                  : detail::fraction_of(wide_draw(stream, i));
  }
  return fractions;
}

// With 64 bits to a draw, the bias of a remainder is at most range / 2^64.
struct RandomIntegers : RandomFill {
  static constexpr std::string_view name = "RandomUniformInt";

  std::int64_t minval = 0;
  std::int64_t maxval = 1;

  [[nodiscard]] Config attributes() const {
    return RandomFill::attributes().set("minval", minval).set("maxval", maxval);
  }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const {
    const RandomWords stream = stream_of(call.input());
    const auto low = static_cast<std::uint64_t>(minval);
    const std::uint64_t range = static_cast<std::uint64_t>(maxval) - low;
    const std::uint64_t inverse = std::numeric_limits<std::uint64_t>::max() / range;
    visit_dtype(spec.dtype, [&]<typename T>() {
      T* const values = call.output().data<T>();
      detail::for_wide_draws(stream, 0, spec.size(), [=](std::int64_t i, std::uint64_t draw) {
        // The remainder of draw / range, without a division. This quotient may be 1 too small.
        const std::uint64_t rest = draw - detail::high_product(draw, inverse) * range;
        values[i] = static_cast<T>(static_cast<std::int64_t>(low + (rest < range ? rest : rest - range)));
      });
    });
  }
};

// The Fisher-Yates shuffle, inside out.
struct RandomPermutation : RandomFill {
  static constexpr std::string_view name = "RandomPermutation";

  static AxisRules axis_rules(SpecSpan /*inputs*/) { return {}; }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const {
    const RandomWords stream = stream_of(call.input());
    visit_dtype(spec.dtype, [&]<typename T>() {
      T* order = call.output().data<T>();
      detail::for_wide_draws(stream, 0, spec.size(), [=](std::int64_t i, std::uint64_t draw) {
        order[i] = static_cast<T>(i);
        std::swap(order[i], order[draw % static_cast<std::uint64_t>(i + 1)]);
      });
    });
  }
};

Tensor draw_uniform(std::string_view who, const RandomUniform& op, const RandomSource& source, const CallSite& site) {
  if (!is_floating(op.spec.dtype)) throw TypeError("{}: the dtype must be floating, got {}", who, op.spec.dtype);
  return apply(op, source.next_key(site.unnamed()), site);
}

/// Normal values from the middle `share` of the distribution, by inverting its cumulative function.
Tensor central_normal(std::string_view who, const Shape& shape, const random::NormalOptions& options, double share,
                      const CallSite& site) {
  if (!(options.stddev >= 0)) throw ValueError("{}: stddev must not be negative, got {}", who, options.stddev);
  const CallSite step = site.unnamed();
  // Half a step more makes them symmetric about 1/2, so that neither end gives an infinity.
  const double half_step = options.dtype == DType::float32 ? 0x1p-25 : 0x1p-54;
  // One op to a statement, so that at most two tensors are live.
  Tensor x = draw_uniform(who, {{{options.dtype, shape}}}, options.seed, step);
  x = subtract(x, 0.5 - half_step, step);
  x = multiply(x, 2 * share, step);
  x = erfinv(x, step);
  x = multiply(x, std::numbers::sqrt2 * options.stddev, step);
  return add(x, options.mean, site);
}

void require_exact_range(std::string_view who, DType dtype, std::int64_t lowest, std::int64_t highest) {
  const bool fits = visit_dtype(dtype, [&]<typename T>() {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr std::int64_t exact = std::int64_t{1} << std::numeric_limits<T>::digits;
      return lowest >= -exact && highest <= exact;
    } else {
      return lowest >= std::int64_t{std::numeric_limits<T>::min()} &&
             highest <= std::int64_t{std::numeric_limits<T>::max()};
    }
  });
  if (!fits) throw ValueError("{}: {} cannot hold the numbers from {} to {}", who, dtype, lowest, highest);
}

Shape dropout_mask_shape(const Shape& noise_shape, const Shape& input) {
  Shape shape = noise_shape;
  const int skipped = input.rank() - shape.rank();
  bool fits = skipped >= 0;
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    if (shape[axis] == open_dim) shape[axis] = input[skipped + axis];
    fits = shape[axis] == 1 || shape[axis] == input[skipped + axis];
  }
  if (!fits) throw ShapeError("dropout: noise_shape {} does not broadcast to the input's {}", noise_shape, input);
  return shape;
}

}  // namespace

namespace detail {

void RandomUniform::reference(const KernelCall& call) const {
  xt::xtensor<double, 1> draws = draw_fractions(stream_of(call.input()), spec.size(), spec.dtype);
  stretch(std::span(draws.data(), draws.size()));
  detail::store(call.output(), draws);
}

void DropoutOp::reference(const KernelCall& call) const {
  const detail::DropoutDraws draws{stream_of(call.input(1)), rate};
  xt::xtensor<double, 1> y = detail::load<double>(call.input(), call.input().size());
  for (std::int64_t i = 0; i < call.input().size(); ++i) y(i) = draws.keeps(i) ? y(i) * draws.scale() : 0;
  detail::store(call.output(), y);
}

Tensors DropoutOp::vjp(const Backward& backward) const {
  Tensors inputs = backward.inputs.to_vector();
  inputs[0] = backward.gradient();
  return {tinyml::apply(*this, inputs)};
}

}  // namespace detail

Tensor random::uniform(const Shape& shape, const UniformOptions& options, const CallSite& site) {
  const double low = options.minval;
  const double high = options.maxval;
  const bool single = options.dtype == DType::float32;
  const double largest = single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  if (!(low <= high && low >= -largest && high <= largest && high - low <= largest)) {
    throw ValueError("random::uniform: expected a finite range with minval <= maxval, got [{}, {})", low, high);
  }
  return draw_uniform("random::uniform", {{{options.dtype, shape}}, low, high}, options.seed, site);
}

Tensor random::normal(const Shape& shape, const NormalOptions& options, const CallSite& site) {
  return central_normal("random::normal", shape, options, 1, site);
}

Tensor random::truncated_normal(const Shape& shape, const NormalOptions& options, const CallSite& site) {
  // A little less than the share within two deviations, erf(sqrt(2)), so that rounding cannot pass them.
  return central_normal("random::truncated_normal", shape, options, 0.9544995, site);
}

Tensor random::integers(const Shape& shape, std::int64_t minval, std::int64_t maxval, const IntegerOptions& options,
                        const CallSite& site) {
  if (minval >= maxval) throw ValueError("random::integers: expected minval < maxval, got [{}, {})", minval, maxval);
  require_exact_range("random::integers", options.dtype, minval, maxval - 1);
  return apply(RandomIntegers{{{options.dtype, shape}}, minval, maxval}, options.seed.next_key(site.unnamed()), site);
}

Tensor random::bernoulli(const Shape& shape, const BernoulliOptions& options, const CallSite& site) {
  if (!(options.probability >= 0 && options.probability <= 1)) {
    throw ValueError("random::bernoulli: the probability must be in [0, 1], got {}", options.probability);
  }
  const Tensor fractions = uniform(shape, {.seed = options.seed}, site.unnamed());
  if (options.dtype == DType::boolean) return less(fractions, options.probability, site);
  return cast(less(fractions, options.probability, site.unnamed()), options.dtype, site);
}

Tensor random::permutation(std::int64_t count, const IntegerOptions& options, const CallSite& site) {
  if (count < 0) throw ValueError("random::permutation: the count must not be negative, got {}", count);
  require_exact_range("random::permutation", options.dtype, 0, count - 1);
  return apply(RandomPermutation{{{options.dtype, {count}}}}, options.seed.next_key(site.unnamed()), site);
}

Tensor dropout(const Tensor& x, const DropoutOptions& options, const CallSite& site) {
  if (!(options.rate >= 0 && options.rate <= 1)) {
    throw ValueError("dropout: the rate must be in [0, 1], got {}", options.rate);
  }
  const Shape mask_shape = options.noise_shape ? dropout_mask_shape(*options.noise_shape, x.shape()) : x.shape();
  if (options.rate == 0) return x;
  const CallSite step = site.unnamed();
  if (mask_shape == x.shape()) {
    const DropoutOp op{options.rate};
    const Tensor values = detail::as_real(x, site);
    const Tensor key = options.seed.next_key(step);
    const Tensor rows = detail::row_numbers(x);
    return rows.defined() ? apply(op, {values, key, rows}, site) : apply(op, {values, key}, site);
  }
  const Tensor kept = greater_equal(random::uniform(mask_shape, {.seed = options.seed}, step), options.rate, step);
  return where(kept, multiply(x, detail::DropoutDraws{.rate = options.rate}.scale(), step), 0, site);
}

}  // namespace tinyml
