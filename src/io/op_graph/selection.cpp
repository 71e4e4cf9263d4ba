#include "io/op_graph/selection.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

#include "ops/image/suppression_op.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::op_graph {
namespace {

struct BoxCandidate : KeptBox {
  std::size_t compared = 0;  ///< With so many of the kept boxes.

  bool operator<(const BoxCandidate& other) const {
    return score == other.score ? index > other.index : score < other.score;
  }
};

/// Lowers the score of each box by its overlaps with better ones, and takes them in the order that results.
std::vector<KeptBox> suppress_softly(std::span<const double> boxes, std::span<const double> scores,
                                     const Suppression& options) {
  std::vector<BoxCandidate> candidates;
  for (std::int64_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > options.score_to_exceed) candidates.push_back({{i, scores[i]}});
  }
  std::priority_queue<BoxCandidate> queue({}, std::move(candidates));
  std::vector<KeptBox> kept;
  while (std::ssize(kept) < options.most_boxes && !queue.empty()) {
    BoxCandidate best = queue.top();
    queue.pop();
    const double score = best.score;
    LoadBudget::spend(std::ssize(kept));
    bool dropped = false;
    for (; !dropped && best.compared < kept.size(); ++best.compared) {
      const double overlap =
          box_overlap(&boxes[4 * best.index], &boxes[4 * kept[best.compared].index], options.centred);
      best.score *= std::exp(-0.5 * overlap * overlap / options.soft_sigma);
      dropped = !(best.score > options.score_to_exceed) ||
                (options.overlap_is_limit && static_cast<float>(overlap) >= options.most_overlap);
    }
    if (dropped) continue;
    if (best.score == score) {
      kept.push_back({best.index, score});
    } else {
      queue.push(best);  // It may be the best no longer.
    }
  }
  return kept;
}

}  // namespace

Tensor true_positions(const Tensor& x) {
  LoadBudget::spend(x.view().size(), sizeof(std::int64_t));
  const EagerScope unrecorded;
  const Tensor truths = cast(x, DType::boolean).contiguous();
  const bool* const truth = truths.view().data<bool>();
  Integers positions(static_cast<std::size_t>(std::count(truth, truth + x.size(), true)));
  for (std::size_t i = 0, found = 0; found < positions.size(); found += truth[i++] ? 1 : 0)
    positions[found] = static_cast<std::int64_t>(i);
  return tensor(positions);
}

Tensors true_coordinates(const Tensor& x) {
  const Tensor positions = true_positions(x);
  if (x.rank() == 1) return {positions};
  const Strides strides = contiguous_strides(x.shape());
  Tensors coordinates;
  for (int axis = 0; axis < x.rank(); ++axis)
    coordinates.push_back(floor_divide(positions, strides[axis]) % x.dim(axis));
  return coordinates;
}

Tensor kept_boxes(const Tensor& boxes, const Tensor& scores, const Suppression& options) {
  const float below = options.most_overlap > 0 ? std::nextafter(static_cast<float>(options.most_overlap), 0.0F) : -1;
  const double most_overlap = options.overlap_is_limit ? below : options.most_overlap;
  return apply(SuppressionOp{options.most_boxes, most_overlap, options.score_to_exceed, options.centred},
               {boxes, cast(scores, boxes.dtype())});
}

std::vector<KeptBox> suppress_boxes(std::span<const double> boxes, std::span<const double> scores,
                                    const Suppression& options) {
  if (options.soft_sigma > 0) return suppress_softly(boxes, scores, options);
  const auto as_floats = [](std::span<const double> elements, const Shape& shape) {
    return cast(tensor(std::vector(elements.begin(), elements.end()), shape), DType::float32);
  };
  const std::int64_t count = std::ssize(scores);
  std::vector<KeptBox> kept;
  for (const std::int64_t index : kept_boxes(as_floats(boxes, {1, count, 4}), as_floats(scores, {1, 1, count}), options)
                                      .to_vector<std::int64_t>()) {
    if (index >= 0) kept.push_back({index, scores[index]});
  }
  return kept;
}

}  // namespace tinyml::detail::op_graph
