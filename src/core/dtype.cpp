#include "tinyml/core/dtype.hpp"

#include <fmt/format.h>

#include <vector>

#include "tinyml/core/error.hpp"

namespace tinyml {

void detail::refuse_unknown_dtype(DType dtype) {
  throw TypeError("expected a dtype, got the number {}, which is none", static_cast<int>(dtype));
}

DType parse_dtype(std::string_view name) {
  std::vector<std::string_view> names;
  for (const detail::DTypeTraits& row : detail::dtype_table) {
    if (row.name == name) return row.dtype;
    names.push_back(row.name);
  }
  throw TypeError("expected a dtype among {}, got '{}'", fmt::join(names, ", "), name);
}

}  // namespace tinyml
