#include "io/op_graph/selection.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::op_graph {
namespace {

/// The intersection over the union, for boxes of two corners, or of a centre and two sizes.
double box_overlap(const double* a, const double* b, bool centred) {
  double shared = 1;
  double area_a = 1;
  double area_b = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto span = [&](const double* box) {
      return centred ? std::pair(box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2)
                     : std::pair(std::min(box[axis], box[axis + 2]), std::max(box[axis], box[axis + 2]));
    };
    shared *= std::max(0.0, std::min(span(a).second, span(b).second) - std::max(span(a).first, span(b).first));
    area_a *= span(a).second - span(a).first;
    area_b *= span(b).second - span(b).first;
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

struct BoxCandidate : KeptBox {
  std::size_t compared = 0;  ///< With so many of the kept boxes.

  bool operator<(const BoxCandidate& other) const {
    return score == other.score ? index > other.index : score < other.score;
  }
};

}  // namespace

Tensor true_positions(const Tensor& x) {
  LoadBudget::spend(x.view().size(), sizeof(std::int64_t));
  const std::vector<bool> truths = x.to_vector<bool>();
  Integers positions;
  for (std::size_t i = 0; i < truths.size(); ++i) {
    if (truths[i]) positions.push_back(static_cast<std::int64_t>(i));
  }
  return tensor(positions);
}

Tensors true_coordinates(const Tensor& x) {
  const Tensor positions = true_positions(x);
  const Strides strides = contiguous_strides(x.shape());
  Tensors coordinates;
  for (int axis = 0; axis < x.rank(); ++axis)
    coordinates.push_back(floor_divide(positions, strides[axis]) % x.dim(axis));
  return coordinates;
}

std::vector<KeptBox> suppress_boxes(std::span<const double> boxes, std::span<const double> scores,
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
      if (options.soft_sigma > 0) {
        best.score *= std::exp(-0.5 * overlap * overlap / options.soft_sigma);
        dropped = !(best.score > options.score_to_exceed);
      } else {
        dropped = overlap > options.most_overlap;
      }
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

}  // namespace tinyml::detail::op_graph
