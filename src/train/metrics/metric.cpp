// Metric's state and logging, and Mean.
#include "tinyml/train/metric.hpp"

#include <fmt/format.h>

#include "core/variables/variable_data.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"
#include "train/metrics/metric_ops.hpp"
#include "train/sample_weights.hpp"

namespace tinyml {
namespace {

constexpr std::string_view mean_state = "total_and_count";

/// {total, count}, values, weights -> the new {total, count}. Each sample counts once, however many values it has.
struct AccumulateMean : detail::MetricOp<AccumulateMean> {
  static constexpr std::string_view name = "AccumulateMean";

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    return {inputs[1].size() + 3 * inputs[2].size()};
  }
  [[nodiscard]] bool can_overwrite(std::size_t input) const { return input == 0; }

  void reference(const KernelCall& call) const {
    const TensorView& values = call.input(1);
    const TensorView& weights = call.input(2);
    double total = 0;
    double count = 0;
    if (values.size() > 0) {
      const std::int64_t runs = weights.size();
      const std::int64_t length = values.size() / runs;
      visit_dtype(values.dtype(), [&]<typename T>() {
        for (std::int64_t run_index = 0; run_index < runs; ++run_index) {
          const T* first = values.data<T>() + run_index * length;
          double run_total = 0;
          for (std::int64_t i = 0; i < length; ++i) run_total += static_cast<double>(first[i]);
          const double weight = detail::element_as_double(weights, run_index);
          total += weight * run_total;
          count += weight * static_cast<double>(length);
        }
      });
      const auto per_sample = static_cast<double>(values.shape().slice(1).elements());
      total /= per_sample;
      count /= per_sample;
    }
    call.output().data<double>()[0] = call.input().data<double>()[0] + total;
    call.output().data<double>()[1] = call.input().data<double>()[1] + count;
  }
};

}  // namespace

Tensor detail::run_weights(std::string_view who, const Tensor& weights, const Shape& values) {
  if (!weights.defined()) return scalar(1.0f);
  const Tensor checked = check_weights(who, weights, values);
  const Shape leading = values.slice(0, checked.rank());
  return checked.shape() == leading ? checked : broadcast_to(checked, leading);
}

void Metric::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  if (!y_pred.defined()) throw ValueError("{}: the predictions are undefined", name_);
  accumulate(y_true, y_pred, detail::combine_weights(sample_weight, detail::annotations_of(y_pred).mask));
}

void Metric::reset_state() const {
  for (const Variable& variable : *state_) variable.assign(zeros(variable.shape(), variable.dtype()));
}

void Metric::log(Logs& logs, std::string_view key) const {
  const detail::EagerScope eager;
  const Tensor values = result().contiguous();
  if (values.size() == 1) {
    logs.set(key, values.item<double>());
    return;
  }
  for (std::int64_t i = 0; i < values.size(); ++i) {
    fmt::memory_buffer numbered;
    fmt::format_to(std::back_inserter(numbered), "{}_{}", key, i);
    logs.set({numbered.data(), numbered.size()}, detail::element_as_double(values.view(), i));
  }
}

Config Metric::config() const { return Config::object({{"name", name_}, {"dtype", "float32"}}); }

Variable Metric::state(std::string_view name, const Shape& shape, DType dtype) const {
  for (const Variable& variable : *state_) {
    const std::string_view path = variable.name();
    if (!path.ends_with(name) || !path.substr(0, path.size() - name.size()).ends_with('/')) continue;
    if (variable.shape() == shape && variable.dtype() == dtype) return variable;
    throw ShapeError("{}: its state '{}' is {}, but this batch needs {}", name_, name, variable.spec(),
                     TensorSpec{dtype, shape});
  }
  const detail::EagerScope eager;
  const NameScope scope(name_.empty() ? "metric" : name_, {.absolute = true});
  return state_->emplace_back(
      detail::VariableAccess::as_state(Variable(zeros(shape, dtype), {.name = std::string(name), .trainable = false})));
}

MetricHandle MetricHandle::clone() const {
  const Metric& original = **this;
  const std::shared_ptr<Metric> copy = copy_(original);
  copy->state_ = std::make_shared<Variables>();
  return {copy, copy_};
}

namespace metrics {

void Mean::add(const Tensor& values, const Tensor& sample_weight) const {
  const bool one_for_all = values.rank() == 0 && sample_weight.defined() && sample_weight.rank() > 0;
  const Tensor samples = one_for_all ? broadcast_to(values, sample_weight.shape()) : values;
  const Variable sums = state(mean_state, {2}, DType::float64);
  sums.assign(
      apply(AccumulateMean{}, {sums.value(), samples, detail::run_weights(name(), sample_weight, samples.shape())}));
}

double Mean::value() const {
  const detail::EagerScope eager;
  const Tensor sums = state(mean_state, {2}, DType::float64).value();
  const std::span<const double> values = sums.values<double>();
  return values[1] == 0 ? 0 : values[0] / values[1];
}

Tensor Mean::result() const {
  const Tensor sums = state(mean_state, {2}, DType::float64).value();
  return divide_no_nan(sums[0], sums[1]);
}

void Mean::accumulate(const Tensor& /*y_true*/, const Tensor& y_pred, const Tensor& sample_weight) const {
  add(y_pred, sample_weight);
}

}  // namespace metrics
}  // namespace tinyml
