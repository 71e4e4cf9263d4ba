#include "model/runner/feedback.hpp"

#include <algorithm>

#include "core/variables/variable_data.hpp"
#include "model/end_names.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail {

FeedbackLoop::FeedbackLoop(const Model& model, const TensorSpecs& inputs, std::span<const Feedback> feedback)
    : links_(inputs.size()) {
  const EagerScope eager;
  for (const Feedback& each : feedback) {
    const std::vector<std::string> names = model.input_names();
    if (names.size() != inputs.size())
      throw ValueError("Runner: expected a spec for each of the {} inputs, fed ones too, got {}", names.size(),
                       inputs.size());
    const std::size_t input = place_of_end("Runner", "input", each.input, names);
    if (links_[input].state.defined()) throw ValueError("Runner: two outputs feed the input '{}'", each.input);
    const TensorSpec& spec = inputs[input];
    if (each.initial.defined() && each.initial.spec() != spec)
      throw ShapeError("Runner: expected {} as the initial '{}', got {}", spec, each.input, each.initial.spec());
    const Variable state(each.initial.defined() ? each.initial : zeros(spec.shape, spec.dtype),
                         {.name = each.input, .trainable = false});
    links_[input] = {place_of_end("Runner", "output", each.output, model.output_names()), each.output,
                     VariableAccess::as_state(state)};
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!links_[i].state.defined()) open_inputs_.push_back(inputs[i]);
  }
}

Tensors FeedbackLoop::call(FunctionRef<Tensors(TensorSpan)> model, TensorSpan inputs) const {
  Tensors all;
  std::size_t next = 0;
  for (const Link& link : links_) all.push_back(link.state.defined() ? link.state.value() : inputs[next++]);
  const Tensors outputs = model(all);
  std::vector<bool> is_kept(outputs.size(), false);
  for (const Link& link : links_) {
    if (!link.state.defined()) continue;
    const Tensor& value = outputs.at(link.output);
    if (value.spec() != link.state.spec()) {
      throw ShapeError("Runner: the output '{}' is {}, so it cannot feed the input '{}', which is {}", link.output_name,
                       value.spec(), link.state.name(), link.state.spec());
    }
    link.state.assign(value);
    is_kept[link.output] = true;
  }
  Tensors open;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!is_kept[i]) open.push_back(outputs[i]);
  }
  return open;
}

}  // namespace tinyml::detail
