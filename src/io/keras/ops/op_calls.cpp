#include "io/keras/ops/op_calls.hpp"

#include <algorithm>
#include <set>

#include "io/keras/ops/image_ops.hpp"
#include "io/keras/ops/op_reader.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view ops_on_known_sizes = "size rank range zeros ones fill mapcoordinates scaleandtranslate ssim";

bool has_open_size(const Config& numbers) {
  return numbers.is_string() || (numbers.is_list() && std::ranges::any_of(numbers.as_list(), has_open_size));
}

bool is_tensor_value(const Wired& value) { return value.tensor.defined(); }

}  // namespace

std::vector<Wired> OpCalls::apply_now(const Call& call) {
  const std::string function = text_of(call.step.entry, "op");
  const std::string name = identify_op(function).name;
  if (std::ranges::any_of(call.values, &Wired::waits) || is_among(name, ops_on_known_sizes)) return {};
  const auto has_open_axes = [](const Wired& x) {
    return is_tensor_value(x) && x.tensor.rank() > 0 && !x.tensor.shape().slice(1).is_concrete();
  };
  if (is_among(name, "spacetobatchnd batchtospacend") && std::ranges::any_of(call.values, has_open_axes)) return {};
  OpArguments arguments = call.step.arguments(call.name, call.values);
  if (std::ranges::none_of(call.values, has_open_size, &Wired::numbers))
    return is_image_op(name) ? wire_image_op(function, arguments) : call_op(function, arguments);
  // Sizes can be picked and listed without knowing them, and a reshape can infer one.
  const bool has_tensor = std::ranges::any_of(call.values, is_tensor_value);
  if (!is_among(name, has_tensor ? "reshape" : "getitem stridedslice stack pack")) return {};
  try {
    return call_op(function, arguments);
  } catch (const Error&) {
    return {};  // If open sizes were not the cause, the layer meets it again.
  }
}

std::vector<Wired> OpCalls::call(const Config& entry, const Config& node, FunctionRef<Wired(const Config&)> find) {
  Call made;
  for (const auto& [key, value] : entry.as_object()) {
    if (key != "inbound_nodes") made.step.entry.set(key, value);
  }
  made.step.node = rewritten(node, [&](Config& value) {
    if (!is_reference(value)) return false;
    made.values.push_back(find(value));
    value = Config::object({{"operand", made.values.size() - 1}});
    return true;
  });
  // An op is a layer of its own each time that it is called, and two layers cannot have one name.
  if (entry.at("inbound_nodes").as_list().size() == 1) made.name = text_of(entry, "name");
  std::ranges::replace(made.name, '/', '_');

  std::vector<Wired> results = apply_now(made);
  if (!results.empty() && std::ranges::all_of(results, is_tensor_value)) return results;
  const std::string name = identify_op(text_of(entry, "op")).name;
  if (name == "shape" && has_open_inputs_ && !results.empty()) {
    // A size may only seem fixed, as after `x[:, :50]` on an axis that can be shorter.
    std::vector<Config>& sizes = results.front().numbers.as_list();
    if (sizes.size() > 2) std::fill(sizes.begin() + 1, sizes.end() - 1, Config(open_size));
  }
  const bool reads_values = std::ranges::any_of(made.values, is_tensor_value) && !is_among(name, "shape size rank");
  const std::size_t index = calls_.size();
  calls_.push_back(std::move(made));
  if (results.empty() && reads_values)
    return transformed(apply_as_layer(index), [](const Tensor& y) { return Wired{.tensor = y}; });
  if (results.empty()) results.push_back({.waits = true});
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i].call = index;
    results[i].output = i;
  }
  return results;
}

Tensors OpCalls::apply_as_layer(std::size_t last) const {
  std::set<std::size_t> needed{last};
  for (std::vector<std::size_t> pending{last}; !pending.empty();) {
    LoadBudget::spend_steps();
    const Call& next = calls_[pending.back()];
    pending.pop_back();
    for (const Wired& value : next.values) {
      if (!is_tensor_value(value) && needed.insert(value.call).second) pending.push_back(value.call);
    }
  }
  OpLayer::Options options{.major = major_, .name = calls_[last].name};
  Tensors inputs;
  std::map<std::size_t, std::size_t> places;
  for (const std::size_t index : needed) {
    places.emplace(index, options.steps.size());
    OpStep& step = options.steps.emplace_back(calls_[index].step);
    for (const Wired& value : calls_[index].values) {
      step.operands.push_back(is_tensor_value(value) ? OpStep::Operand{.index = inputs.size()}
                                                     : OpStep::Operand{places.at(value.call), value.output});
      if (is_tensor_value(value)) inputs.push_back(value.tensor);
    }
  }
  if (inputs.empty()) throw ValueError("'{}' gives a constant, where a tensor is needed", options.name);
  return make<OpLayer>(options).call_all(inputs);
}

Tensor OpCalls::as_tensor(const Wired& value) {
  if (is_tensor_value(value)) return value.tensor;
  if (!tensors_.contains(value.call)) tensors_.emplace(value.call, apply_as_layer(value.call));
  const Tensors& results = tensors_.at(value.call);
  if (value.output >= results.size()) throw ValueError("'{}' has no output {}", calls_[value.call].name, value.output);
  return results[value.output];
}

}  // namespace tinyml::detail::keras
