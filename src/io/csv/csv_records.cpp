// Splits a stream into lines and fields, as RFC 4180 does, and as spreadsheets bend it.
#include "io/csv/csv_records.hpp"

#include <algorithm>
#include <utility>

namespace tinyml::detail {

std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view no_break = "\xC2\xA0";
  while (text.starts_with(' ') || text.starts_with('\t') || text.starts_with(no_break)) {
    text.remove_prefix(text.starts_with(no_break) ? 2 : 1);
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(no_break)) {
    text.remove_suffix(text.ends_with(no_break) ? 2 : 1);
  }
  return text;
}

bool CsvRecords::next_line() {
  line_.clear();
  bool ended = false;
  while (!ended) {
    if (position_ == buffer_.size()) {
      position_ = 0;
      if (!text_.read(buffer_)) break;
    }
    if (std::exchange(after_carriage_return_, false) && buffer_[position_] == '\n') {
      ++position_;
      continue;
    }
    std::size_t end = position_;
    while (end < buffer_.size() && buffer_[end] != '\n' && buffer_[end] != '\r') ++end;
    if (line_.size() + end - position_ > most_text_bytes_)
      stream().fail("line {}: {}", lines_read_ + 1, past_limit_text(&FileLimits::text_bytes, "its length"));
    line_.append(buffer_, position_, end - position_);
    ended = end < buffer_.size();
    after_carriage_return_ = ended && buffer_[end] == '\r';
    position_ = ended ? end + 1 : end;
  }
  if (!ended && line_.empty()) return false;
  ++lines_read_;
  return true;
}

bool CsvRecords::next(char delimiter) {
  if (!next_line()) return false;
  split(delimiter);
  return true;
}

std::size_t CsvRecords::read_quoted(std::size_t position, std::string& field) {
  while (true) {
    const std::size_t quote = line_.find('"', position);
    field.append(line_, position, quote - position);
    if (quote == std::string::npos) {
      record_bytes_ += line_.size() + 1;
      if (record_bytes_ > most_text_bytes_) {
        stream().fail("line {}: a quote is never closed, or {}", record_line_,
                      past_limit_text(&FileLimits::text_bytes, "the length of its row"));
      }
      if (!next_line()) stream().fail("line {}: a quote is never closed", record_line_);
      field += '\n';
      position = 0;
    } else if (line_[quote + 1] == '"') {
      field += '"';
      position = quote + 2;
    } else {
      return quote + 1;
    }
  }
}

void CsvRecords::split(char delimiter) {
  record_line_ = lines_read_;
  field_count_ = record_bytes_ = 0;
  const std::string_view blanks = delimiter == '\t' ? " " : " \t";
  for (std::size_t position = 0; position <= line_.size(); ++position) {
    if (field_count_ == most_fields_)
      stream().fail("line {}: {}", record_line_, past_limit_text(&FileLimits::entries, "the number of its fields"));
    if (field_count_ == fields_.size()) fields_.emplace_back();
    std::string& field = fields_[field_count_++];
    field.clear();
    position = std::min(line_.find_first_not_of(blanks, position), line_.size());
    const bool quoted = line_[position] == '"';
    const std::int64_t first_line = lines_read_;
    if (quoted) position = read_quoted(position + 1, field);
    const std::size_t end = std::min(
        delimiter == ' ' ? line_.find_first_of(blanks, position) : line_.find(delimiter, position), line_.size());
    if (quoted && !trim_blanks(std::string_view(line_).substr(position, end - position)).empty()) {
      // Two stray quotes would make one field of all the rows between them.
      if (lines_read_ != first_line)
        stream().fail("line {}: a quote is not closed until line {}, within another field", first_line, lines_read_);
      field.insert(field.begin(), '"');
      field += '"';
    }
    field.append(line_, position, end - position);
    if (const std::string_view trimmed = trim_blanks(field); trimmed.size() != field.size())
      field = std::string(trimmed);
    position = end;
  }
}

}  // namespace tinyml::detail
