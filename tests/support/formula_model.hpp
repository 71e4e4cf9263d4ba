// A model of one layer that computes any function of ops.
#pragma once
#include <functional>
#include <utility>

#include "tinyml/model/model.hpp"

namespace tinyml::testing {

using Formula = std::function<Tensors(const Tensor&)>;

class FormulaLayer final : public Layer {
 public:
  struct Options {
    Formula formula{};
  };
  explicit FormulaLayer(Options options) : Layer("formula", "formula"), formula_(std::move(options.formula)) {}

 private:
  Tensors call_all(TensorSpan inputs, const CallContext& /*context*/) const override {
    return formula_(inputs.front());
  }

  Formula formula_;
};

inline Model formula_model(const Shape& sample, const Formula& formula) {
  const Tensor x = Input({.shape = sample, .name = "x"});
  return {x, make<FormulaLayer>({formula}).call_all(x)};
}

}  // namespace tinyml::testing
