// Where random keys come from. A key is a seed and the number of draws that were made from it before.
#include <algorithm>
#include <array>
#include <mutex>
#include <random>

#include "ops/random/random_key.hpp"
#include "ops/random/random_stream.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml {
namespace {

class GlobalGenerator {
 public:
  static GlobalGenerator& instance() {
    static GlobalGenerator generator;
    return generator;
  }

  void restart(std::int64_t seed) {
    const std::scoped_lock lock(mutex_);
    key_ = {seed, first_draw};
  }
  std::array<std::int64_t, 2> next_key() {
    const std::scoped_lock lock(mutex_);
    ++key_[1];
    return key_;
  }

 private:
  // Far from the draws of a Seed or a SeedGenerator that has the same seed.
  static constexpr std::int64_t first_draw = std::int64_t{1} << 62;

  GlobalGenerator() {
    std::random_device device;
    key_ = {std::uniform_int_distribution<std::int64_t>()(device), first_draw};
  }

  std::mutex mutex_;
  std::array<std::int64_t, 2> key_{};
};

struct NextGlobalKey {
  static constexpr std::string_view name = "RngReadAndSkip";
  static constexpr OpTraits traits{.stateful = true, .no_gradient = true};

  static TensorSpec infer(SpecSpan /*inputs*/) { return {DType::int64, {2}}; }
  static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  static void reference(const KernelCall& call) { run(call); }
  static void run(const KernelCall& call) {
    std::ranges::copy(GlobalGenerator::instance().next_key(), call.output().data<std::int64_t>());
  }
};

}  // namespace

void set_seed(std::int64_t seed) { GlobalGenerator::instance().restart(seed); }

std::int64_t random::make_seed() {
  const detail::RandomWords words = detail::stream_key(GlobalGenerator::instance().next_key().data());
  return static_cast<std::int64_t>(detail::joined(words) >> 1);
}

SeedGenerator::SeedGenerator(std::optional<std::int64_t> seed, const std::string& name) {
  const detail::EagerScope eager;
  state_ = Variable(tensor<std::int64_t>({seed ? *seed : random::make_seed(), 0}), {.name = name, .trainable = false});
}

SeedGenerator::SeedGenerator(Variable state) : state_(std::move(state)) {
  if (state_.dtype() != DType::int64)
    throw TypeError("SeedGenerator: the state must be int64[2], got {}", state_.spec());
  if (state_.shape() != Shape{2}) throw ShapeError("SeedGenerator: the state must be int64[2], got {}", state_.spec());
}

Tensor RandomSource::next_key(const CallSite& site) const {
  if (seed_) return tensor<std::int64_t>({*seed_, 0});
  Tensor key = state_.defined() ? state_.value() : apply(NextGlobalKey{}, {}, site);
  if (state_.defined()) state_.assign(add(key, tensor<std::int64_t>({0, 1}), site));
  if (detail::random_stream == 0) return key;
  // Each stream has 2^40 draws before it meets the next.
  return add(key, tensor<std::int64_t>({0, std::int64_t{detail::random_stream} << 40}), site.unnamed());
}

}  // namespace tinyml
