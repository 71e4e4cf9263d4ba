// Optimizer: the base of all optimizers, and the handle that `compile` takes. The built-in ones are in
// `optimizers.hpp`.
#pragma once
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/variable.hpp"
#include "tinyml/train/schedule.hpp"

namespace tinyml {

namespace detail {
struct OptimizerState;
}

/// The options that every optimizer has.
struct OptimizerOptions {
  LearningRate learning_rate = 0.001;
  std::optional<double> weight_decay{};     ///< Before each update, `w -= w * weight_decay * learning_rate`.
  std::optional<double> clipnorm{};         ///< The largest L2 norm of each gradient.
  std::optional<double> clipvalue{};        ///< The largest magnitude of each element of a gradient.
  std::optional<double> global_clipnorm{};  ///< The largest L2 norm of all gradients together.
  std::string name = "optimizer";
  double decay = 0;  ///< As in Keras 2's legacy optimizers: the rate is divided by `1 + decay * iterations`.
  /// Keeps a moving average of each weight, which replaces the weight at the end of `fit`.
  bool use_ema = false;
  double ema_momentum = 0.99;  ///< The share of the average that each step keeps.
  /// The averages also replace the weights after every so many updates.
  std::optional<std::int64_t> ema_overwrite_frequency{};
  /// Updates only once in so many steps, 2 or more, with the mean of their gradients. Clipping and weight decay apply
  /// to that update. A schedule counts every step.
  std::optional<std::int64_t> gradient_accumulation_steps{};
};

/// Derive from it, declare slots in the constructor, and define `update`. All that changes is in variables, so a step
/// can be traced, and copies share their state.
class Optimizer {
 public:
  static constexpr std::string_view kind = "optimizer";

  virtual ~Optimizer() = default;

  /// One step; it can be traced. A variable whose gradient is undefined is skipped, and one that is new gets its slots.
  /// Throws ValueError if the counts differ or no gradient is defined, and ShapeError or TypeError for one that does
  /// not fit its variable. A layer's weight that has a constraint gets it after its update.
  /// With accumulation or `ema_overwrite_frequency`, it throws StateError if a trainable weight of an earlier step is
  /// left out.
  void apply(TensorSpan gradients, const Variables& variables, SourceLocation location = {}) const;
  /// Makes the slots of those variables that have none yet.
  void build(const Variables& variables) const;
  [[nodiscard]] bool built() const;

  /// The rate now, before any `decay`.
  [[nodiscard]] double learning_rate() const;
  /// Compiled steps use it from their next run on. Throws StateError if the rate is a schedule.
  void set_learning_rate(double rate) const;
  /// The steps so far: an int64 scalar.
  [[nodiscard]] const Variable& iterations() const;
  /// The updates so far, which is what Keras's `iterations` gives: fewer than the steps if gradients are accumulated.
  [[nodiscard]] std::int64_t updates() const;
  /// Call them before the first step. A name matches any variable that has it in the last part of its own.
  void exclude_from_weight_decay(const Variables& variables) const;
  void exclude_names_from_weight_decay(const std::vector<std::string>& names) const;

  /// With `use_ema`, replaces each of these weights by its moving average. `fit` ends with it.
  void finalize_variable_values(const Variables& weights) const;
  /// If there has been no step since that, starts the averages afresh from these weights, which may have been replaced.
  /// `fit` begins with it.
  void resume_averaging(const Variables& weights) const;
  /// The moving average of a weight. Undefined without `use_ema`, before the first step, and for a weight that the
  /// optimizer is not built for.
  [[nodiscard]] Variable moving_average(const Variable& weight) const;
  /// Counts the initial weights in the moving averages, as Keras 2 does. Keras 3's begin with the first update. Call it
  /// before the first step.
  void include_start_in_ema() const;

  /// All state, in Keras 3's order: "name/iteration", "name/learning_rate" unless it is a schedule, the moving
  /// averages, the accumulated gradients, the slots, such as "adam/dense_kernel_momentum", and then `shared_state()`.
  [[nodiscard]] Variables variables() const;
  /// The same, with the slots of exactly these weights in this order. It builds those that have none.
  [[nodiscard]] Variables variables(const Variables& weights) const;
  /// The slots that a weight can have, by Keras 3's names: "momentum", "velocity", ...
  [[nodiscard]] const std::vector<std::string>& slot_names() const;
  /// Throws ValueError if the weight has no such slot, or the optimizer is not built for the weight.
  [[nodiscard]] Variable slot(const Variable& weight, std::string_view name) const;
  /// State that belongs to no one weight, such as Nadam's product of momenta.
  [[nodiscard]] const Variables& shared_state() const;

  [[nodiscard]] const std::string& name() const { return common_options().name; }
  /// As they were given: `learning_rate()` has the rate now.
  [[nodiscard]] const OptimizerOptions& common_options() const;
  /// The name under which files hold it. Empty if it cannot be saved.
  [[nodiscard]] virtual std::string_view class_name() const { return {}; }
  /// Its options, as Keras 3's `get_config` gives them, with the rate as it is now. The keys "decay",
  /// "schedule_decay", "epsilon_outside_root" and "ema_includes_start", which Keras 3 lacks, appear only if they change
  /// the results.
  [[nodiscard]] virtual Config config() const;

 protected:
  /// One weight's part of a step. The tensors have the weight's dtype.
  struct Update {
    Variable weight;
    Tensor gradient;
    Tensor learning_rate;
    std::span<const Variable> slots;       ///< In the order in which they were declared.
    std::span<const Tensor> coefficients;  ///< What `begin_step` returned.
    /// Undefined unless the optimizer `leaves_idle_rows`. Then `gradient` may have only these rows of the weight.
    Tensor rows{};

    /// The part of the weight or of a slot that `gradient` is for.
    [[nodiscard]] Tensor read(const Variable& variable) const;
    void write(const Variable& variable, const Tensor& value) const;
  };

  /// Throws ValueError for a value out of range, or more than one kind of clipping.
  explicit Optimizer(OptimizerOptions options);
  Optimizer(const Optimizer&) = default;
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(const Optimizer&) = default;
  Optimizer& operator=(Optimizer&&) = default;

  /// Gives each weight variables of its own shape. In `variables()`, those of one call stay together, weight by weight.
  void add_slots(const std::vector<std::string>& names, double initial_value = 0);
  /// The same, with an initial value for each name.
  void add_slots(const std::vector<std::string>& names, std::initializer_list<double> initial_values);
  /// Adds a float32 scalar to `shared_state()`.
  Variable add_shared_state(const std::string& name, double initial_value);

 private:
  /// The shape of a weight's slot, by its place in `slot_names()`. With none, that entry of `Update::slots` is
  /// undefined.
  [[nodiscard]] virtual std::optional<Shape> slot_shape(const Variable& weight, std::size_t /*slot*/) const {
    return weight.shape();
  }
  /// The decay of a weight that is not excluded from it.
  [[nodiscard]] virtual double weight_decay_of(const Variable& /*weight*/) const {
    return common_options().weight_decay.value_or(0);
  }
  /// Runs once in each update, for the scalars that all weights need. `step` is a float32 scalar that counts from 1.
  [[nodiscard]] virtual Tensors begin_step(const Tensor& /*learning_rate*/, const Tensor& /*step*/) const { return {}; }
  /// Whether a row of a matrix whose gradient is zero keeps its value and its slots. If so, `update` must use `read`
  /// and `write`, and a step on an embedding costs only the rows that were looked up.
  [[nodiscard]] virtual bool leaves_idle_rows() const { return false; }
  /// Assigns the weight and its slots. Clipping and weight decay are done already.
  virtual void update(const Update& update) const = 0;

  /// `count` has the steps before this one.
  void update_all(TensorSpan gradients, const Variables& variables, const Tensor& count) const;

  std::shared_ptr<detail::OptimizerState> state_;
};

/// Any optimizer: an object of a derived class, whose state it shares, or a Keras name such as "adam".
class OptimizerHandle : public detail::Holder<const Optimizer> {
 public:
  OptimizerHandle() = default;
  template <std::derived_from<Optimizer> Derived>
  OptimizerHandle(Derived optimizer) : Holder(std::make_shared<const Derived>(std::move(optimizer))) {}
  /// Throws ValueError, listing the known names.
  OptimizerHandle(const std::string& name);
  OptimizerHandle(const char* name) : OptimizerHandle(std::string(name)) {}
};

namespace optimizers {

/// Makes an optimizer from what a Keras file holds: a name, or `{"class_name": ..., "config": {...}}` of any Keras
/// version. Options with the key "decay", "schedule_decay" or "lr" are those of a legacy optimizer, and give its
/// formulas. Throws ValueError for an unknown class, or an option that changes results and is not supported.
[[nodiscard]] OptimizerHandle deserialize(const Config& saved);
/// `{"module", "class_name", "config", "registered_name"}`, as Keras 3 writes it. Throws ValueError for an optimizer
/// with no `class_name`.
[[nodiscard]] Config serialize(const Optimizer& optimizer);

}  // namespace optimizers

/// Lets names and files refer to your own optimizer. `make` gets the saved options, or an empty object.
void register_optimizer(const std::string& class_name, std::function<OptimizerHandle(const Config&)> make);

}  // namespace tinyml
