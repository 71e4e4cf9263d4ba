#include "strategy.hpp"

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "models.hpp"
#include "platform/modules.hpp"
#include "support/ascii.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/distribute/communicator.hpp"
#include "tinyml/ops/random.hpp"

// Where the module is installed, from the program's own folder.
#ifndef TINYML_MODULE_FOLDER
#define TINYML_MODULE_FOLDER "../lib/tinyml"
#endif

namespace tinyml::cli {
namespace {

std::shared_ptr<distribute::Communicator> load_mpi_world() {
  std::filesystem::path file = detail::program_folder() / "tinyml-mpi.so";
  if (!std::filesystem::exists(file)) file = detail::program_folder() / TINYML_MODULE_FOLDER / file.filename();
  void* entry = nullptr;
  try {
    entry = detail::load_function(file, distribute::mpi_world_symbol);
  } catch (const FileError& error) {
    throw StateError("multi_worker_mirrored needs the module that tinyml has if it is built with MPI: {}",
                     error.message());
  }
  std::shared_ptr<distribute::Communicator> world;
  reinterpret_cast<distribute::MpiWorldFunction*>(entry)(world);
  return world;
}

Strategy strategy_from_flags(const RunArguments& run) {
  const bool needs_mpi = detail::lower_cased(run.strategy) == "multi_worker_mirrored";
  const StrategyOptions options{.name = run.strategy, .num_devices = run.num_devices};
  return as_usage([&] { return Strategy(options, needs_mpi ? load_mpi_world() : nullptr); });
}

}  // namespace

void run_with_strategy(const RunArguments& run, FunctionRef<void(const Strategy&)> work) {
  const Strategy strategy = strategy_from_flags(run);
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    const char* const size = std::getenv(name);
    if (size == nullptr || std::string_view(size) == "1" || strategy.num_ranks() > 1) continue;
    print_warning(
        fmt::format("each of the {} processes works alone; --strategy multi_worker_mirrored joins them", size));
    break;
  }
  try {
    // The ranks must shuffle alike. `--seed` has given them one seed already.
    if (strategy.num_ranks() > 1 && !run.seeded) {
      const Variable seed(scalar(random::make_seed()));
      strategy.broadcast({seed});
      set_seed(seed.value().item<std::int64_t>());
    }
    work(strategy);
  } catch (const std::exception& error) {
    strategy.fail(error.what());
    throw;
  }
}

void let_rank_0_report() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    const char* const rank = std::getenv(name);
    if (rank == nullptr) continue;
    if (std::string_view(rank) != "0") std::this_thread::sleep_for(std::chrono::seconds(5));
    return;
  }
}

}  // namespace tinyml::cli
