// A saved op that needs the sizes of a real call, as a layer: `tf.reshape(x, [tf.shape(x)[0], ...])`, or an op on
// images. It holds the op and those that compute sizes for it, and goes through them again for each new shape of its
// inputs.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "io/keras/ops/op_arguments.hpp"
#include "io/keras/saved_form.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

/// One call of a saved op.
struct OpStep {
  /// Result `index` of an earlier step, or without one the layer's input of that number.
  struct Operand {
    std::optional<std::size_t> step{};
    std::size_t index = 0;
  };

  Config entry{};  ///< From `upgrade_model`, without its calls.
  Config node{};   ///< In it, `{"operand": i}` stands for `operands[i]`.
  std::vector<Operand> operands{};

  /// For `call_op`. `values` has a tensor or numbers for each operand.
  [[nodiscard]] OpArguments arguments(const std::string& name, const std::vector<Wired>& values) const;
};

class OpLayer final : public Layer {
 public:
  struct Options {
    std::vector<OpStep> steps{};  ///< The last gives the outputs.
    int major = 3;                ///< The version of Keras that wrote them.
    std::string name{};
  };

  explicit OpLayer(const Options& options);

  [[nodiscard]] std::string class_name() const override { return "OpLayer"; }
  [[nodiscard]] Config config() const override;

  /// The entries of the steps, as `describe_op` gives them, for a call on `inputs`. The last has this layer's name.
  /// Throws ValueError unless the dialect is of the version that they came from.
  [[nodiscard]] std::vector<Config> describe(const std::vector<Config>& inputs, const Dialect& dialect) const;

 private:
  Tensors call_all(TensorSpan inputs, const CallContext& context) const override;
  [[nodiscard]] TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;

  /// Those of the last step, which the others are applied for.
  [[nodiscard]] OpArguments last_arguments(TensorSpan inputs) const;

  std::vector<OpStep> steps_;
  int major_;
};

}  // namespace tinyml::detail::keras
