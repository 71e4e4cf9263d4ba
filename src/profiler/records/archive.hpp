// Values as a stream of variable-length integers. A writer and a reader have the same calls, so that one function can
// state a layout for both.
#pragma once
#include <cstdint>
#include <protozero/buffer_string.hpp>
#include <protozero/exception.hpp>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {

class ArchiveWriter {
 public:
  static constexpr bool reads = false;

  void integer(std::int64_t& value) { protozero::add_varint_to_buffer(&bytes_, protozero::encode_zigzag64(value)); }
  /// The number of things that follow, each of at least one byte.
  [[nodiscard]] std::size_t count(std::size_t value) {
    protozero::add_varint_to_buffer(&bytes_, value);
    return value;
  }
  void text(std::string& value) { bytes_.append(value, 0, count(value.size())); }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Throws ValueError if the bytes end too soon.
class ArchiveReader {
 public:
  static constexpr bool reads = true;

  explicit ArchiveReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  void integer(std::int64_t& value) { value = protozero::decode_zigzag64(varint()); }
  [[nodiscard]] std::size_t count(std::size_t /*unknown*/) {
    const std::uint64_t value = varint();
    if (value > static_cast<std::uint64_t>(end_ - next_)) throw ValueError("a list is longer than the file");
    return value;
  }
  void text(std::string& value) {
    const std::size_t size = count(0);
    value.assign(next_, size);
    next_ += size;
  }

  [[nodiscard]] bool at_end() const { return next_ == end_; }

 private:
  std::uint64_t varint() try { return protozero::decode_varint(&next_, end_); } catch (const protozero::exception&) {
    throw ValueError("a number is cut off");
  }

  const char* next_;
  const char* end_;
};

}  // namespace tinyml::detail
