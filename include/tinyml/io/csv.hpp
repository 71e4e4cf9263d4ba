// Tables of numbers in CSV files, gzipped or not. Every function throws FileError, naming the line and the column.
#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/data/dataset.hpp"

namespace tinyml::io {

/// A column, by its name in the header or by its position from 0. A negative position counts from the end.
struct CsvColumn {
  CsvColumn(int position) : index(position) {}
  CsvColumn(std::string header) : name(std::move(header)) {}
  CsvColumn(const char* header) : name(header) {}

  std::optional<int> index{};
  std::string name{};
};

struct CsvOptions {
  /// The columns to read, in this order. By default, all that are not targets. Others may hold any text.
  std::vector<CsvColumn> columns{};
  /// Columns that become the target of each element in `stream_csv`, and that `read_csv` leaves out.
  std::vector<CsvColumn> target_columns{};
  /// Whether the first row holds names. By default, it does if none of its fields is a number, or if a column is chosen
  /// by name. A row that may be either, such as "0,1,2", is an error until this is set.
  std::optional<bool> header{};
  /// By default, whichever of tab, semicolon, bar and comma the first row has.
  std::optional<char> delimiter{};
  /// '.' or ','. By default it is a comma if the file has a number such as 1,5 that can mean nothing else.
  std::optional<char> decimal{};
  /// Lines to pass over at the start, such as a title. Text above the first row is passed over by default, if it has
  /// fewer fields than that row.
  std::int64_t skip_rows = 0;
  /// The value of an empty field, "NA", "N/A" or "null", which without one are errors, and of "NaN".
  std::optional<double> missing_value{};
  DType dtype = DType::float32;
  /// '.', ',', ' ' or '\'': the mark between groups of three digits. Without one, such numbers are errors.
  std::optional<char> thousands{};
  /// True skips a blank row, and false reads it as missing values. A blank row has only delimiters, or in a table of
  /// one column is an empty line. By default it is skipped unless there is a `missing_value`; see docs/data.md.
  std::optional<bool> skip_blank_rows{};
};

/// The chosen columns: [rows, columns]. Numbers are read the same way in every locale.
[[nodiscard]] Tensor read_csv(const std::filesystem::path& path, const CsvOptions& options = {});
/// One element for each row, with the input [columns] and, if there are any, the target [target_columns]. Its memory
/// does not depend on the file's size, and its cardinality is unknown.
[[nodiscard]] Dataset stream_csv(const std::filesystem::path& path, const CsvOptions& options = {});
/// The names in the header; none if the file has no header.
[[nodiscard]] std::vector<std::string> read_csv_header(const std::filesystem::path& path,
                                                       const CsvOptions& options = {});

}  // namespace tinyml::io
