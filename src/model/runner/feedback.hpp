// Turns a model whose outputs feed its inputs into a function of its other inputs, with that state in variables.
#pragma once
#include <cstddef>
#include <span>
#include <vector>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/model/runner.hpp"

namespace tinyml::detail {

class FeedbackLoop {
 public:
  /// `inputs` are all of the model's. Throws ValueError for a name that it lacks, or an input that is fed twice.
  FeedbackLoop(const Model& model, const TensorSpecs& inputs, std::span<const Feedback> feedback);

  /// The inputs that are not fed.
  [[nodiscard]] const TensorSpecs& open_inputs() const { return open_inputs_; }
  /// Calls `model` with the open inputs and the state, assigns the new state, and returns the other outputs.
  [[nodiscard]] Tensors call(FunctionRef<Tensors(TensorSpan)> model, TensorSpan inputs) const;

 private:
  struct Link {
    std::size_t output;
    std::string output_name;
    Variable state;  ///< It has the input's name. Undefined for an open input.
  };

  std::vector<Link> links_;  ///< For each input of the model.
  TensorSpecs open_inputs_;
};

}  // namespace tinyml::detail
