// Finds the images or sounds in a folder, in Keras's order.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "io/media/media_formats.hpp"
#include "platform/file.hpp"

namespace tinyml::io {
namespace {

namespace fs = std::filesystem;

struct FolderEntries {
  std::vector<std::string> folders;
  std::vector<std::string> files;
};

/// Also what macOS's archives, Synology's servers and Windows leave behind, which holds files with the right endings.
bool is_hidden_entry(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "$RECYCLE.BIN";
}

/// Sorted. A broken link counts as a file, so that it is named when it is read.
FolderEntries visible_entries(const fs::path& folder) {
  FolderEntries entries;
  std::error_code error;
  for (fs::directory_iterator each(folder, error); !error && each != fs::directory_iterator(); each.increment(error)) {
    std::string name = each->path().filename().string();
    std::error_code broken;
    if (!is_hidden_entry(name))
      (each->is_directory(broken) ? entries.folders : entries.files).push_back(std::move(name));
  }
  if (error) throw FileError("{}: cannot read the folder: {}", folder.string(), error.message());
  std::ranges::sort(entries.folders);
  std::ranges::sort(entries.files);
  return entries;
}

class FolderWalk {
 public:
  FolderWalk(const fs::path& top, bool follow_links) : follow_links_(follow_links) { visit(top); }

  /// Appends the readable files of that kind.
  void collect(MediaKind kind, std::vector<fs::path>& paths) const {
    const std::size_t before = paths.size();
    std::optional<fs::path> unreadable;
    for (const auto& [folder, names] : files_) {
      for (const std::string& name : names) {
        const detail::MediaFormat* const format = detail::media_format_named(name);
        if (format == nullptr || format->kind != kind) continue;
        if (format->readable) paths.push_back(fs::path(folder) / name);
        if (!format->readable && !unreadable) unreadable = fs::path(folder) / name;
      }
    }
    if (paths.size() > before || !unreadable) return;
    const std::string_view wanted = kind == MediaKind::image ? "PNG or JPEG" : "WAV";
    throw FileError("{}: it has no {} file, and the format of '{}' is {}, which is not read; convert the files",
                    files_.begin()->first, wanted, unreadable->string(), detail::media_format_named(*unreadable)->name);
  }

 private:
  void visit(const fs::path& folder) {
    std::string identity = detail::file_identity(folder);
    if (std::ranges::count(above_, identity) != 0) return;  // A link has led back.
    FolderEntries entries = visible_entries(folder);
    files_[folder.string()] = std::move(entries.files);
    above_.push_back(std::move(identity));
    for (const std::string& name : entries.folders) {
      if (std::error_code error; follow_links_ || !fs::is_symlink(folder / name, error)) visit(folder / name);
    }
    above_.pop_back();
  }

  bool follow_links_;
  std::vector<std::string> above_;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace

FolderFiles list_folder(const fs::path& directory, MediaKind kind, const ListFolderOptions& options) {
  FolderFiles found;
  if (!options.classes) {
    if (!options.class_names.empty()) throw ValueError("class_names applies only if the subfolders give the labels");
    FolderWalk(directory, options.follow_links).collect(kind, found.file_paths);
    return found;
  }
  const std::vector<std::string> folders = visible_entries(directory).folders;
  for (const std::string& name : options.class_names) {
    if (std::ranges::count(options.class_names, name) > 1) throw ValueError("class_names has '{}' twice", name);
    if (!std::ranges::binary_search(folders, name)) {
      throw FileError("{}: there is no folder for the class '{}'; it has '{}'", directory.string(), name,
                      fmt::join(folders, "', '"));
    }
  }
  found.class_names = options.class_names.empty() ? folders : options.class_names;
  std::int32_t label = 0;
  for (const std::string& name : found.class_names) {
    FolderWalk(directory / name, options.follow_links).collect(kind, found.file_paths);
    found.labels.resize(found.file_paths.size(), label++);
  }
  return found;
}

}  // namespace tinyml::io
