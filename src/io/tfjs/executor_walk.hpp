// Follows a layers model in the order in which TensorFlow.js runs it.
//
// TensorFlow.js gives all calls one set of named arguments, so a mask or an initial state stays there for whichever
// layer runs next. Our layers from its files hand a mask down the graph instead (see `MaskDialect::tfjs`). That is the
// same in a chain, and the walk finds the layers of other graphs for which it is not.
#pragma once
#include <set>
#include <string>

#include "tinyml/core/config.hpp"

namespace tinyml::detail::tfjs {

struct ExecutorFindings {
  /// Each names a layer that computes something else than ours,
  std::set<std::string> differences{};
  /// or at which TensorFlow.js throws.
  std::set<std::string> failures{};
  /// The names of recurrent layers that get a mask and do not start from zeros, and whose output is used.
  std::set<std::string> masked_with_state{};
};

/// `model` is a valid entry in the form of `saved_form.hpp`.
[[nodiscard]] ExecutorFindings walk_as_executor(const Config& model);

}  // namespace tinyml::detail::tfjs
