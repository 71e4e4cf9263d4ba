// The numbers that onnx.proto gives to fields and types, as far as we use them.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/core/dtype.hpp"

namespace tinyml::detail::onnx {

inline constexpr std::string_view format_name = "ONNX";
inline constexpr std::int64_t newest_opset = 25;

enum class ModelField : std::uint32_t {
  ir_version = 1,
  producer_name = 2,
  producer_version = 3,
  domain = 4,
  model_version = 5,
  doc_string = 6,
  graph = 7,
  opset_import = 8,
  metadata = 14,
  functions = 25
};
enum class OpsetField : std::uint32_t { domain = 1, version = 2 };
enum class EntryField : std::uint32_t { key = 1, value = 2 };
enum class FunctionField : std::uint32_t {
  name = 1,
  input = 4,
  output = 5,
  node = 7,
  opset_import = 9,
  domain = 10,
  defaults = 11,
  overload = 13
};
enum class GraphField : std::uint32_t {
  node = 1,
  name = 2,
  initializer = 5,
  input = 11,
  output = 12,
  value_info = 13,
  sparse_initializer = 15,
  metadata = 16
};
enum class NodeField : std::uint32_t {
  input = 1,
  output = 2,
  name = 3,
  op_type = 4,
  attribute = 5,
  domain = 7,
  overload = 8,
  metadata = 9
};
enum class AttributeField : std::uint32_t {
  name = 1,
  real = 2,
  integer = 3,
  text = 4,
  tensor = 5,
  graph = 6,
  reals = 7,
  integers = 8,
  texts = 9,
  type = 20,
  reference = 21,
  sparse_tensor = 22
};
enum class AttributeType : std::int32_t {
  real = 1,
  integer,
  text,
  tensor,
  graph,
  reals,
  integers,
  texts,
  sparse_tensor = 11
};
enum class TensorField : std::uint32_t {
  dims = 1,
  data_type = 2,
  float_data = 4,
  int32_data = 5,
  int64_data = 7,
  name = 8,
  raw_data = 9,
  double_data = 10,
  external_data = 13,
  data_location = 14,
  metadata = 16
};
enum class SparseField : std::uint32_t { values = 1, indices = 2, dims = 3 };
enum class ValueInfoField : std::uint32_t { name = 1, type = 2, metadata = 4 };
enum class TypeField : std::uint32_t { tensor = 1 };
enum class TensorTypeField : std::uint32_t { element_type = 1, shape = 2 };
enum class ShapeField : std::uint32_t { dim = 1 };
enum class DimField : std::uint32_t { value = 1, name = 2 };

inline constexpr std::int64_t float16_type = 10;
inline constexpr std::int64_t bfloat16_type = 16;

[[nodiscard]] constexpr bool is_half_type(std::int64_t type) { return type == float16_type || type == bfloat16_type; }

// Our keys in a tensor's metadata.
inline constexpr std::string_view trainable_key = "tinyml.trainable";
inline constexpr std::string_view padding_row_key = "tinyml.padding_row";

[[nodiscard]] constexpr std::int64_t type_of_dtype(DType dtype) {
  switch (dtype) {
    case DType::boolean: return 9;
    case DType::uint8: return 2;
    case DType::int32: return 6;
    case DType::int64: return 7;
    case DType::float32: return 1;
    case DType::float64: return 11;
  }
  refuse_unknown_dtype(dtype);
}

/// The dtype that holds an element type. The two 16-bit floats are computed in float32.
[[nodiscard]] constexpr std::optional<DType> dtype_of_type(std::int64_t type) {
  for (const DTypeTraits& row : dtype_table) {
    if (type_of_dtype(row.dtype) == type) return row.dtype;
  }
  return is_half_type(type) ? std::optional(DType::float32) : std::nullopt;
}

}  // namespace tinyml::detail::onnx
