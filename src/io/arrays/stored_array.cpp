// Decodes stored elements into tensors, in pieces of a fixed size.
#include "io/arrays/stored_array.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/strided.hpp"
#include "platform/checked_math.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

float half_to_float(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1F;
  const int fraction = bits & 0x3FF;
  float magnitude = 0;
  if (exponent == 0x1F) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  } else {
    magnitude = std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 0x400), std::max(exponent, 1) - 25);
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

/// Converts elements that lie at the start of `data` in place. It goes backwards, since they may grow.
template <typename From, typename Convert>
void widen_in_place(std::byte* data, std::size_t count, Convert convert) {
  for (std::size_t i = count; i-- > 0;) {
    From stored{};
    std::memcpy(&stored, data + i * sizeof(From), sizeof(From));
    const auto value = convert(stored);
    std::memcpy(data + i * sizeof(value), &value, sizeof(value));
  }
}

/// Reads `count` elements into memory that has room for them in `type.dtype()`.
void read_elements(ByteStream& stream, const StoredType& type, std::size_t count, std::byte* data) {
  const auto width = static_cast<std::size_t>(type.bytes);
  stream.read(data, count * width, "the array");
  if (width > 1 && type.big_endian != (std::endian::native == std::endian::big)) {
    for (std::size_t i = 0; i < count; ++i) std::reverse(data + i * width, data + (i + 1) * width);
  }
  const auto is = [&](char kind, int bytes) { return type.kind == kind && type.bytes == bytes; };
  const auto to_int32 = [](auto value) { return std::int32_t{value}; };
  if (is('b', 1)) widen_in_place<std::uint8_t>(data, count, [](std::uint8_t value) { return value != 0; });
  if (is('f', 2)) widen_in_place<std::uint16_t>(data, count, half_to_float);
  if (is('B', 2)) widen_in_place<std::uint16_t>(data, count, [](std::uint32_t half) { return half << 16U; });
  if (is('i', 1)) widen_in_place<std::int8_t>(data, count, to_int32);
  if (is('i', 2)) widen_in_place<std::int16_t>(data, count, to_int32);
  if (is('u', 2)) widen_in_place<std::uint16_t>(data, count, to_int32);
  if (is('u', 4)) widen_in_place<std::uint32_t>(data, count, [](std::uint32_t value) { return std::int64_t{value}; });
  if (is('u', 8)) {
    widen_in_place<std::uint64_t>(data, count, [&](std::uint64_t value) {
      if (value >> 63U != 0) stream.fail("the uint64 value {} does not fit in int64", value);
      return value;
    });
  }
}

/// Reads the header, and checks that the stream can hold what it claims.
ArrayHeader read_checked_header(ByteStream& stream, ArrayHeaderReader read_header) {
  const ArrayHeader header = read_header(stream);
  std::int64_t widest = sizeof(double);  // The bytes in any dtype, were no axis empty.
  for (const std::int64_t size : header.shape) {
    if (product_overflows(widest, std::max<std::int64_t>(size, 1), widest)) {
      stream.fail("the shape {} is too large", header.shape);
    }
  }
  const std::int64_t needed = header.shape.elements() * header.type.bytes;
  const std::int64_t available = stream.max_size() - stream.position();
  if (needed > available) {
    stream.fail("the file is truncated: the shape {} needs {} bytes of data, but there are {}{}", header.shape, needed,
                stream.compressed() ? "at most " : "", available);
  }
  return header;
}

void require_unpackable(const ByteStream& stream, const Shape& shape, const StoredType& type, std::int64_t held = 0) {
  if (!stream.compressed()) return;
  const std::int64_t bytes = shape.elements() * size_of(type.dtype());
  stream.require_within(&FileLimits::array_bytes, bytes + std::min(held, INT64_MAX - bytes),
                        fmt::format("the size in bytes that it unpacks to, with the shape {},", shape));
}

void check_end(ByteStream& stream, const ArrayHeader& header) {
  const std::int64_t left = stream.finish();
  if (left > 0 && header.ends_file) stream.fail("it has {} more bytes than the shape {} needs", left, header.shape);
}

Tensor from_column_major(const Tensor& stored) {
  TensorView view = stored.view();
  std::int64_t stride = 1;
  for (int axis = 0; axis < stored.rank(); ++axis) {
    view.strides[axis] = stride;
    stride *= stored.dim(axis);
  }
  TensorBuilder result(stored.shape(), stored.dtype());
  if (stride != 0) copy_elements(view, stored.dtype(), result.bytes().data());
  return std::move(result).build();
}

/// Reads a block of rows at a time, and hands out copies, so that a row that is kept does not hold its block.
class StoredRowReader {
 public:
  StoredRowReader(std::shared_ptr<ByteStream> stream, const ArrayHeader& header)
      : stream_(std::move(stream)),
        header_(header),
        row_{header.type.dtype(), header.shape.slice(1)},
        data_start_(stream_->position()) {}

  bool operator()(Example& example) {
    if (next_ == header_.shape[0]) {
      check_end(*stream_, header_);
      return false;
    }
    if (next_ == block_end_) read_block();
    const std::int64_t offset = (next_++ - block_start_) * row_.bytes();
    example.inputs.push_back(
        copy_from(block_.view().data<std::byte>() + offset, static_cast<std::size_t>(row_.size()), row_));
    return true;
  }

 private:
  void read_block() {
    // In column-major order, each element of a row is a read of its own, so the blocks are longer.
    const std::int64_t block_bytes = header_.column_major ? 1 << 23 : 1 << 18;
    const std::int64_t rows =
        std::clamp<std::int64_t>(block_bytes / std::max<std::int64_t>(row_.bytes(), 1), 1, header_.shape[0] - next_);
    block_ = {};
    TensorBuilder block(header_.shape.with(0, rows), row_.dtype);
    std::byte* data = block.bytes().data();
    if (header_.column_major) {
      for (std::int64_t column = 0, columns = row_.size(); column < columns; ++column) {
        stream_->seek(data_start_ + (column * header_.shape[0] + next_) * header_.type.bytes);
        read_elements(*stream_, header_.type, static_cast<std::size_t>(rows),
                      data + column * rows * size_of(row_.dtype));
      }
      block_ = from_column_major(std::move(block).build());
    } else {
      read_elements(*stream_, header_.type, static_cast<std::size_t>(rows * row_.size()), data);
      block_ = std::move(block).build();
    }
    block_start_ = next_;
    block_end_ = next_ + rows;
  }

  std::shared_ptr<ByteStream> stream_;
  ArrayHeader header_;
  TensorSpec row_;
  std::int64_t data_start_;
  Tensor block_;
  std::int64_t block_start_ = 0;
  std::int64_t block_end_ = 0;
  std::int64_t next_ = 0;
};

}  // namespace

StoredType StoredType::of(DType dtype) {
  const auto bytes = static_cast<int>(size_of(dtype));
  switch (dtype) {
    case DType::boolean: return {'b', bytes};
    case DType::uint8: return {'u', bytes};
    case DType::int32:
    case DType::int64: return {'i', bytes};
    case DType::float32:
    case DType::float64: return {'f', bytes};
  }
  refuse_unknown_dtype(dtype);
}

DType StoredType::dtype() const {
  for (const DTypeTraits& row : dtype_table) {
    if (of(row.dtype) == StoredType{kind, bytes}) return row.dtype;
  }
  // `read_elements` widens the types that no dtype has.
  if (kind == 'f' || kind == 'B') return DType::float32;
  return bytes < 4 ? DType::int32 : DType::int64;
}

Tensor read_raw_array(ByteStream& stream, const ArrayHeader& header) {
  TensorBuilder stored(header.shape, header.type.dtype());
  read_elements(stream, header.type, static_cast<std::size_t>(header.shape.elements()), stored.bytes().data());
  Tensor result = std::move(stored).build();
  return header.column_major && result.rank() > 1 ? from_column_major(result) : result;
}

Tensor read_stored_array(ByteStream& stream, ArrayHeaderReader read_header, std::int64_t held_bytes) {
  const ArrayHeader header = read_checked_header(stream, read_header);
  require_unpackable(stream, header.shape, header.type, held_bytes);
  Tensor result = read_raw_array(stream, header);
  check_end(stream, header);
  return result;
}

Dataset stream_stored_array(const std::function<std::unique_ptr<ByteStream>()>& open, ArrayHeaderReader read_header) {
  const std::unique_ptr<ByteStream> probe = open();
  const ArrayHeader first = read_checked_header(*probe, read_header);
  if (first.shape.empty()) probe->fail("it holds a scalar, but a dataset needs a first axis of samples");
  const auto start = [open, read_header, shape = first.shape](std::int64_t /*pass*/) {
    std::shared_ptr<ByteStream> stream = open();
    const ArrayHeader header = read_checked_header(*stream, read_header);
    if (header.shape != shape) stream->fail("its shape has changed from {} to {}", shape, header.shape);
    require_unpackable(*stream, shape.slice(1), header.type);
    return StoredRowReader(std::move(stream), header);
  };
  return Dataset::from_generator(start, first.shape[0], "file");
}

}  // namespace tinyml::detail
