// Quantiles of more numbers than memory holds, estimated as Keras's Discretization does.
#pragma once
#include <cstdint>
#include <vector>

namespace tinyml::detail {

/// Some of the numbers in rising order, and how many of the data each stands for.
struct QuantileSummary {
  struct Point {
    float value = 0;
    float weight = 0;
  };
  std::vector<Point> points{};

  /// Takes in finite numbers, and keeps about 1 / `epsilon` points.
  void add(std::vector<float> numbers, double epsilon);
  /// What parts the data into bins of equal weight.
  [[nodiscard]] std::vector<double> boundaries(std::int64_t bins) const;
};

}  // namespace tinyml::detail
