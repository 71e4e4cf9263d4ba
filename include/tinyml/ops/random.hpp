// Random tensors and dropout. A draw depends only on its key, never on the thread count.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml {

/// Restarts the global generator, which gives initial weights, shuffles and every other draw without a seed of its own.
/// Until it is called, each run of the program has different numbers.
void set_seed(std::int64_t seed);

/// A fixed seed: the same call with it always gives the same numbers.
struct Seed {
  std::int64_t value = 0;
};

/// A sequence of draws. Its state is a Variable, so compiled functions advance it and checkpoints can store it.
/// Copies share the state.
class SeedGenerator {
 public:
  /// Without a seed, it takes one from the global generator now.
  explicit SeedGenerator(std::optional<std::int64_t> seed = std::nullopt,
                         const std::string& name = "seed_generator_state");
  explicit SeedGenerator(Seed seed) : SeedGenerator(seed.value) {}
  /// Continues from `state`. Throws TypeError or ShapeError unless it is int64[2].
  explicit SeedGenerator(Variable state);

  /// int64[2], not trainable: the seed, and the number of draws so far.
  [[nodiscard]] const Variable& state() const { return state_; }

 private:
  Variable state_;
};

/// Where a draw gets its key: from the global generator by default, or from a `Seed`, a number, or a `SeedGenerator`.
class RandomSource {
 public:
  RandomSource() = default;
  RandomSource(Seed seed) : seed_(seed.value) {}
  RandomSource(std::int64_t seed) : seed_(seed) {}
  RandomSource(std::optional<std::int64_t> seed) : seed_(seed) {}
  RandomSource(const SeedGenerator& generator) : state_(generator.state()) {}

  /// The key of one draw, int64[2]. A generator advances; under tracing, it does so on each run of the graph.
  [[nodiscard]] Tensor next_key(const CallSite& site = {}) const;

 private:
  std::optional<std::int64_t> seed_;
  Variable state_;
};

namespace random {

struct UniformOptions {
  double minval = 0;
  double maxval = 1;
  DType dtype = DType::float32;
  RandomSource seed{};
};

struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  DType dtype = DType::float32;
  RandomSource seed{};
};

struct IntegerOptions {
  DType dtype = DType::int32;
  RandomSource seed{};
};

struct BernoulliOptions {
  double probability = 0.5;
  DType dtype = DType::boolean;
  RandomSource seed{};
};

/// They apply in this order. Of classes with equal logits, the first counts as the more likely.
struct SampleOptions {
  double temperature = 1;               ///< Divides the logits. With 0, the most likely class is taken.
  std::optional<std::int64_t> top_k{};  ///< Keeps only so many of the most likely classes.
  double top_p = 1;                     ///< Keeps the fewest likeliest classes whose probabilities add up to this.
  RandomSource seed{};
};

/// Reals in [minval, maxval), with the same bits on every processor. Throws TypeError unless the dtype is floating, and
/// ValueError unless the bounds are finite and in order.
[[nodiscard]] Tensor uniform(const Shape& shape, const UniformOptions& options = {}, const CallSite& site = {});

/// Throws TypeError unless the dtype is floating, and ValueError if `stddev` is negative.
[[nodiscard]] Tensor normal(const Shape& shape, const NormalOptions& options = {}, const CallSite& site = {});

/// As `normal`, without the values that are more than two `stddev` from the mean.
[[nodiscard]] Tensor truncated_normal(const Shape& shape, const NormalOptions& options = {}, const CallSite& site = {});

/// Whole numbers in [minval, maxval). Throws ValueError if there are none, or if the dtype cannot hold them.
[[nodiscard]] Tensor integers(const Shape& shape, std::int64_t minval, std::int64_t maxval,
                              const IntegerOptions& options = {}, const CallSite& site = {});

/// 1 with the given probability, and otherwise 0. Throws ValueError for a probability outside [0, 1].
[[nodiscard]] Tensor bernoulli(const Shape& shape, const BernoulliOptions& options = {}, const CallSite& site = {});

/// 0, 1, ..., count - 1 in a random order. Throws ValueError if the dtype cannot hold them.
[[nodiscard]] Tensor permutation(std::int64_t count, const IntegerOptions& options = {}, const CallSite& site = {});

/// Draws a class for each row of `logits`: [..., classes] -> int32 [...]. A class of minus infinity is never drawn.
/// Throws ValueError for a bad option, and for a row that has NaN, plus infinity, or no finite logit.
[[nodiscard]] Tensor sample(const Tensor& logits, const SampleOptions& options = {}, const CallSite& site = {});

/// A seed for other generators, drawn from the global one at once, also under tracing. It is not negative.
[[nodiscard]] std::int64_t make_seed();

}  // namespace random

struct DropoutOptions {
  double rate = 0.5;
  /// The shape of the mask, which must broadcast to the input's; `open_dim` stands for the input's size on that axis.
  std::optional<Shape> noise_shape{};
  RandomSource seed{};
};

/// Sets each element to 0 with probability `rate`, and divides the others by 1 - rate. Throws ValueError for a rate
/// outside [0, 1], and ShapeError for a `noise_shape` that does not fit.
[[nodiscard]] Tensor dropout(const Tensor& x, const DropoutOptions& options = {}, const CallSite& site = {});

}  // namespace tinyml
