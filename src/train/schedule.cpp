// Schedule, and the names and saved options of the built-in schedules.
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/train/schedules.hpp"
#include "train/catalog.hpp"

namespace tinyml {
namespace {

class FunctionSchedule final : public Schedule {
 public:
  explicit FunctionSchedule(std::function<Tensor(const Tensor&)> function) : function_(std::move(function)) {}

 private:
  [[nodiscard]] Tensor call(const Tensor& step) const override { return function_(step); }

  std::function<Tensor(const Tensor&)> function_;
};

void add_builtin_schedules(detail::Catalog<LearningRate>& catalog) {
  detail::add_builtin<schedules::ExponentialDecay>(catalog, {"ExponentialDecay"});
  detail::add_builtin<schedules::InverseTimeDecay>(catalog, {"InverseTimeDecay"});
  detail::add_builtin<schedules::PolynomialDecay>(catalog, {"PolynomialDecay"});
  detail::add_builtin<schedules::PiecewiseConstantDecay>(catalog, {"PiecewiseConstantDecay"});
  detail::add_builtin<schedules::CosineDecay>(catalog, {"CosineDecay"});
  detail::add_builtin<schedules::CosineDecayRestarts>(catalog, {"CosineDecayRestarts"});
}

detail::Catalog<LearningRate>& schedule_catalog() {
  static detail::Catalog<LearningRate>& catalog = *new detail::Catalog<LearningRate>("schedule", add_builtin_schedules);
  return catalog;
}

/// Keras 2 writes null for a schedule that has no name.
void describe_schedule_name(OptionVisitor& option, std::string& name) {
  std::optional<std::string> saved = name;
  option("name", saved);
  if (saved) name = *saved;
}

template <typename Options>
void describe_decay(OptionVisitor& option, Options& options) {
  option("initial_learning_rate", options.initial_learning_rate);
  option("decay_steps", options.decay_steps);
  describe_schedule_name(option, options.name);
}

}  // namespace

Tensor Schedule::operator()(const Tensor& step) const {
  const Tensor rate = call(cast(step, DType::float32));
  if (rate.rank() != 0) throw ShapeError("a schedule must give a scalar, got {}", rate.shape());
  return cast(rate, DType::float32);
}

double Schedule::operator()(std::int64_t step) const {
  const detail::EagerScope eager;
  return (*this)(scalar(step)).item<double>();
}

LearningRate LearningRate::wrap(std::function<Tensor(const Tensor&)> function) {
  if (function == nullptr) throw ValueError("the learning rate's function is empty");
  return FunctionSchedule(std::move(function));
}

namespace schedules {

LearningRate deserialize(const Config& saved) {
  if (saved.is_number()) return saved.as_real();
  const detail::SavedObject object = detail::parse_saved_object("schedule", saved);
  if (object.name == "__numpy__" || object.name == "__tensor__") return OptionCodec<double>::read(saved);
  return schedule_catalog().at(object.class_name()).value(object.options);
}

Config serialize(const LearningRate& rate) {
  return rate.is_schedule() ? detail::serialize_object(schedule_catalog(), *rate, "keras.optimizers.schedules")
                            : Config(rate.constant());
}

void ExponentialDecayOptions::describe(OptionVisitor& option) {
  describe_decay(option, *this);
  option("decay_rate", decay_rate);
  option("staircase", staircase);
}

void InverseTimeDecayOptions::describe(OptionVisitor& option) {
  describe_decay(option, *this);
  option("decay_rate", decay_rate);
  option("staircase", staircase);
}

void PolynomialDecayOptions::describe(OptionVisitor& option) {
  describe_decay(option, *this);
  option("end_learning_rate", end_learning_rate);
  option("power", power);
  option("cycle", cycle);
}

void PiecewiseConstantDecayOptions::describe(OptionVisitor& option) {
  option("boundaries", boundaries);
  option("values", values);
  describe_schedule_name(option, name);
}

void CosineDecayOptions::describe(OptionVisitor& option) {
  describe_decay(option, *this);
  option("alpha", alpha);
  option("warmup_target", warmup_target);
  option("warmup_steps", warmup_steps);
}

void CosineDecayRestartsOptions::describe(OptionVisitor& option) {
  option("initial_learning_rate", initial_learning_rate);
  option("first_decay_steps", first_decay_steps);
  option("t_mul", t_mul);
  option("m_mul", m_mul);
  option("alpha", alpha);
  describe_schedule_name(option, name);
}

}  // namespace schedules

void register_schedule(const std::string& class_name, std::function<LearningRate(const Config&)> make) {
  detail::add_users_class(schedule_catalog(), class_name, std::move(make));
}

}  // namespace tinyml
