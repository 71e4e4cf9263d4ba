// Holds a streaming Runner to what its model gives for the whole sequence.
#pragma once
#include <catch2/catch.hpp>

#include "support/check_op.hpp"
#include "support/ops_layer.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {

using StreamBody = std::function<Tensor(const Tensor&)>;

/// `shape` has no batch axis.
inline Model stream_model(const StreamBody& body, const Shape& shape = {open_dim, 8}) {
  return Sequential(Input({.shape = shape}), make<OpsLayer>({body}));
}

/// Streams `x` in blocks, and returns the delay. The output has time on `output_axis`.
inline std::int64_t check_stream(const Model& model, const Tensor& x, std::int64_t block,
                                 const StreamOptions& options = {}, int output_axis = 1) {
  CAPTURE(block);
  const int axis = normalize_axis("check_stream", options.axis, x.rank());
  Runner runner(model, x.shape().with(axis, block), {.streaming = true, .stream = options});
  Tensors parts;
  for (std::int64_t t = 0; t + block <= x.dim(axis); t += block)
    parts.push_back(run_on(runner, slice(x, axis, {t, t + block})));
  const Tensor streamed = concatenate(parts, output_axis);
  const std::int64_t delay = runner.delay();
  const std::int64_t steps = streamed.dim(output_axis) - delay;
  CAPTURE(delay);
  REQUIRE(steps > 0);
  const Tensor start = slice(streamed, output_axis, {0, delay});
  CHECK_THAT(start, AllClose(zeros_like(start), 0));
  // Long stacks add their sums in another order.
  CHECK_THAT(slice(streamed, output_axis, {.start = delay}), AllClose(slice(model(x), output_axis, {0, steps}), 1e-4));
  return delay;
}

inline Tensor pad_time(const Tensor& x, std::int64_t before, std::int64_t after, const PadOptions& options = {}) {
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  widths[1] = {before, after};
  return pad(x, widths, options);
}

}  // namespace tinyml::testing
