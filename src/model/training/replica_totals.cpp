#include "model/training/replica_totals.hpp"

#include <algorithm>

#include "core/tensor_data.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail {

ReplicaTotals::ReplicaTotals(const Replica& replica, const Variables& statistics) : replica_(replica) {
  for (const Variable& each : statistics) {
    if (is_floating(each.dtype())) statistics_.push_back({each, each.value()});
  }
}

void ReplicaTotals::update(const Metric& metric, const Tensor& y_true, const Tensor& y_pred,
                           const Tensor& sample_weight) {
  if (metric.variables().empty()) {
    // A metric makes its state on first use, and here that is needed before.
    std::vector<TensorSpec> specs{y_true.spec(), y_pred.spec()};
    if (sample_weight.defined()) specs.push_back(sample_weight.spec());
    const auto first_use = [&](TensorSpan traced) {
      metric.update_state(traced[0], traced[1], traced.size() > 2 ? traced[2] : Tensor());
      return Tensors();
    };
    static_cast<void>(trace_shapes(first_use, specs));
  }
  for (const Variable& state : metric.variables()) {
    const auto is_it = [&](const Earlier& known) { return known.variable.id() == state.id(); };
    if (std::ranges::any_of(metric_states_, is_it)) continue;
    metric_states_.push_back({state, state.value()});
    state.assign(zeros(state.shape(), state.dtype()));
  }
  metric.update_state(y_true, y_pred, sample_weight);
}

Tensors ReplicaTotals::finish(TensorSpan losses) {
  std::erase_if(statistics_, [](const Earlier& each) { return id_of(each.variable.value()) == id_of(each.value); });
  const NameScope scope("totals");
  const auto wide = [](const Tensor& value) { return cast(value, DType::float64); };
  const auto rows = static_cast<double>(replica_.share.rows);
  const auto global_rows = static_cast<double>(replica_.share.global_rows);

  Tensors parts;
  for (const Earlier& each : metric_states_) parts.push_back(wide(each.variable));
  for (const Earlier& each : statistics_) parts.push_back(wide(each.variable) * rows);
  for (const Tensor& loss : losses) parts.push_back(wide(loss) * rows);
  const Tensors sums = replica_.all_reduce(parts);

  auto sum = sums.begin();
  for (const Earlier& each : metric_states_) each.variable.assign(each.value + cast(*sum++, each.value.dtype()));
  for (const Earlier& each : statistics_) each.variable.assign(cast(*sum++ / global_rows, each.value.dtype()));
  Tensors means;
  for (; sum != sums.end(); ++sum) means.push_back(*sum / global_rows);
  return means;
}

}  // namespace tinyml::detail
