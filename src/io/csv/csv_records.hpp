// The syntax of CSV: line ends, delimiters and quotes. It knows nothing of numbers.
#pragma once
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/streams/text_stream.hpp"

namespace tinyml::detail {

/// Lines end with LF, CRLF or CR.
class CsvRecords {
 public:
  explicit CsvRecords(std::unique_ptr<ByteStream> bytes) : text_(std::move(bytes)) {}

  /// Reads one line, whatever quotes it has. Returns false at the end.
  bool next_line();
  /// Reads the next record: a line, and further ones while a quote is open. Returns false at the end.
  bool next(char delimiter);
  /// Makes a record that starts with the line that was read last.
  void split(char delimiter);

  [[nodiscard]] const std::string& line() const { return line_; }
  /// Without their quotes, and without the spaces around them. A space as the delimiter stands for any run of blanks.
  [[nodiscard]] std::span<const std::string> fields() const { return {fields_.data(), field_count_}; }
  /// Where the record starts, from 1.
  [[nodiscard]] std::int64_t line_number() const { return record_line_; }
  [[nodiscard]] std::int64_t lines_read() const { return lines_read_; }
  [[nodiscard]] const ByteStream& stream() const { return text_.bytes(); }

 private:
  std::size_t read_quoted(std::size_t position, std::string& field);

  TextStream text_;
  // A quote that is never closed, or a file that is not text, must not be read into memory whole.
  std::size_t most_text_bytes_ = static_cast<std::size_t>(value_of_limit(&FileLimits::text_bytes));
  std::size_t most_fields_ = static_cast<std::size_t>(value_of_limit(&FileLimits::entries));
  std::string buffer_;
  std::size_t position_ = 0;
  bool after_carriage_return_ = false;
  std::string line_;
  std::int64_t lines_read_ = 0;
  std::int64_t record_line_ = 0;
  std::size_t record_bytes_ = 0;  // Of its lines before the last.
  std::vector<std::string> fields_;
  std::size_t field_count_ = 0;
};

/// Without spaces, tabs and no-break spaces at either end.
[[nodiscard]] std::string_view trim_blanks(std::string_view text);

}  // namespace tinyml::detail
