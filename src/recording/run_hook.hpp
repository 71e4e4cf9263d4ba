// How a ProfileContext, which lives in a folder above this one, hears of each run of a graph or a model.
#pragma once
#include <atomic>
#include <memory>

namespace tinyml::detail {

/// Is called as a run begins, and its result is dropped as the run ends. `what` tells graphs apart.
using RunHook = std::shared_ptr<void> (*)(const void* what);

inline constinit std::atomic<RunHook> run_hook = nullptr;

[[nodiscard]] inline std::shared_ptr<void> observe_run(const void* what) {
  const RunHook hook = run_hook.load(std::memory_order_acquire);
  return hook == nullptr ? nullptr : hook(what);
}

}  // namespace tinyml::detail
