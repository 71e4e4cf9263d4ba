// What the first bytes and the name of a file say about its kind. None of it needs the library that reads the file.
#pragma once
#include <filesystem>
#include <string>
#include <string_view>

#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {

/// Gives up to 256 bytes of a file, from an offset on.
using BytesAt = FunctionRef<std::string(std::size_t offset)>;
/// Empty if the file cannot be read.
[[nodiscard]] std::string bytes_at(const std::filesystem::path& path, std::size_t offset);
[[nodiscard]] std::string bytes_at(std::string_view bytes, std::size_t offset);

[[nodiscard]] inline bool is_zip_signature(std::string_view start) { return start.starts_with("PK\3\4"); }
[[nodiscard]] inline bool is_hdf5_signature(std::string_view start) { return start.starts_with("\x89HDF\r\n\x1a\n"); }
/// HDF5 starts at byte 0, or after a user block of 512, 1,024, 2,048 or more bytes, which may hold anything.
[[nodiscard]] bool holds_hdf5(BytesAt file);

/// Whatever the case of its letters; `ending` is in lower case.
[[nodiscard]] bool has_ending(const std::filesystem::path& path, std::string_view ending);

/// Up to `most` bytes. Throws FileError if the file cannot be read.
[[nodiscard]] std::string start_of_file(const std::filesystem::path& path, std::uint64_t most);

/// These throw a FileError that says what the file is, in place of a model.
[[noreturn]] void refuse_unknown_content(std::string_view start);
[[noreturn]] void refuse_pytorch_file();

}  // namespace tinyml::detail
