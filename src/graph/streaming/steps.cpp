#include "graph/streaming/steps.hpp"

#include <algorithm>

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml::detail {
namespace {

/// The step that step 0 repeats. Each later one of the lead repeats the step before that, or the same at an edge.
std::int64_t source_of_first_step(const Steps& steps) {
  if (steps.lead == 0 || steps.given.defined()) return 0;
  if (steps.mode == PadMode::edge) return steps.lead;
  return 2 * steps.lead - (steps.mode == PadMode::symmetric ? 1 : 0);
}

Tensor steps_between(const Tensor& x, int axis, std::int64_t first, std::int64_t length) {
  return length == x.dim(axis) ? x : slice(x, axis, {first, first + length});
}

/// The `length` steps before the first run's.
Tensor first_past(const Steps& steps, std::int64_t length) {
  const auto nothing = [&](std::int64_t size) {
    return zeros(steps.chunk.shape().with(steps.axis, size), steps.chunk.dtype());
  };
  const std::int64_t known = steps.given.defined() ? std::clamp<std::int64_t>(-steps.delay, 0, length) : 0;
  if (known == 0) return nothing(length);
  const Tensor last = steps_between(steps.given, steps.axis, -steps.delay - known, known);
  return known == length ? last : concatenate({nothing(length - known), last}, steps.axis);
}

}  // namespace

std::int64_t Steps::least_delay(std::int64_t first, std::int64_t span, std::int64_t stride) const {
  const std::int64_t end = std::max(first + span, source_of_first_step(*this) + 1);
  return std::max<std::int64_t>(next_multiple(delay + end, stride) / stride - 1, 0);
}

Tensor for_each_copy(const Tensor& x, int axis, std::int64_t copies, FunctionRef<Tensor(const Tensor&, int)> edit) {
  if (copies == 1) return edit(x, axis);
  return flatten(edit(unflatten(x, axis, {copies, x.dim(axis) / copies}), axis + 1), axis, axis + 1);
}

Steps preceded_by(Steps steps, const Tensor& given, StreamClock& clock) {
  const std::int64_t width = given.dim(steps.axis);
  if (width == 0) return steps;
  if (steps.lead != 0 && !steps.given.defined()) steps = delayed(steps, steps.least_delay(), clock);
  steps.given = steps.lead == 0 ? given : concatenate({given, steps.given}, steps.axis);
  steps.lead += width;
  steps.delay -= width;
  return steps;
}

Steps preceded_by(const Steps& steps, std::int64_t width, double value, StreamClock& clock) {
  return preceded_by(steps, full(steps.chunk.shape().with(steps.axis, width), value, steps.chunk.dtype()), clock);
}

Steps mirrored(Steps steps, std::int64_t width, PadMode mode, StreamClock& clock) {
  if (width == 0) return steps;
  steps = delayed(steps, steps.least_delay(), clock);
  steps.lead = width;
  steps.delay -= width;
  steps.mode = mode;
  return steps;
}

Tensor stretch_of(const Steps& steps, std::int64_t first, std::int64_t length, StreamClock& clock) {
  const std::int64_t start = std::min(first, -steps.delay);
  Tensor joined = steps.chunk;
  if (const std::int64_t kept = -steps.delay - start; kept > 0) {
    const KeptState past(first_past(steps, kept));
    joined = concatenate({past.current().front(), steps.chunk}, steps.axis);
    past.keep(slice(joined, steps.axis, {.start = steps.count}));
  }
  // With no junk in any run, the lead is all in the first past.
  const bool is_filled =
      first >= steps.lead || steps.lead == 0 || (steps.given.defined() && steps.delay == -steps.lead);
  if (is_filled) return steps_between(joined, steps.axis, first - start, length);

  const Tensor indices = clock.indices(steps.count, first, length);
  const Tensor in_lead = indices < steps.lead;
  if (steps.given.defined()) {
    return where(laid_along(in_lead, steps.axis, joined.rank()),
                 take(steps.given, clip(indices, 0, steps.lead - 1), steps.axis),
                 steps_between(joined, steps.axis, first - start, length));
  }
  const Tensor sources = source_of_first_step(steps) - indices * (steps.mode == PadMode::edge ? 0 : 1);
  const Tensor places = where(in_lead, sources, indices) - (clock.steps_before(steps.count) + start);
  return take(joined, clip(places, 0, joined.dim(steps.axis) - 1), steps.axis);
}

Steps delayed(const Steps& steps, std::int64_t delay, StreamClock& clock) {
  if (steps.lead == 0 && steps.delay == delay) return steps;
  const auto delay_one = [&](const Tensor& chunk, int axis) {
    Steps one = steps;
    one.chunk = chunk;
    one.axis = axis;
    return stretch_of(one, -delay, steps.count, clock);
  };
  return {for_each_copy(steps.chunk, steps.axis, steps.copies(), delay_one), steps.axis, steps.count, delay};
}

Tensor real_steps(const Steps& steps, StreamClock& clock) {
  return clock.indices(steps.count, -steps.delay, steps.count) >= 0;
}

Tensor without_junk(const Steps& steps, StreamClock& clock) {
  if (steps.delay == 0) return steps.chunk;
  return where(laid_along(real_steps(steps, clock), steps.axis, steps.chunk.rank()), steps.chunk,
               zeros({}, steps.chunk.dtype()));
}

Tensor laid_along(const Tensor& values, int axis, int rank) {
  return reshape(values, Shape::filled(rank, 1).with(axis, values.dim(0)));
}

}  // namespace tinyml::detail
