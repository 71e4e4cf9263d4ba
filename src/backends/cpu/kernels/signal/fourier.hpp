// The fast Fourier transform of the rows of a contiguous float32 or float64 array.
#pragma once
#include <cstdint>

#include "ops/signal/fourier_op.hpp"

namespace tinyml::kernels {

[[nodiscard]] std::int64_t fourier_scratch_bytes(const detail::Fourier& op, const TensorSpec& input, Workers workers);

void fourier(const detail::Fourier& op, const KernelCall& call);

}  // namespace tinyml::kernels
