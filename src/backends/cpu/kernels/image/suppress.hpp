// Non-maximum suppression of float32 boxes, for one image and one class.
#pragma once
#include <cstddef>
#include <cstdint>

namespace tinyml::kernels {

struct SuppressionProblem {
  std::int64_t count = 0;  ///< Of boxes.
  std::int64_t most_kept = 0;
  float most_overlap = 0;
  double score_to_exceed = 0;
  bool centred = false;  ///< A box is a centre and two sizes, not two corners.

  /// With room to read whole vectors.
  [[nodiscard]] std::int64_t kept_stride() const { return (most_kept + 15) / 16 * 16; }
  /// A key for each box, and the edges and the area of each that stays.
  [[nodiscard]] std::int64_t scratch_bytes() const { return 8 * count + 5 * 4 * kept_stride(); }
};

/// Fills `kept` with the indices of the boxes that stay, the best first, and then with -1.
void suppress(const SuppressionProblem& problem, const float* boxes, const float* scores, std::int32_t* kept,
              std::byte* scratch);

}  // namespace tinyml::kernels
