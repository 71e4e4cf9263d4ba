// A sequence as the runs of a stream see it, and the ways to pad it, delay it and read its past.
#pragma once
#include <cstdint>

#include "graph/streaming/kept_state.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {

/// Run k has the steps of the whole sequence from `k * count - delay` on. Any with an index below `lead` is junk.
///
/// Padding before the start costs no delay this way: it only renumbers the steps, which can make `delay` negative. The
/// op that reads them fills the first `lead` in.
struct Steps {
  Tensor chunk{};
  int axis = 0;
  std::int64_t count = 1;  ///< If the axis is longer, a reshape has put several sequences on it, and `lead` is 0.
  std::int64_t delay = 0;
  std::int64_t lead = 0;
  Tensor given{};  ///< The first `lead` steps. If it is undefined, they repeat later ones as `mode` says.
  PadMode mode = PadMode::constant;

  [[nodiscard]] std::int64_t copies() const { return chunk.dim(axis) / count; }
  /// The least delay, not below 0, of a sequence whose step j reads `span` of these from `first + j * stride` on.
  [[nodiscard]] std::int64_t least_delay(std::int64_t first = 0, std::int64_t span = 1, std::int64_t stride = 1) const;
};

/// `edit(x, axis)`, on a form of `x` in which each of the `copies` along `axis` has that axis to itself.
[[nodiscard]] Tensor for_each_copy(const Tensor& x, int axis, std::int64_t copies,
                                   FunctionRef<Tensor(const Tensor&, int)> edit);

/// The sequence after these steps, or after `width` steps of `value`.
[[nodiscard]] Steps preceded_by(Steps steps, const Tensor& given, StreamClock& clock);
[[nodiscard]] Steps preceded_by(const Steps& steps, std::int64_t width, double value, StreamClock& clock);
/// The same for the padding of a mode that repeats steps.
[[nodiscard]] Steps mirrored(Steps steps, std::int64_t width, PadMode mode, StreamClock& clock);

/// In run k, `length` steps from `k * count + first` on, which must have arrived. Those before the start are junk.
[[nodiscard]] Tensor stretch_of(const Steps& steps, std::int64_t first, std::int64_t length, StreamClock& clock);
/// The same sequence with no `lead`, at a delay of at least `least_delay()`.
[[nodiscard]] Steps delayed(const Steps& steps, std::int64_t delay, StreamClock& clock);

/// The next two are for one sequence with no `lead`. This one is bool [count]: which steps are no junk.
[[nodiscard]] Tensor real_steps(const Steps& steps, StreamClock& clock);
[[nodiscard]] Tensor without_junk(const Steps& steps, StreamClock& clock);

/// A vector in a shape that broadcasts along `axis` of a tensor of this rank.
[[nodiscard]] Tensor laid_along(const Tensor& values, int axis, int rank);

/// The least multiple of `unit` that is not below `number`.
[[nodiscard]] inline std::int64_t next_multiple(std::int64_t number, std::int64_t unit) {
  return (number > 0 ? number + unit - 1 : number) / unit * unit;
}

}  // namespace tinyml::detail
