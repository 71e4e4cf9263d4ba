// A custom gradient is two ops that pass their values on: one stops the gradient at the inputs of the forward function,
// and one after its outputs sends the user's gradient past it.
#include "tinyml/autograd/custom_gradient.hpp"

#include <algorithm>

#include "autograd/identity.hpp"
#include "core/hooks.hpp"
#include "support/lists.hpp"
#include "tinyml/core/detail/symbol.hpp"

namespace tinyml::detail {
namespace {

/// Unlike `stop_gradient`, it leaves nothing in a file, which then has the gradient of the forward function.
struct CustomGradientInput : PassOn {
  [[nodiscard]] static std::string_view name() { return "CustomGradientInput"; }
  [[nodiscard]] static OpTraits traits() { return {.strided_inputs = true, .no_gradient = true}; }
  [[nodiscard]] static Tensors decompose(TensorSpan inputs) { return {inputs[0]}; }
};

Tensors with_gradient_rule(Tensors outputs, TensorSpan inputs, GradientRule rule);

/// The outputs of the forward function, then its inputs -> those outputs.
struct CustomGradient {
  static constexpr std::string_view name = "CustomGradient";
  static constexpr OpTraits traits{.strided_inputs = true};
  std::size_t outputs;
  GradientRule rule;

  [[nodiscard]] SpecList infer(SpecSpan inputs) const {
    const SpecSpan results = inputs.first(outputs);
    return {results.begin(), results.end()};
  }
  [[nodiscard]] static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const { return TensorSpan(inputs.first(outputs)).to_vector(); }
  [[nodiscard]] std::optional<Layout> view(const TensorView& input) const {
    return outputs == 1 ? PassOn::view(input) : std::nullopt;
  }
  /// The other inputs are not read, so any that has the size of an axis may go with it.
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules;
    for (int axis = 0; axis < inputs[0].rank(); ++axis) {
      AxisRule along;
      for (const TensorSpec& input : inputs)
        along.input_axes.push_back(axis < input.rank() && input.shape[axis] == inputs[0].shape[axis] ? axis
                                                                                                     : AxisRule::none);
      along.output_axes.assign(along.input_axes.begin(),
                               along.input_axes.begin() + static_cast<std::ptrdiff_t>(outputs));
      if (std::ranges::count(along.output_axes, AxisRule::none) == 0) rules.push_back(std::move(along));
    }
    return in_parts(std::move(rules));
  }
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void run(const KernelCall& call) const {
    for (std::size_t i = 0; i < outputs; ++i)
      copy_elements(call.input(i), call.input(i).dtype(), call.output(i).pointer);
  }
  void reference(const KernelCall& call) const { run(call); }

  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    const TensorSpan arguments = backward.inputs.subspan(outputs);
    Tensors gradients(outputs);
    // The forward function has captured a source, which gets its usual gradient. That one's dependence on the arguments
    // is cut off, so it must not be asked for.
    for (std::size_t i = 0; i < outputs; ++i) {
      if (!backward.needs(i)) continue;
      gradients[i] = with_gradient_rule({backward.gradient(i)}, arguments, [](const Backward&) -> Tensors {
                       throw StateError(
                           "custom_gradient: the gradient for something that the forward function captures cannot be "
                           "differentiated again; make that an argument");
                     }).front();
    }
    const std::span<const std::uint8_t> needed = backward.needed.subspan(outputs);
    if (std::ranges::count(needed, 0) == std::ssize(needed)) return gradients;
    const Tensors own = rule({arguments, backward.outputs, backward.gradients, needed});
    if (own.size() != arguments.size()) {
      throw ValueError(
          "custom_gradient: expected {} gradients from the backward function, one for each argument, got {}",
          arguments.size(), own.size());
    }
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (needed[i] != 0 && own[i].defined() && !fits_argument(own[i].spec(), arguments[i].spec())) {
        throw ShapeError("custom_gradient: the backward function gave {} for argument {}, which is {}", own[i].spec(),
                         i, arguments[i].spec());
      }
      gradients.push_back(own[i]);
    }
    return gradients;
  }

  /// A gradient may have the shape to which its argument was broadcast.
  [[nodiscard]] static bool fits_argument(const TensorSpec& gradient, const TensorSpec& argument) {
    bool fits = gradient.dtype == argument.dtype && gradient.rank() >= argument.rank();
    for (int axis = -argument.rank(); fits && axis < 0; ++axis)
      fits = argument.shape.at(axis) == 1 || argument.shape.at(axis) == gradient.shape.at(axis);
    return fits;
  }
};

Tensors with_gradient_rule(Tensors outputs, TensorSpan inputs, GradientRule rule) {
  CustomGradient op{outputs.size(), std::move(rule)};
  outputs.insert(outputs.end(), inputs.begin(), inputs.end());
  return tinyml::apply(std::move(op), outputs);
}

/// Traced loops and branches are differentiated from their graphs, and a functional model's ops when it runs them.
bool may_be_differentiated(TensorSpan inputs) {
  const Modes& current = modes();
  return current.tape != nullptr || (current.tracer != nullptr && !current.tracer->folds_constants) ||
         std::ranges::any_of(inputs, [](const Tensor& x) { return symbol_of(x) != nullptr; });
}

}  // namespace

Tensors call_with_gradient(FunctionRef<Tensors(TensorSpan)> forward, GradientRule rule, TensorSpan inputs) {
  if (!may_be_differentiated(inputs)) return forward(inputs);
  Tensors outputs = forward(transformed(inputs, [](const Tensor& x) { return apply(CustomGradientInput{}, x); }));
  return outputs.empty() ? outputs : with_gradient_rule(std::move(outputs), inputs, std::move(rule));
}

}  // namespace tinyml::detail
