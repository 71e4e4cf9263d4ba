// One forward pass or one training step, as both suite `peers` and `bench --model` time it.
#pragma once
#include <cstdint>

#include "tinyml/bench/state.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::cli {

/// What is measured after the timed calls.
struct ModelMeasures {
  bool resident_memory = false;  ///< Only for a benchmark that runs alone, as the peak is the whole process's.
  bool float_ops = false;        ///< Those of one call, the processor's peak rate, and what recording adds.
  bool fit_arrays = false;       ///< For a training step: the parts `fit` and `bare`.
  bench::Seconds fit_time{0.5};  ///< About how long each of these two parts takes.
};

/// Make it just before the model: the rise in resident memory counts from there.
class ModelTiming {
 public:
  ModelTiming(bench::State& state, const ModelMeasures& measures);

  void forward_pass(const Model& model, const Tensors& x, std::int64_t batch_size) const;
  void training_step(const Model& model, const Tensors& x, const Tensors& y, std::int64_t batch_size) const;

 private:
  void add_counters(FunctionRef<void()> call) const;
  void time_fit_beside_step(const Model& model, const Tensors& x, const Tensors& y, std::int64_t batch_size) const;

  bench::State& state_;
  ModelMeasures measures_;
  double mebibytes_before_;
};

}  // namespace tinyml::cli
