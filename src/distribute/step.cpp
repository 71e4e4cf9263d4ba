#include "tinyml/distribute/step.hpp"

#include <utility>

#include "distribute/replica_set.hpp"
#include "model/batch_feed.hpp"
#include "tinyml/distribute/profiles.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "train/rank_profiles.hpp"

namespace tinyml::distribute {

using detail::Replica;

ReplicaInfo replica() {
  const Replica* const own = Replica::current;
  if (own == nullptr) throw StateError("replica: this is not inside a distributed step");
  return {own->index, own->count, own->share.rows, own->share.global_rows};
}

Tensor all_reduce(const Tensor& x) { return Replica::current == nullptr ? x : Replica::current->all_reduce(x).front(); }

Tensors reduce_gradients(TensorSpan gradients) {
  return Replica::current == nullptr ? gradients.to_vector() : Replica::current->reduce_gradients(gradients);
}

void average_variables(const Variables& variables) {
  const Replica* const own = Replica::current;
  if (own == nullptr || own->count == 1) return;
  // In float64, a float32 value that all replicas have stays exactly as it is.
  Tensors parts;
  for (const Variable& each : variables) {
    parts.push_back(is_floating(each.dtype()) ? cast(each, DType::float64) * own->share.rows : Tensor());
  }
  const Tensors sums = own->all_reduce(parts);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (sums[i].defined()) variables[i].assign(cast(sums[i] / own->share.global_rows, variables[i].dtype()));
  }
}

struct Step::State {
  Strategy strategy;
  std::shared_ptr<detail::ReplicatedFunction> function;
};

Step::Step(const Strategy& strategy, GraphFunction::Body body, const FunctionOptions& options) {
  if (body == nullptr) throw ValueError("Step: the body is empty");
  if (options.cache_size < 1) throw ValueError("Step: cache_size must be positive, got {}", options.cache_size);
  detail::ReplicaGroup* const replicas = detail::StrategyAccess::replicas(strategy);
  const auto lone = replicas == nullptr ? std::make_shared<detail::ReplicaSet>(StrategyOptions(), 1) : nullptr;
  detail::ReplicaGroup& group = replicas == nullptr ? *lone : *replicas;
  state_ = std::make_shared<State>(State{strategy, group.replicate(std::move(body), options, false)});
}

Tensors Step::operator()(TensorSpan batch) const {
  return detail::together(state_->strategy, [&] {
    const Example whole{batch.to_vector()};
    detail::BatchFeed feed("Step", state_->strategy);
    const detail::BatchFeed::Batch* const part = feed.take(&whole);
    if (part == nullptr) return Tensors();
    return TensorSpan(state_->function->run(part->example->inputs, part->share).front()).to_vector();
  });
}

Profiler gather_profiles(const Strategy& strategy, const Profiler& own) {
  return detail::gather_profiles(strategy, own);
}

}  // namespace tinyml::distribute
