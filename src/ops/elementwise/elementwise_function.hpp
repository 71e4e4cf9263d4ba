// The primitive elementwise functions, as the op and the back ends name them.
#pragma once
#include <cstdint>

namespace tinyml::detail {

/// One for each row of the table.
enum class ElementFunction : std::uint8_t {
#define TINYML_ELEMENTWISE(id, ...) id,
#include "ops/elementwise/elementwise_rows.inc"
#undef TINYML_ELEMENTWISE
  count,  ///< The number of rows, and no function itself.
};

inline constexpr int element_function_count = static_cast<int>(ElementFunction::count);

}  // namespace tinyml::detail
