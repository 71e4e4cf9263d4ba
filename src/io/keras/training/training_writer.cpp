// Writes the loss, the metrics and the optimizer of a compiled model.
#include <set>

#include "io/keras/describe.hpp"
#include "io/keras/ends.hpp"
#include "io/keras/training/authors_objects.hpp"
#include "io/keras/training/training.hpp"
#include "io/keras/training/training_objects.hpp"
#include "model/unique_names.hpp"

namespace tinyml::detail::keras {
namespace {

Config keras3_optimizer(const Optimizer& optimizer, const Warn& warn) {
  Config entry = optimizers::serialize(optimizer);
  Config config = entry.at("config");
  if (const Config decay = take_key(config, "decay"); !decay.is_null() && decay != 0) {
    if (!config.at("learning_rate").is_number()) throw ValueError("Keras 3 cannot decay a rate that is a schedule");
    const Config schedule = Config::object(
        {{"initial_learning_rate", config.at("learning_rate")}, {"decay_steps", 1}, {"decay_rate", decay}});
    config.set("learning_rate", object_config("keras.optimizers.schedules", "InverseTimeDecay", schedule));
  }
  Config extra;
  for (const std::string_view key : {"schedule_decay", "epsilon_outside_root"}) {
    if (config.find(key) == nullptr) continue;
    extra.set(key, take_key(config, key));
    warn(fmt::format("the optimizer has Keras 2's '{}', which Keras 3 trains without", key));
  }
  if (config.find("ema_includes_start") != nullptr) {
    extra.set("ema_includes_start", take_key(config, "ema_includes_start"));
    if (optimizer.updates() == 0) warn("Keras 3 will leave the initial weights out of their moving averages");
  }
  if (config.find("lazy") != nullptr) {
    extra.set("lazy", take_key(config, "lazy"));
    warn("Keras has no lazy Adam, and will train with the ordinary one");
  }
  if (!extra.is_null()) set_extra(entry, "config", extra);
  return entry.set("config", config);
}

Config keras2_optimizer(const Optimizer& optimizer, const Warn& warn) {
  Config entry = without_modules(optimizers::serialize(optimizer));
  Config& config = mutable_at(entry, "config");
  if (config.find("lazy") != nullptr) throw ValueError("Keras 2 has no lazy Adam; save it as .keras");
  if (!take_key(config, "gradient_accumulation_steps").is_null())
    throw ValueError("Keras 2 has no gradient_accumulation_steps; save it as .keras");
  config.erase("loss_scale_factor");
  const std::string kind = text_of(entry, "class_name");
  if (is_among(kind, "Lamb Muon")) throw ValueError("Keras 2 has no {}; save it as .keras", kind);
  const bool use_ema = optimizer.common_options().use_ema;
  if (use_ema && is_legacy_optimizer(optimizer))
    throw ValueError("Keras 2 has 'decay' only in its legacy optimizers, which have no use_ema");
  if (!is_legacy_optimizer(optimizer)) {
    config.set("jit_compile", false).set("is_legacy_optimizer", false);
    if (use_ema && take_key(config, "ema_includes_start").is_null()) {
      set_extra_option(entry, "ema_includes_start", false);
      if (optimizer.updates() == 0) warn("Keras 2 will count the initial weights in their moving averages");
    }
    return kind.find('>') == std::string::npos ? entry.set("class_name", "Custom>" + kind) : entry;
  }
  if (!take_key(config, "weight_decay").is_null() || is_among(kind, "Lion AdamW")) {
    throw ValueError("Keras 2 has 'decay' only in its legacy optimizers, which have no weight decay");
  }
  if (kind == "RMSprop" && take_key(config, "epsilon_outside_root") != true && value_of(config, "momentum") == 0) {
    throw ValueError("Keras 2 has 'decay' only in its legacy RMSprop, which adds epsilon outside the root");
  }
  erase_keys(config, {"use_ema", "ema_momentum", "ema_overwrite_frequency"});
  for (const std::string_view key : {"clipnorm", "clipvalue", "global_clipnorm"}) {
    if (value_of(config, key).is_null()) config.erase(key);
  }
  if (config.find("decay") == nullptr && kind != "Nadam") config.set("decay", 0.0);
  return entry;
}

// Whether the loss is a cross-entropy that works on logits, and so has no use for an epsilon.
bool takes_logits(const Model& model, std::size_t output, const Config& loss) {
  const Config& from_logits = value_of(loss.at("config"), "from_logits");
  if (from_logits != false) return from_logits == true;
  LayerHandle layer = model;
  while (is_graph_of_layers(layer)) {
    const Topology& graph = layer.as<Model>().topology();
    const Topology::Source& source = graph.outputs[output];
    if (!source.node || !graph.nodes[*source.node].layer.defined()) return false;
    output = source.output;
    layer = LayerHandle(graph.nodes[*source.node].layer);
  }
  return !is_users_layer(layer) && value_of(layer->config(), "activation") == "sigmoid";
}

// Keras 2 logs the metrics of a file under the names that they have there.
class Keras2LogNames {
 public:
  Keras2LogNames(const Model& model, const std::vector<std::size_t>& order) : prefixes_(order.size()) {
    if (order.size() < 2 || !model.has_topology()) return;
    const Topology& graph = model.topology();
    UniqueNames layers;
    for (const std::size_t output : order) {
      const std::optional<std::size_t>& node = graph.outputs[output].node;
      if (node) prefixes_[output] = layers.take(graph.nodes[*node].name) + "_";
    }
  }

  void rename(Config& metric, std::size_t output, bool weighted) {
    const std::string name = text_of(value_of(metric, "config"), "name");
    if (name.empty()) return;
    std::string logged = prefixes_[output] + name;
    if (!plain_.insert(logged).second && weighted) logged = prefixes_[output] + "weighted_" + name;
    logged = unique_.take(logged);
    if (logged == name) return;
    mutable_at(metric, "config").set("name", logged);
    set_extra(metric, "name", name);
  }

 private:
  std::vector<std::string> prefixes_;
  std::set<std::string> plain_;
  UniqueNames unique_;
};

}  // namespace

Config describe_training(const Model& model, const Dialect& dialect, Problems& problems, const Warn& warn) {
  const CompileOptions& options = model.compile_options();
  const TensorSpecs specs = model.output_specs();
  const auto output_at = [&](std::size_t output) -> TrainedOutput {
    return {specs[output].shape,
            options.loss.empty() ? LossHandle() : options.loss[options.loss.size() == 1 ? 0 : output]};
  };
  const auto attempt = [&](std::string_view what, FunctionRef<Config()> describe) {
    try {
      return describe();
    } catch (const Error& error) {
      problems.add(fmt::format("{}: {} (to leave it out, save with include_optimizer = false)", what, error.message()));
      return Config();
    }
  };
  const Config structure = attempt("the outputs", [&] { return structure_of_ends(model, "output", true); });
  if (structure.is_null()) return {};
  const auto per_output = [&](FunctionRef<Config(std::size_t)> value) {
    std::vector<Config> values;
    for (std::size_t i = 0; i < specs.size(); ++i) values.push_back(value(i));
    if (dialect.major >= 3 || structure.is_number()) return packed_as(structure, values);
    // Keras 2 compiles a model that it loads for the flat list of its outputs.
    return Config(transformed(flat_order(structure), [&](std::size_t output) { return values[output]; }));
  };
  Keras2LogNames log_names(model, flat_order(structure));
  const auto metrics_of = [&](const Metrics& for_all, const std::vector<Metrics>& for_each, bool weighted) {
    if (for_all.empty() && for_each.empty()) return Config();
    return per_output([&](std::size_t output) {
      Metrics all = for_all;
      if (output < for_each.size()) all.insert(all.end(), for_each[output].begin(), for_each[output].end());
      std::vector<Config> saved;
      for (const MetricHandle& metric : all) {
        saved.push_back(attempt("a metric", [&] { return describe_metric(*metric, output_at(output), dialect); }));
        if (dialect.major < 3) log_names.rename(saved.back(), output, weighted);
      }
      return Config(saved);
    });
  };

  const auto optimizer = [&] {
    if (const StandIn* stand_in = stand_in_of(model.optimizer())) return describe_stand_in(*stand_in, dialect);
    return dialect.major < 3 ? keras2_optimizer(model.optimizer(), warn) : keras3_optimizer(model.optimizer(), warn);
  };
  const auto loss_of = [&](std::size_t output) {
    const TrainedOutput trained = output_at(output);
    if (!trained.loss.defined()) return Config();
    Config loss = attempt("the loss", [&] { return describe_loss(trained, dialect); });
    if (stand_in_of(*trained.loss) == nullptr && !extra_of(loss, "config").is_null() &&
        !takes_logits(model, output, loss))
      warn(fmt::format("Keras {} has another epsilon in the loss '{}'", dialect.major, trained.loss->name()));
    return loss;
  };
  const auto weight_of = [&](std::size_t output) { return Config(options.loss_weights.at(output)); };

  Config config = Config::object();
  config.set(dialect.major < 3 ? "optimizer_config" : "optimizer", attempt("the optimizer", optimizer));
  config.set("loss", options.loss.empty() ? Config() : per_output(loss_of));
  config.set("loss_weights", options.loss_weights.empty() ? Config() : per_output(weight_of));
  config.set("metrics", metrics_of(options.metrics, options.output_metrics, false));
  config.set("weighted_metrics", metrics_of(options.weighted_metrics, options.output_weighted_metrics, true));
  return config;
}

bool is_legacy_optimizer(const Optimizer& optimizer) {
  const Config config = optimizer.config();
  return config.find("decay") != nullptr || config.find("schedule_decay") != nullptr ||
         config.find("epsilon_outside_root") != nullptr;
}

}  // namespace tinyml::detail::keras
