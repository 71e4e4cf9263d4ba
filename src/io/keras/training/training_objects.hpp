// One loss or metric, as each version of Keras computes it and has it in its files.
#pragma once
#include "io/keras/saved_form.hpp"
#include "tinyml/train/loss.hpp"
#include "tinyml/train/metric.hpp"

namespace tinyml::detail::keras {

[[nodiscard]] LossHandle read_loss(const Config& saved, const Dialect& dialect);
[[nodiscard]] MetricHandle read_metric(const Config& saved, const Dialect& dialect);

/// What tells the kind of an output's targets, for "accuracy" and "crossentropy".
struct TrainedOutput {
  Shape shape{};
  LossHandle loss{};
};

/// These throw ValueError for what the version lacks.
[[nodiscard]] Config describe_loss(const TrainedOutput& output, const Dialect& dialect);
[[nodiscard]] Config describe_metric(const Metric& metric, const TrainedOutput& output, const Dialect& dialect);

}  // namespace tinyml::detail::keras
