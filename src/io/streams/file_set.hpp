// Replaces a model that is several files, so that at every moment its main file names whole parts of its own.
#pragma once
#include <deque>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {

/// The names by which a file refers to its parts. It gives none, or throws an Error, for a file of another format.
using PartNames = std::vector<std::string> (*)(const std::filesystem::path& main);

/// Where the parts of a model are. None if the file cannot be read as one.
[[nodiscard]] std::vector<std::filesystem::path> parts_of(const std::filesystem::path& main, PartNames names_in);

/// It replaces or removes only those parts that the old model names and no other model beside it does.
///
/// Only one rename is atomic. So where the old model has parts of the same names, the new one first takes its place
/// with parts named "NAME.new0", and then moves to the proper names. Every failure is a FileError.
class FileSet {
 public:
  /// The parts go beside the file that `main` leads to. `propose` is given the name of either, and 0, 1, 2 and so on,
  /// until none of the names that it returns is taken.
  FileSet(const std::filesystem::path& main, PartNames names_in,
          FunctionRef<std::vector<std::string>(const std::filesystem::path& main, int attempt)> propose);

  [[nodiscard]] AtomicFile& part(std::size_t index) { return parts_[index]; }

  /// `content` gives the bytes of the main file, for parts of the given names.
  void commit(FunctionRef<std::string(const std::vector<std::string>& part_names)> content);

 private:
  using Paths = std::set<std::filesystem::path>;

  void find_own_parts();
  /// The files that a name leads to, from the folder of the link and from that of the main file.
  [[nodiscard]] Paths existing(const std::vector<std::string>& names) const;
  [[nodiscard]] std::vector<std::string> interim_names(int number) const;
  /// Interim parts of saves that were killed.
  [[nodiscard]] Paths leftovers() const;
  void take_proper_names() const;
  void remove_unused(Paths candidates, const std::vector<std::string>& used) const;

  std::filesystem::path main_;
  std::filesystem::path real_main_;
  PartNames names_in_;
  Paths own_;     // Of the old model alone.
  Paths shared_;  // Of other models.
  Paths linked_;  // Those that a link leads to, which are never removed.
  std::vector<std::string> proper_names_;
  std::vector<std::string> first_names_;  // Those under which the parts are written.
  std::deque<AtomicFile> parts_;
};

}  // namespace tinyml::detail
