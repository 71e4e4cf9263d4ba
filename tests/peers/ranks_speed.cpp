// Times `fit` of cifar10_cnn with one thread for each replica, and prints a line of JSON. `ranks.py` drives it.
// Usage: ranks_speed STRATEGY DEVICES GLOBAL_BATCH STEPS
#include <algorithm>
#include <cstdio>
#include <fstream>

#include "tinyml/bench/state.hpp"
#include "tinyml/distribute.hpp"
#include "tinyml/tinyml.hpp"
#include "tinyml/zoo.hpp"

extern "C" tinyml::distribute::MpiWorldFunction tinyml_mpi_world_v1;

namespace {

using namespace tinyml;

/// All that the loopback interface has carried.
double loopback_bytes() {
  std::ifstream devices("/proc/net/dev");
  double bytes = 0;
  for (std::string word; devices >> word;) {
    if (word == "lo:") devices >> bytes;
  }
  return bytes;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double seconds_for_sum(distribute::Communicator& ranks, std::size_t bytes, std::size_t repeats) {
  const auto transfer = std::make_shared<distribute::Transfer>(
      distribute::Transfer{.dtype = DType::float32, .buffer = std::vector<std::byte>(bytes), .bytes = bytes});
  std::vector<double> times(repeats);
  for (double& time : times) {
    const bench::Stopwatch watch;
    ranks.start(transfer);
    ranks.wait(*transfer);
    time = watch.elapsed().count();
  }
  return median(times);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const int devices = std::stoi(argv[2]);
  const std::int64_t batch = std::stoll(argv[3]);
  const std::int64_t steps = std::stoll(argv[4]);
  set_num_threads(devices);
  set_seed(0);
  const Strategy strategy(argv[1], devices);
  const Model model = zoo::make("cifar10_cnn");
  model.compile({.optimizer = optimizers::RMSprop({.learning_rate = 1e-4, .decay = 1e-6}),
                 .loss = "categorical_crossentropy",
                 .metrics = {"accuracy"},
                 .strategy = strategy});
  const Tensor x = random::uniform({batch * steps, 32, 32, 3});
  const Tensor y = one_hot(random::integers({batch * steps}, 0, 10), 10);
  model.fit(x, y, {.batch_size = batch, .verbose = 0, .steps_per_epoch = 2});

  // From one step's end to the next one's, so that reading the batch and meeting the other ranks count.
  std::vector<double> times;
  bench::Stopwatch watch;
  double first_bytes = 0;
  double last_bytes = 0;
  const auto step_ends = [&](std::int64_t step, const Logs& /*logs*/) {
    if (step > 0) times.push_back(watch.elapsed().count());
    watch = {};
    (step == 0 ? first_bytes : last_bytes) = loopback_bytes();
  };
  model.fit(
      x, y,
      {.batch_size = batch, .verbose = 0, .callbacks = {callbacks::LambdaCallback({.on_train_batch_end = step_ends})}});

  const auto gradient_bytes = static_cast<std::size_t>(model.count_params()) * sizeof(float);
  Config result = Config::object({{"step_seconds", median(times)}, {"gradient_bytes", gradient_bytes}});
  if (strategy.num_ranks() > 1) {
    std::shared_ptr<distribute::Communicator> ranks;
    tinyml_mpi_world_v1(ranks);
    result.set("loopback_bytes_per_step", (last_bytes - first_bytes) / static_cast<double>(steps - 1));
    result.set("small_sum_seconds", seconds_for_sum(*ranks, 48, 2001));
    result.set("gradient_sum_seconds", seconds_for_sum(*ranks, gradient_bytes, 21));
  }
  if (strategy.is_chief()) std::puts(to_string(result).c_str());
}
