// What subscripts and the assignments of variables share.
#pragma once
#include "tinyml/core/function_ref.hpp"
#include "tinyml/ops/subscript.hpp"

namespace tinyml::detail {

/// Gives the new values of a part from its old ones and the updates, element by element.
using PartChange = FunctionRef<Tensor(const Tensor& old, const Tensor& updates)>;

/// As `index_update`, with the part replaced by `change` of it.
[[nodiscard]] Tensor index_change(const Tensor& x, const Subscripts& subscripts, const Tensor& updates,
                                  PartChange change, const CallSite& site);

}  // namespace tinyml::detail
