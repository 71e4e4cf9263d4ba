// CSV files as tables of numbers: finding the title and the header, choosing columns, and converting values.
#include "tinyml/io/csv.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "io/csv_fields.hpp"
#include "io/csv_records.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::io {
namespace {

using detail::detect_csv_delimiter;
using detail::filled_csv_width;
using detail::is_missing_field;
using detail::parse_csv_number;

// Excel's way to name the delimiter.
bool is_separator_line(std::string_view line) { return line.size() == 5 && line.starts_with("sep="); }

// How many lines come before the table: text with fewer fields than its first row, or text and a blank line.
std::int64_t count_title_lines(const std::filesystem::path& path, const CsvOptions& options) {
  struct Line {
    std::int64_t number = 0;
    std::size_t width = 0;
  };
  constexpr std::size_t most_title_lines = 20;
  detail::CsvRecords records(detail::open_byte_stream(path));
  std::vector<Line> texts;
  std::optional<char> named = options.delimiter;
  while (texts.size() <= most_title_lines && records.next_line()) {
    const std::string line = records.line();
    if (is_separator_line(line)) {
      named = named.value_or(line.back());
      continue;
    }
    const char delimiter = named.value_or(detect_csv_delimiter(line, options.decimal.value_or('.')));
    records.split(delimiter);
    const std::span<const std::string> fields = records.fields();
    const Line current{records.line_number(), filled_csv_width(fields)};
    if (current.width == 0) continue;
    if (!detail::holds_csv_values(fields)) {
      texts.push_back(current);
      continue;
    }
    if (texts.empty()) return 0;
    Line first = texts.back();
    if (first.width == 1 && current.width > 1 && !detail::may_be_one_number(line, delimiter)) first = current;
    const auto is_title = [&](const Line& each) {
      return each.number == first.number || each.width < first.width ||
             (first.width == 1 && texts.size() > 1 && texts[texts.size() - 2].number + 1 < first.number);
    };
    return std::all_of(texts.begin(), texts.end(), is_title) ? first.number - 1 : 0;
  }
  return 0;
}

/// A file that is open at its first row of values.
class CsvTable {
 public:
  CsvTable(const std::filesystem::path& path, const CsvOptions& options)
      : records_(detail::open_byte_stream(path)), options_(options), decimal_(options.decimal.value_or('.')) {
    read_first_record();
    const std::span<const std::string> first = records_.fields();
    has_row_ = !options.header.value_or(looks_like_header());
    width_ = first.size();
    if (!has_row_ || !options.missing_value || delimiter_ == ' ') width_ = filled_width();
    if (!has_row_) names_.assign(first.begin(), first.begin() + static_cast<std::ptrdiff_t>(width_));

    for (const CsvColumn& column : options.target_columns) targets_.push_back(locate(column));
    for (const CsvColumn& column : options.columns) inputs_.push_back(locate(column));
    for (std::size_t column = 0; options.columns.empty() && column < width_; ++column) {
      if (std::find(targets_.begin(), targets_.end(), column) == targets_.end()) inputs_.push_back(column);
    }
  }

  [[nodiscard]] const detail::ByteStream& stream() const { return records_.stream(); }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<std::size_t>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<std::size_t>& targets() const { return targets_; }

  /// Reads on until a number shows which decimal mark the file has.
  [[nodiscard]] char find_decimal() {
    constexpr int most_rows = 1000;
    std::vector<std::size_t> columns = inputs_;
    columns.insert(columns.end(), targets_.begin(), targets_.end());
    for (int row = 0; row < most_rows && next_row(); ++row) {
      for (const std::size_t column : columns) {
        const std::string& field = records_.fields()[column];
        for (const char mark : {'.', ','}) {
          if (field.find(mark) != std::string::npos && parse_csv_number(field, mark) &&
              !detail::may_group_thousands(field, mark))
            return mark;
        }
      }
    }
    return '.';
  }
  void set_decimal(char decimal) { decimal_ = decimal; }

  /// Moves to the next row that is not blank. Returns false at the end.
  bool next_row() {
    if (std::exchange(has_row_, false)) return true;
    while (records_.next(delimiter_)) {
      const std::size_t count = records_.fields().size();
      const std::size_t filled = filled_width();
      const bool all_missing = options_.missing_value && count >= width_ && !records_.line().empty();
      // A pair of quotes is how a table of one column tells an empty cell from a blank row.
      const bool empty_cell = width_ == 1 && count == 1 && !detail::trim_blanks(records_.line()).empty();
      if (filled == 0 && !all_missing && !empty_cell) continue;
      if (count < width_ || filled > width_) {
        const bool one_number = width_ == 1 && detail::may_be_one_number(records_.line(), delimiter_);
        records_.stream().fail(
            "line {}: expected {} fields, as in line {}, got {}; {}if a title comes first, set skip_rows",
            records_.line_number(), width_, first_line_, std::max(filled, std::min(count, width_)),
            one_number ? "if the comma is a decimal mark, set decimal, and " : "");
      }
      return true;
    }
    return false;
  }

  /// Writes those fields of the row, in the chosen dtype.
  void convert(const std::vector<std::size_t>& columns, std::byte* destination) const {
    visit_dtype(options_.dtype, [&]<typename T>() {
      for (const std::size_t column : columns) {
        const T value = read_field<T>(column);
        std::memcpy(destination, &value, sizeof(T));
        destination += sizeof(T);
      }
    });
  }

  [[nodiscard]] Tensor row(const std::vector<std::size_t>& columns) const {
    TensorBuilder result({static_cast<std::int64_t>(columns.size())}, options_.dtype);
    convert(columns, result.bytes().data());
    return std::move(result).build();
  }

 private:
  /// Passes over skipped rows, blank ones, comments and Excel's "sep=" line.
  void read_first_record() {
    std::optional<char> delimiter = options_.delimiter;
    for (std::int64_t skipped = 0; records_.next_line(); ++skipped) {
      const std::string& line = records_.line();
      if (is_separator_line(line)) {
        delimiter = delimiter.value_or(line.back());
        continue;
      }
      if (skipped < options_.skip_rows || line == "#" || line.starts_with("# ")) continue;
      delimiter_ = delimiter.value_or(detect_csv_delimiter(line, decimal_));
      records_.split(delimiter_);
      first_line_ = records_.line_number();
      if (filled_width() > 0) return;
    }
    records_.stream().fail("the file has no rows");
  }

  [[nodiscard]] std::size_t filled_width() const { return filled_csv_width(records_.fields()); }

  [[nodiscard]] bool looks_like_header() const {
    const auto named = [](const CsvColumn& column) { return !column.index; };
    if (std::any_of(options_.columns.begin(), options_.columns.end(), named)) return true;
    if (std::any_of(options_.target_columns.begin(), options_.target_columns.end(), named)) return true;
    return !detail::holds_csv_values(records_.fields());
  }

  [[nodiscard]] std::size_t locate(const CsvColumn& column) const {
    if (column.index) {
      const auto width = static_cast<std::int64_t>(width_);
      const std::int64_t index = *column.index < 0 ? *column.index + width : *column.index;
      if (index < 0 || index >= width)
        records_.stream().fail("it has {} columns, so no column {}", width, *column.index);
      return static_cast<std::size_t>(index);
    }
    const std::ptrdiff_t matches = std::count(names_.begin(), names_.end(), column.name);
    if (matches != 1) {
      std::string header;
      for (const std::string& name : names_) header += (header.empty() ? "" : ", ") + detail::excerpt(name);
      records_.stream().fail("expected one column named '{}', got {} in the header [{}]", column.name, matches, header);
    }
    return static_cast<std::size_t>(std::find(names_.begin(), names_.end(), column.name) - names_.begin());
  }

  template <typename T>
  [[nodiscard]] T read_field(std::size_t column) const {
    const std::string& field = records_.fields()[column];
    if constexpr (std::is_same_v<T, std::int64_t>) {
      if (T exact = 0; detail::parse_whole_field(field, exact)) return exact;
    }
    std::optional<double> value = parse_csv_number(field, decimal_);
    if (!value && is_missing_field(field)) {
      if (!options_.missing_value) reject(column, "a number", "; set missing_value to fill in such fields");
      value = options_.missing_value;
    }
    if (!value) {
      const bool other_mark = parse_csv_number(field, decimal_ == '.' ? ',' : '.').has_value();
      reject(column, "a number", other_mark ? "; set decimal if that is a decimal mark" : "");
    }
    constexpr auto lowest = static_cast<double>(std::numeric_limits<T>::lowest());
    constexpr auto highest = static_cast<double>(std::numeric_limits<T>::max());
    // The largest float, printed to eight digits, is a little more than itself.
    const bool fits = std::is_floating_point_v<T>
                          ? !std::isfinite(*value) || std::abs(*value) / (1 + 2e-8) <= highest
                          : *value >= lowest && *value < highest + 1 && *value == std::trunc(*value);
    if (!fits) reject(column, fmt::format("a value that fits in {}", options_.dtype), "");
    return static_cast<T>(*value);
  }

  [[noreturn]] void reject(std::size_t column, std::string_view expected, std::string_view advice) const {
    const std::string name = names_.empty() ? "" : fmt::format(" ('{}')", detail::excerpt(names_[column]));
    records_.stream().fail("line {}, column {}{}: expected {}, got '{}'{}", records_.line_number(), column + 1, name,
                           expected, detail::excerpt(records_.fields()[column]), advice);
  }

  detail::CsvRecords records_;
  CsvOptions options_;
  char decimal_;
  char delimiter_ = ',';
  std::int64_t first_line_ = 0;
  std::size_t width_ = 0;
  bool has_row_ = false;  // Whether the first record holds values, which `next_row` has not yet handed out.
  std::vector<std::string> names_;
  std::vector<std::size_t> inputs_;
  std::vector<std::size_t> targets_;
};

// Looks at the start of the file for what the options leave open.
std::unique_ptr<CsvTable> open_csv_table(const std::filesystem::path& path, CsvOptions options) {
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    throw ValueError("CsvOptions: decimal must be '.' or ',', got '{}'", *options.decimal);
  }
  if (options.skip_rows == 0) options.skip_rows = count_title_lines(path, options);
  auto table = std::make_unique<CsvTable>(path, options);
  if (!options.decimal) table->set_decimal(CsvTable(path, options).find_decimal());
  return table;
}

}  // namespace

Tensor read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  const std::unique_ptr<CsvTable> opened = open_csv_table(path, options);
  CsvTable& table = *opened;
  const std::size_t columns = table.inputs().size();
  const std::size_t row_bytes = columns * static_cast<std::size_t>(size_of(options.dtype));
  std::vector<std::byte> bytes;
  std::size_t rows = 0;
  for (; table.next_row(); ++rows) {
    if (table.stream().compressed()) {
      table.stream().require_within(&FileLimits::array_bytes, static_cast<std::int64_t>(bytes.size() + row_bytes),
                                    "the size in bytes that it unpacks to");
    }
    bytes.resize(bytes.size() + row_bytes);
    table.convert(table.inputs(), bytes.data() + rows * row_bytes);
  }
  return detail::copy_from(bytes.data(), rows * columns,
                           {options.dtype, {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns)}});
}

Dataset stream_csv(const std::filesystem::path& path, const CsvOptions& options) {
  (void)open_csv_table(path, options);  // A missing file or column is an error now, not at the first pass.
  return Dataset::from_generator([path, options](std::int64_t /*pass*/) {
    return [table = std::shared_ptr<CsvTable>(open_csv_table(path, options))](Example& example) {
      if (!table->next_row()) return false;
      example.inputs.push_back(table->row(table->inputs()));
      if (!table->targets().empty()) example.targets.push_back(table->row(table->targets()));
      return true;
    };
  });
}

std::vector<std::string> read_csv_header(const std::filesystem::path& path, const CsvOptions& options) {
  return open_csv_table(path, options)->names();
}

}  // namespace tinyml::io
