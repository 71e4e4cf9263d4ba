// Resampling along one axis. The lanes hold the axes after it: a whole row of the image, or one pixel's channels.
#include "backends/cpu/kernels/image/resample.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/image/resample.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/lane_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

// `rows` counts through the output's first two axes.
void resample_rows(const ResampleProblem& problem, const float* x, IndexRange rows, float* y) {
  const std::int64_t inner = problem.inner;
  std::int64_t output = rows.begin % problem.outputs;
  const float* source = x + rows.begin / problem.outputs * problem.inputs * inner;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const ResampleTap* first = problem.taps + problem.starts[output];
    const ResampleTap* last = problem.taps + problem.starts[output + 1];
    lane_loops::for_lanes(inner, [&](auto d, std::int64_t i) HWY_ATTR {
      auto total = hn::Zero(d);
      for (const ResampleTap* tap = first; tap != last; ++tap) {
        const auto weight = hn::Set(d, static_cast<float>(tap->weight));
        total = hn::MulAdd(hn::LoadU(d, source + tap->index * inner + i), weight, total);
      }
      hn::StoreU(total, d, y + row * inner + i);
    });
    if (++output == problem.outputs) {
      output = 0;
      source += problem.inputs * inner;
    }
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(resample_rows);

void resample(const ResampleProblem& problem, const float* x, float* y, Workers workers) {
  const double taps = static_cast<double>(problem.starts[problem.outputs]) / static_cast<double>(problem.outputs);
  workers.for_ranges(problem.outer * problem.outputs, (1 + taps) * (2 + 0.05 * static_cast<double>(problem.inner)),
                     [&](IndexRange rows) { TINYML_DISPATCH(resample_rows)(problem, x, rows, y); });
}

}  // namespace tinyml::kernels
#endif
