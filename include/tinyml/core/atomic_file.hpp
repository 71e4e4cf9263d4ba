// AtomicFile: replaces a file whole, or not at all.
#pragma once
#include <string>
#include <string_view>

namespace tinyml {

/// The content goes to a temporary file beside the target, which takes the target's place on `commit`. Without that
/// call the target stays as it was. A symbolic link is followed, and the old file's permissions are kept. A target that
/// is no regular file, such as /dev/stdout, is written directly. Every failure is a FileError that names the target.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Appends, without a buffer.
  void write(std::string_view bytes);
  /// Where the content goes, for a library that opens files by name. That library must close it before `commit`.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }

  /// Flushes the content to the disk, and gives it the target's name.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;     // With links resolved.
  std::string temporary_;  // Equal to `target_` if it is written directly, and once it is committed.
  int descriptor_ = -1;
};

}  // namespace tinyml
