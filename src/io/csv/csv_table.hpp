// A CSV file as a table: its chosen columns, its rows, and their fields as numbers.
#pragma once
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "io/csv/csv_records.hpp"
#include "tinyml/io/csv.hpp"

namespace tinyml::detail {

struct CsvLayout {
  std::int64_t skipped_lines = 0;  ///< Those above the header or, without one, above the first row.
  char delimiter = ',';
  bool header = false;
  std::size_t width = 0;  ///< Rows may go on with empty fields.
  char decimal = '.';
};

/// It is open ahead of its first row of values. Every failure is a FileError that names the file and the line.
class CsvTable {
 public:
  CsvTable(const std::filesystem::path& path, const io::CsvOptions& options, const CsvLayout& layout);

  [[nodiscard]] const ByteStream& stream() const { return records_.stream(); }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<std::size_t>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<std::size_t>& targets() const { return targets_; }
  /// The inputs and then the targets.
  [[nodiscard]] std::vector<std::size_t> chosen() const;

  /// Moves to the next row. Returns false at the end.
  bool next_row();
  [[nodiscard]] std::span<const std::string> fields() const { return records_.fields().first(layout_.width); }
  [[nodiscard]] std::int64_t line_number() const { return records_.line_number(); }

  /// Writes those fields of the row, in the chosen dtype.
  void convert(const std::vector<std::size_t>& columns, std::byte* destination) const;
  [[nodiscard]] Tensor row(const std::vector<std::size_t>& columns) const;

 private:
  [[nodiscard]] std::vector<std::size_t> locate(const std::vector<io::CsvColumn>& columns) const;
  [[nodiscard]] bool passes_over_blank_row();
  template <typename T>
  [[nodiscard]] T read_field(std::size_t column) const;
  [[nodiscard]] std::string_view advice_for(std::string_view field) const;
  [[noreturn]] void reject(std::size_t column, std::string_view expected, std::string_view advice) const;

  CsvRecords records_;
  io::CsvOptions options_;
  CsvLayout layout_;
  std::int64_t doubtful_line_ = 0;  // An empty one that may stand for missing values, if a row follows.
  std::vector<std::string> names_;
  std::vector<std::size_t> inputs_;
  std::vector<std::size_t> targets_;
};

}  // namespace tinyml::detail
