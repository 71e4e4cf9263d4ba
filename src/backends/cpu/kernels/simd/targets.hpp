// Chooses the instruction sets that kernels are compiled for, and picks one at run time.
#pragma once

// Each target adds to the build time and the size of the library, and these would run no faster than a neighbour.
// Kernels also need the vector length at compile time, which rules out SVE and RVV.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR | TINYML_BASELINE_TARGETS))
#endif
#if defined(__aarch64__)
#define TINYML_BASELINE_TARGETS (HWY_NEON << 1)  // NEON without AES, in the versions of Highway that have it.
#else
#define TINYML_BASELINE_TARGETS 0
#endif

#include <hwy/targets.h>

#include <cstddef>

namespace tinyml::kernels {

/// The active instruction set's place in Highway's dispatch tables. It is ours rather than Highway's own choice, so
/// that `set_instruction_set` leaves a host that also uses Highway alone.
[[nodiscard]] std::size_t dispatch_index();

}  // namespace tinyml::kernels

#if (HWY_TARGETS & (HWY_TARGETS - 1)) == 0
#define TINYML_DISPATCH(function) HWY_STATIC_DISPATCH(function)
#else
#define TINYML_DISPATCH(function) (*HWY_DISPATCH_TABLE(function)[::tinyml::kernels::dispatch_index()])
#endif
