#include "io/tfjs/executor_walk.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "io/tfjs/saved_form.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail::tfjs {
namespace {

// The calls that made the masks of which it is the conjunction. Empty for no mask.
using MaskSources = std::set<std::size_t>;
// A mask with a wrong shape, such as the one that Add makes.
constexpr std::size_t garbled_mask = 0;

struct WalkedValue {
  MaskSources attached{};  // What TensorFlow.js keeps with the tensor.
  MaskSources ours{};
};
using WalkedValues = std::vector<WalkedValue>;

struct SharedArguments {
  MaskSources mask{};
  bool has_state = false;
};
// The outermost model has none until it meets a mask.
using MaybeArguments = std::optional<SharedArguments>;

// A layer's name, its call and its output.
using TensorKey = std::tuple<std::string, std::int64_t, std::int64_t>;

// A layer is called anew for each of its outputs that is needed.
struct ExecutorStep {
  const Config* entry = nullptr;
  std::vector<TensorKey> inputs{};
  TensorKey output{};
};

struct ExecutorPlan {
  std::vector<TensorKey> inputs{};
  std::vector<ExecutorStep> steps{};
  std::vector<TensorKey> outputs{};
};

std::vector<TensorKey> tensor_keys(const Config& structure) {
  return transformed(keras::references_in(structure), [](const Config& each) {
    const auto [layer, node, output] = keras::Reference::from_config(each);
    return TensorKey(layer, node, output);
  });
}

ExecutorPlan plan_of_stack(const Config& config) {
  ExecutorPlan plan{.inputs = {{}}, .outputs = {{}}};
  for (const Config& entry : config.at("layers").as_list()) {
    if (text_of(entry, "class_name") == "InputLayer") continue;
    plan.steps.push_back({&entry, plan.outputs, {"", std::ssize(plan.steps) + 1, 0}});
    plan.outputs = {plan.steps.back().output};
  }
  return plan;
}

// Depth first from each output in turn, and from the last input of each call to its first.
ExecutorPlan plan_of_graph(const Config& config) {
  ExecutorPlan plan{tensor_keys(config.at("input_layers")), {}, tensor_keys(config.at("output_layers"))};
  std::map<std::string, const Config*> entries;
  for (const Config& entry : config.at("layers").as_list()) entries.emplace(text_of(entry, "name"), &entry);
  std::set<TensorKey> seen(plan.inputs.begin(), plan.inputs.end());
  std::vector<ExecutorStep> pending;  // Those without an entry are yet to be looked at.
  const auto add = [&](const TensorKey& key) { pending.push_back({.output = key}); };
  std::for_each(plan.outputs.rbegin(), plan.outputs.rend(), add);
  while (!pending.empty()) {
    ExecutorStep step = std::move(pending.back());
    pending.pop_back();
    if (step.entry != nullptr) {
      plan.steps.push_back(std::move(step));
    } else if (seen.insert(step.output).second) {
      step.entry = entries.at(std::get<0>(step.output));
      const std::vector<Config>& calls = step.entry->at("inbound_nodes").as_list();
      step.inputs = tensor_keys(calls.at(static_cast<std::size_t>(std::get<1>(step.output))).at("args"));
      pending.push_back(step);
      std::ranges::for_each(step.inputs, add);
    }
  }
  return plan;
}

bool is_stepping_class(std::string_view kind) {
  return is_among(kind, "RNN SimpleRNN GRU LSTM ConvLSTM2D Bidirectional");
}

const Config& stepping_options(const Config& entry) {
  const Config& config = entry.at("config");
  return text_of(entry, "class_name") == "Bidirectional" ? config.at("layer").at("config") : config;
}

MaskSources first_mask(const WalkedValues& values, MaskSources WalkedValue::* side) {
  const auto found = std::ranges::find_if(values, [&](const WalkedValue& each) { return !(each.*side).empty(); });
  return found == values.end() ? MaskSources() : (*found).*side;
}

class ExecutorWalk {
 public:
  WalkedValues run(const Config& model, const WalkedValues& inputs, MaybeArguments& arguments) {
    const Config& config = model.at("config");
    const ExecutorPlan plan =
        text_of(model, "class_name") == "Sequential" ? plan_of_stack(config) : plan_of_graph(config);
    check_disposal(plan);
    std::map<TensorKey, WalkedValue> values;
    for (std::size_t i = 0; i < std::min(inputs.size(), plan.inputs.size()); ++i)
      values[plan.inputs[i]].ours = inputs[i].ours;
    const auto gather = [&](const std::vector<TensorKey>& keys) {
      return transformed(keys, [&](const TensorKey& key) { return values[key]; });
    };
    std::set<TensorKey> called;
    for (const auto& [entry, sources, output] : plan.steps) {
      LoadBudget::spend_steps();
      const bool again = !called.emplace(std::get<0>(output), std::get<1>(output), 0).second;
      if (again && value_of(stepping_options(*entry), "stateful") == true)
        note(findings.differences, *entry, "advances its state once for each output that is used");
      values[output] = apply(*entry, gather(sources), static_cast<std::size_t>(std::get<2>(output)), arguments);
    }
    return gather(plan.outputs);
  }

  ExecutorFindings findings;

 private:
  static void note(std::set<std::string>& list, const Config& entry, std::string_view what) {
    list.insert(fmt::format("{}: TensorFlow.js {}", keras::label_of(entry), what));
  }

  // It counts a tensor's readers, but takes one off for each reading, and frees the tensor at 0.
  void check_disposal(const ExecutorPlan& plan) {
    std::map<TensorKey, std::int64_t> readers;
    for (const ExecutorStep& step : plan.steps) {
      for (const TensorKey& key : std::set(step.inputs.begin(), step.inputs.end())) ++readers[key];
    }
    for (const auto* kept : {&plan.inputs, &plan.outputs}) {
      for (const TensorKey& key : *kept) readers[key] = INT64_MAX;
    }
    for (const ExecutorStep& step : plan.steps) {
      if (std::ranges::any_of(step.inputs, [&](const TensorKey& key) { return readers[key] <= 0; }))
        note(findings.failures, *step.entry, "has freed its input, which an earlier layer takes twice");
      for (const TensorKey& key : step.inputs) --readers[key];
    }
  }

  WalkedValue apply(const Config& entry, const WalkedValues& inputs, std::size_t output, MaybeArguments& shared) {
    if (!first_mask(inputs, &WalkedValue::attached).empty()) {
      if (!shared) shared.emplace();
      shared->mask = inputs.front().attached;
    }
    MaybeArguments own(std::in_place);
    MaybeArguments& arguments = shared ? shared : own;
    if (keras::is_model_entry(entry)) return {.ours = run(entry, inputs, arguments).at(output).ours};

    const MaskSources ours = first_mask(inputs, &WalkedValue::ours);
    const std::string kind = text_of(entry, "class_name");
    const Config& config = entry.at("config");
    if (is_stepping_class(kind)) {
      const bool has_state = inputs.size() > 1 || value_of(stepping_options(entry), "stateful") == true;
      if (has_state && output == 0 && !ours.empty()) findings.masked_with_state.insert(text_of(config, "name"));
    }
    call(entry, ours, arguments);
    if (is_stepping_class(kind) && inputs.size() > 1) arguments->has_state = true;

    if (kind == "Masking" || (kind == "Embedding" && value_of(config, "mask_zero") == true)) {
      const MaskSources made{++last_source_};
      return {made, made};
    }
    if (is_among(kind, "Add Multiply Average Maximum Minimum Concatenate")) return merged(entry, inputs);
    const bool attaches =
        is_stepping_class(kind)
            ? value_of(stepping_options(entry), "return_sequences") == true
            : is_among(kind,
                       "Activation AlphaDropout BatchNormalization Dense Dropout GaussianDropout "
                       "GaussianNoise LayerNormalization PReLU ReLU SpatialDropout1D TimeDistributed");
    return {attaches && !inputs.empty() ? inputs.front().attached : MaskSources(), ours};
  }

  // What a layer makes of the arguments that it finds.
  void call(const Config& entry, const MaskSources& ours, MaybeArguments& arguments) {
    const std::string kind = text_of(entry, "class_name");
    if (kind == "TimeDistributed") {
      const Config& inner = entry.at("config").at("layer");
      if (!keras::is_model_entry(inner)) return call(inner, {}, arguments);
      // The second step finds what the first has left.
      for (int step = 0; step < 2; ++step) run(inner, {}, arguments);
      return;
    }
    if (!is_stepping_class(kind) && kind != "Softmax") return;
    if (arguments->mask != ours || ours.contains(garbled_mask))
      note(findings.differences, entry, "gives it a mask that is left over from another layer");
    if (kind != "Softmax" && arguments->has_state)
      note(findings.failures, entry, "fails on the initial state that is left over from an earlier call");
  }

  WalkedValue merged(const Config& entry, const WalkedValues& inputs) {
    const bool is_attached = !first_mask(inputs, &WalkedValue::attached).empty();
    const auto fail = [&] { note(findings.failures, entry, "fails on the masks that reach it"); };
    WalkedValue result;
    if (text_of(entry, "class_name") != "Concatenate") {
      if (is_attached && inputs.size() > 2) fail();
      if (is_attached && !inputs.front().attached.empty()) result.attached = {garbled_mask};
      result.ours = first_mask(inputs, &WalkedValue::ours);
      return result;
    }
    for (const WalkedValue& input : inputs) {
      result.attached.insert(input.attached.begin(), input.attached.end());
      result.ours.insert(input.ours.begin(), input.ours.end());
    }
    if (is_attached && value_of(entry.at("config"), "axis") != -1) result.attached.insert(garbled_mask);
    if (result.attached.contains(garbled_mask)) fail();
    return result;
  }

  std::size_t last_source_ = garbled_mask;
};

}  // namespace

ExecutorFindings walk_as_executor(const Config& model) {
  ExecutorWalk walk;
  MaybeArguments arguments;
  walk.run(model, {}, arguments);
  return std::move(walk.findings);
}

}  // namespace tinyml::detail::tfjs
