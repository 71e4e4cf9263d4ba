// What several suites share.
#pragma once
#include <cstdint>
#include <filesystem>

#include "tinyml/bench/state.hpp"

namespace tinyml::cli {

/// Sets `exp_per_sec` and `us_per_exp` from the mean time, for the suites that count calls.
void add_call_rates(bench::State& state);

/// A new folder in the system's temporary one, which goes with its content when this does.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] std::filesystem::path file(const char* name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// This process's resident memory, now and at most so far. Both are 0 where the system does not say.
struct ResidentMemory {
  double mebibytes = 0;
  double peak_mebibytes = 0;
};
[[nodiscard]] ResidentMemory resident_memory();

}  // namespace tinyml::cli
