// Remembers for which batches a network's samples are known to stay apart.
#pragma once
#include <mutex>
#include <vector>

#include "core/fork.hpp"
#include "core/premises.hpp"
#include "graph/axes/batch_axis.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

class BatchCuts {
 public:
  /// Whether batches of these specs, one after another, give what `infer` is to give for all their samples.
  [[nodiscard]] bool allows(FunctionRef<Tensors(TensorSpan)> infer, const TensorSpecs& batch) {
    const ForkGuard fork_guard;
    const std::scoped_lock lock(mutex_);
    for (const Verdict& verdict : known_) {
      if (verdict.batch == batch && verdict.premises.hold()) return verdict.allowed;
    }
    const Premises::Collector premises;
    const bool allowed = first_axis_of(infer, batch) != FirstAxis::not_proven;
    if (known_.size() == most_known) known_.erase(known_.begin());
    known_.push_back({batch, premises.finish(), allowed});
    return allowed;
  }

  void forget() {
    const std::scoped_lock lock(mutex_);
    known_.clear();
  }

 private:
  struct Verdict {
    TensorSpecs batch;
    Premises premises;
    bool allowed;
  };

  static constexpr std::size_t most_known = 64;

  std::recursive_mutex mutex_;  ///< A Sequential forgets its graphs when the first trace builds it.
  std::vector<Verdict> known_;
};

}  // namespace tinyml::detail
