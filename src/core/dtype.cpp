#include "tinyml/core/dtype.hpp"

#include <array>

#include "tinyml/core/error.hpp"

namespace tinyml {
namespace {
constexpr std::array<std::string_view, 6> dtype_names = {"bool", "uint8", "int32", "int64", "float32", "float64"};
}

std::string_view to_string(DType dtype) { return dtype_names.at(static_cast<std::size_t>(dtype)); }

DType parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < dtype_names.size(); ++i) {
    if (dtype_names[i] == name) return static_cast<DType>(i);
  }
  throw TypeError("expected a dtype among bool, uint8, int32, int64, float32 and float64, got '{}'", name);
}

}  // namespace tinyml
