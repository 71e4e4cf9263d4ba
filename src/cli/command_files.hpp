// The files that a command reads and writes, so that it can refuse, before any work, to write one over another.
#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "commands.hpp"

namespace tinyml::cli {

/// Each file comes with its `role`, the flag or argument that names it. An empty path is no file. Name all that is read
/// first. The functions for writing throw UsageError for a file that has another role, under any name.
class CommandFiles {
 public:
  void reads(const std::string& role, const std::string& path);
  /// With its shards or external data.
  void reads_model(const std::string& role, const std::string& path);
  /// The model and its --weights.
  void reads_model(const RunArguments& run);
  void reads_weights(const std::string& path);
  /// Returns whether these are PyTorch's weights, which no output may replace.
  bool reads_state_dict(const std::string& path);
  void reads_inputs(const InputArguments& inputs);

  /// A file, or a folder that is replaced whole.
  void writes(const std::string& role, const std::string& path);
  /// It may replace a model that is read.
  void writes_model(const std::string& role, const std::string& path);

 private:
  struct File {
    std::string role{};
    std::filesystem::path path{};  // With all links followed.
    bool is_model = false;         // The main file of one.
    bool is_written = false;
  };

  void add_written(const File& file, const std::string& name);

  std::vector<File> files_;
};

/// Whatever the case of its letters.
[[nodiscard]] bool has_ending(const std::string& path, std::string_view lower_case_ending);

}  // namespace tinyml::cli
