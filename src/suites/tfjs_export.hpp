// What `--data_root` writes: the models of suite `layers` for TensorFlow.js, and their timings in benchmarks.json.
#pragma once
#include <string>
#include <string_view>

#include "tinyml/model/model.hpp"

namespace tinyml::cli {

/// Without a root, it writes nothing.
class TfjsExport {
 public:
  TfjsExport() = default;
  /// Makes the root. Throws FileError if that cannot be written. `commit_hashes` is an object, which may be empty.
  TfjsExport(std::string root, Config commit_hashes);

  [[nodiscard]] bool wanted() const { return !root_.empty(); }

  /// Empties the model's folder and writes it there, with two rows of the inputs and our outputs for them.
  void write_model(const std::string& name, const Model& model, bool as_graph, TensorSpan inputs) const;
  /// Adds a task, and replaces benchmarks.json.
  void add_task(std::string_view model_name, Config task);

 private:
  std::string root_;
  Config commit_hashes_;
  Config data_ = Config::object();
};

}  // namespace tinyml::cli
