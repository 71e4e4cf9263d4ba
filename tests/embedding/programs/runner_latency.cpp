// A benchmark: the median and the tail of 100,000 single calls of a Runner, each timed by itself.
#include <algorithm>
#include <chrono>

#include "embedding/models.hpp"
#include "embedding/programs/expect.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/host.hpp"
#include "tinyml/model/runner.hpp"

using namespace tinyml;

namespace {

void report(std::string_view name, FunctionRef<void()> call) {
  std::vector<double> times(100'000);
  for (double& time : times) {
    const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    call();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  fmt::print("{:<26}{:>10.2f}{:>10.2f}\n", name, times[times.size() / 2], times[times.size() * 999 / 1000]);
}

}  // namespace

int main() {
  stop_blas_threads();
  std::vector<testing::SampleModel> samples = testing::sample_models();
  samples.push_back({"dense, denormal weights", testing::sample_dense_model(), {1, 100}});
  for (const Variable& weight : samples.back().model.weights()) weight.assign(full(weight.shape(), 1e-40));

  fmt::print("{:<26}{:>10}{:>10}\n", "microseconds", "median", "99.9%");
  report("the clock alone", [] {});
  for (const testing::SampleModel& sample : samples) {
    Runner runner(sample.model, sample.input, {.streaming = sample.streams});
    const Tensor x = ones(sample.input, runner.input_specs().front().dtype);
    const InputBuffer input(x.view().pointer, static_cast<std::size_t>(x.size()), x.dtype());
    std::vector<float> y(static_cast<std::size_t>(runner.output_specs().front().size()));
    report(sample.name, [&] { testing::expect(runner.run(input, y) == RunStatus::ok, "each run to succeed"); });
  }
}
