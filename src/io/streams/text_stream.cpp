#include "io/streams/text_stream.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "support/unicode.hpp"

namespace tinyml::detail {
namespace {

constexpr char16_t utf16_mark = 0xFEFF;
constexpr char16_t swapped_utf16_mark = 0xFFFE;

}  // namespace

TextStream::TextStream(std::unique_ptr<ByteStream> bytes) : bytes_(std::move(bytes)) {
  std::string start(3, '\0');
  bytes_->read_up_to(start.data(), start.size());
  std::memcpy(&mark_, start.data(), sizeof mark_);
  if (start != "\xEF\xBB\xBF") bytes_->seek(mark_ == utf16_mark || mark_ == swapped_utf16_mark ? 2 : 0);
}

bool TextStream::read(std::string& piece) {
  piece.resize(std::size_t{1} << 16U);
  piece.resize(bytes_->read_up_to(piece.data(), piece.size()));
  if (piece.empty() || (mark_ != utf16_mark && mark_ != swapped_utf16_mark)) return !piece.empty();

  if (piece.size() % 2 != 0) bytes_->fail("the file is truncated: it ends within a UTF-16 character");
  std::u16string units(piece.size() / 2, 0);
  std::memcpy(units.data(), piece.data(), piece.size());
  const auto in_order = [&](char16_t unit) -> char16_t {
    return mark_ == utf16_mark ? unit : std::rotl<std::uint16_t>(unit, 8);
  };
  const bool ends_within_pair = (in_order(units.back()) & 0xFC00U) == 0xD800U;
  if (ends_within_pair) bytes_->read(&units.append(1, 0).back(), sizeof(char16_t), "a UTF-16 character");
  for (char16_t& unit : units) unit = in_order(unit);
  std::optional<std::string> text = utf8_of(units);
  if (!text) bytes_->fail("it starts with the mark of UTF-16, but is not valid UTF-16");
  piece = std::move(*text);
  return true;
}

}  // namespace tinyml::detail
