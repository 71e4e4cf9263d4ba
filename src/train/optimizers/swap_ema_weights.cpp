// The SwapEMAWeights callback.
#include <algorithm>

#include "core/variables/transactions.hpp"
#include "tinyml/train/callbacks.hpp"

namespace tinyml::callbacks {

std::vector<SwapEMAWeights::Pair> SwapEMAWeights::averaged_weights() const {
  std::vector<const Optimizer*> averaging{&optimizer()};
  for (const OptimizerHandle& other : context().layer_optimizers) averaging.push_back(&*other);
  std::erase_if(averaging, [](const Optimizer* each) { return !each->common_options().use_ema; });
  if (averaging.empty())
    throw StateError("SwapEMAWeights: the optimizer '{}' keeps no averages; set use_ema", optimizer().name());
  std::vector<Pair> pairs;
  for (const Variable& weight : context().weights) {
    for (const Optimizer* each : averaging) {
      const Variable average = each->moving_average(weight);
      if (!average.defined() || !weight.trainable()) continue;
      pairs.push_back({weight, average});
      break;
    }
  }
  return pairs;
}

void SwapEMAWeights::exchange() const {
  const detail::JointAssignment together;
  for (const auto& [weight, average] : swapped_) {
    const Tensor value = weight.value();
    weight.assign(average);
    average.assign(value);
  }
}

void SwapEMAWeights::swap_in() {
  if (!swapped_.empty()) return;
  swapped_ = averaged_weights();
  exchange();
}

void SwapEMAWeights::put_back_weights() {
  exchange();
  swapped_.clear();
}

void SwapEMAWeights::on_train_begin() { static_cast<void>(averaged_weights()); }

void SwapEMAWeights::on_epoch_end(std::int64_t epoch, Logs& /*logs*/) {
  if (!options_.swap_on_epoch) return;
  swap_in();
  if (epoch + 1 < context().epochs) return;
  // The last checkpoint gets the state that `fit` ends with.
  for (const auto& [weight, average] : swapped_) average.assign(weight);
}

CallbackState SwapEMAWeights::save_state() const { return {Config::object({{"swapped", !swapped_.empty()}})}; }

void SwapEMAWeights::restore_state(const CallbackState& state) {
  swapped_ = state.values.at("swapped").as_bool() ? averaged_weights() : std::vector<Pair>();
}

}  // namespace tinyml::callbacks
