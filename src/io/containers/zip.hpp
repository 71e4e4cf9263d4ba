// Zip archives, as `.keras` files use them. Errors are FileErrors that name the entry; the caller adds the file's name.
#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/function_ref.hpp"

struct zip;

namespace tinyml::detail {

class ZipReader {
 public:
  [[nodiscard]] static ZipReader open(const std::filesystem::path& path);
  /// The bytes must outlive it.
  [[nodiscard]] static ZipReader open_bytes(std::string_view bytes);

  [[nodiscard]] std::vector<std::string> entries() const;
  /// As the archive states it; `read` holds it to that.
  [[nodiscard]] std::uint64_t size(const std::string& entry) const;
  /// Hands over the entry piece by piece, and throws at the end if its checksum is wrong.
  void read(const std::string& entry, FunctionRef<void(std::string_view)> take) const;

 private:
  explicit ZipReader(::zip* archive);

  std::unique_ptr<::zip, void (*)(::zip*)> archive_;
};

/// An entry to write: `text`, unless it has `pieces` to join.
struct ZipEntry {
  std::string name{};
  std::string text{};
  std::vector<std::string_view> pieces{};
};

/// Writes the entries uncompressed.
void write_zip(const std::filesystem::path& path, std::span<const ZipEntry> entries);

}  // namespace tinyml::detail
