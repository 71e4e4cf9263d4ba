// Process-wide settings: threads, which kernels run, and on which instruction set.
// Change them only while no other thread is inside the library. Compiled functions adapt on their next call.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tinyml {

/// Threads that work on one op, the caller included. By default, the processors that the affinity mask and the cgroup
/// quota allow.
[[nodiscard]] int num_threads();
/// 1 starts no thread, and 0 restores the default. Throws ValueError for a count below 0 or above 1024.
void set_num_threads(int count);

enum class Kernels : std::uint8_t {
  tuned,      ///< The fast kernel of each op that has one.
  reference,  ///< Each op's plain xtensor implementation, and no graph pass but dead code: slow, and obviously right.
};

[[nodiscard]] Kernels active_kernels();
void set_kernels(Kernels kernels);

/// The instruction sets that both this processor and this build have, best first: "avx512", "avx2", "sse4", "neon",
/// "portable".
[[nodiscard]] std::vector<std::string> instruction_sets();
/// The one that the tuned kernels use; by default the best.
[[nodiscard]] std::string instruction_set();
/// Throws ValueError unless `name` is one of `instruction_sets()`.
void set_instruction_set(std::string_view name);

}  // namespace tinyml
