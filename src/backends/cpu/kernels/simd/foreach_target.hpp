// Compiles the source that includes it once for each instruction set, so it has no include guard. A kernel starts:
//
//   #define HWY_TARGET_INCLUDE "backends/cpu/kernels/arrays/example.cpp"
//   #include "backends/cpu/kernels/simd/foreach_target.hpp"
//
// and under `#if HWY_ONCE` it has `HWY_EXPORT(example_loop);` and calls `TINYML_DISPATCH(example_loop)(...)`.
#include "backends/cpu/kernels/simd/targets.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace tinyml::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
}
