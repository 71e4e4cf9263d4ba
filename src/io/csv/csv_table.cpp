#include "io/csv/csv_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/csv/csv_fields.hpp"
#include "support/ascii.hpp"
#include "support/unicode.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {

CsvTable::CsvTable(const std::filesystem::path& path, const io::CsvOptions& options, const CsvLayout& layout)
    : records_(open_byte_stream(path)), options_(options), layout_(layout) {
  while (records_.lines_read() < layout.skipped_lines && records_.next_line()) continue;
  if (layout.header) {
    if (!records_.next(layout.delimiter)) stream().fail("the file has no rows");
    layout_.width = filled_csv_width(records_.fields());
    names_.assign(fields().begin(), fields().end());
  }
  targets_ = locate(options.target_columns);
  inputs_ = locate(options.columns);
  if (!inputs_.empty()) return;
  std::vector<bool> is_target(layout_.width);
  for (const std::size_t column : targets_) is_target[column] = true;
  for (std::size_t column = 0; column < layout_.width; ++column) {
    if (!is_target[column]) inputs_.push_back(column);
  }
}

std::vector<std::size_t> CsvTable::chosen() const {
  std::vector<std::size_t> columns = inputs_;
  columns.insert(columns.end(), targets_.begin(), targets_.end());
  return columns;
}

std::vector<std::size_t> CsvTable::locate(const std::vector<io::CsvColumn>& columns) const {
  if (columns.empty()) return {};
  std::unordered_multimap<std::string_view, std::size_t> by_name;
  std::unordered_multimap<std::string, std::size_t> by_lower_case;
  for (std::size_t column = 0; column < names_.size(); ++column) {
    by_name.emplace(names_[column], column);
    by_lower_case.emplace(lower_cased(names_[column]), column);
  }
  std::vector<std::size_t> found;
  for (const io::CsvColumn& column : columns) {
    if (column.index) {
      const auto width = static_cast<std::int64_t>(layout_.width);
      const std::int64_t index = *column.index < 0 ? *column.index + width : *column.index;
      if (index < 0 || index >= width) stream().fail("it has {} columns, so no column {}", width, *column.index);
      found.push_back(static_cast<std::size_t>(index));
    } else if (const std::size_t matches = by_name.count(column.name); matches == 1) {
      found.push_back(by_name.find(column.name)->second);
    } else if (const std::string lower = lower_cased(column.name); by_lower_case.count(lower) == 1) {
      found.push_back(by_lower_case.find(lower)->second);
    } else {
      constexpr std::size_t most_shown = 50;
      std::string header;
      for (std::size_t i = 0; i < std::min(names_.size(), most_shown); ++i)
        header += (i == 0 ? "" : ", ") + excerpt(names_[i]);
      stream().fail("expected one column named '{}', got {} in the header [{}{}]{}", column.name, matches, header,
                    names_.size() > most_shown ? ", ..." : "",
                    std::ranges::all_of(names_, is_utf8) ? "" : ", which is not UTF-8; save the file as UTF-8");
    }
  }
  return found;
}

bool CsvTable::passes_over_blank_row() {
  const std::size_t count = records_.fields().size();
  if (count < layout_.width || (layout_.delimiter == ' ' && layout_.width > 1)) return true;
  // A pair of quotes is how a table of one column tells an empty cell from a blank row.
  if (count == 1 && !trim_blanks(records_.line()).empty()) return false;
  if (options_.skip_blank_rows) return *options_.skip_blank_rows;
  if (!options_.missing_value) return true;
  // A row of missing values would still have its label, or whatever else is not read.
  if (count > 1 && inputs_.size() + targets_.size() >= layout_.width) return false;
  if (doubtful_line_ == 0) doubtful_line_ = line_number();
  return true;
}

bool CsvTable::next_row() {
  while (records_.next(layout_.delimiter)) {
    const std::size_t count = records_.fields().size();
    const std::size_t filled = filled_csv_width(records_.fields());
    if (filled == 0 && passes_over_blank_row()) continue;
    if (doubtful_line_ != 0) {
      stream().fail(
          "line {} is empty, and may stand for missing values; set skip_blank_rows to false if it does, or to true "
          "(--keep-blank-rows, --skip-blank-rows)",
          doubtful_line_);
    }
    if (count < layout_.width || filled > layout_.width) {
      const bool one_number = layout_.width == 1 && may_be_one_number(records_.line(), layout_.delimiter);
      stream().fail("line {}: expected {} fields, as in line {}, got {}; {}if a title comes first, set skip_rows",
                    line_number(), layout_.width, layout_.skipped_lines + 1,
                    std::max(filled, std::min(count, layout_.width)),
                    one_number ? "if it is one number, set decimal or delimiter, and "
                               : fmt::format("if the fields are not split at '{}', set delimiter, and ",
                                             layout_.delimiter == '\t' ? "\\t" : std::string(1, layout_.delimiter)));
    }
    return true;
  }
  return false;
}

template <typename T>
T CsvTable::read_field(std::size_t column) const {
  const std::string& field = records_.fields()[column];
  if constexpr (std::is_same_v<T, std::int64_t>) {
    const bool plus = field.starts_with('+') && !field.starts_with("+-");
    if (T exact = 0; parse_whole_field(std::string_view(field).substr(plus ? 1 : 0), exact)) return exact;
  }
  std::optional<double> value = parse_csv_number(field, layout_.decimal);
  if (!value && options_.thousands) value = parse_grouped_csv_number(field, layout_.decimal, *options_.thousands);
  // NumPy and MATLAB write a missing value as NaN.
  const bool missing = value ? std::isnan(*value) && options_.missing_value : is_missing_field(field);
  if (missing) value = options_.missing_value;
  if (!value) reject(column, "a number", advice_for(field));
  constexpr auto lowest = static_cast<double>(std::numeric_limits<T>::lowest());
  constexpr auto highest = static_cast<double>(std::numeric_limits<T>::max());
  // The largest float, printed to eight digits, is a little more than itself.
  const bool fits = std::is_floating_point_v<T>
                        ? !std::isfinite(*value) || std::abs(*value) / (1 + 2e-8) <= highest
                        : *value >= lowest && *value < highest + 1 && *value == std::trunc(*value);
  if (!fits) reject(column, fmt::format("a value that fits in {}", options_.dtype), "");
  if (std::is_same_v<T, std::int64_t> && std::abs(*value) >= 0x1p53 && !missing)
    reject(column, "digits alone, which keep so large an integer exact", "");
  return static_cast<T>(*value);
}

void CsvTable::convert(const std::vector<std::size_t>& columns, std::byte* destination) const {
  visit_dtype(options_.dtype, [&]<typename T>() {
    for (const std::size_t column : columns) {
      const T value = read_field<T>(column);
      std::memcpy(destination, &value, sizeof(T));
      destination += sizeof(T);
    }
  });
}

Tensor CsvTable::row(const std::vector<std::size_t>& columns) const {
  TensorBuilder result({static_cast<std::int64_t>(columns.size())}, options_.dtype);
  convert(columns, result.bytes().data());
  return std::move(result).build();
}

std::string_view CsvTable::advice_for(std::string_view field) const {
  if (is_missing_field(field)) return "; set missing_value to fill in such fields";
  const char other = layout_.decimal == '.' ? ',' : '.';
  const bool grouped = std::ranges::any_of(std::array{other, ' ', '\''}, [&](char mark) {
    return parse_grouped_csv_number(field, layout_.decimal, mark).has_value();
  });
  if (parse_csv_number(field, other)) {
    return grouped ? "; set decimal if that is a decimal mark, or thousands if it stands between thousands"
                   : "; set decimal if that is a decimal mark";
  }
  if (grouped) return "; set thousands to the mark between its thousands";
  if (line_number() == layout_.skipped_lines + 1)
    return "; if that line is a header or a title, set header or skip_rows";
  if (line_number() <= layout_.skipped_lines + 3 && !holds_csv_values(fields()) && !is_bad_csv_number(field))
    return "; if the table starts later, set skip_rows";
  const bool reads_all = options_.columns.empty() && inputs_.size() > 1;
  return reads_all && !is_bad_csv_number(field) ? "; to leave that column out, set columns to the others" : "";
}

void CsvTable::reject(std::size_t column, std::string_view expected, std::string_view advice) const {
  const std::string name = names_.empty() ? "" : fmt::format(" ('{}')", excerpt(names_[column]));
  stream().fail("line {}, column {}{}: expected {}, got '{}'{}", line_number(), column + 1, name, expected,
                excerpt(records_.fields()[column]), advice);
}

}  // namespace tinyml::detail
