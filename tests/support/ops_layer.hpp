// A layer made of any ops, and the running of a Runner on tensors.
#pragma once
#include <functional>
#include <utility>

#include "tinyml/core/creation.hpp"
#include "tinyml/model/runner.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {

class OpsLayer final : public Layer {
 public:
  struct Options {
    std::function<Tensor(const Tensor&)> body;
  };
  explicit OpsLayer(Options options) : Layer("ops"), options_(std::move(options)) {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return options_.body(x); }

  Options options_;
};

inline Tensor run_on(Runner& runner, const Tensor& input) {
  const Tensor x = input.contiguous();
  TensorBuilder y(runner.output_specs().front().shape);
  const RunStatus status =
      runner.run({x.view().pointer, static_cast<std::size_t>(x.size()), x.dtype()}, y.values<float>());
  if (status != RunStatus::ok) throw ValueError("{}", runner.error());
  return std::move(y).build();
}

/// The output of each block of axis 1.
inline Tensors run_blocks(Runner& runner, const Tensor& x) {
  const std::int64_t block = runner.input_specs().front().shape[1];
  Tensors parts;
  for (std::int64_t t = 0; t < x.dim(1); t += block) parts.push_back(run_on(runner, slice(x, 1, {t, t + block})));
  return parts;
}

inline Tensor run_in_blocks(Runner& runner, const Tensor& x) { return concatenate(run_blocks(runner, x), 1); }

}  // namespace tinyml::testing
