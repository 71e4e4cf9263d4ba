// Reads the loss, the metrics and the optimizer of a saved model.
#include <algorithm>
#include <set>

#include "io/keras/ends.hpp"
#include "io/keras/training/training.hpp"
#include "io/keras/training/training_objects.hpp"
#include "io/keras/versions/upgrade.hpp"

namespace tinyml::detail::keras {
namespace {

bool is_keyed_by_output(const Config& value) { return value.is_object() && text_of(value, "class_name").empty(); }
bool is_structure(const Config& value) { return value.is_list() || is_keyed_by_output(value); }

// Tells which output each loss, weight or list of metrics belongs to.
class SavedOutputs {
 public:
  SavedOutputs(const Config& entry, const Dialect& dialect) {
    const Config& config = entry.at("config");
    if (text_of(entry, "class_name") == "Functional") {
      const Ends ends = read_ends(entry, "output");
      structure_ = ends.structure;
      layers_ = output_layer_names(ends, dialect);
    } else if (text_of(entry, "class_name") == "Sequential" && !config.at("layers").as_list().empty()) {
      layers_ = {text_of(config.at("layers").as_list().back(), "name")};
    }
  }

  [[nodiscard]] std::size_t size() const { return layers_.size(); }
  [[nodiscard]] std::string layer(std::size_t output) const { return output < size() ? layers_[output] : ""; }
  [[nodiscard]] bool is_keyed() const { return structure_.is_object(); }

  [[nodiscard]] bool names_only_layers(const Config& value) const {
    const std::set<std::string> names(layers_.begin(), layers_.end());
    return std::ranges::all_of(value.as_object(), [&](const Config::Entry& each) { return names.contains(each.key); });
  }

  // In our order, with null for an output that has none. A value that is no structure is a list of one.
  [[nodiscard]] std::vector<Config> spread(const Config& value, bool layers_first) const {
    if (!is_structure(value)) return {value};
    if (value.is_list() && size() <= 1) return value.as_list();
    std::vector<Config> values(size());
    if (value.is_list() && value.as_list().size() == size()) {
      auto next = value.as_list().begin();
      for (const std::size_t output : flat_order(structure_)) values[output] = *next++;
    } else if (value.is_object() && names_only_layers(value) && (layers_first || !has_keys_of(structure_, value))) {
      for (std::size_t i = 0; i < size(); ++i) values[i] = value_of(value, layers_[i]);
    } else if (value.is_list() && std::ranges::none_of(value.as_list(), is_structure)) {
      return value.as_list();  // `compile` says what is wrong with their count.
    } else {
      spread_within(structure_, value, values);
    }
    return values;
  }

 private:
  static bool has_keys_of(const Config& structure, const Config& value) {
    return std::ranges::all_of(value.as_object(), [&](const Config::Entry& each) { return structure.find(each.key); });
  }

  static void spread_within(const Config& structure, const Config& value, std::vector<Config>& values) {
    if (!is_structure(value) || (structure.is_number() && value.is_list())) {
      for (const std::size_t output : flat_order(structure)) values[output] = value;
    } else if (value.is_object()) {
      for (const auto& [key, inner] : value.as_object()) {
        if (structure.find(key) == nullptr) throw ValueError("the model has no output '{}'", key);
        spread_within(structure.at(key), inner, values);
      }
    } else if (structure.is_list() && structure.as_list().size() == value.as_list().size()) {
      for (std::size_t i = 0; i < value.as_list().size(); ++i)
        spread_within(structure.as_list()[i], value.as_list()[i], values);
    } else if (const std::vector<std::size_t> order = flat_order(structure); order.size() == value.as_list().size()) {
      for (std::size_t i = 0; i < order.size(); ++i) values[order[i]] = value.as_list()[i];
    } else {
      throw ValueError("a list of {} stands for {} outputs", value.as_list().size(), order.size());
    }
  }

  Config structure_;
  std::vector<std::string> layers_;
};

class TrainingReader {
 public:
  TrainingReader(const Config& entry, const Dialect& dialect, Problems& problems)
      : outputs_(entry, dialect), dialect_(dialect), problems_(problems) {}

  CompileOptions read(const Config& saved) {
    CompileOptions options;
    layers_first_ = dialect_.major < 3 && saved.find("optimizer_config") != nullptr;
    problems_.attempt("the optimizer", [&] { options.optimizer = read_optimizer(saved); });
    problems_.attempt("the loss", [&] {
      if (value_of(saved, "loss").is_null()) return;
      for (const Config& each : by_output(saved.at("loss"))) {
        problems_.attempt("the loss",
                          [&] { options.loss.push_back(each.is_null() ? LossHandle() : read_loss(each, dialect_)); });
      }
    });
    problems_.attempt("the loss weights", [&] {
      if (value_of(saved, "loss_weights").is_null()) return;
      for (const Config& each : by_output(paired_weights(saved))) {
        options.loss_weights.push_back(each.is_null() ? 1 : OptionCodec<double>::read(each));
      }
      if (options.loss_weights.size() == 1)
        options.loss_weights.resize(std::max<std::size_t>(outputs_.size(), 1), options.loss_weights[0]);
    });
    problems_.attempt("the metrics", [&] {
      read_metrics(value_of(saved, "metrics"), options.metrics, options.output_metrics);
      read_metrics(value_of(saved, "weighted_metrics"), options.weighted_metrics, options.output_weighted_metrics);
    });
    return options;
  }

 private:
  // When Keras 2 loads an .h5 file, it takes keys for the names of layers, up to the first argument where that fails.
  std::vector<Config> by_output(const Config& value) {
    if (is_keyed_by_output(value) && !outputs_.names_only_layers(value)) layers_first_ = false;
    return outputs_.spread(value, layers_first_);
  }

  // Keras 3 pairs the weights with the losses by their flat order, unless it has made a list of both.
  [[nodiscard]] Config paired_weights(const Config& saved) const {
    Config weights = saved.at("loss_weights");
    Config paired = value_of(saved, "loss");
    if (dialect_.major < 3 || !is_structure(paired) || (paired.is_object() && !outputs_.is_keyed())) return weights;
    const std::vector<Config*> from = leaves_of(weights);
    const std::vector<Config*> to = leaves_of(paired);
    if (from.size() != to.size()) return weights;
    for (std::size_t i = 0; i < to.size(); ++i) *to[i] = *from[i];
    return paired;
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

  Metrics metrics_in(Config value, const std::string& output) {
    Metrics result;
    for (Config* leaf : leaves_of(value)) {
      Config& each = *leaf;
      // Keras 2 saves the name that the metric has in the logs.
      const std::string name = text_of(value_of(each, "config"), "name");
      if (const Config& own = extra_of(each, "name"); !own.is_null()) {
        mutable_at(each, "config").set("name", Config(own));
      } else if (dialect_.major < 3 && name.starts_with(output + "_")) {
        mutable_at(each, "config").set("name", name.substr(output.size() + 1));
      }
      if (!each.is_null()) problems_.attempt("a metric", [&] { result.push_back(read_metric(each, dialect_)); });
    }
    return result;
  }

  void read_metrics(const Config& saved, Metrics& for_all, std::vector<Metrics>& for_each) {
    const bool nested =
        is_keyed_by_output(saved) || (saved.is_list() && std::ranges::any_of(saved.as_list(), is_structure));
    const bool one_each =
        dialect_.major >= 3 && outputs_.size() > 1 && saved.is_list() && saved.as_list().size() == outputs_.size();
    const std::vector<Config> values = nested || one_each ? by_output(saved) : std::vector<Config>{saved};
    if (values.size() == 1) {
      for_all = metrics_in(values.front(), "");
      return;
    }
    for (std::size_t i = 0; i < values.size(); ++i) for_each.push_back(metrics_in(values[i], outputs_.layer(i)));
  }

  SavedOutputs outputs_;
  bool layers_first_ = false;
  Dialect dialect_;
  Problems& problems_;
};

}  // namespace

std::optional<CompileOptions> read_compile_options(const Config& saved, const Config& entry, const Dialect& dialect,
                                                   Problems& problems) {
  if (value_of(saved, "optimizer").is_null() && value_of(saved, "optimizer_config").is_null()) return std::nullopt;
  return TrainingReader(entry, dialect, problems).read(without_python_types(saved));
}

}  // namespace tinyml::detail::keras
