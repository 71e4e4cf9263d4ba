// Suite `long`: training on ever longer sequences, where time and memory should grow in proportion.
#include "suites/suites.hpp"
#include "tinyml/core/allocator.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::cli {

void add_long_sequences_suite(bench::Suite& suite) {
  for (const std::int64_t steps : {1'000, 10'000, 100'000}) {
    suite.add(fmt::format("long/lstm_{}/train", steps), [steps](bench::State& state) {
      constexpr std::int64_t batch_size = 8;
      constexpr std::int64_t features = 16;
      set_seed(0);
      const Sequential model(Input({.shape = {open_dim, features}}), layers::LSTM({.units = 64}),
                             layers::Dense({.units = 1}));
      model.compile({.optimizer = "adam", .loss = "mse"});
      const Tensor x = random::uniform({batch_size, steps, features});
      const Tensor y = random::uniform({batch_size, 1});
      reset_peak_memory();
      state.time(
          [&] { return model.train_on_batch(x, y); },
          {.iter_volume = batch_size * steps, .iter_unit = "steps", .warmup = 1, .iterations = state.quick() ? 1 : 0});
    });
  }
}

}  // namespace tinyml::cli
