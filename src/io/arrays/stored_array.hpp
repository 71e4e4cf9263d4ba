// An array of raw numbers after a header, as .npy and IDX files hold one: reading it whole, or row by row.
#pragma once
#include <functional>
#include <memory>

#include "io/streams/byte_stream.hpp"
#include "tinyml/data/dataset.hpp"

namespace tinyml::detail {

/// An element type as NumPy writes it.
struct StoredType {
  char kind = 'f';  ///< 'b' for bool, 'i', 'u', 'f', or 'B' for bfloat16.
  int bytes = 4;
  bool big_endian = false;

  /// The type in which a dtype is written, in little-endian order.
  [[nodiscard]] static StoredType of(DType dtype);
  /// The narrowest dtype for its values.
  [[nodiscard]] DType dtype() const;
  friend bool operator==(const StoredType&, const StoredType&) = default;
};

struct ArrayHeader {
  StoredType type{};
  Shape shape{};
  bool column_major = false;
  bool ends_file = false;  ///< Whether bytes after the array are an error.
};

/// Reads a header from the start of a stream, and stops at the first element.
using ArrayHeaderReader = ArrayHeader (*)(ByteStream& stream);

[[nodiscard]] ArrayHeader read_npy_header(ByteStream& stream);
[[nodiscard]] ArrayHeader read_idx_header(ByteStream& stream);

/// The elements at the stream's position, which the caller knows to be there.
[[nodiscard]] Tensor read_raw_array(ByteStream& stream, const ArrayHeader& header);

/// `held_bytes` were unpacked from the same file before, and count towards the limit.
[[nodiscard]] Tensor read_stored_array(ByteStream& stream, ArrayHeaderReader read_header, std::int64_t held_bytes = 0);
/// `open` is called now, to check the header, and again for each pass.
[[nodiscard]] Dataset stream_stored_array(const std::function<std::unique_ptr<ByteStream>()>& open,
                                          ArrayHeaderReader read_header);

/// The only array of a .npz file. Throws FileError, listing them, if there are several.
[[nodiscard]] std::unique_ptr<ByteStream> open_only_npz_array(const std::filesystem::path& path);

}  // namespace tinyml::detail
