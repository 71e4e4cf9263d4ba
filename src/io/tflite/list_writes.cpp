#include "io/tflite/list_writes.hpp"

#include <unordered_map>

#include "io/tflite/operators.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {
namespace {

class ListWriteFinder {
 public:
  ListWriteFinder(const std::vector<OpNode>& nodes, FunctionRef<Tensor(const std::string&)> constant)
      : constant_(constant) {
    for (const OpNode& node : nodes) {
      if (node.outputs.size() == 1) producers_.emplace(node.outputs.front(), &node);
    }
  }

  void rewrite(OpNode& node) const {
    if (!is_plain(&node, "CONCATENATION", 3)) return;
    const OpNode* const before = producer(node.inputs[0], "SLICE", 3);
    const OpNode* const after = producer(node.inputs[2], "SLICE", 3);
    const NodeTensors& tensors = tensors_of(node);
    if (before == nullptr || after == nullptr || before->inputs[0] != after->inputs[0] || !tensors.inputs[1] ||
        tensors.inputs[1]->open_shape.empty() || tensors.inputs[1]->open_shape[0] != 1 ||
        !is_all(before->inputs[1], 0) || !is_all(after->inputs[2], -1))
      return;
    const std::string index = first_entry(before->inputs[2], -1);
    const OpNode* const next = producer(first_entry(after->inputs[1], 0), "ADD", 2);
    if (index.empty() || next == nullptr || next->inputs[0] != index || !is_all(next->inputs[1], 1)) return;
    node.inputs = {before->inputs[0], node.inputs[1], index};
    set_operator(node, list_write_type, {{tensors_of(*before).inputs[0], tensors.inputs[1]}, tensors.outputs});
  }

 private:
  static bool is_plain(const OpNode* node, std::string_view type, std::size_t inputs) {
    const auto is_zero = [&](std::string_view option) {
      const Config* const value = node->attributes.find(option);
      return value == nullptr || *value == 0;
    };
    return node->type == type && node->inputs.size() == inputs && is_zero("axis") && is_zero(activation_option.name);
  }

  [[nodiscard]] const OpNode* producer(const std::string& value, std::string_view type, std::size_t inputs) const {
    const auto found = producers_.find(value);
    return found != producers_.end() && is_plain(found->second, type, inputs) ? found->second : nullptr;
  }

  [[nodiscard]] bool is_all(const std::string& value, int number) const {
    const Tensor x = constant_(value);
    return x.defined() && x.size() <= max_rank && all(x == number).item<bool>();
  }

  /// For a vector that is made of a scalar and any number of `rest`, that scalar. Otherwise empty.
  [[nodiscard]] std::string first_entry(const std::string& vector, int rest) const {
    const OpNode* const joined = producer(vector, "CONCATENATION", 2);
    if (joined != nullptr && !is_all(joined->inputs[1], rest)) return {};
    const OpNode* const reshaped = producer(joined != nullptr ? joined->inputs[0] : vector, "RESHAPE", 2);
    return reshaped != nullptr && is_all(reshaped->inputs[1], 1) ? reshaped->inputs[0] : "";
  }

  FunctionRef<Tensor(const std::string&)> constant_;
  std::unordered_map<std::string, const OpNode*> producers_;
};

}  // namespace

void join_list_writes(std::vector<OpNode>& nodes, FunctionRef<Tensor(const std::string&)> constant) {
  const ListWriteFinder finder(nodes, constant);
  for (OpNode& node : nodes) finder.rewrite(node);
}

}  // namespace tinyml::detail::tflite
