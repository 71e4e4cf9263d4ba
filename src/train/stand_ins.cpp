#include "train/stand_ins.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "tinyml/model/training_options.hpp"

namespace tinyml::detail {
namespace {

[[noreturn]] void throw_for_stand_ins(std::string_view action, const std::vector<std::string_view>& problems) {
  throw StateError(
      "{}: the model was saved with what tinyml does not have:\n  {}\nCall `compile` to replace them (in the program, "
      "give --loss or --optimizer), or add your own with register_loss, register_metric, register_optimizer or "
      "register_schedule before loading.",
      action, fmt::join(problems, "\n  "));
}

struct StandInHolder {
  std::shared_ptr<StandIn> stand_in;

  explicit StandInHolder(StandIn given) : stand_in(std::make_shared<StandIn>(std::move(given))) {}
  [[noreturn]] void refuse(std::string_view action) const { throw_for_stand_ins(action, {stand_in->problem}); }
};

class StandInLoss final : public Loss, public StandInHolder {
 public:
  explicit StandInLoss(StandIn given) : Loss("unknown"), StandInHolder(std::move(given)) {}

 private:
  [[nodiscard]] bool takes_labels() const override { return true; }
  [[nodiscard]] Tensor call(const Tensor& /*y_true*/, const Tensor& /*y_pred*/) const override { refuse("loss"); }
};

class StandInMetric final : public Metric, public StandInHolder {
 public:
  StandInMetric(std::string name, StandIn given) : Metric(std::move(name)), StandInHolder(std::move(given)) {}
  [[nodiscard]] Tensor result() const override { refuse("result"); }

 private:
  void accumulate(const Tensor& /*y_true*/, const Tensor& /*y_pred*/, const Tensor& /*sample_weight*/) const override {
    refuse("update_state");
  }
};

class StandInOptimizer final : public Optimizer, public StandInHolder {
 public:
  explicit StandInOptimizer(StandIn given) : Optimizer({.name = "unknown"}), StandInHolder(std::move(given)) {}

 private:
  void update(const Update& /*update*/) const override { refuse("apply"); }
};

template <typename Class, typename Base>
StandIn* stand_in_if(const Base& object) {
  return typeid(object) == typeid(Class) ? static_cast<const Class&>(object).stand_in.get() : nullptr;
}

/// The name in the logs.
std::string saved_metric_name(const Config& saved) {
  const Config* config = saved.find("config");
  const Config* name = config == nullptr ? &saved : config->is_object() ? config->find("name") : config;
  return name != nullptr && name->is_string() ? name->as_string() : "unknown";
}

}  // namespace

LossHandle stand_in_loss(StandIn stand_in) { return StandInLoss(std::move(stand_in)); }
OptimizerHandle stand_in_optimizer(StandIn stand_in) { return StandInOptimizer(std::move(stand_in)); }
MetricHandle stand_in_metric(StandIn stand_in) {
  std::string name = saved_metric_name(stand_in.saved);
  return StandInMetric(std::move(name), std::move(stand_in));
}

StandIn* stand_in_of(const Loss& loss) { return stand_in_if<StandInLoss>(loss); }
StandIn* stand_in_of(const Metric& metric) { return stand_in_if<StandInMetric>(metric); }
StandIn* stand_in_of(const Optimizer& optimizer) { return stand_in_if<StandInOptimizer>(optimizer); }

void refuse_stand_ins(std::string_view action, const CompileOptions& options, bool trains) {
  std::vector<std::string_view> problems;
  const auto check = [&](const auto& handle) {
    const StandIn* found = handle.defined() ? stand_in_of(*handle) : nullptr;
    if (found != nullptr && std::ranges::count(problems, found->problem) == 0) problems.emplace_back(found->problem);
  };
  if (trains) check(options.optimizer);
  std::ranges::for_each(options.loss, check);
  std::ranges::for_each(options.metrics, check);
  std::ranges::for_each(options.weighted_metrics, check);
  for (const Metrics& metrics : options.output_metrics) std::ranges::for_each(metrics, check);
  for (const Metrics& metrics : options.output_weighted_metrics) std::ranges::for_each(metrics, check);
  if (!problems.empty()) throw_for_stand_ins(action, problems);
}

}  // namespace tinyml::detail
