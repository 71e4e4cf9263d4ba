#include "command_files.hpp"

#include <algorithm>

#include "inputs/run_inputs.hpp"
#include "support/ascii.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/io/safetensors.hpp"

namespace tinyml::cli {
namespace {

namespace fs = std::filesystem;

/// Whether they are one file, or one would have to be a folder around the other.
bool paths_collide(const fs::path& a, const fs::path& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  std::error_code error;
  return in_a == a.end() || in_b == b.end() || fs::equivalent(a, b, error);
}

/// Whether a save of `model` may give this name to a shard or to its external data.
bool may_become_part(const fs::path& model, const fs::path& file) {
  const std::string name = file.filename();
  return model.parent_path() == file.parent_path() &&
         (has_ending(model, ".json") ? name.find("-shard") != std::string::npos && name.ends_with(".bin")
                                     : name.starts_with(model.filename().string()) && name.ends_with(".data"));
}

}  // namespace

bool has_ending(const std::string& path, std::string_view lower_case_ending) {
  return detail::lower_cased(path).ends_with(lower_case_ending);
}

void CommandFiles::reads(const std::string& role, const std::string& path) {
  if (!path.empty()) files_.push_back({.role = role, .path = detail::real_path(path)});
}

void CommandFiles::reads_model(const std::string& role, const std::string& path) {
  if (path.empty() || path.starts_with("zoo:")) return;
  const std::vector<fs::path> files = files_of_model(path);
  // An unzipped .keras file has no member that a model could replace.
  const bool whole = files.front().filename() != "config.json" || !fs::is_directory(path);
  files_.push_back({.role = role, .path = detail::real_path(files.front()), .is_model = whole});
  for (const fs::path& part : std::span(files).subspan(1)) reads("a part of " + role, part);
}

void CommandFiles::reads_model(const RunArguments& run) {
  reads_model("the model", run.model);
  reads_weights(run.weights);
}

void CommandFiles::reads_weights(const std::string& path) {
  if (!reads_state_dict(path)) reads_model("--weights", path);
}

bool CommandFiles::reads_state_dict(const std::string& path) {
  const std::vector<fs::path> files = detail::files_of_state_dict(path);
  for (const fs::path& file : files) reads("--weights", file);
  return !files.empty();
}

void CommandFiles::reads_inputs(const InputArguments& inputs) {
  for (const std::string& text : inputs.files) reads("--input", file_of_input_flag(text));
}

void CommandFiles::add_written(const File& file, const std::string& name) {
  if (std::error_code error; name == "/dev/stdout" || name == "/dev/stderr" || fs::is_other(name, error)) return;
  for (const File& other : files_) {
    if (file.is_model && other.is_model && !other.is_written) continue;
    if (std::error_code error;
        !other.is_written && fs::is_directory(other.path, error) && paths_collide(file.path, other.path)) {
      throw UsageError(
          fmt::format("{} '{}' would change the folder of {}; put it elsewhere", file.role, name, other.role));
    }
    if (paths_collide(file.path, other.path) ||
        (other.is_model && other.is_written && may_become_part(other.path, file.path))) {
      throw UsageError(fmt::format("{} '{}' would replace {}; give it another name", file.role, name, other.role));
    }
  }
  files_.push_back(file);
}

void CommandFiles::writes(const std::string& role, const std::string& path) {
  if (!path.empty()) add_written({.role = role, .path = detail::real_path(path), .is_written = true}, path);
}

void CommandFiles::writes_model(const std::string& role, const std::string& path) {
  const std::vector<fs::path> files = files_of_model(fs::is_directory(path) ? path + "/model.json" : path);
  add_written({.role = role, .path = detail::real_path(files.front()), .is_model = true, .is_written = true}, path);
  for (const fs::path& part : std::span(files).subspan(1)) reads("a part of " + role, part);
}

}  // namespace tinyml::cli
