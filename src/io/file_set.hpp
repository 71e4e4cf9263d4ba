// Replaces a model that is several files, so that at every moment its main file names whole parts of its own.
#pragma once
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {

/// Only one rename is atomic. So where the old model has parts of the same names, the new one first takes its place
/// with parts named "NAME.new0", and then moves to the proper names. Every failure is a FileError.
class FileSet {
 public:
  /// The parts are beside `main`.
  FileSet(std::filesystem::path main, std::vector<std::string> part_names);

  [[nodiscard]] AtomicFile& part(std::size_t index) { return parts_[index]; }

  /// `content` gives the bytes of the main file, for parts of the given names.
  void commit(FunctionRef<std::string(const std::vector<std::string>& part_names)> content);

 private:
  [[nodiscard]] std::vector<std::string> interim_names(int number) const;
  [[nodiscard]] bool any_exists(const std::vector<std::string>& names) const;
  void remove_all(const std::vector<std::string>& names) const;
  [[nodiscard]] bool link_proper_names() const;

  std::filesystem::path main_;
  std::filesystem::path folder_;
  std::vector<std::string> proper_names_;
  std::vector<std::string> first_names_;  // Those under which the parts are written.
  int interim_number_ = 0;
  std::deque<AtomicFile> parts_;
};

}  // namespace tinyml::detail
