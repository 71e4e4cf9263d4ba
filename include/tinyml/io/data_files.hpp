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
/// Like `stream_data`, but each pass shuffles the whole file, without loading it into memory. The order depends only on
/// `seed`, the pass and the number of elements, so files of inputs and labels that have the same seed stay paired.
/// A plain .npy or IDX file is read in place. Any other is first unpacked into a temporary file in TMPDIR or /var/tmp.
[[nodiscard]] Dataset stream_shuffled(const std::filesystem::path& path, std::int64_t seed, const CsvOptions& csv = {});
/// The int64 scalars 0, 1, ..., count - 1, in the order that `stream_shuffled` gives so many elements with this seed.
[[nodiscard]] Dataset shuffled_range(std::int64_t count, std::int64_t seed);

}  // namespace tinyml::io

namespace tinyml::detail {

/// Whether `read_data` takes it for CSV.
[[nodiscard]] bool is_csv_file(const std::filesystem::path& path);
/// The fields of each column that the options leave out.
[[nodiscard]] std::vector<std::vector<std::string>> read_unchosen_csv_columns(const std::filesystem::path& path,
                                                                              const io::CsvOptions& options);

}  // namespace tinyml::detail
