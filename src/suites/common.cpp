#include "suites/common.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>

#include "tinyml/core/error.hpp"

namespace tinyml::cli {

void add_call_rates(bench::State& state) {
  const double seconds = state.result().mean_time.count();
  state.set_counter("exp_per_sec", std::round(1e3 / seconds) / 1e3);
  state.set_counter("us_per_exp", std::round(1e9 * seconds) / 1e3);
}

ScratchFolder::ScratchFolder() {
  std::string name = (std::filesystem::temp_directory_path() / "tinyml-bench-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw FileError("cannot make the temporary folder '{}'", name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ResidentMemory resident_memory() {
  ResidentMemory memory;
  std::ifstream status("/proc/self/status");
  for (std::string key; status >> key;) {
    if (key == "VmRSS:") status >> memory.mebibytes;
    if (key == "VmHWM:") status >> memory.peak_mebibytes;
  }
  return {memory.mebibytes / 1024, memory.peak_mebibytes / 1024};
}

}  // namespace tinyml::cli
