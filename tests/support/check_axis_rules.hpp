// Holds the axis rules of ops to what the ops really do. `check_op` includes it.
#pragma once
#include <string>
#include <vector>

#include "support/check_op.hpp"

namespace tinyml::testing {

/// For each rule of each op that `function` calls, changes one entry of the op's inputs, and reports the outputs that
/// move although the rule says that they cannot. Ops on large tensors, and those inside loops, are passed over.
[[nodiscard]] std::vector<std::string> find_axis_rule_faults(const OpUnderTest& function, const Tensors& inputs);

}  // namespace tinyml::testing
