// Counts the test program's uses of the heap, on any thread.
#pragma once
#include <cstdint>

#include "tinyml/core/function_ref.hpp"

namespace tinyml::testing {

/// The calls of `operator new` during `work`, and the blocks that the library's allocator took from the system.
[[nodiscard]] std::int64_t heap_allocations_in(FunctionRef<void()> work);

}  // namespace tinyml::testing
