// The IDX format: two zero bytes, a type, a rank, a 32-bit size for each axis, and the elements, all big-endian.
#include <array>

#include "io/arrays/stored_array.hpp"
#include "recording/phase.hpp"
#include "tinyml/io/arrays.hpp"

namespace tinyml {

detail::ArrayHeader detail::read_idx_header(ByteStream& stream) {
  std::array<unsigned char, 4> word{};
  stream.read(word.data(), word.size(), "the IDX header");
  if (word[0] != 0 || word[1] != 0) stream.fail("it is not an IDX file: it does not start with two zero bytes");

  ArrayHeader header{.ends_file = true};
  switch (word[2]) {
    case 0x08: header.type = {'u', 1, true}; break;
    case 0x09: header.type = {'i', 1, true}; break;
    case 0x0B: header.type = {'i', 2, true}; break;
    case 0x0C: header.type = {'i', 4, true}; break;
    case 0x0D: header.type = {'f', 4, true}; break;
    case 0x0E: header.type = {'f', 8, true}; break;
    default: stream.fail("the IDX element type {:#04x} is unknown", word[2]);
  }
  const int rank = word[3];
  if (rank > max_rank) stream.fail("the array has {} axes, more than {}", rank, max_rank);
  for (int axis = 0; axis < rank; ++axis) {
    stream.read(word.data(), word.size(), "the IDX header");
    std::int64_t size = 0;
    for (const unsigned char digit : word) size = size * 256 + digit;
    header.shape.push_back(size);
  }
  return header;
}

Tensor io::read_idx(const std::filesystem::path& path) {
  const detail::WholePhase phase(detail::phases::load);
  return detail::read_stored_array(*detail::open_byte_stream(path), detail::read_idx_header);
}

Dataset io::stream_idx(const std::filesystem::path& path) {
  return detail::stream_stored_array([path] { return detail::open_byte_stream(path); }, detail::read_idx_header);
}

}  // namespace tinyml
