// The rules that `register_float_ops` keeps.
#pragma once
#include "core/hooks.hpp"

namespace tinyml::detail {

[[nodiscard]] bool has_known_shapes(const NodeInfo& info);
/// `info`, or if it has no float ops and a rule gives them, a copy that has.
[[nodiscard]] NodeInfoPointer with_registered_rule(const NodeInfoPointer& info);

}  // namespace tinyml::detail
