// A scratch folder for one test.
#pragma once
#include <filesystem>
#include <string>
#include <string_view>

namespace tinyml::testing {

/// A new empty folder, removed with all that it holds when this goes.
class TempDirectory {
 public:
  TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The path of a file in it.
  [[nodiscard]] std::string file(std::string_view name) const { return (path_ / name).string(); }
  /// Writes a file in it, and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

/// All bytes of a file. Throws if it cannot be opened.
[[nodiscard]] std::string read_file(const std::filesystem::path& path);

}  // namespace tinyml::testing
