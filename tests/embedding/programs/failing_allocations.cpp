// Fails each allocation of a small `fit` in turn: that one alone, and then that one and all after it. The `fit` must
// end in an error, leave the model after a whole step, and let the training go on to the same bits as if undisturbed.
// Usage: failing_allocations [STRIDE], to try only every so many.
#include <algorithm>
#include <climits>
#include <new>
#include <utility>

#include "embedding/programs/expect.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/host.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops/shape.hpp"

using namespace tinyml;
using testing::expect;

namespace {

/// The allocations from `first` to `last` fail.
struct Faults {
  long first = 0;
  long last = -1;
  long count = 0;

  [[nodiscard]] bool strikes() {
    const long number = count++;
    return number >= first && number <= last;
  }
};
constinit Faults faults;

class FaultyAllocator final : public HostAllocator {
 public:
  void* allocate(std::size_t bytes, std::size_t alignment) noexcept override {
    // The library asks once more after a refusal, and the two count as one allocation.
    if (std::exchange(refused_, false)) return nullptr;
    refused_ = faults.strikes();
    return refused_ ? nullptr : std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
  }
  void deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) noexcept override { std::free(block); }

 private:
  bool refused_ = false;
};

class Training {
 public:
  Training() {
    const Model model = fresh_model();
    snapshots_.push_back(weights_of(model));
    for (std::int64_t step = 0; step <= steps; ++step) {
      take_step(model, step);
      snapshots_.push_back(weights_of(model));
    }
  }

  /// Returns whether the `fit` got as far as the first fault.
  [[nodiscard]] bool survives(const Faults& planned) const {
    const Model model = fresh_model();
    release_cached_memory();
    bool failed = false;
    faults = planned;
    try {
      model.fit(x_, y_, {.batch_size = batch, .verbose = 0, .shuffle = false});
    } catch (const MemoryError&) {
      failed = true;
    } catch (const std::bad_alloc&) {
      failed = true;
    }
    const bool struck = std::exchange(faults, {}).count > planned.first;

    const auto require = [&](bool holds, std::string_view what) {
      if (!holds) expect(false, fmt::format("{}, with the faults {} to {}", what, planned.first, planned.last).c_str());
    };
    const std::int64_t done = std::ranges::find(snapshots_, weights_of(model)) - snapshots_.begin();
    require(failed ? done <= steps : done == steps, "the weights of a whole step");
    for (std::int64_t step = done; step <= steps; ++step) take_step(model, step);
    require(weights_of(model) == snapshots_.back(), "the training to go on as if undisturbed");
    return struck;
  }

 private:
  static constexpr std::int64_t steps = 2;
  static constexpr std::int64_t batch = 4;

  [[nodiscard]] Model fresh_model() const {
    Model model = start_.clone();
    model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
    return model;
  }

  void take_step(const Model& model, std::int64_t step) const {
    const Slice rows{step % steps * batch, (step % steps + 1) * batch};
    model.train_on_batch(slice(x_, 0, rows), slice(y_, 0, rows));
  }

  [[nodiscard]] static std::vector<float> weights_of(const Model& model) {
    std::vector<float> all;
    for (const Tensor& weight : model.get_weights()) std::ranges::copy(weight.values<float>(), std::back_inserter(all));
    return all;
  }

  Model start_ = Sequential(Input({.shape = {2}}), layers::Dense({.units = 3, .activation = Activation::tanh}),
                            layers::Dense({.units = 1}));
  Tensor x_ = random::normal({steps * batch, 2});
  Tensor y_ = random::normal({steps * batch, 1});
  std::vector<std::vector<float>> snapshots_;  ///< Before each step, and after the last.
};

}  // namespace

// The other forms of `new` call this one.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* const block = faults.strikes() ? nullptr : std::malloc(std::max<std::size_t>(bytes, 1));
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

int main(int argc, char** argv) {
  const long stride = argc > 1 ? std::stol(argv[1]) : 1;
  FaultyAllocator allocator;
  set_allocator(&allocator);
  set_num_threads(1);
  set_seed(1);
  long first = 0;
  {
    const Training training;
    const std::int64_t live_bytes = memory_stats().live_bytes;
    while (training.survives({first, first}) && training.survives({first, LONG_MAX})) first += stride;
    expect(memory_stats().live_bytes == live_bytes, "no tensor to be left behind");
  }
  set_allocator(nullptr);
  fmt::print("The fit makes about {} allocations; one in {} was made to fail.\n", first, stride);
  expect(first > 100, "the faults to have struck");
}
