// Replaces a file so that readers, and a crash at any moment, find either all of the old one or all of the new.
#pragma once
#include <cstddef>
#include <filesystem>
#include <string_view>

namespace tinyml::detail {

/// A temporary file beside the destination, which `commit` puts in its place and the destructor otherwise removes.
/// Fill it with `write`, or let a library write to `temporary_path()`. A symbolic link is followed, and an old file's
/// permissions are kept. Every failure is a FileError that names the destination.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// It exists and starts empty. Whoever opens it must close it before `commit`.
  [[nodiscard]] const std::filesystem::path& temporary_path() const { return temporary_; }
  /// Appends, with no buffer.
  void write(const void* bytes, std::size_t count);
  void write(std::string_view text) { write(text.data(), text.size()); }
  /// Flushes the file to the disk, renames it, and flushes the folder.
  void commit();

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  bool committed_ = false;
};

}  // namespace tinyml::detail
