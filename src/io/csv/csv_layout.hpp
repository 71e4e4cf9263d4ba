// What the options leave open about a CSV file: where its table starts, its header, its delimiter and decimal mark.
#pragma once
#include "io/csv/csv_table.hpp"

namespace tinyml::detail {

/// Looks at as much of the file as it takes. Throws FileError, naming the option that settles it, if the file can be
/// read in two ways; and ValueError for options that contradict each other.
[[nodiscard]] CsvLayout find_csv_layout(const std::filesystem::path& path, const io::CsvOptions& options);

}  // namespace tinyml::detail
