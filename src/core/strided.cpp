#include "core/strided.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tinyml::detail {
namespace {

template <typename To, typename From>
To convert_element(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (value >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
    if (value <= static_cast<From>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
    return std::isnan(value) ? To{} : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

using RowCopy = void (*)(const void* from, std::int64_t from_step, void* to, std::int64_t to_step, std::int64_t count);

template <typename To, typename From>
void convert_row(const void* from, std::int64_t from_step, void* to, std::int64_t to_step, std::int64_t count) {
  const From* const source = static_cast<const From*>(from);
  To* const destination = static_cast<To*>(to);
  if (from_step != 1 || to_step != 1) {
    for (std::int64_t i = 0; i < count; ++i) destination[i * to_step] = convert_element<To>(source[i * from_step]);
  } else if constexpr (std::is_same_v<To, From>) {
    std::memcpy(destination, source, static_cast<std::size_t>(count) * sizeof(To));
  } else {
    for (std::int64_t i = 0; i < count; ++i) destination[i] = convert_element<To>(source[i]);
  }
}

}  // namespace

void copy_row(const void* source, std::int64_t stride, void* destination, std::int64_t count, std::int64_t bytes) {
  if (bytes == 1) return copy_row<std::uint8_t>(source, stride, destination, count);
  if (bytes == 4) return copy_row<std::uint32_t>(source, stride, destination, count);
  copy_row<std::uint64_t>(source, stride, destination, count);
}

void copy_elements(const TensorView& source, DType dtype, void* destination, const Strides& destination_strides) {
  if (source.size() == 0) return;
  const RowCopy copy = visit_dtype(dtype, [&]<typename To>() {
    return visit_dtype(source.dtype(), []<typename From>() -> RowCopy { return &convert_row<To, From>; });
  });
  const StridedWalk<2> walk(source.shape(), {source.strides, destination_strides});
  const std::int64_t from_size = size_of(source.dtype());
  const std::int64_t to_size = size_of(dtype);
  walk.for_rows(0, walk.rows(), [&](const StridedWalk<2>::Offsets& at) {
    copy(source.data<std::byte>() + at[0] * from_size, walk.row_stride(0),
         static_cast<std::byte*>(destination) + at[1] * to_size, walk.row_stride(1), walk.row_length());
  });
}

void copy_elements(const TensorView& source, DType dtype, void* destination) {
  copy_elements(source, dtype, destination, contiguous_strides(source.shape()));
}

}  // namespace tinyml::detail
