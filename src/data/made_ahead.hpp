// An element that one thread makes for another.
#pragma once
#include <memory>
#include <optional>

#include "recording/recording.hpp"
#include "tinyml/data/dataset.hpp"

namespace tinyml::detail {

/// The record of its making goes with it, and so into the step that uses it.
struct MadeAhead {
  Example example;
  std::shared_ptr<const RunLog> log;

  /// Gives what `work(example)` gives, and records it if any profiler is recording.
  template <typename Work>
  bool make(const Work& work) {
    log = nullptr;
    const std::optional<RecordedValues> values = Recording::Interest::of_all();
    if (!values) return work(example);
    Recording recording(*values);
    const auto finish = [&] { log = std::make_shared<const RunLog>(recording.finish()); };
    try {
      const bool found = work(example);
      finish();
      return found;
    } catch (...) {
      finish();
      throw;
    }
  }

  /// For the thread that takes the element.
  static void hand_over(const std::shared_ptr<const RunLog>& record) {
    Recording* const recording = modes().recording;
    if (recording != nullptr && record != nullptr) recording->add_background(record);
  }
};

}  // namespace tinyml::detail
