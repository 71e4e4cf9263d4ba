// The pieces of a TensorFlow GraphDef as TensorFlow.js holds them in JSON.
#pragma once
#include <optional>

#include "tinyml/core/config.hpp"

namespace tinyml::detail::tfjs {

/// `{"i": "3"}` as 3, `{"s": "U0FNRQ=="}` as "SAME", `{"type": 1}` as "DT_FLOAT", a shape as a list, and lists of
/// those. Null for a shape of unknown rank, a tensor or a function.
[[nodiscard]] Config read_attribute(const Config& tagged);
/// The other way, for a boolean, a number, a string, or a list of one kind of them. "DT_..." is a type.
[[nodiscard]] Config write_attribute(const Config& value);

/// Nothing for an unknown rank.
[[nodiscard]] std::optional<Shape> read_tensor_shape(const Config& shape);
[[nodiscard]] Config write_tensor_shape(const Shape& shape);

/// As in TensorFlow.js, every floating type is float32, and every integer int32. Throws ValueError for any other.
[[nodiscard]] DType read_data_type(std::string_view name);
/// Throws ValueError for float64.
[[nodiscard]] std::string_view write_data_type(DType dtype);

}  // namespace tinyml::detail::tfjs
