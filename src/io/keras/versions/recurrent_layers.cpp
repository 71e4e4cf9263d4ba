#include "io/keras/versions/recurrent_layers.hpp"

#include <algorithm>
#include <map>

#include "tinyml/layers/conv_lstm.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view classes_with_mask_rules =
    "Add Subtract Multiply Average Maximum Minimum Concatenate TimeDistributed";

const layers::RecurrentLayer* recurrent_layer_of(const LayerHandle& layer) {
  return dynamic_cast<const layers::RecurrentLayer*>(&*layer);
}

void upgrade_keras1_recurrent(Config& config) {
  rename_key(config, "inner_activation", "recurrent_activation");
  rename_key(config, "dropout_W", "dropout");
  rename_key(config, "dropout_U", "recurrent_dropout");
  erase_keys(config, {"inner_init", "forget_bias_init", "consume_less"});
}

/// Keras wants the states of stacked cells as a list for each cell.
void nest_states(const Cell& cell, const Shape& step, std::span<const Config>& flat, std::vector<Config>& nested) {
  const auto take = [&](std::size_t count) {
    const std::vector<Config> taken(flat.begin(), flat.begin() + static_cast<std::ptrdiff_t>(count));
    flat = flat.subspan(count);
    return taken;
  };
  if (!cell.is<layers::StackedRNNCells>()) {
    for (const Config& state : take(cell->state_shapes(step).size())) nested.push_back(state);
    return;
  }
  for (const Cell& inner : cell.as<layers::StackedRNNCells>()->cells()) {
    const std::vector<Config> states = take(inner->state_shapes(inner->build_shapes().at(0)).size());
    nested.push_back(states.size() == 1 ? states.front() : Config(states));
  }
}

/// cuDNN keeps each gate's matrix transposed, in the place of the matrix.
Tensor from_cudnn_kernel(const Tensor& saved, std::int64_t gates) {
  Tensors parts = split(saved, gates, 1);
  for (Tensor& part : parts) part = transpose(reshape(part, {part.dim(1), part.dim(0)}));
  return concatenate(parts, 1);
}

/// cuDNN has two biases in a row. An LSTM needs only their sum.
Placement from_cudnn(const BuiltinCell& cell, std::span<const std::string> datasets) {
  const std::int64_t columns = cell.kernel().shape().back();
  const std::int64_t gates = columns / cell.recurrent_kernel().shape().front();
  const auto kernel = [gates](const Tensor& saved) { return from_cudnn_kernel(saved, gates); };
  const auto bias = [gates](const Tensor& saved) {
    const Tensor both = reshape(saved, {2, -1});
    return gates == 4 ? sum(both, 0) : both;
  };
  return {{cell.kernel(), datasets[0], kernel, {}, cell.kernel().shape()},
          {cell.recurrent_kernel(), datasets[1], kernel, {}, cell.recurrent_kernel().shape()},
          {cell.bias(), datasets[2], bias, {}, Shape{2 * columns}}};
}

/// Keras 1 has W, U and b for each gate in turn, with an LSTM's candidate ahead of its forget gate.
Placement from_gates(const BuiltinCell& cell, std::span<const std::string> datasets) {
  const std::vector<std::size_t> order =
      datasets.size() == 12 ? std::vector<std::size_t>{0, 2, 1, 3} : std::vector<std::size_t>{0, 1, 2};
  Placement placement;
  for (const Variable& weight : cell.own_weights()) {
    const std::size_t part = placement.size();
    Placed& placed = placement.emplace_back(Placed{weight, datasets[part]});
    placed.saved_shape = weight.shape().with(-1, weight.shape().back() / std::ssize(order));
    for (std::size_t gate = 1; gate < order.size(); ++gate)
      placed.continued_in.push_back(datasets[3 * order[gate] + part]);
  }
  return placement;
}

}  // namespace

void upgrade_recurrent(Config& entry, const Dialect& dialect) {
  if (dialect.major >= 3) return;
  std::string kind = text_of(entry, "class_name");
  Config& config = mutable_at(entry, "config");
  if (is_among(kind, classes_with_mask_rules)) config.set("mask_rules", "keras2");
  if (dialect.major == 1 && is_among(kind, "SimpleRNN GRU LSTM ConvLSTM2D")) upgrade_keras1_recurrent(config);
  if (is_among(kind, "CuDNNLSTM CuDNNGRU")) {
    kind.erase(0, std::string_view("CuDNN").size());
    entry.set("class_name", kind);
    if (kind == "GRU") config.set("reset_after", true);
  }
  if (is_among(kind, "GRU GRUCell") && config.find("reset_after") == nullptr) config.set("reset_after", false);
  if (kind == "StackedRNNCells" && value_of(config, "reverse_state_order") != true) config.erase("reverse_state_order");
  if (value_of(config, "num_constants") == 0) config.erase("num_constants");
}

void describe_mask_rules(Config& entry, const Dialect& dialect) {
  Config& config = mutable_at(entry, "config");
  if (text_of(entry, "module") != "keras.layers" || !is_among(text_of(entry, "class_name"), classes_with_mask_rules))
    return;
  const bool keras2 = take_key(config, "mask_rules") == "keras2";
  if (keras2 != (dialect.major < 3))
    set_extra(entry, "config", Config::object({{"mask_rules", keras2 ? "keras2" : "keras3"}}));
}

void describe_recurrent_call(Config& entry, const LayerHandle& layer, const Dialect& dialect) {
  if (!is_recurrent(*layer)) return;
  Config& node = mutable_at(entry, "inbound_nodes").as_list().back();
  Config& kwargs = mutable_at(node, "kwargs");
  if (kwargs.find("lengths") != nullptr) throw ValueError("Keras lacks the argument 'lengths'; give the input a mask");
  std::vector<Config> inputs = references_in(node.at("args"));
  for (const Config& state : references_in(take_key(kwargs, "initial_state"))) inputs.push_back(state);
  if (inputs.size() == 1) return;
  std::span<const Config> flat = std::span<const Config>(inputs).subspan(1);
  std::vector<Config> nested;
  for (const LayerHandle& each :
       recurrent_layer_of(layer) != nullptr ? std::vector<LayerHandle>{layer} : layer->nested_layers()) {
    if (const layers::RecurrentLayer* stepping = recurrent_layer_of(each)) {
      nest_states(stepping->cell(), stepping->cell()->build_shapes().at(0), flat, nested);
    }
  }
  if (dialect.major < 3) {
    nested.insert(nested.begin(), inputs.front());
  } else {
    kwargs.set("initial_state", nested);
  }
  node.set("args", Config::list({dialect.major < 3 ? Config(nested) : inputs.front()}));
}

Placement place_converted_cells(const Hdf5File& file, const WeightGroup& group,
                                const std::vector<std::string>& datasets, const Dialect& dialect) {
  if (dialect.major >= 3) return {};
  std::map<const void*, const BuiltinCell*> by_kernel;
  for (const LayerHandle& layer : group.layer->nested_layers()) {
    const auto* const cell = dynamic_cast<const BuiltinCell*>(&*layer);
    if (cell != nullptr && cell->bias().defined()) by_kernel.emplace(cell->kernel().id(), cell);
  }

  Placement placement;
  std::span<const std::string> left = datasets;
  bool converted = false;
  while (placement.size() < group.weights.size() && !left.empty()) {
    const Variable& weight = group.weights[placement.size()];
    Placement next{{weight, left.front()}};
    std::size_t used = 1;
    if (const auto found = by_kernel.find(weight.id()); found != by_kernel.end() && left.size() >= 3) {
      const BuiltinCell& cell = *found->second;
      const std::int64_t columns = weight.shape().back();
      const std::int64_t units = cell.recurrent_kernel().shape().at(-2);
      const auto gates = static_cast<std::size_t>(columns / units);
      const Shape bias = file.shape(left[2]);
      if (gates > 1 && dialect.major == 1 && bias == Shape{units} && left.size() >= 3 * gates) {
        used = 3 * gates;
        next = from_gates(cell, left.first(used));
      } else if (bias == Shape{2 * columns} && weight.shape().rank() == 2 &&
                 (gates == 4 || cell.bias().shape().rank() == 2)) {
        used = 3;
        next = from_cudnn(cell, left);
      }
    }
    converted = converted || used > 1;
    placement.insert(placement.end(), next.begin(), next.end());
    left = left.subspan(used);
  }
  return converted && left.empty() && placement.size() == group.weights.size() ? placement : Placement();
}

}  // namespace tinyml::detail::keras
