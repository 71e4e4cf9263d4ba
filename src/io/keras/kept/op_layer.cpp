#include "io/keras/kept/op_layer.hpp"

#include <algorithm>

#include "io/keras/kept/kept_layer.hpp"
#include "io/keras/ops/op_reader.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/shape_probe.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::keras {
namespace {

// More integers than this are no sizes, widths or bounds, but data.
constexpr std::int64_t most_sizes = 32;

Config with_operands(const Config& node, FunctionRef<Config(std::size_t)> operand) {
  return rewritten(node, [&](Config& value) {
    if (value.find("operand") == nullptr) return false;
    value = operand(static_cast<std::size_t>(value.at("operand").as_integer()));
    return true;
  });
}

// What follows from sizes alone, as an argument that an op can take its numbers from.
Wired as_argument(const Tensor& result) {
  if (!is_integer(result.dtype()) || result.size() > most_sizes || result.size() == 0) return {.tensor = result};
  const Config array = Config::object({{"value", numbers_of(result)}, {"dtype", result.dtype()}});
  return {.numbers = Config::object({{"class_name", "__tensor__"}, {"config", array}})};
}

Tensors apply_step(const OpStep& step, OpArguments& arguments) {
  std::optional<EagerScope> at_once;
  if (std::ranges::all_of(step.operands, [](const OpStep::Operand& each) { return each.step.has_value(); }))
    at_once.emplace();
  return apply_saved_op(text_of(step.entry, "op"), arguments);
}

}  // namespace

OpArguments OpStep::arguments(const std::string& name, const std::vector<Wired>& values) const {
  Tensors tensors;
  const Config call = with_operands(node, [&](std::size_t at) {
    if (at >= values.size()) throw ValueError("the op has no operand {}", at);
    const Wired& value = values[at];
    LoadBudget::spend(std::ssize(to_string(value.numbers)), sizeof(Config));
    if (!value.tensor.defined()) return value.numbers;
    tensors.push_back(value.tensor);
    return Config::object({{"tensor", tensors.size() - 1}});
  });
  Config named = call.at("kwargs");
  for (const auto& [key, value] : entry.at("config").as_object()) named.set(key, value);
  return {name, call.at("args").as_list(), named, tensors};
}

OpLayer::OpLayer(const Options& options) : Layer("op", options.name), steps_(options.steps), major_(options.major) {
  set_autocast(false);
}

Config OpLayer::config() const {
  const auto describe_step = [](const OpStep& step) {
    return Config::list({step.entry.at("op"), step.entry.at("config"), step.node});
  };
  return Config::object({{"name", name()}, {"trainable", trainable()}, {"ops", transformed(steps_, describe_step)}});
}

OpArguments OpLayer::last_arguments(TensorSpan inputs) const {
  std::vector<Tensors> results;
  while (true) {
    LoadBudget::spend_steps();
    const OpStep& step = steps_.at(results.size());
    const std::vector<Wired> values = transformed(step.operands, [&](const OpStep::Operand& operand) -> Wired {
      const TensorSpan source = operand.step ? TensorSpan(results[*operand.step]) : inputs;
      if (operand.index >= source.size()) throw ValueError("operand {} of an op is missing", operand.index);
      return operand.step ? as_argument(source[operand.index]) : Wired{.tensor = source[operand.index]};
    });
    OpArguments arguments = step.arguments("", values);
    if (&step == &steps_.back()) return arguments;
    results.push_back(apply_step(step, arguments));
  }
}

Tensors OpLayer::call_all(TensorSpan inputs, const CallContext& /*context*/) const {
  OpArguments arguments = last_arguments(inputs);
  return transformed(apply_step(steps_.back(), arguments), [](const Tensor& y) { return with_mask(y, {}); });
}

TensorSpecs OpLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& options) try {
  return Layer::infer_outputs(inputs, options);
} catch (const ShapeError&) {
  // A reshape to the sizes of another tensor fits only if their open sizes are related, which no stand-ins for them
  // are.
  const auto is_concrete = [](const TensorSpec& input) { return input.shape.is_concrete(); };
  if (identify_op(text_of(steps_.back().entry, "op")).name != "reshape" || std::ranges::all_of(inputs, is_concrete))
    throw;
  const GraphFunction::Body target = [&](TensorSpan traced) -> Tensors {
    OpArguments arguments = last_arguments(traced);
    const Tensor x = arguments.x();
    Shape shape = arguments.axes({1, "newshape shape"});
    std::ranges::replace(shape, open_dim, x.size());  // Any size that changes with the stand-ins stays open.
    return {broadcast_to(zeros({}, x.dtype()), shape)};
  };
  return probe_open_sizes(
      inputs, [&](const TensorSpecs& concrete) { return specs_of_tensors(trace_shapes(target, concrete)); });
}

std::vector<Config> OpLayer::describe(const std::vector<Config>& inputs, const Dialect& dialect) const {
  require_same_version(major_, dialect);
  const auto name_of = [&](std::size_t step) {
    return step + 1 == steps_.size() ? name() : fmt::format("{}_sizes_{}", name(), step);
  };
  std::vector<Config> entries;
  for (const OpStep& step : steps_) {
    std::vector<Config> operands = transformed(step.operands, [&](const OpStep::Operand& operand) {
      if (!operand.step) return inputs.at(operand.index);
      return Reference{name_of(*operand.step), 0, static_cast<std::int64_t>(operand.index)}.config();
    });
    const std::string kind = text_of(step.entry, "class_name");
    Config node = with_operands(step.node, [&](std::size_t at) { return operands.at(at); });
    if (kind == "TensorFlowOpLayer") {
      // Its constants are among its options, and its tensors are one list, in the order of the graph's node.
      if (text_of(step.entry, "op") == "raw_ops.SplitEvenly") std::ranges::reverse(operands);
      node.set("args", Config::list({Config(operands)}));
    }
    const std::string step_name = name_of(entries.size());
    Config options = step.entry.at("saved_config");
    if (dialect.major < 3 || options.find("name") != nullptr) options.set("name", step_name);
    Config entry = Config::object({{"class_name", kind}, {"config", options}});
    if (dialect.major >= 3) {
      if (text_of(step.entry, "module").empty()) throw ValueError("its file did not say which module it is in");
      entry.set("module", step.entry.at("module")).set("registered_name", kind);
    }
    entries.push_back(entry.set("name", step_name).set("op", true).set("inbound_nodes", Config::list({node})));
  }
  return entries;
}

}  // namespace tinyml::detail::keras
