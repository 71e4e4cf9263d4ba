// What the copies of an optimizer share.
#pragma once
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/train/optimizer.hpp"

namespace tinyml::detail {

struct OptimizerState {
  /// Slots that were declared together: the range [first, last) of `slot_names`.
  struct SlotGroup {
    std::size_t first;
    std::size_t last;
  };
  /// What is kept for one weight. A variable that it does not need is undefined.
  struct Slots {
    double weight_decay = 0;
    Variable average{};
    Variable accumulator{};
    Variables own{};            ///< One for each of `slot_names`.
    bool had_gradient = false;  ///< Noted only with options that act at every so many steps.
  };

  OptimizerOptions options;
  bool ema_includes_start = false;
  Variable iterations;
  Variable learning_rate;  ///< Undefined with a schedule.
  Variables shared;
  std::vector<std::string> slot_names;
  std::vector<double> initial_values;  ///< One for each of `slot_names`.
  std::vector<SlotGroup> groups;
  Variables weights;  ///< In the order in which they were first seen. Holding them keeps their ids unique.
  std::unordered_map<const void*, Slots> slots;
  Variables undecayed;
  std::unordered_set<const void*> undecayed_ids;
  std::vector<std::string> undecayed_names;
  std::optional<std::uint64_t> finalized_at;  ///< The version of `iterations` when the weights became their averages.
  std::recursive_mutex slots_mutex;  ///< For `weights` and `slots`: a model may be saved during its first step.

  [[nodiscard]] Variable make_variable(const std::string& name, const Tensor& initial) const;
  [[nodiscard]] Variable make_variable(const std::string& name, const TensorSpec& spec, double value) const;
  [[nodiscard]] bool is_undecayed(const Variable& weight) const;

  /// What happens at every so many steps must reach all weights. Throws StateError if `variables` lack one that has had
  /// a gradient and is still trainable. With accumulation, zeros stand in where such a one has no gradient now.
  [[nodiscard]] Tensors whole_gradients(TensorSpan gradients, const Variables& variables);

  // In these, `count` has the steps before this one.

  /// How many of those steps were updates.
  [[nodiscard]] Tensor updates_among(const Tensor& count) const;
  /// Adds the gradients to their sums. Where an update is due, it gives `update` their means, and starts afresh.
  void accumulate(TensorSpan gradients, const Variables& variables, const Tensor& count,
                  FunctionRef<void(TensorSpan)> update) const;
  /// Moves the averages towards the weights, and replaces the weights if that is due.
  void update_averages(const Variables& variables, const Tensor& count) const;
};

}  // namespace tinyml::detail
