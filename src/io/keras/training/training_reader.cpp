// Reads the loss, the metrics and the optimizer of a saved model.
#include <algorithm>
#include <set>

#include "io/keras/ends.hpp"
#include "io/keras/training/authors_objects.hpp"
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
  TrainingReader(const Config& entry, const Dialect& dialect) : outputs_(entry, dialect), dialect_(dialect) {}

  CompileOptions read(const Config& saved) {
    CompileOptions options;
    layers_first_ = dialect_.major < 3 && saved.find("optimizer_config") != nullptr;
    const Config& optimizer = saved.at(saved.find("optimizer_config") != nullptr ? "optimizer_config" : "optimizer");
    options.optimizer = read_or_stand_in("the optimizer", optimizer, dialect_, stand_in_optimizer,
                                         [&] { return read_optimizer(optimizer); });
    const LossHandle for_losses = read_or_stand_in("the losses and their weights", {}, dialect_, stand_in_loss, [&] {
      read_losses(saved, options);
      return LossHandle();
    });
    if (for_losses.defined()) options.loss = for_losses;
    const MetricHandle for_metrics = read_or_stand_in("the metrics", {}, dialect_, stand_in_metric, [&] {
      read_metrics(value_of(saved, "metrics"), options.metrics, options.output_metrics);
      read_metrics(value_of(saved, "weighted_metrics"), options.weighted_metrics, options.output_weighted_metrics);
      return MetricHandle();
    });
    if (for_metrics.defined()) options.metrics.push_back(for_metrics);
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

  void read_losses(const Config& saved, CompileOptions& options) {
    const Config& losses = value_of(saved, "loss");
    options.loss = transformed(losses.is_null() ? std::vector<Config>() : by_output(losses), [&](const Config& each) {
      if (each.is_null()) return LossHandle();
      return read_or_stand_in("the loss", each, dialect_, stand_in_loss, [&] { return read_loss(each, dialect_); });
    });
    if (value_of(saved, "loss_weights").is_null()) return;
    options.loss_weights = transformed(by_output(paired_weights(saved)), [](const Config& each) {
      return each.is_null() ? 1 : OptionCodec<double>::read(each);
    });
    if (options.loss_weights.size() == 1)
      options.loss_weights.resize(std::max<std::size_t>(outputs_.size(), 1), options.loss_weights[0]);
  }

  [[nodiscard]] OptimizerHandle read_optimizer(Config optimizer) const {
    // Scaling the loss only keeps float16 gradients in range.
    if (text_of(optimizer, "class_name").find("LossScaleOptimizer") != std::string::npos) {
      const Config config = optimizer.at("config");
      optimizer = config.at(config.find("inner_optimizer") != nullptr ? "inner_optimizer" : "optimizer");
    }
    restore_extra_options(optimizer);
    OptimizerHandle result = optimizers::deserialize(optimizer);
    if (!result->class_name().empty())
      require_same_object("optimizer", optimizer, optimizers::serialize(*result), dialect_);
    return result;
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
      if (each.is_null()) continue;
      result.push_back(
          read_or_stand_in("a metric", each, dialect_, stand_in_metric, [&] { return read_metric(each, dialect_); }));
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
};

}  // namespace

void compile_as_saved(const Model& model, const Config& saved, const Config& entry, const Dialect& dialect) {
  if (value_of(saved, "optimizer").is_null() && value_of(saved, "optimizer_config").is_null()) return;
  CompileOptions options;
  // `compile` refuses lists that do not fit the outputs.
  const LossHandle for_all = read_or_stand_in("the losses and metrics", {}, dialect, stand_in_loss, [&] {
    options = TrainingReader(entry, dialect).read(without_python_types(saved));
    model.compile(options);
    return LossHandle();
  });
  if (for_all.defined()) model.compile({.optimizer = options.optimizer, .loss = for_all});
}

}  // namespace tinyml::detail::keras
