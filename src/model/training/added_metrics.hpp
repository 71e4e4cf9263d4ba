// Values that layers inside a model have logged beside its metrics, as Keras 2's `add_metric` does.
#pragma once
#include <string>
#include <utility>
#include <vector>

#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

/// A second base class for such a layer.
class MetricSource {
 public:
  virtual ~MetricSource() = default;
  [[nodiscard]] virtual const std::string& metric_name() const = 0;
};

/// Those of all layers inside the model, each once.
[[nodiscard]] std::vector<std::string> added_metric_names(const Layer& model);

/// While it lives, it gathers what the layers that are called on this thread report.
class AddedMetrics {
 public:
  AddedMetrics() : outer_(std::exchange(current, this)) {}
  AddedMetrics(const AddedMetrics&) = delete;
  AddedMetrics& operator=(const AddedMetrics&) = delete;
  ~AddedMetrics() { current = outer_; }

  static void report(const std::string& name, const Tensor& values);
  /// What the innermost has gathered. Each has one axis.
  [[nodiscard]] static Tensors values_of(const std::string& name);

 private:
  static inline constinit thread_local AddedMetrics* current = nullptr;

  AddedMetrics* outer_;
  std::vector<std::pair<std::string, Tensor>> reported_;
};

}  // namespace tinyml::detail
