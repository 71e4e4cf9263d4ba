// Profiles a Runner in an audio callback, and reads the profile from another thread while it plays.
#include <atomic>
#include <chrono>
#include <thread>
#include <tinyml/tinyml.hpp>
#include <vector>

namespace tl = tinyml;

int main() {
  constexpr std::int64_t block = 64;
  constexpr std::int64_t blocks = 300;
  constexpr std::chrono::nanoseconds period(block * 1'000'000'000 / 48'000);
  const tl::Sequential model(tl::Input({.shape = {tl::open_dim, 1}}),
                             tl::layers::LSTM({.units = 32, .return_sequences = true, .name = "memory"}),
                             tl::layers::Dense({.units = 1, .name = "mix"}));
  tl::Runner runner(model, {1, block, 1}, {.streaming = true});
  const tl::RunnerProfiler profiler(runner, {.deadline = period});

  std::vector<float> samples(block, 0.5f);
  std::atomic<bool> playing = true;
  std::thread audio([&] {
    for (std::int64_t each = 0; each < blocks && runner.run(samples, samples) == tl::RunStatus::ok; ++each) {
      std::this_thread::sleep_for(period);
    }
    playing = false;
  });
  while (playing) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const tl::ProfileTree so_far = profiler.profile();
    fmt::print("{} blocks, {} late; the LSTM: {}\n", so_far.step_time.steps, so_far.deadline_misses,
               so_far.at("memory").total_time_statistics);
  }
  audio.join();

  const tl::ProfileTree tree = profiler.profile();
  const tl::ProfileTree worst = profiler.worst_run();
  fmt::print("{}\nThe worst run:\n{}", tree, worst);
  return tree.step_time.steps == blocks && worst.step_time.max == tree.step_time.max ? 0 : 1;
}
