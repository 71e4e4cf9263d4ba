// What the system says of this process's threads.
#pragma once
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace tinyml::testing {

/// The state and the counts of context switches of each thread with this name; of all threads for an empty one.
inline std::vector<std::string> thread_activity(std::string_view name = {}) {
  std::vector<std::string> threads;
  for (const std::filesystem::directory_entry& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string line;
    if (!std::getline(status, line) || (!name.empty() && line != "Name:\t" + std::string(name))) continue;
    std::string& activity = threads.emplace_back();
    while (std::getline(status, line)) {
      if (line.starts_with("State:") || line.find("ctxt_switches") != std::string::npos) activity += line;
    }
  }
  return threads;
}

/// Whether `condition` comes to hold. Only a failure takes long, so a busy machine changes nothing.
template <typename Condition>
bool eventually(const Condition& condition) {
  for (int attempt = 0; attempt < 500; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(attempt / 10));
  }
  return false;
}

}  // namespace tinyml::testing
