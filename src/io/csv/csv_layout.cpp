#include "io/csv/csv_layout.hpp"

#include <algorithm>
#include <cstdlib>

#include "io/csv/csv_fields.hpp"

namespace tinyml::detail {
namespace {

using CsvFields = std::vector<std::string>;

constexpr std::string_view header_advice =
    "set header to true if it holds names, or to false if it holds values (--header, --no-header)";

struct CsvLine {
  std::int64_t number = 0;
  std::string text{};
  char delimiter = ',';
  CsvFields fields{};

  [[nodiscard]] std::size_t width() const { return filled_csv_width(fields); }
};

/// The top of a file: lines of text, and the row of values that ends them, if one comes soon enough.
struct CsvTop {
  std::vector<CsvLine> texts{};
  std::optional<CsvLine> values{};
  std::int64_t last_comment = 0;
  std::int64_t first_blank_row = 0;  // Of delimiters alone, since the last line of text.
};

CsvTop read_csv_top(CsvRecords& records, const io::CsvOptions& options) {
  constexpr std::size_t most_title_lines = 20;
  CsvTop top;
  std::optional<char> named = options.delimiter;
  for (std::int64_t skipped = 0; top.texts.size() <= most_title_lines && records.next_line(); ++skipped) {
    const std::string text = records.line();
    if (text.size() == 5 && text.starts_with("sep=")) {  // Excel's way to name the delimiter.
      named = named.value_or(text.back());
      continue;
    }
    if (skipped < options.skip_rows) continue;
    if (text == "#" || text.starts_with("# ")) {
      top.last_comment = records.lines_read();
      continue;
    }
    const char delimiter = named.value_or(detect_csv_delimiter(text, options.decimal.value_or('.')));
    records.split(delimiter);
    CsvLine line{records.line_number(), text, delimiter, {records.fields().begin(), records.fields().end()}};
    if (line.width() == 0) {
      if (top.first_blank_row == 0 && (line.fields.size() > 1 || !trim_blanks(text).empty()))
        top.first_blank_row = line.number;
    } else if (holds_csv_values(line.fields)) {
      top.values = std::move(line);
      break;
    } else {
      top.texts.push_back(std::move(line));
      top.first_blank_row = 0;
    }
  }
  if (top.texts.empty() && !top.values) records.stream().fail("the file has no rows");
  return top;
}

bool names_a_column(const io::CsvOptions& options) {
  const auto named = [](const io::CsvColumn& column) { return !column.index; };
  return std::ranges::any_of(options.columns, named) || std::ranges::any_of(options.target_columns, named);
}

/// Whether a line has its text only in columns that are not read, as a row with a label and no values has.
bool may_be_row(const CsvLine& line, std::size_t width, const io::CsvOptions& options) {
  const auto has_no_text = [&](const io::CsvColumn& column) {
    if (!column.index) return false;
    const auto at =
        static_cast<std::size_t>(*column.index + (*column.index < 0 ? static_cast<std::int64_t>(width) : 0));
    return at < width &&
           (at >= line.fields.size() || is_missing_field(line.fields[at]) || is_bad_csv_number(line.fields[at]));
  };
  return !options.columns.empty() && std::ranges::all_of(options.columns, has_no_text) &&
         std::ranges::all_of(options.target_columns, has_no_text);
}

/// The line that starts the table. Above it are titles: text with fewer fields, or text and a blank line.
const CsvLine& first_table_line(CsvTop& top) {
  if (!top.values) return top.texts.front();
  const CsvLine& values = *top.values;
  if (top.texts.empty()) return values;
  CsvLine& last = top.texts.back();
  const bool set_apart = top.texts.size() > 1 && top.texts[top.texts.size() - 2].number + 1 < last.number;
  if (set_apart && last.width() >= values.fields.size() && std::ranges::none_of(last.fields, is_missing_field))
    return last;
  const CsvLine& widest = *std::ranges::max_element(top.texts, {}, &CsvLine::width);
  if (widest.width() > 1) return widest;
  if (values.width() > 1 && !may_be_one_number(values.text, values.delimiter)) {
    // Only the numbers below it show that the words of a line are names.
    std::size_t words = 0;
    for (std::size_t at = 0; (at = last.text.find_first_not_of(' ', at)) != std::string::npos; ++words)
      at = last.text.find(' ', at);
    if (values.delimiter != ' ' || words != values.width()) return values;
    last.delimiter = ' ';
    return last;
  }
  return set_apart ? last : top.texts.front();
}

CsvLayout find_csv_start(const std::filesystem::path& path, const io::CsvOptions& options) {
  CsvRecords records(open_byte_stream(path));
  CsvTop top = read_csv_top(records, options);
  const bool named = names_a_column(options);
  const CsvLine* first = options.skip_rows > 0 && !top.texts.empty() ? &top.texts.front() : &first_table_line(top);
  const bool starts_with_values = top.values && first == &*top.values;

  const std::size_t width = (top.values ? *top.values : *first).fields.size();
  const auto row =
      std::ranges::find_if(top.texts, [&](const CsvLine& line) { return may_be_row(line, width, options); });
  if (row != top.texts.end() && (starts_with_values || may_be_row(*first, width, options))) {
    if (!options.header) {
      records.stream().fail("line {} ('{}') may be a row with no values, a header or a title; {}, or set skip_rows",
                            row->number, excerpt(row->text), header_advice);
    }
    if (row->number < first->number) first = &*row;
  } else if (starts_with_values && options.header == true && !named) {
    const std::int64_t above = std::max(top.last_comment, top.texts.empty() ? 0 : top.texts.back().number);
    if (above > 0 && above + 1 == first->number) {
      records.stream().fail(
          "either line {} or line {} may be the header; set skip_rows to the lines above the table, "
          "and header to false if it has none",
          above, first->number);
    }
  }

  CsvLayout layout{.skipped_lines = first->number - 1,
                   .delimiter = first->delimiter,
                   .header = options.header.value_or(named || !holds_csv_values(first->fields)),
                   .width = first->width()};
  if (!layout.header && options.missing_value && layout.delimiter != ' ') layout.width = first->fields.size();
  if (!layout.header && top.texts.empty() && top.first_blank_row > top.last_comment)
    layout.skipped_lines = top.first_blank_row - 1;
  return layout;
}

bool has_fraction(std::string_view field) { return field.find_first_of(".,") != std::string_view::npos; }

/// Whether a first row that has numbers may be a header, as pandas's "0,1,2" or a row of years is.
bool may_be_names(const CsvFields& first, const std::vector<CsvFields>& below) {
  const auto all_below = [&](std::size_t column, const auto& holds) {
    return std::ranges::all_of(below, [&](const CsvFields& row) { return holds(row[column]); });
  };
  std::vector<std::size_t> numbered;
  std::int64_t start = 0;
  bool counts_up = true;
  for (std::size_t column = 0; column < first.size(); ++column) {
    const std::string& field = first[column];
    if (is_any_csv_number(field)) {
      int number = 0;
      counts_up = counts_up && parse_whole_field(field, number) && std::to_string(number) == field;
      if (numbered.empty()) start = number;
      counts_up = counts_up && number == start + std::ssize(numbered);
      numbered.push_back(column);
    } else if (!is_missing_field(field) && !is_bad_csv_number(field) && all_below(column, is_any_csv_number)) {
      return true;
    }
  }
  if (!counts_up || numbered.empty()) return false;
  const auto all_numbered = [&](const auto& holds) {
    return std::ranges::all_of(numbered, [&](std::size_t column) { return all_below(column, holds); });
  };
  const auto is_bit = [](std::string_view field) { return field == "0" || field == "1"; };
  const auto is_no_year = [&](std::string_view field) {
    int year = 0;
    return !parse_whole_field(field, year) || std::abs(year - start) > 100;
  };
  // Files of labels start with "0", or in one-hot form with "0,1", as often as with anything else.
  if (start == 0 && numbered.size() == 1)
    return first.size() <= 2 && (first.size() == 1 || first[0].empty()) && all_numbered(has_fraction);
  if (start == 0) return numbered.size() > 2 || first[0].empty() || !all_numbered(is_bit);
  if (start == 1) return numbered.size() > 2 && below.size() > 1 && all_numbered(has_fraction);
  return start >= 1900 && start <= 2100 && numbered.size() > 1 && all_numbered(is_no_year);
}

void require_values_first(CsvTable table) {
  constexpr std::size_t most_fields = 100'000;
  constexpr std::size_t most_rows = 100;
  if (!table.next_row()) return;
  const auto row = [&] { return CsvFields(table.fields().begin(), table.fields().end()); };
  const std::int64_t line = table.line_number();
  const CsvFields first = row();
  std::vector<CsvFields> below;
  while (below.size() < std::clamp<std::size_t>(most_fields / first.size(), 2, most_rows) && table.next_row())
    below.push_back(row());
  if (below.empty() || !may_be_names(first, below)) return;

  // A word in a column that is read gets the message of any bad field, which advises the same.
  for (const std::size_t column : table.chosen()) {
    const std::string& field = first[column];
    if (!is_any_csv_number(field) && !is_missing_field(field)) return;
  }
  std::string shown;
  for (const std::string& field : std::span(first).first(std::min<std::size_t>(first.size(), 4)))
    shown += excerpt(field) + ", ";
  table.stream().fail("line {} ({}...) may be a header or the first row; {}", line, shown, header_advice);
}

/// The decimal mark that a number has beyond doubt, or 0.
char certain_decimal(std::string_view field) {
  for (const auto& [mark, other] : {std::pair('.', ','), std::pair(',', '.')}) {
    if (field.find(mark) == std::string_view::npos) continue;
    if (parse_csv_number(field, mark) ? !may_group_thousands(field, mark)
                                      : parse_grouped_csv_number(field, mark, other).has_value())
      return mark;
  }
  return 0;
}

/// The columns that are read decide. The others count only where those have nothing but numbers such as "1.500".
char find_csv_decimal(CsvTable table, char delimiter) {
  constexpr std::int64_t usual_rows = 1000;
  // Spreadsheets take the semicolon where the comma is the decimal mark, and there the point stands between thousands.
  const bool expects_comma = delimiter == ';';
  const std::vector<std::size_t> chosen = table.chosen();
  std::string doubtful;
  std::int64_t doubtful_line = 0;
  char elsewhere = 0;
  for (std::int64_t row = 0; table.next_row(); ++row) {
    for (const std::size_t column : chosen) {
      const std::string& field = table.fields()[column];
      if (const char mark = certain_decimal(field); mark != 0) return mark;
      if (doubtful.empty() && may_group_thousands(field, '.')) {
        doubtful = field;
        doubtful_line = table.line_number();
      }
    }
    for (const std::string& field : table.fields()) {
      if (const char mark = certain_decimal(field); mark != 0 && elsewhere != ',') elsewhere = mark;
    }
    if (row >= usual_rows && (elsewhere != 0 || (doubtful.empty() && !expects_comma))) break;
  }
  if (!doubtful.empty() && (elsewhere == ',' || (elsewhere == 0 && expects_comma))) {
    table.stream().fail(
        "line {}: the point in '{}' may stand between thousands, as the file has {}; set thousands to '.' if it does, "
        "or else decimal to '.'",
        doubtful_line, doubtful, elsewhere == ',' ? "decimal commas too" : "semicolons");
  }
  return '.';
}

}  // namespace

CsvLayout find_csv_layout(const std::filesystem::path& path, const io::CsvOptions& given) {
  io::CsvOptions options = given;
  if (options.decimal && options.decimal != '.' && options.decimal != ',')
    throw ValueError("CsvOptions: decimal must be '.' or ',', got '{}'", *options.decimal);
  if (const std::optional<char> mark = options.thousands) {
    if (std::string_view(".,' ").find(*mark) == std::string_view::npos || mark == options.decimal) {
      throw ValueError(
          "CsvOptions: thousands must be a point, a comma, a space or an apostrophe, and not the decimal "
          "mark, got '{}'",
          *mark);
    }
    if (mark == '.' || mark == ',') options.decimal = mark == '.' ? ',' : '.';
  }
  CsvLayout layout = find_csv_start(path, options);
  if (!options.header && !layout.header) require_values_first(CsvTable(path, options, layout));
  layout.decimal =
      options.decimal ? *options.decimal : find_csv_decimal(CsvTable(path, options, layout), layout.delimiter);
  return layout;
}

}  // namespace tinyml::detail
