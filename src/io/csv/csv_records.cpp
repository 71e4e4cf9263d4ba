// Splits a stream into lines and fields, as RFC 4180 does, and as spreadsheets bend it.
#include "io/csv/csv_records.hpp"

#include <algorithm>
#include <utility>

namespace tinyml::detail {
namespace {

void append_csv_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const unsigned trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  for (unsigned i = trailing; i-- > 0;) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

}  // namespace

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

CsvRecords::CsvRecords(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {
  std::string mark(3, '\0');
  stream_->read_up_to(mark.data(), mark.size());
  if (mark.starts_with("\xFF\xFE")) encoding_ = Encoding::utf16_little;
  if (mark.starts_with("\xFE\xFF")) encoding_ = Encoding::utf16_big;
  if (mark != "\xEF\xBB\xBF") stream_->seek(encoding_ == Encoding::utf8 ? 0 : 2);
}

bool CsvRecords::refill() {
  position_ = 0;
  buffer_.resize(std::size_t{1} << 16U);
  buffer_.resize(stream_->read_up_to(buffer_.data(), buffer_.size()));
  if (buffer_.empty()) return false;
  if (encoding_ == Encoding::utf8) return true;

  if (buffer_.size() % 2 != 0) stream_->fail("the file is truncated: it ends within a UTF-16 character");
  const std::size_t high = encoding_ == Encoding::utf16_big ? 0 : 1;
  std::string text;
  for (std::size_t i = 0; i < buffer_.size(); i += 2) {
    const char32_t unit = char32_t{static_cast<unsigned char>(buffer_[i + high])} << 8U |
                          static_cast<unsigned char>(buffer_[i + 1 - high]);
    if (unit >> 10U == 0x36) {
      high_surrogate_ = unit & 0x3FFU;
    } else {
      append_csv_utf8(text, unit >> 10U == 0x37 ? 0x10000 + (high_surrogate_ << 10U | (unit & 0x3FFU)) : unit);
    }
  }
  buffer_ = std::move(text);
  return true;
}

bool CsvRecords::next_line() {
  line_.clear();
  bool ended = false;
  while (!ended && (position_ < buffer_.size() || refill())) {
    if (position_ == buffer_.size()) continue;
    if (std::exchange(after_carriage_return_, false) && buffer_[position_] == '\n') {
      ++position_;
      continue;
    }
    std::size_t end = position_;
    while (end < buffer_.size() && buffer_[end] != '\n' && buffer_[end] != '\r') ++end;
    if (line_.size() + end - position_ > most_text_bytes_)
      stream_->fail("line {}: {}", lines_read_ + 1, past_limit_text(&FileLimits::text_bytes, "its length"));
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
        stream_->fail("line {}: a quote is never closed, or {}", record_line_,
                      past_limit_text(&FileLimits::text_bytes, "the length of its row"));
      }
      if (!next_line()) stream_->fail("line {}: a quote is never closed", record_line_);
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
      stream_->fail("line {}: {}", record_line_, past_limit_text(&FileLimits::entries, "the number of its fields"));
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
        stream_->fail("line {}: a quote is not closed until line {}, within another field", first_line, lines_read_);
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
