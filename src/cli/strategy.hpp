// The strategy that the flags ask for. MPI is in a module that is loaded only then, so other runs start without it.
#pragma once
#include "commands.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/train/strategy.hpp"

namespace tinyml::cli {

/// Calls `work` with the strategy, and with one seed on all ranks. If it throws, the other ranks hear why.
void run_with_strategy(const RunArguments& run, FunctionRef<void(const Strategy&)> work);

/// Call it before printing a failure. Under a launcher, rank 0 learns of any rank's failure, prints it and exits, and
/// the launcher then ends the others. So these wait for a while, and the job has one message.
void let_rank_0_report();

}  // namespace tinyml::cli
