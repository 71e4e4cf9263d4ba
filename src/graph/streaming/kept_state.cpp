#include "graph/streaming/kept_state.hpp"

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml::detail {

KeptState::KeptState(TensorSpan initial) {
  for (const Tensor& start : initial) {
    variables_.emplace_back(start.has_value() ? start : zeros_like(start), VariableOptions{"stream_state", false});
    if (!start.has_value() && !started_.defined()) started_ = Variable(scalar(false), {"stream_started", false});
    const Tensor kept = variables_.back().value();
    current_.push_back(start.has_value() ? kept : where(started_.value(), kept, start));
  }
}

void KeptState::keep(TensorSpan next) const {
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const DType dtype = variables_[i].dtype();
    variables_[i].assign(next[i].dtype() == dtype ? next[i] : cast(next[i], dtype));
  }
  if (started_.defined()) started_.assign(scalar(true));
}

Tensor StreamClock::steps_before(std::int64_t count) {
  if (!runs_.defined()) {
    const KeptState runs(zeros({}, DType::int64));
    runs_ = runs.current().front();
    runs.keep(runs_ + 1);
  }
  return runs_ * count;
}

Tensor StreamClock::indices(std::int64_t count, std::int64_t first, std::int64_t length) {
  return steps_before(count) + (arange(length, DType::int64) + first);
}

}  // namespace tinyml::detail
