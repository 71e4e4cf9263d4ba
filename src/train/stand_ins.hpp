// What takes the place of a saved loss, metric or optimizer that tinyml lacks. A model with one predicts, and is saved
// with what its file said; whatever would use it refuses by name.
#pragma once
#include <string>
#include <string_view>

#include "tinyml/train/metric.hpp"
#include "tinyml/train/optimizer.hpp"

namespace tinyml {
struct CompileOptions;
}

namespace tinyml::detail {

struct StandIn {
  std::string problem{};  ///< What it stands for, and why that cannot be made.
  Config saved{};         ///< What the file said. Null if that cannot be written again.
  int keras_version = 3;
  Tensors variables{};  ///< An optimizer's, in the order of the file.
};

[[nodiscard]] LossHandle stand_in_loss(StandIn stand_in);
[[nodiscard]] MetricHandle stand_in_metric(StandIn stand_in);
[[nodiscard]] OptimizerHandle stand_in_optimizer(StandIn stand_in);

/// Null for a real one. Only the reader of the file changes it.
[[nodiscard]] StandIn* stand_in_of(const Loss& loss);
[[nodiscard]] StandIn* stand_in_of(const Metric& metric);
[[nodiscard]] StandIn* stand_in_of(const Optimizer& optimizer);

/// Throws StateError, naming `action` and each stand-in that it would use. Unless it `trains`, it needs no optimizer.
void refuse_stand_ins(std::string_view action, const CompileOptions& options, bool trains);

}  // namespace tinyml::detail
