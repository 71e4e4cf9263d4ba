// Tells the formats of images and sounds apart, also those that cannot be read, and opens their files.
#pragma once
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "tinyml/io/media.hpp"

namespace tinyml::detail {

struct MediaFormat {
  std::string_view name;
  io::MediaKind kind;
  bool readable;
  std::string_view endings;  ///< In lower case, each followed by a space.
  bool (*starts)(std::string_view bytes);
};

/// Null if there is none with this file's ending.
[[nodiscard]] const MediaFormat* media_format_named(const std::filesystem::path& path);

/// The readable format of this kind that the bytes start as. Otherwise it throws a FileError that says what they are.
const MediaFormat& require_media_format(std::string_view bytes, io::MediaKind kind);

/// The whole file, once its start has passed `require_media_format`.
[[nodiscard]] std::string read_media_file(const std::filesystem::path& path, io::MediaKind kind);

/// Calls `read`, and puts `name` before the message of its FileError.
template <typename Read>
auto naming_file(const std::string& name, const Read& read) {
  try {
    return read();
  } catch (const FileError& error) {
    throw FileError("{}: {}", name, error.message());
  }
}

[[nodiscard]] inline std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace tinyml::detail
