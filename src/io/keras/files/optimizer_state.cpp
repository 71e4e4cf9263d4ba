#include "io/keras/files/optimizer_state.hpp"

#include <algorithm>

#include "io/keras/training/training.hpp"
#include "layers/weights/lora_layers.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/shape.hpp"
#include "train/stand_ins.hpp"

namespace tinyml::detail::keras {
namespace {

Variables chained(std::initializer_list<Variables> parts) {
  Variables result;
  for (const Variables& part : parts) result.insert(result.end(), part.begin(), part.end());
  return result;
}

// The orders in which the versions of Keras list the variables. An undefined one stands for one that only Keras has.
Variables keras2_optimizer_order(const Optimizer& optimizer, const Variables& weights) {
  // Those of Keras 3 without the rate, the shared state, and the factors that Adafactor has no use for.
  Variables order = optimizer.variables(weights);
  if (!optimizer.common_options().learning_rate.is_schedule()) order.erase(order.begin() + 1);
  order.resize(order.size() - optimizer.shared_state().size());
  for (const Variable& weight : weights) {
    if (optimizer.class_name() != "Adafactor" || weight.shape().rank() >= 2) continue;
    const auto rows = std::ranges::find(order, optimizer.slot(weight, "rows").id(), &Variable::id);
    order.erase(rows, rows + 2);
  }
  if (optimizer.class_name() == "SGD" && optimizer.slot_names().empty()) order.resize(order.size() + weights.size());
  return order;
}

Variables legacy_optimizer_slots(const Optimizer& optimizer, const Variables& weights) {
  optimizer.build(weights);
  Variables slots;
  for (const std::string& name : optimizer.slot_names()) {
    for (const Variable& weight : weights) slots.push_back(optimizer.slot(weight, name));
  }
  return slots;
}

// Earlier releases of Keras 3 have each weight's average and accumulated gradient side by side.
Variables with_averages_interleaved(Variables order, const Optimizer& optimizer, std::size_t weights) {
  const OptimizerOptions& options = optimizer.common_options();
  if (!options.use_ema || !options.gradient_accumulation_steps) return order;
  const Variables grouped = order;
  const std::size_t first = options.learning_rate.is_schedule() ? 1 : 2;
  for (std::size_t i = 0; i < 2 * weights; ++i) order[first + i] = grouped[first + (i % 2) * weights + i / 2];
  return order;
}

// The file does not say which variable is which, and the order has changed between releases.
std::vector<Variables> possible_orders(const SavedFile& file, const Optimizer& optimizer, const Variables& weights) {
  const Variables unused(weights.size());  // The momentum of a plain SGD, or an Adam's unused maximum.
  const Variables count{optimizer.iterations()};
  const Variables& shared = optimizer.shared_state();
  if (file.dialect.major >= 3) {
    const Variables current = optimizer.variables(weights);
    Variables shared_first = current;
    const auto slots = static_cast<std::ptrdiff_t>(shared.empty() ? 0 : weights.size() * optimizer.slot_names().size());
    std::rotate(shared_first.end() - std::ssize(shared) - slots, shared_first.end() - std::ssize(shared),
                shared_first.end());
    return {current, shared_first, chained({current, unused}),
            with_averages_interleaved(current, optimizer, weights.size())};
  }
  const Config& saved = value_of(file.training, file.by_class ? "optimizer" : "optimizer_config");
  if (value_of(value_of(saved, "config"), "is_legacy_optimizer") == false)
    return {keras2_optimizer_order(optimizer, weights)};
  const Variables slots = legacy_optimizer_slots(optimizer, weights);
  return {chained({count, shared, slots}), chained({count, slots}), slots, chained({count, slots, unused})};
}

std::vector<std::string> optimizer_datasets(const SavedFile& file) {
  const std::string group = file.by_class ? "optimizer/vars" : "optimizer_weights";
  if (!file.weights.contains(group)) return {};
  std::vector<std::string> names =
      file.by_class ? file.weights.children(group) : read_name_list(file.weights, group, "weight_names");
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = joined(group, file.by_class ? std::to_string(i) : names[i]);
  return names;
}

// We know only their shapes. A scalar may count steps, which float64 holds exactly.
void keep_unknown_state(const SavedFile& file, StandIn& stand_in) {
  for (const std::string& dataset : optimizer_datasets(file)) {
    const DType dtype = file.weights.shape(dataset).empty() ? DType::float64 : DType::float32;
    stand_in.variables.push_back(file.weights.read(dataset, dtype));
  }
}

void add_unknown_state(Hdf5Contents& contents, const StandIn& stand_in, const Dialect& dialect) {
  const std::string group = dialect.major >= 3 ? "optimizer/vars" : "optimizer_weights";
  std::vector<std::string> names;
  for (const Tensor& value : stand_in.variables) {
    names.push_back(std::to_string(names.size()));
    contents.datasets.emplace_back(joined(group, names.back()), value);
  }
  if (dialect.major < 3 && !names.empty()) add_name_list(contents, group, "weight_names", names);
}

// Keras saves the averages of LoRA's factors, although it has merged the factors themselves into the weight.
void restart_lora_averages(const Optimizer& optimizer, const LayerTree& model) {
  for_each_layer(model, [&](const LayerTree& node) {
    const layers::Lora* const lora = enabled_lora(*node.layer);
    if (lora == nullptr) return;
    for (const Variable& factor : {lora->lora_a(), lora->lora_b()}) {
      if (const Variable average = optimizer.moving_average(factor); average.defined()) average.assign(factor);
    }
  });
}

}  // namespace

void read_optimizer_state(const SavedFile& file, const LayerTree& model, const Warn& warn) {
  const Optimizer& optimizer = model.layer.as<Model>().optimizer();
  if (StandIn* stand_in = stand_in_of(optimizer)) return keep_unknown_state(file, *stand_in);
  const std::vector<std::string> datasets = optimizer_datasets(file);
  const Shapes shapes = transformed(datasets, [&](const std::string& dataset) { return file.weights.shape(dataset); });
  // One that has made no slots needs none yet, and its config has its rate.
  if (std::ranges::all_of(shapes, &Shape::empty) && shapes.size() <= 2) {
    if (!datasets.empty()) read_placed(file.weights, {{optimizer.iterations(), datasets.front()}});
    return;
  }
  for (const Variables& order : possible_orders(file, optimizer, trainable_in_order(model))) {
    if (order.size() != datasets.size()) continue;
    Placement placement;
    bool fits = true;
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (!order[i].defined()) continue;
      fits = fits && order[i].shape() == shapes[i];
      placement.push_back({order[i], datasets[i]});
    }
    if (!fits) continue;
    read_placed(file.weights, placement);
    if (!file.dialect.by_tinyml) restart_lora_averages(optimizer, model);
    return;
  }
  warn(fmt::format("the optimizer starts afresh: its {} saved variables do not fit the weights that are trainable",
                   datasets.size()));
}

void add_optimizer_state(Hdf5Contents& contents, const LayerTree& model, const Dialect& dialect) {
  const Optimizer& optimizer = model.layer.as<Model>().optimizer();
  if (const StandIn* stand_in = stand_in_of(optimizer)) return add_unknown_state(contents, *stand_in, dialect);
  const Variables weights = optimizer.built() ? trainable_in_order(model) : Variables();
  if (dialect.major >= 3) {
    Variables variables = optimizer.built() ? optimizer.variables(weights) : optimizer.variables();
    if (optimizer.common_options().decay != 0) variables.erase(variables.begin() + 1);  // The rate became a schedule.
    contents.attributes.push_back({"optimizer/vars", "name", optimizer.name()});
    return contents.add(numbered("optimizer/vars", variables));
  }
  if (!optimizer.built()) return;
  Variables variables = keras2_optimizer_order(optimizer, weights);
  if (is_legacy_optimizer(optimizer)) {
    const Variables slots = legacy_optimizer_slots(optimizer, weights);
    variables = chained({{optimizer.iterations()}, optimizer.shared_state(), slots});
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    // Keras 2's SGD has a momentum for each weight even if it never uses it.
    const bool unused = !variables[i].defined();
    names.push_back(fmt::format("{}:{}", unused ? "unused" : variables[i].name(), i));
    const Variable& like = unused ? weights[i + weights.size() - variables.size()] : variables[i];
    const Tensor value = unused ? broadcast_to(zeros({}, like.dtype()), like.shape()) : like.value();
    contents.datasets.emplace_back(joined("optimizer_weights", names.back()), value);
  }
  add_name_list(contents, "optimizer_weights", "weight_names", names);
}

}  // namespace tinyml::detail::keras
