// Opens a data file of any supported format: .npy, .npz with one array, IDX or CSV.
#pragma once
#include <filesystem>

#include "tinyml/io/arrays.hpp"
#include "tinyml/io/csv.hpp"

namespace tinyml::io {

/// The whole file. Its first bytes decide the format; any text is read as CSV. Throws FileError.
[[nodiscard]] Tensor read_data(const std::filesystem::path& path, const CsvOptions& csv = {});
/// One element for each entry of the first axis, read as it is needed. Throws FileError.
[[nodiscard]] Dataset stream_data(const std::filesystem::path& path, const CsvOptions& csv = {});

}  // namespace tinyml::io
