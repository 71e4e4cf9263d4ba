// Reads the loss, the metrics and the optimizer of a saved model.
#include <algorithm>

#include "core/load_budget.hpp"
#include "io/keras/training.hpp"
#include "io/keras/upgrade.hpp"
#include "model/unique_names.hpp"

namespace tinyml::detail::keras {
namespace {

// What an object of losses or metrics may call one output.
struct OutputName {
  std::string key{};
  std::string layer{};
};

std::vector<OutputName> saved_output_names(const Config& entry) {
  const Config& config = entry.at("config");
  if (text_of(entry, "class_name") == "Sequential" && !config.at("layers").as_list().empty()) {
    return {{.layer = text_of(config.at("layers").as_list().back(), "name")}};
  }
  const Config& outputs = value_of(config, "output_layers");
  std::vector<OutputName> names;
  UniqueNames layers;  // Keras 2 numbers the outputs that come from one layer.
  for (const Config& reference : references_in(outputs)) {
    OutputName name{.layer = layers.take(Reference::from_config(reference).layer)};
    if (outputs.is_object()) {
      LoadBudget::spend(std::ssize(outputs.as_object()), sizeof(Config));
      for (const auto& [key, value] : outputs.as_object()) {
        if (value == reference) name.key = key;
      }
    }
    names.push_back(name);
  }
  return names;
}

bool is_keyed_by_output(const Config& value) { return value.is_object() && value.find("class_name") == nullptr; }

// A list as it is, an object in the order of the outputs, and anything else as a list of one.
std::vector<Config> by_output(const Config& value, const std::vector<OutputName>& outputs) {
  if (value.is_list()) return value.as_list();
  if (!is_keyed_by_output(value)) return {value};
  Config rest = value;
  std::vector<Config> values;
  values.reserve(outputs.size());
  for (const OutputName& output : outputs)
    values.push_back(take_key(rest, rest.find(output.key) != nullptr ? output.key : output.layer));
  if (!rest.as_object().empty()) throw ValueError("the model has no output '{}'", rest.as_object().front().key);
  return values;
}

class TrainingReader {
 public:
  TrainingReader(const Config& entry, const Dialect& dialect, Problems& problems)
      : outputs_(saved_output_names(entry)), dialect_(dialect), problems_(problems) {}

  CompileOptions read(const Config& saved) {
    CompileOptions options;
    attempt("the optimizer", [&] { options.optimizer = read_optimizer(saved); });
    attempt("the loss", [&] {
      if (value_of(saved, "loss").is_null()) return;
      for (const Config& each : by_output(saved.at("loss"), outputs_)) {
        attempt("the loss", [&] { options.loss.push_back(each.is_null() ? LossHandle() : losses::deserialize(each)); });
      }
    });
    attempt("the loss weights", [&] {
      if (value_of(saved, "loss_weights").is_null()) return;
      for (const Config& each : by_output(saved.at("loss_weights"), outputs_)) {
        options.loss_weights.push_back(each.is_null() ? 1 : OptionCodec<double>::read(each));
      }
      if (options.loss_weights.size() == 1)
        options.loss_weights.resize(std::max<std::size_t>(outputs_.size(), 1), options.loss_weights[0]);
    });
    attempt("the metrics", [&] {
      read_metrics(value_of(saved, "metrics"), options.metrics, options.output_metrics);
      read_metrics(value_of(saved, "weighted_metrics"), options.weighted_metrics, options.output_weighted_metrics);
    });
    return options;
  }

 private:
  void attempt(std::string_view what, FunctionRef<void()> work) {
    try {
      work();
    } catch (const Error& error) {
      problems_.add(fmt::format("{}: {}", what, error.message()));
    }
  }

  static OptimizerHandle read_optimizer(const Config& saved) {
    Config optimizer = saved.at(saved.find("optimizer_config") != nullptr ? "optimizer_config" : "optimizer");
    // Scaling the loss only keeps float16 gradients in range.
    if (text_of(optimizer, "class_name").find("LossScaleOptimizer") != std::string::npos) {
      const Config config = optimizer.at("config");
      optimizer = config.at(config.find("inner_optimizer") != nullptr ? "inner_optimizer" : "optimizer");
    }
    restore_extra_options(optimizer);
    return optimizers::deserialize(optimizer);
  }

  Metrics metrics_in(const Config& value, const std::string& output) {
    Metrics result;
    for (Config each : value.is_list() ? value.as_list() : std::vector<Config>{value}) {
      // Keras 2 saves the name that the metric has in the logs.
      const std::string name = text_of(value_of(each, "config"), "name");
      if (dialect_.major < 3 && name.starts_with(output + "_"))
        mutable_at(each, "config").set("name", name.substr(output.size() + 1));
      if (!each.is_null()) attempt("a metric", [&] { result.push_back(metrics::deserialize(each)); });
    }
    return result;
  }

  void read_metrics(const Config& saved, Metrics& for_all, std::vector<Metrics>& for_each) {
    const std::vector<Config> values = by_output(saved, outputs_);
    const bool nested = std::any_of(values.begin(), values.end(), [](const Config& each) { return each.is_list(); });
    const bool one_each = dialect_.major >= 3 && outputs_.size() > 1 && values.size() == outputs_.size();
    if (!is_keyed_by_output(saved) && !nested && !one_each) {
      for_all = metrics_in(saved, "");
    } else if (values.size() == 1) {
      for_all = metrics_in(values.front(), "");
    } else {
      for (std::size_t i = 0; i < values.size(); ++i) {
        for_each.push_back(metrics_in(values[i], i < outputs_.size() ? outputs_[i].layer : ""));
      }
    }
  }

  std::vector<OutputName> outputs_;
  Dialect dialect_;
  Problems& problems_;
};

Variables chained(std::initializer_list<Variables> parts) {
  Variables result;
  for (const Variables& part : parts) result.insert(result.end(), part.begin(), part.end());
  return result;
}

// The file does not say which variable is which, and the order has changed between releases.
std::vector<Variables> possible_orders(const SavedFile& file, const Optimizer& optimizer, const Variables& weights) {
  const Variables unused(weights.size());  // The momentum of a plain SGD, or an Adam's unused maximum.
  const Variables count{optimizer.iterations()};
  const Variables& shared = optimizer.shared_state();
  if (file.dialect.major >= 3) {
    const Variables current = optimizer.variables(weights);
    Variables shared_first = current;
    const auto slots = static_cast<std::ptrdiff_t>(weights.size() * optimizer.slot_names().size());
    std::rotate(shared_first.end() - std::ssize(shared) - slots, shared_first.end() - std::ssize(shared),
                shared_first.end());
    return {current, shared_first, chained({current, unused})};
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

}  // namespace

std::optional<CompileOptions> read_compile_options(const Config& saved, const Config& entry, const Dialect& dialect,
                                                   Problems& problems) {
  if (value_of(saved, "optimizer").is_null() && value_of(saved, "optimizer_config").is_null()) return std::nullopt;
  return TrainingReader(entry, dialect, problems).read(without_python_types(saved));
}

void read_optimizer_state(const SavedFile& file, const LayerTree& model, const Warn& warn) {
  const Optimizer& optimizer = model.layer.as<Model>().optimizer();
  const std::vector<std::string> datasets = optimizer_datasets(file);
  std::vector<Shape> shapes;
  shapes.reserve(datasets.size());
  for (const std::string& dataset : datasets) shapes.push_back(file.weights.shape(dataset));
  // One that has made no slots needs none yet, and its config has its rate.
  if (std::all_of(shapes.begin(), shapes.end(), [](const Shape& shape) { return shape.empty(); }) &&
      shapes.size() <= 2) {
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
    if (fits) return read_placed(file.weights, placement);
  }
  warn(fmt::format("the optimizer starts afresh: its {} saved variables do not fit the weights that are trainable",
                   datasets.size()));
}

Variables keras2_optimizer_order(const Optimizer& optimizer, const Variables& weights) {
  if (optimizer.class_name() == "SGD" && optimizer.slot_names().empty())
    return chained({{optimizer.iterations()}, Variables(weights.size())});
  // Those of Keras 3 without the rate and the shared state.
  const Variables all = optimizer.variables(weights);
  const auto end = all.end() - std::ssize(optimizer.shared_state());
  return chained({{optimizer.iterations()},
                  Variables(end - static_cast<std::ptrdiff_t>(weights.size() * optimizer.slot_names().size()), end)});
}

Variables legacy_optimizer_slots(const Optimizer& optimizer, const Variables& weights) {
  optimizer.build(weights);
  Variables slots;
  for (const std::string& name : optimizer.slot_names()) {
    for (const Variable& weight : weights) slots.push_back(optimizer.slot(weight, name));
  }
  return slots;
}

}  // namespace tinyml::detail::keras
