#include "io/tflite/stored_tensor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "io/arrays/stored_array.hpp"
#include "io/onnx/half_floats.hpp"
#include "io/onnx/schema.hpp"
#include "support/lists.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {
namespace {

struct TypeRow {
  std::string_view name;
  char kind = 0;  ///< As in `StoredType`; 0 if no dtype holds it.
  int bits = 0;

  [[nodiscard]] StoredType stored() const { return {kind, std::max(bits / 8, 1)}; }
};

/// In the order of `ElementType`.
constexpr auto type_rows = std::to_array<TypeRow>({{"float32", 'f', 32},
                                                   {"float16", 'f', 16},
                                                   {"int32", 'i', 32},
                                                   {"uint8", 'u', 8},
                                                   {"int64", 'i', 64},
                                                   {"string"},
                                                   {"bool", 'b', 8},
                                                   {"int16", 'i', 16},
                                                   {"complex64"},
                                                   {"int8", 'i', 8},
                                                   {"float64", 'f', 64},
                                                   {"complex128"},
                                                   {"uint64"},
                                                   {"resource"},
                                                   {"variant"},
                                                   {"uint32", 'u', 32},
                                                   {"uint16", 'u', 16},
                                                   {"int4", 'i', 4},
                                                   {"bfloat16", 'B', 16}});

TypeRow row_of_type(ElementType type) {
  const auto index = static_cast<std::size_t>(type);
  return index < type_rows.size() ? type_rows[index] : TypeRow();
}

constexpr std::int32_t signed_byte_shift = 128;

bool is_shifted(const TypeRow& row) { return row.kind == 'i' && row.bits <= 8; }

class BufferStream final : public ByteStream {
 public:
  explicit BufferStream(std::string_view bytes) : ByteStream("a buffer", std::ssize(bytes), false), bytes_(bytes) {}

 private:
  std::size_t read_some(std::byte* destination, std::size_t count) override {
    return bytes_.copy(reinterpret_cast<char*>(destination), count, static_cast<std::size_t>(position()));
  }

  std::string_view bytes_;
};

/// A byte for each of `count` values. The first of a pair is in the low bits.
std::string unpacked_int4(std::string_view bytes, std::size_t count) {
  std::string result(count, '\0');
  for (std::size_t i = 0; i < count; ++i) {
    const int bits = static_cast<std::uint8_t>(bytes[i / 2]) >> (i % 2 * 4) & 15;
    result[i] = static_cast<char>((bits ^ 8) - 8);
  }
  return result;
}

}  // namespace

std::string to_string(ElementType type) {
  const std::string_view name = row_of_type(type).name;
  return name.empty() ? fmt::format("number {}", static_cast<int>(type)) : std::string(name);
}

bool is_integer_type(ElementType type) { return row_of_type(type).kind == 'i' || row_of_type(type).kind == 'u'; }

int bits_of(ElementType type) { return row_of_type(type).bits; }

std::optional<DType> StoredTensor::dtype() const {
  if (row_of_type(type).kind == 0) return std::nullopt;
  return is_quantized() ? DType::float32 : row_of_type(type).stored().dtype();
}

void StoredTensor::set_quantization(std::vector<float> steps, std::vector<std::int32_t> zeros) {
  scales = std::move(steps);
  zero_points = std::move(zeros);
  const TypeRow row = row_of_type(type);
  const std::int32_t shift = is_shifted(row) ? signed_byte_shift : 0;
  const Shape each = scales.size() == 1 ? Shape() : Shape::filled(shape.rank() - axis, 1).with(0, std::ssize(scales));
  quantization = {tensor(scales, each),
                  tensor(transformed(zero_points, [&](std::int32_t zero) { return zero + shift; }), each),
                  std::numeric_limits<std::int32_t>::min(), std::numeric_limits<std::int32_t>::max()};
  if (row.bits < 32) {
    quantization.low = (row.kind == 'u' ? 0 : -(1 << (row.bits - 1))) + shift;
    quantization.high = quantization.low + (1 << row.bits) - 1;
  }
}

bool StoredTensor::has_steps_of(const StoredTensor& other) const {
  const auto is_near = [](float a, float b) { return std::abs(a - b) <= 1e-5F * a; };
  return zero_points == other.zero_points && std::ranges::equal(scales, other.scales, is_near);
}

Tensor StoredTensor::constant_from(std::string_view bytes) const {
  const TypeRow row = row_of_type(type);
  const auto count = static_cast<std::size_t>(shape.elements());
  // A buffer may be padded, as for alignment.
  const std::size_t held = bytes.size() * 8 / static_cast<std::size_t>(row.bits);
  if (held < count || (held - count) * static_cast<std::size_t>(row.bits) / 8 >= 64) {
    throw FileError("the tensor '{}' of {} has the shape {}, but its buffer has {} bytes", excerpt(name), row.name,
                    shape, bytes.size());
  }
  const std::string unpacked = row.bits == 4 ? unpacked_int4(bytes, count) : "";
  BufferStream stream(row.bits == 4 ? unpacked : bytes);
  if (!is_quantized() || !is_shifted(row)) return read_raw_array(stream, {row.stored(), shape});
  return bitwise_xor(read_raw_array(stream, {{'u', 1}, shape}), scalar(std::uint8_t{signed_byte_shift}));
}

Tensor StoredTensor::in_own_type(const Tensor& x) const {
  const TypeRow row = row_of_type(type);
  if (row.kind == 0) return x;
  if (type == ElementType::float16 || type == ElementType::bfloat16)
    return onnx::rounded_to_half(x, type == ElementType::float16 ? onnx::float16_type : onnx::bfloat16_type);
  const DType held = row.stored().dtype();
  Tensor y = x.dtype() == held ? x : cast(x, held);
  if (!is_integer(held) || row.bits == 8 * size_of(held)) return y;
  const std::int64_t count = std::int64_t{1} << row.bits;
  const std::int64_t below_zero = row.kind == 'i' ? count / 2 : 0;
  return (y + below_zero) % count - below_zero;
}

}  // namespace tinyml::detail::tflite
