#include "io/csv/csv_fields.hpp"

#include <algorithm>
#include <utility>

#include "io/csv/csv_records.hpp"
#include "support/ascii.hpp"

namespace tinyml::detail {
namespace {

bool is_csv_word(std::string_view field, std::initializer_list<std::string_view> lower_case_words) {
  const auto same = [](char a, char b) { return to_lower(a) == b; };
  return std::any_of(lower_case_words.begin(), lower_case_words.end(), [&](std::string_view word) {
    return std::equal(field.begin(), field.end(), word.begin(), word.end(), same);
  });
}

// Without what is in quotes, or in brackets as a unit or a formula would be.
std::string bare_csv_text(std::string_view line) {
  std::string bare;
  std::size_t bracket = std::string::npos;
  bool quoted = false;
  for (const char c : line) {
    quoted = quoted != (c == '"');
    if (quoted) continue;
    if (c == '(' || c == '[') bracket = bare.size();
    if ((c == ')' || c == ']') && bracket != std::string::npos) bare.resize(std::exchange(bracket, std::string::npos));
    bare += c;
  }
  return bare;
}

// As numpy.savetxt writes them.
bool starts_with_spaced_numbers(std::string_view text, char decimal) {
  const std::size_t blank = text.find(' ');
  if (blank == std::string_view::npos || !parse_csv_number(text.substr(0, blank), decimal)) return false;
  for (std::string_view rest = trim_blanks(text.substr(blank)); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    if (parse_csv_number(word, decimal) || is_missing_field(word)) return true;
    rest = trim_blanks(rest.substr(word.size()));
  }
  return false;
}

}  // namespace

bool is_missing_field(std::string_view field) { return is_csv_word(field, {"", "na", "n/a", "#n/a", "null"}); }

std::optional<double> parse_csv_number(std::string_view field, char decimal) {
  double value = 0;
  if (decimal == '.' && parse_whole_field(field, value)) return value;
  if (is_csv_word(field, {"true", "false"})) return field.size() == 4 ? 1 : 0;

  std::string plain(field);
  if (plain.starts_with("\xE2\x88\x92")) plain.replace(0, 3, "-");  // The typographic minus.
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  if (decimal == ',') {
    if (plain.find('.') != std::string::npos) return std::nullopt;
    std::replace(plain.begin(), plain.end(), ',', '.');
  }
  return parse_whole_field(plain, value) ? std::optional(value) : std::nullopt;
}

bool may_group_thousands(std::string_view digits, char mark) {
  if (digits.starts_with('-') || digits.starts_with('+')) digits.remove_prefix(1);
  if (digits.size() < 5 || digits.size() % 4 == 0 || digits.front() == '0') return false;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if ((digits.size() - i) % 4 == 0 ? digits[i] != mark : digits[i] < '0' || digits[i] > '9') return false;
  }
  return true;
}

std::optional<double> parse_grouped_csv_number(std::string_view field, char decimal, char thousands) {
  std::string plain(field);
  for (const std::string_view space : {"\xC2\xA0", "\xE2\x80\xAF"}) {  // No-break ones.
    for (std::size_t at = 0; (at = plain.find(space, at)) != std::string::npos;)
      plain.erase(at, space.size() - 1)[at] = ' ';
  }
  const std::string_view whole = std::string_view(plain).substr(0, plain.find(decimal));
  if (!may_group_thousands(whole, thousands) || plain.find(thousands, whole.size()) != std::string::npos)
    return std::nullopt;
  std::erase(plain, thousands);
  return parse_csv_number(plain, decimal);
}

bool is_any_csv_number(std::string_view field) { return parse_csv_number(field, '.') || parse_csv_number(field, ','); }

bool is_bad_csv_number(std::string_view field) {
  if (is_csv_word(field, {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"})) return true;
  if (is_csv_word(field, {"?", "-", "--", ".", "none", "<na>", "\\n"})) return true;
  if (parse_grouped_csv_number(field, '.', ' ') || parse_grouped_csv_number(field, ',', ' ')) return true;
  for (const std::string_view sign : {"-", "\xE2\x88\x92", "+", "<", ">", "(", "$", "\xE2\x82\xAC", "\xC2\xA3", "."}) {
    if (field.starts_with(sign)) field = trim_blanks(field.substr(sign.size()));
  }
  if (field.find_first_of("0123456789") != 0) return false;
  const std::size_t end = std::min(field.find_first_not_of("0123456789.,' "), field.size());
  const std::string_view rest = field.substr(end);
  return is_csv_word(rest, {"", "%", "-", ")", "$", "\xE2\x82\xAC"}) ||
         (rest.size() > 1 && is_csv_word(rest.substr(0, 1), {"e"}) && is_any_csv_number(rest.substr(1)));
}

bool may_be_one_number(std::string_view line, char delimiter) {
  line = trim_blanks(line);
  if (delimiter == ',')
    return parse_csv_number(line, ',') || parse_grouped_csv_number(line, ',', '.') ||
           parse_grouped_csv_number(line, '.', ',');
  return delimiter == ' ' && (parse_grouped_csv_number(line, '.', ' ') || parse_grouped_csv_number(line, ',', ' '));
}

bool holds_csv_values(std::span<const std::string> fields) {
  return std::ranges::any_of(fields, is_any_csv_number) || std::ranges::all_of(fields, [](std::string_view field) {
           return is_missing_field(field) || is_bad_csv_number(field);
         });
}

std::size_t filled_csv_width(std::span<const std::string> fields) {
  std::size_t count = fields.size();
  while (count > 0 && fields[count - 1].empty()) --count;
  return count;
}

char detect_csv_delimiter(std::string_view line, char decimal) {
  const std::string bare = bare_csv_text(line);
  // A tab at either end may be a stray blank, so it counts only if nothing else does.
  for (const std::string_view text : {trim_blanks(bare), std::string_view(bare)}) {
    for (const char candidate : {'\t', ';', '|', ','}) {
      if (candidate != decimal && text.find(candidate) != std::string_view::npos) return candidate;
    }
  }
  if (starts_with_spaced_numbers(trim_blanks(line), decimal)) return ' ';
  return decimal == ',' ? ';' : ',';
}

}  // namespace tinyml::detail
