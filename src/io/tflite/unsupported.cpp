#include "io/tflite/unsupported.hpp"

#include <algorithm>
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
      check(model.graphs[next]);
    }
  }

  [[nodiscard]] keras::Problems problems() const {
    keras::Problems all;
    for (const auto& [what, place] : found_) all.add(fmt::format("{}, as in '{}'", what, excerpt(place)));
    return all;
  }

 private:
  void note(const std::string& what, const std::string& place) { found_.try_emplace(what, place); }

  void check(const StoredGraph& graph) {
    const auto tensor_at = [&](std::int32_t index) {
      return index == left_out ? nullptr : graph.tensors[static_cast<std::size_t>(index)];
    };
    for (const TensorPointer& tensor : graph.tensors) {
      if (!tensor->unsupported.empty()) note(tensor->unsupported, tensor->name);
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
    const auto is_quantized = [](const TensorPointer& each) { return each && each->is_quantized(); };
    const auto is_on = [&](std::string_view option) { return keras::value_of(op.options, option) == true; };
    if (known.arithmetic == Arithmetic::none &&
        (std::ranges::any_of(tensors.inputs, is_quantized) || std::ranges::any_of(tensors.outputs, is_quantized)))
      forms.emplace_back("quantized tensors");
    if (known.arithmetic == Arithmetic::moves && changes_steps(tensors))
      forms.emplace_back("a result that is not quantized as its operand is");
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
