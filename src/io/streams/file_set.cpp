#include "io/streams/file_set.hpp"

#include <algorithm>
#include <optional>

#include "io/streams/byte_stream.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view interim_mark = ".new";

std::string without_interim_mark(const std::string& name) {
  const std::string_view stem = std::string_view(name).substr(0, name.find_last_not_of("0123456789") + 1);
  return stem.ends_with(interim_mark) ? name.substr(0, stem.size() - interim_mark.size()) : name;
}

std::vector<std::string> names_or_none(const fs::path& main, PartNames names_in) try {
  std::error_code error;
  return fs::is_regular_file(main, error) ? names_in(main) : std::vector<std::string>();
} catch (const Error&) {
  return {};
}

}  // namespace

std::vector<fs::path> parts_of(const fs::path& main, PartNames names_in) {
  std::vector<fs::path> parts;
  for (const std::string& name : names_or_none(main, names_in)) {
    try {
      parts.push_back(file_beside(main, name));
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): what lies outside its folder is no part of a model.
    }
  }
  return parts;
}

FileSet::FileSet(const fs::path& main, PartNames names_in,
                 FunctionRef<std::vector<std::string>(const fs::path&, int)> propose)
    : main_(main), real_main_(real_path(main)), names_in_(names_in), proper_names_(propose(main, 0)) {
  if (proper_names_.empty()) return;
  find_own_parts();
  const Paths named_after_link = existing(proper_names_);
  if (named_after_link.empty() || !std::ranges::includes(own_, named_after_link))
    proper_names_ = propose(real_main_, 0);
  for (int attempt = 1; !std::ranges::includes(own_, existing(proper_names_)); ++attempt)
    proper_names_ = propose(real_main_, attempt);
  for (const fs::path& part : existing(proper_names_)) const AtomicFile trial(part);

  // The old model may be one whose save was killed, and so have interim names itself.
  first_names_ = proper_names_;
  for (int number = 0; !existing(first_names_).empty(); ++number) first_names_ = interim_names(number);
  for (std::size_t i = 0; i < first_names_.size(); ++i) {
    const Paths old = existing({proper_names_[i]});
    const fs::path& like = !old.empty() ? *old.begin() : !own_.empty() ? *own_.begin() : real_main_;
    parts_.emplace_back(real_main_.parent_path() / first_names_[i], like);
  }
}

void FileSet::find_own_parts() {
  Paths folders{real_main_.parent_path(), real_path(fs::absolute(main_).parent_path())};
  for (const fs::path& way : Paths{main_, real_main_}) {
    for (const fs::path& part : parts_of(way, names_in_)) {
      for (const fs::path& real : Paths{real_path(part), real_path(without_interim_mark(part))}) {
        if (std::error_code error; fs::is_regular_file(real, error)) own_.insert(real);
        folders.insert(real.parent_path());
      }
      if (std::error_code error; fs::is_symlink(part, error)) linked_.insert(real_path(part));
    }
  }
  if (own_.empty() && leftovers().empty()) return;

  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      if (entry->path().filename().string().starts_with(".tinyml-")) continue;  // Left by a save that was killed.
      for (const std::string& name : names_or_none(entry->path(), names_in_)) {
        const fs::path other = real_path(entry->path());
        if (other != real_main_) shared_.insert({real_path(folder / name), real_path(other.parent_path() / name)});
      }
    }
  }
  std::erase_if(own_, [&](const fs::path& part) { return shared_.contains(part); });
}

FileSet::Paths FileSet::existing(const std::vector<std::string>& names) const {
  Paths found;
  for (const std::string& name : names) {
    for (const fs::path& place : {main_.parent_path() / name, real_main_.parent_path() / name}) {
      if (std::error_code error; fs::exists(fs::symlink_status(place, error))) found.insert(real_path(place));
    }
  }
  return found;
}

std::vector<std::string> FileSet::interim_names(int number) const {
  std::vector<std::string> names = proper_names_;
  for (std::string& name : names) name += fmt::format("{}{}", interim_mark, number);
  return names;
}

FileSet::Paths FileSet::leftovers() const {
  Paths found;
  // The first number is free again once a later save has come as far as tidying up.
  for (int number = 0; number < 2 || !existing(interim_names(number)).empty(); ++number)
    found.merge(existing(interim_names(number)));
  return found;
}

void FileSet::take_proper_names() const {
  for (std::size_t i = 0; i < proper_names_.size(); ++i) {
    const fs::path written = real_main_.parent_path() / first_names_[i];
    Paths places = existing({proper_names_[i]});
    if (places.empty()) places = {real_main_.parent_path() / proper_names_[i]};
    for (const fs::path& place : places) {
      AtomicFile file(place, written);
      std::error_code error;
      fs::remove(file.temporary_path(), error);
      fs::create_hard_link(written, file.temporary_path(), error);
      if (error) fs::copy_file(written, file.temporary_path(), error);
      if (error) throw FileError("cannot write '{}': {}", place.string(), error.message());
      file.commit();
    }
  }
}

void FileSet::remove_unused(Paths candidates, const std::vector<std::string>& used) const {
  for (const fs::path& path : existing(used)) candidates.erase(path);
  for (const fs::path& path : candidates) {
    std::error_code ignored;
    const bool writable = (fs::status(path, ignored).permissions() & fs::perms::owner_write) != fs::perms::none;
    if (writable && !shared_.contains(path) && !linked_.contains(path)) fs::remove(path, ignored);
  }
}

void FileSet::commit(FunctionRef<std::string(const std::vector<std::string>&)> content) {
  AtomicFile proper(main_.string());
  proper.write(content(proper_names_));
  if (parts_.empty()) return proper.commit();
  std::optional<AtomicFile> interim;
  if (first_names_ != proper_names_) interim.emplace(main_.string()).write(content(first_names_));
  // A commit can also fail after its rename, when the folder is flushed.
  const auto in_place = [&](const AtomicFile& file) { return file.temporary_path() == real_main_; };
  AtomicFile& first = interim ? *interim : proper;
  try {
    for (AtomicFile& part : parts_) part.commit();
    first.commit();
  } catch (...) {
    if (!in_place(first)) remove_unused(existing(first_names_), {});
    throw;
  }
  if (interim) {
    try {
      take_proper_names();
      proper.commit();
    } catch (const FileError&) {
      if (in_place(proper)) throw;
      // The new model is whole. Without room for a copy of its parts, they keep the names that they have.
      own_.merge(existing(proper_names_));
      return remove_unused(own_, first_names_);
    }
  }
  own_.merge(existing(first_names_));
  own_.merge(leftovers());
  remove_unused(own_, proper_names_);
}

}  // namespace tinyml::detail
