// Picks elements by their values, for the rules whose results have a size that depends on those.
#pragma once
#include <limits>
#include <span>
#include <vector>

#include "io/op_graph/op_graph.hpp"

namespace tinyml::detail::op_graph {

/// The positions in the flattened `x` of what is not zero, as int64. Throws TraceError if `x` has no value.
[[nodiscard]] Tensor true_positions(const Tensor& x);
/// Their coordinates: a vector for each axis.
[[nodiscard]] Tensors true_coordinates(const Tensor& x);

struct Suppression {
  std::int64_t most_boxes = 0;
  double most_overlap = 0;  ///< The intersection over the union.
  double score_to_exceed = -std::numeric_limits<double>::infinity();
  /// If it is positive, an overlap of any size drops no box, but scales its score by exp(-overlap² / (2 sigma)).
  double soft_sigma = 0;
  bool centred = false;           ///< A box is a centre and two sizes, not two corners.
  bool overlap_is_limit = false;  ///< An overlap of just `most_overlap` drops a box too, and does so with `soft_sigma`.
};

struct KeptBox {
  std::int64_t index = 0;
  double score = 0;
};

/// For boxes [batch, n, 4] and scores [batch, classes, n], the indices [batch, classes, at most n] of those that stay,
/// each row filled up with -1. It ignores `soft_sigma`.
[[nodiscard]] Tensor kept_boxes(const Tensor& boxes, const Tensor& scores, const Suppression& options);

/// Non-maximum suppression of boxes of four numbers each. The best comes first, and of equal ones the earlier.
[[nodiscard]] std::vector<KeptBox> suppress_boxes(std::span<const double> boxes, std::span<const double> scores,
                                                  const Suppression& options);

}  // namespace tinyml::detail::op_graph
