// Schedule: a learning rate that depends on the step. The built-in ones are in `schedules.hpp`.
#pragma once
#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tinyml/core/config.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/train/detail/holder.hpp"

namespace tinyml {

/// Derive from it and define `call` with ops, so that it becomes part of the training step's graph.
class Schedule {
 public:
  static constexpr std::string_view kind = "schedule";

  virtual ~Schedule() = default;

  /// The rate after `step` updates, a float32 scalar.
  [[nodiscard]] Tensor operator()(const Tensor& step) const;
  [[nodiscard]] double operator()(std::int64_t step) const;

  /// The name under which files hold it. Empty if it cannot be saved.
  [[nodiscard]] virtual std::string_view class_name() const { return {}; }
  /// Its options, as Keras 3's `get_config` gives them.
  [[nodiscard]] virtual Config config() const { return Config::object(); }

 protected:
  Schedule() = default;
  Schedule(const Schedule&) = default;
  Schedule(Schedule&&) = default;
  Schedule& operator=(const Schedule&) = default;
  Schedule& operator=(Schedule&&) = default;

 private:
  /// `step` is a float32 scalar that counts from 0.
  [[nodiscard]] virtual Tensor call(const Tensor& step) const = 0;
};

/// An optimizer's `learning_rate` option: a number, a schedule, or a function from the step to the rate, made of ops.
class LearningRate : public detail::Holder<const Schedule> {
 public:
  LearningRate(double rate = 0) : rate_(rate) {}
  template <std::derived_from<Schedule> Derived>
  LearningRate(Derived schedule) : Holder(std::make_shared<const Derived>(std::move(schedule))) {}
  template <typename Callable>
    requires(!std::derived_from<Callable, Schedule> && std::is_invocable_r_v<Tensor, const Callable&, const Tensor&>)
  LearningRate(Callable callable) : LearningRate(wrap(std::move(callable))) {}

  /// If so, `*` and `->` give the schedule.
  [[nodiscard]] bool is_schedule() const { return defined(); }
  /// The number, unless it is a schedule.
  [[nodiscard]] double constant() const { return rate_; }

 private:
  [[nodiscard]] static LearningRate wrap(std::function<Tensor(const Tensor&)> function);

  double rate_ = 0;
};

namespace schedules {

/// Reads a number, or `{"class_name": ..., "config": {...}}`. Throws ValueError for an unknown class or option.
[[nodiscard]] LearningRate deserialize(const Config& saved);
/// A number, or `{"module", "class_name", "config", "registered_name"}`. Throws ValueError for a schedule with no
/// `class_name`.
[[nodiscard]] Config serialize(const LearningRate& rate);

}  // namespace schedules

/// Lets files refer to your own schedule. `make` gets the saved options.
void register_schedule(const std::string& class_name, std::function<LearningRate(const Config&)> make);

}  // namespace tinyml
