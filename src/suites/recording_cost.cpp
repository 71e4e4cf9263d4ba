#include "suites/recording_cost.hpp"

#include <algorithm>
#include <chrono>

namespace tinyml::cli {

double seconds_for(FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

RecordingCost measure_recording(FunctionRef<void()> work, Profiler& profiler, std::int64_t rounds) {
  std::vector<double> plain, recorded, idle, walls, accounted;
  for (std::int64_t round = 0; round < rounds; ++round) {
    if (round % 2 == 0) plain.push_back(seconds_for(work));
    walls.push_back(seconds_for([&] {
      const Profiler::Step step = profiler.record();
      work();
    }));
    const double after = seconds_for(work);
    if (round % 2 == 1) plain.push_back(seconds_for(work));
    recorded.push_back(walls.back() - plain.back());
    idle.push_back(after - plain.back());
  }
  const std::vector<std::int64_t> steps = profiler.steps();
  for (std::size_t back = 1; back <= std::min<std::size_t>({steps.size(), walls.size(), 25}); ++back) {
    const ProfileTree tree = profiler.profile(View::scope, {.step = steps[steps.size() - back], .max_depth = 1});
    accounted.push_back(std::chrono::duration<double>(tree.root.total.exec_time).count() / walls[walls.size() - back]);
  }
  return {median_of(plain), median_of(recorded), median_of(idle), median_of(accounted)};
}

}  // namespace tinyml::cli
