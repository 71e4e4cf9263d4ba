// Starts ranks on this machine alone, joined by shared memory or the loopback interface.
#pragma once
#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "support/temp_directory.hpp"

namespace tinyml::testing {

struct Job {
  int status;
  std::string output;  ///< Standard output and error of all ranks.

  /// It failed by itself, and was not ended for hanging.
  [[nodiscard]] bool failed() const { return status != 0 && status != 124; }
  [[nodiscard]] int count(std::string_view text) const {
    int found = 0;
    for (std::size_t at = output.find(text); at != std::string::npos; at = output.find(text, at + 1)) ++found;
    return found;
  }
};

/// Runs a command line on so many ranks, in the folder. `transport` is "vader" for shared memory, or "tcp".
[[nodiscard]] inline Job mpirun(const TempDirectory& folder, int ranks, const std::string& command,
                                std::string_view transport = "vader") {
  const std::string line = fmt::format(
      "cd '{}' && OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
      "OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,{} "
      "OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo "
      "OMPI_MCA_odls_base_sigkill_timeout=0 HWLOC_COMPONENTS=-gl ASAN_OPTIONS=detect_leaks=0 "
      "timeout 300 mpirun -n {} {} >job.log 2>&1 </dev/null",
      folder.path().string(), transport, ranks, command);
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(folder.file("job.log"))};
}

}  // namespace tinyml::testing
