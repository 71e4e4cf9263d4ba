// Remembers for which batches a network's samples are known to stay apart.
#pragma once
#include <mutex>
#include <vector>

#include "core/variables/premises.hpp"
#include "graph/axes/batch_axis.hpp"
#include "platform/fork.hpp"
#include "recording/phase.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

class BatchCuts {
 public:
  /// As `first_axis_of`.
  [[nodiscard]] FirstAxis ask(FunctionRef<Tensors(TensorSpan)> infer, const TensorSpecs& batch, std::int64_t samples) {
    const ForkGuard fork_guard;
    const std::scoped_lock lock(mutex_);
    for (const Verdict& verdict : known_) {
      if (verdict.batch == batch && verdict.samples == samples && verdict.premises.hold()) return verdict.axis;
    }
    const WholePhase phase(phases::analyze, batch);
    const Premises::Collector premises;
    const FirstAxis axis = first_axis_of(infer, batch, samples);
    if (known_.size() == most_known) known_.erase(known_.begin());
    known_.push_back({batch, samples, premises.finish(), axis});
    return axis;
  }

  void forget() {
    const std::scoped_lock lock(mutex_);
    known_.clear();
  }

 private:
  struct Verdict {
    TensorSpecs batch;
    std::int64_t samples;
    Premises premises;
    FirstAxis axis;
  };

  static constexpr std::size_t most_known = 64;

  std::recursive_mutex mutex_;  ///< A Sequential forgets its graphs when the first trace builds it.
  std::vector<Verdict> known_;
};

}  // namespace tinyml::detail
