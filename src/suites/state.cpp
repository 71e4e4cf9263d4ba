// Suite `state`: steps that change a small part of a large state, whose time should not depend on its size.
#include "suites/suites.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::cli {
namespace {

void time_embedding_step(bench::State& state, const OptimizerHandle& optimizer, std::int64_t rows) {
  constexpr std::int64_t batch_size = 32;
  constexpr std::int64_t length = 16;
  constexpr std::int64_t batches = 1024;  // So that a large table's rows do not stay in the cache.
  set_seed(0);
  const Sequential model(Input({.shape = {length}, .dtype = DType::int32}),
                         layers::Embedding({.input_dim = rows, .output_dim = 64}), layers::Flatten(),
                         layers::Dense({.units = 1}));
  model.compile({.optimizer = optimizer, .loss = "mse"});
  const Tensor ids = random::integers({batches, batch_size, length}, 0, rows);
  const Tensor y = random::uniform({batch_size, 1});
  std::int64_t step = 0;
  state.time([&] { return model.train_on_batch(ids[step++ % batches], y); },
             {.iter_volume = batch_size, .iter_unit = "examples", .iterations = state.quick() ? 1 : 0});
}

void time_cached_attention(bench::State& state, std::int64_t capacity) {
  constexpr std::int64_t tokens = 256;
  set_seed(0);
  const KeyValueCache cache({.capacity = capacity, .key_heads = 4, .width = 64});
  const auto attend = function([&](const Tensor& query, const Tensor& key) { return cache.attend(query, key, key); });
  const Tensor query = random::normal({1, 1, 8, 64});
  const Tensor key = random::normal({1, 1, 4, 64});
  state.time(
      [&] {
        cache.reset();
        Tensor last;
        for (std::int64_t token = 0; token < tokens; ++token) last = attend(query, key);
        return last;
      },
      {.iter_volume = tokens, .iter_unit = "tokens", .iterations = state.quick() ? 1 : 0});
}

}  // namespace

void add_state_suite(bench::Suite& suite) {
  for (const std::string_view name : {"sgd", "adagrad", "lazy_adam"}) {
    for (const std::int64_t rows : {10'000, 1'000'000}) {
      suite.add(fmt::format("state/embedding_{}/{}", rows, name), [=](bench::State& state) {
        const bool lazy = name == "lazy_adam";
        time_embedding_step(state, lazy ? OptimizerHandle(optimizers::Adam({.lazy = true})) : std::string(name), rows);
      });
    }
  }
  for (const std::int64_t capacity : {256, 65'536}) {
    suite.add(fmt::format("state/cache_{}/attend", capacity),
              [capacity](bench::State& state) { time_cached_attention(state, capacity); });
  }
}

}  // namespace tinyml::cli
