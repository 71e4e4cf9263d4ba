// Files and temporary folders, for what `std::filesystem` and the standard streams cannot do.
#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tinyml::detail {

/// An open file, without a buffer. Each failure is a FileError that reads "<failure>: <the system's reason>".
class File {
 public:
  enum class Mode : std::uint8_t {
    read,
    write,      ///< Makes the file if it is missing, and keeps its content.
    append,     ///< The same, and `write` goes to its end.
    temporary,  ///< A new file in the folder `path`, which is removed with this object.
    nameless    ///< The same without a name, so that it is gone however the process ends.
  };

  File(std::filesystem::path path, Mode mode, std::string failure);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void set_failure(std::string failure) { failure_ = std::move(failure); }
  /// None unless it is a regular file.
  [[nodiscard]] std::optional<std::int64_t> size() const;

  /// Fills `destination`, unless the end comes first. Returns how many bytes it read.
  std::size_t read_at(std::int64_t position, void* destination, std::size_t count) const;
  /// At `position`, or else after the last such write.
  void write(std::string_view bytes, std::optional<std::int64_t> position = std::nullopt) const;
  void resize(std::int64_t bytes) const;
  /// Grows the file to this size, and fails if the disk has no room.
  void allocate(std::int64_t bytes) const;
  /// Keeps room for this size without growing the file, where the system can.
  void reserve(std::int64_t bytes) const;
  /// Has the system begin to write this range to the disk, where it can.
  void start_flushing(std::int64_t begin, std::int64_t end) const;

  /// Unlike the destructor, it reports a write that fails only now.
  void close();
  /// The C library's descriptor, for a library that takes one. If that will close it, call `release`.
  [[nodiscard]] int descriptor() const { return descriptor_; }
  void release() { descriptor_ = -1; }

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  Mode mode_;
  std::string failure_;
  int descriptor_ = -1;
};

/// A new folder in the system's temporary one, which is removed with its content when this is destroyed.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] std::filesystem::path file(const char* name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// The folder for large temporary files: the user's choice, or else one that is not kept in memory.
[[nodiscard]] std::filesystem::path spill_folder();

/// A text that is the same for all names of one file; empty if there is no such file.
[[nodiscard]] std::string file_identity(const std::filesystem::path& path);

}  // namespace tinyml::detail
