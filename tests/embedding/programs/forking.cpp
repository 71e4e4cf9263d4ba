// The child of a `fork` can predict and exit, whatever the parent's other threads were predicting.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <stop_token>
#include <thread>

#include "embedding/models.hpp"
#include "embedding/programs/expect.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/runtime.hpp"

using namespace tinyml;
using testing::expect;

int main() {
  set_num_threads(3);
  const Model model = testing::sample_dense_model();
  const float expected = model(ones({1, 100})).item<float>();
  const auto predicts = [&](std::int64_t batch) {
    const std::vector<float> y = model.predict_on_batch(ones({batch, 100})).to_vector<float>();
    return std::ranges::all_of(y, [&](float value) { return std::abs(value - expected) < 1e-4f; });
  };
  // One keeps the allocator and the weights' locks busy, and the other is always tracing, or using the pool.
  const std::jthread small([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) expect(predicts(1), "the parent to go on predicting");
  });
  const std::jthread varied([&](const std::stop_token& stop) {
    for (std::int64_t i = 0; !stop.stop_requested(); ++i) expect(predicts(100 + i % 40), "the parent to go on tracing");
  });

  for (int round = 0; round < 100; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(120);  // A deadlock ends as a failure.
      expect(predicts(1) && predicts(300), "the child to predict");
      std::exit(0);
    }
    int status = -1;
    expect(waitpid(child, &status, 0) == child && status == 0, "the child to exit cleanly");
  }
}
