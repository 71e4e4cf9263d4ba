#include "io/file_set.hpp"

#include <algorithm>
#include <optional>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {

FileSet::FileSet(std::filesystem::path main, std::vector<std::string> part_names)
    : main_(std::move(main)),
      folder_(main_.parent_path()),
      proper_names_(std::move(part_names)),
      first_names_(proper_names_) {
  if (any_exists(proper_names_)) {
    // The old model may be one whose save was killed, and so have interim names itself.
    while (any_exists(interim_names(interim_number_))) ++interim_number_;
    first_names_ = interim_names(interim_number_);
  }
  for (const std::string& name : first_names_) parts_.emplace_back((folder_ / name).string());
}

std::vector<std::string> FileSet::interim_names(int number) const {
  std::vector<std::string> names = proper_names_;
  for (std::string& name : names) name += fmt::format(".new{}", number);
  return names;
}

bool FileSet::any_exists(const std::vector<std::string>& names) const {
  std::error_code error;
  return std::ranges::any_of(names, [&](const std::string& name) { return exists(folder_ / name, error); });
}

void FileSet::remove_all(const std::vector<std::string>& names) const {
  std::error_code ignored;
  for (const std::string& name : names) std::filesystem::remove(folder_ / name, ignored);
}

bool FileSet::link_proper_names() const {
  remove_all(proper_names_);
  for (std::size_t i = 0; i < proper_names_.size(); ++i) {
    std::error_code error;
    std::filesystem::create_hard_link(folder_ / first_names_[i], folder_ / proper_names_[i], error);
    if (error) std::filesystem::copy_file(folder_ / first_names_[i], folder_ / proper_names_[i], error);
    if (error) return false;
  }
  return true;
}

void FileSet::commit(FunctionRef<std::string(const std::vector<std::string>&)> content) {
  AtomicFile proper(main_.string());
  proper.write(content(proper_names_));
  std::optional<AtomicFile> interim;
  if (first_names_ != proper_names_) interim.emplace(main_.string()).write(content(first_names_));
  try {
    for (AtomicFile& part : parts_) part.commit();
    (interim ? *interim : proper).commit();
  } catch (...) {
    remove_all(first_names_);
    throw;
  }
  if (interim) {
    // The new model is in place. If there is no room for a copy of its parts, they keep the names that they have.
    if (!link_proper_names()) return remove_all(proper_names_);
    proper.commit();
  }
  for (int number = 0; number <= interim_number_ || any_exists(interim_names(number)); ++number)
    remove_all(interim_names(number));
}

}  // namespace tinyml::detail
