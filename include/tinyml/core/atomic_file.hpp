// AtomicFile: replaces a file whole, or not at all.
#pragma once
#include <string>
#include <string_view>

namespace tinyml::detail {

/// The content goes to a temporary file beside the target, which takes the target's place on `commit`. Without that
/// call the target stays as it was. A symbolic link is followed, the old file's owner and permissions are kept, and a
/// read-only file is refused. A target that is no regular file, and /dev/stdout, are written directly. Every failure is
/// a FileError that names the target.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  /// If there is no old file, the new one gets the owner and permissions of the file `like`.
  AtomicFile(std::string path, std::string like);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Appends, without a buffer.
  void write(std::string_view bytes);
  /// Where the content goes, for a library that opens files by name. That library must close it before `commit`.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }

  /// Gives the content the target's name, and flushes both to the disk.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string like_;
  std::string target_;     // With links resolved.
  std::string temporary_;  // Equal to `target_` if it is written directly, and once it is committed.
  int descriptor_ = -1;
};

/// Replaces the file with these bytes.
inline void write_whole_file(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

/// The absolute path of the file that writing to `path` would make or replace, with all links followed.
[[nodiscard]] std::string real_path(const std::string& path);

/// Makes a folder and those above it, if they are missing, and flushes their names to the disk. Throws FileError.
void make_folders(const std::string& path);

}  // namespace tinyml::detail
