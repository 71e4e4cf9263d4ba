#include "io/tflite/unsupported.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "io/keras/saved_form.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/tflite/operators.hpp"
#include "io/tflite/rounding.hpp"

namespace tinyml::detail::tflite {
namespace {

/// Whether an op that copies integers would change their meaning.
bool changes_steps(const NodeTensors& tensors) {
  if (tensors.outputs.empty()) return false;
  const StoredTensor& result = *tensors.outputs.front();
  const auto differs = [&](const TensorPointer& input) {
    // Indices and shapes are the operands that have neither the result's type nor steps.
    return input && (input->is_quantized() || (input->type == result.type && result.type != ElementType::int32)) &&
           (!input->has_steps_of(result) || input->scales.size() > 1);
  };
  return std::ranges::any_of(tensors.inputs, differs);
}

/// A complex tensor is held as its two parts, which only these ops can take or give.
bool lacks_complex_form(const Operator& op, const NodeTensors& tensors) {
  if (op_graph::is_listed(op.type, "RFFT2D REAL IMAG COMPLEX_ABS STABLEHLO_COMPOSITE")) return false;
  const auto is_complex = [](const TensorPointer& each) { return each && each->type == ElementType::complex64; };
  const auto inputs = std::ranges::count_if(tensors.inputs, is_complex);
  const auto outputs = std::ranges::count_if(tensors.outputs, is_complex);
  const bool moves_one =
      op.arithmetic == Arithmetic::moves && inputs == 1 && outputs == 1 && is_complex(tensors.inputs[0]);
  return inputs + outputs > 0 && !moves_one;
}

class SupportCheck {
 public:
  SupportCheck(const StoredModel& model, std::size_t main) : model_(model), pending_{main}, seen_{main} {
    const StoredGraph& graph = model.graphs[main];
    for (const TensorIndices* ports : {&graph.inputs, &graph.outputs}) {
      for (const std::int32_t index : *ports) {
        const StoredTensor& port = *graph.tensors[static_cast<std::size_t>(index)];
        if (!port.dtype() && port.unsupported.empty())
          note(fmt::format("the type {} for an input or an output", to_string(port.type)), port.name);
      }
    }
    while (!pending_.empty()) {
      const std::size_t next = pending_.back();
      pending_.pop_back();
      check(model.graphs[next], next == main);
    }
  }

  [[nodiscard]] keras::Problems problems() const {
    keras::Problems all;
    for (const auto& [what, place] : found_) all.add(fmt::format("{}, as in '{}'", what, excerpt(place)));
    return all;
  }

 private:
  void note(const std::string& what, const std::string& place) { found_.try_emplace(what, place); }

  void check(const StoredGraph& graph, bool is_main) {
    const auto tensor_at = [&](std::int32_t index) {
      return index == left_out ? nullptr : graph.tensors[static_cast<std::size_t>(index)];
    };
    for (const TensorPointer& tensor : graph.tensors) {
      if (!tensor->unsupported.empty()) note(tensor->unsupported, tensor->name);
      // The interpreter does not keep it from call to call there.
      if (tensor->is_variable && !is_main)
        note("the state of a fused op in a branch, a loop or a composite", tensor->name);
      if (!model_.buffers[tensor->buffer].empty()) {
        if (tensor->type == ElementType::complex64) note("complex constants", tensor->name);
      } else if (tensor->scales.size() > 1) {
        note("a scale for each channel of a tensor that is not constant", tensor->name);
      }
    }
    for (const StoredOperator& op : graph.operators) {
      const NodeTensors tensors{transformed(op.inputs, tensor_at), transformed(op.outputs, tensor_at)};
      const std::string& place = tensors.outputs.empty() ? graph.name : tensors.outputs.front()->name;
      if (const Operator* const known = find_operator(op.type, op.is_custom)) {
        for (const std::string& form : lacking_forms(op, *known, tensors))
          note(fmt::format("{} with {}", op.type, form), place);
        follow_subgraphs(op);
      } else if (op.is_custom && op.type.starts_with("Flex")) {
        note(fmt::format("the TensorFlow op {}", op.type), place);
      } else {
        note(fmt::format("the {}op {}", op.is_custom ? "custom " : "", op.type), place);
      }
    }
  }

  static Names lacking_forms(const StoredOperator& op, const Operator& known, const NodeTensors& tensors) {
    Names forms = op.unsupported;
    if (known.lacking_forms != nullptr)
      std::ranges::copy(known.lacking_forms(op.options, tensors), std::back_inserter(forms));
    const auto is_quantized = [](const TensorPointer& each) { return each && each->is_quantized(); };
    const auto is_on = [&](std::string_view option) { return keras::value_of(op.options, option) == true; };
    if (known.arithmetic == Arithmetic::none &&
        (std::ranges::any_of(tensors.inputs, is_quantized) || std::ranges::any_of(tensors.outputs, is_quantized)))
      forms.emplace_back("quantized tensors");
    if (known.arithmetic == Arithmetic::moves && changes_steps(tensors))
      forms.emplace_back("a result that is not quantized as its operand is");
    if (known.arithmetic == Arithmetic::compare && tensors.inputs.size() == 2 &&
        tensors.quantized_input(0) != nullptr && tensors.inputs[1] && tensors.inputs[0]->type == ElementType::int16 &&
        !tensors.inputs[0]->has_steps_of(*tensors.inputs[1]))
      forms.emplace_back("int16 operands of different scales");
    if (lacks_complex_form(known, tensors)) forms.emplace_back("complex tensors");
    // The first files with dynamic range held signed weights under this type.
    if (known.arithmetic == Arithmetic::product || !known.states.empty()) {
      const std::size_t weights = known.states.size() == 2 ? 2 : 1;
      if (has_dynamic_range(tensors, op.type == "TRANSPOSE_CONV" ? 2 : 0, weights) &&
          tensors.inputs[weights]->type == ElementType::uint8)
        forms.emplace_back("a float input and uint8 weights");
    }
    if (is_on("align_corners") && is_on("half_pixel_centers"))
      forms.emplace_back("both align_corners and half_pixel_centers");
    if (known.is_custom && !tensors.outputs.empty() && !tensors.outputs.front()->open_shape.slice(1).is_concrete())
      forms.emplace_back("an open height or width");
    return forms;
  }

  void follow_subgraphs(const StoredOperator& op) {
    for (const std::string_view option : {"then_branch", "else_branch", "cond", "body", "init", "decomposition"}) {
      if (op.options.find(option) == nullptr) continue;
      const std::size_t index = subgraph_of(model_, op, option);
      if (seen_.insert(index).second) pending_.push_back(index);
    }
  }

  const StoredModel& model_;
  std::vector<std::size_t> pending_;
  std::set<std::size_t> seen_;
  std::map<std::string, std::string> found_;  // Each thing that is lacking, and the first tensor that has it.
};

}  // namespace

std::size_t subgraph_of(const StoredModel& model, const StoredOperator& op, std::string_view option) {
  const std::int64_t index = op.options.at(option).as_integer();
  if (index < 0 || index >= std::ssize(model.graphs))
    throw FileError("an op {} refers to subgraph {}, but there are {}", op.type, index, model.graphs.size());
  return static_cast<std::size_t>(index);
}

void require_supported(const StoredModel& model, std::size_t main) {
  const keras::Problems problems = SupportCheck(model, main).problems();
  if (!problems.empty()) throw FileError("the model needs what tinyml does not have:{}", problems.list());
}

}  // namespace tinyml::detail::tflite
