// Keras 3 leaves masked steps out only of the metrics that are a mean of one value for each step.
#pragma once
#include <algorithm>
#include <array>
#include <string_view>

#include "tinyml/train/metric.hpp"

namespace tinyml::detail {

[[nodiscard]] inline bool counts_masked_steps_in_keras3(const Metric& metric) {
  constexpr auto kinds = std::to_array<std::string_view>({"AUC",
                                                          "BinaryIoU",
                                                          "F1Score",
                                                          "FBetaScore",
                                                          "FalseNegatives",
                                                          "FalsePositives",
                                                          "IoU",
                                                          "MeanIoU",
                                                          "OneHotIoU",
                                                          "OneHotMeanIoU",
                                                          "Precision",
                                                          "PrecisionAtRecall",
                                                          "R2Score",
                                                          "Recall",
                                                          "RecallAtPrecision",
                                                          "RootMeanSquaredError",
                                                          "SensitivityAtSpecificity",
                                                          "SpecificityAtSensitivity",
                                                          "TrueNegatives",
                                                          "TruePositives"});
  return std::ranges::find(kinds, metric.class_name()) != kinds.end();
}

}  // namespace tinyml::detail
