// The calls of saved ops in one functional model. Most become ops of the model at once. What is computed from sizes
// that are open waits until an op or a layer needs it beside a tensor, and then becomes part of an OpLayer.
#pragma once
#include <map>
#include <vector>

#include "io/keras/kept/op_layer.hpp"

namespace tinyml::detail::keras {

class OpCalls {
 public:
  explicit OpCalls(const Dialect& dialect) : major_(dialect.major) {}

  /// To be told of each input of the model, before any call.
  void note_input(const Tensor& input) { has_open_inputs_ = has_open_inputs_ || !input.shape().slice(1).is_concrete(); }

  /// `find` gives what a reference stands for. A single result that `waits` stands for any number of them.
  [[nodiscard]] std::vector<Wired> call(const Config& entry, const Config& node,
                                        FunctionRef<Wired(const Config&)> find);

  /// The value as a tensor of the model. Throws ValueError for a constant that depends on no tensor's shape.
  [[nodiscard]] Tensor as_tensor(const Wired& value);

 private:
  struct Call {
    OpStep step;  // Its operands are filled in for each layer.
    std::string name;
    std::vector<Wired> values;
  };

  /// Empty if the op cannot be applied without the sizes of a real call.
  [[nodiscard]] static std::vector<Wired> apply_now(const Call& call);
  /// The results of a layer that holds this call and those that it needs.
  [[nodiscard]] Tensors apply_as_layer(std::size_t last) const;

  int major_;
  bool has_open_inputs_ = false;  // Beside the batch.
  std::vector<Call> calls_;
  std::map<std::size_t, Tensors> tensors_;  // By call.
};

}  // namespace tinyml::detail::keras
