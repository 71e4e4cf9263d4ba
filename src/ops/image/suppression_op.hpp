// Non-maximum suppression, as an op whose result has a size that is known ahead.
#pragma once
#include <cstdint>
#include <string_view>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// The intersection over the union, for boxes of two corners, or of a centre and two sizes.
[[nodiscard]] double box_overlap(const double* a, const double* b, bool centred);

/// boxes [batch, n, 4], scores [batch, classes, n] -> int32 [batch, classes, min(most_boxes, n)]: the indices of the
/// boxes that stay, and then -1. The best comes first, and of equal ones the earlier.
struct SuppressionOp {
  static constexpr std::string_view name = "NonMaxSuppression";
  static constexpr OpTraits traits{.no_gradient = true};
  std::int64_t most_boxes = 0;
  double most_overlap = 0;  ///< With a better box that stays.
  double score_to_exceed = 0;
  bool centred = false;

  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  /// As if every box were compared with all that may stay.
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan outputs);
  void reference(const KernelCall& call) const;
};

}  // namespace tinyml::detail
