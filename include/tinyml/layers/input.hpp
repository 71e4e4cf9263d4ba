// Input: the symbolic tensor that a model starts from.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/layer.hpp"

namespace tinyml {

struct InputOptions {
  Shape shape{};  ///< Of one sample. A size may be `open_dim`.
  std::int64_t batch_size = open_dim;
  DType dtype = DType::float32;  ///< A model casts what it is given to this.
  std::string name{};

  void describe(OptionVisitor& option);
};

/// A tensor that has a dtype and a shape but no value. Layers and ops that are called on it make up a model.
[[nodiscard]] Tensor Input(const InputOptions& options, SourceLocation location = {});

/// Whether `tensor` comes from an Input.
[[nodiscard]] bool is_symbolic(const Tensor& tensor);

/// The same values, as a constant for a functional model. Without it, a tensor that was read or computed from variables
/// brings them into the model as weights, or is refused.
[[nodiscard]] Tensor as_constant(const Tensor& tensor);

namespace layers {

/// What stands for an Input among a model's layers.
class InputLayer final : public Layer {
 public:
  using Options = InputOptions;
  explicit InputLayer(Options options);

  [[nodiscard]] const Options& options() const { return options_; }
  /// With the batch axis.
  [[nodiscard]] TensorSpec spec() const { return {options_.dtype, concatenate({options_.batch_size}, options_.shape)}; }
  [[nodiscard]] Config config() const override;

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return x; }

  Options options_;
};

}  // namespace layers

namespace detail {
/// A symbolic tensor for an input layer that is already made, as from a config.
[[nodiscard]] Tensor input_of(const Handle<layers::InputLayer>& layer);
}  // namespace detail

}  // namespace tinyml
