// Writes the loss, the metrics and the optimizer of a compiled model.
#include "io/keras/describe.hpp"
#include "io/keras/training.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::keras {
namespace {

// Whether it has formulas that only the optimizers from before Keras 2.11 have.
bool is_legacy_optimizer(const Optimizer& optimizer) {
  const Config config = optimizer.config();
  return config.find("decay") != nullptr || config.find("schedule_decay") != nullptr ||
         config.find("epsilon_outside_root") != nullptr;
}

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
  if (!extra.is_null()) set_extra(entry, "config", extra);
  return entry.set("config", config);
}

Config keras2_optimizer(const Optimizer& optimizer) {
  Config entry = without_modules(optimizers::serialize(optimizer));
  Config& config = mutable_at(entry, "config");
  erase_keys(config, {"loss_scale_factor", "gradient_accumulation_steps"});
  const std::string kind = text_of(entry, "class_name");
  if (!is_legacy_optimizer(optimizer)) {
    config.set("jit_compile", false).set("is_legacy_optimizer", false);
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

// A loss or a metric.
Config keras2_object(const Config& saved) {
  Config entry = without_modules(saved);
  Config* config = entry.find("config");
  if (config == nullptr || !config->is_object()) return entry;
  const std::string kind = text_of(entry, "class_name");
  if (text_of(*config, "reduction") == "mean_with_sample_weight")
    throw ValueError("Keras 2 has no reduction 'mean_with_sample_weight'");
  if (config->find("reduction") != nullptr) config->erase("dtype");
  if (kind == "SparseCategoricalCrossentropy" && config->find("reduction") != nullptr) {
    if (const Config axis = take_key(*config, "axis"); !axis.is_null() && axis != -1)
      throw ValueError("in Keras 2, the classes are on the last axis");
  }
  if (value_of(*config, "from_sorted_ids") == false) config->erase("from_sorted_ids");
  return entry;
}

}  // namespace

Config describe_training(const Model& model, const Dialect& dialect, Problems& problems, const Warn& warn) {
  const CompileOptions& options = model.compile_options();
  const std::vector<std::string> keys = model.model_options().output_keys;
  const std::size_t outputs = model.output_specs().size();
  const auto attempt = [&](std::string_view what, FunctionRef<Config()> describe) {
    try {
      return describe();
    } catch (const Error& error) {
      problems.add(fmt::format("{}: {} (to leave it out, save with include_optimizer = false)", what, error.message()));
      return Config();
    }
  };
  const auto per_output = [&](FunctionRef<Config(std::size_t)> value) {
    Config result = keys.empty() ? Config::list() : Config::object();
    for (std::size_t i = 0; i < outputs; ++i) {
      if (keys.empty()) {
        result.as_list().push_back(value(i));
      } else if (Config each = value(i); !each.is_null()) {
        result.set(keys[i], std::move(each));
      }
    }
    return keys.empty() && outputs == 1 ? result.as_list().front() : result;
  };
  const auto in_dialect = [&](const Config& saved) { return dialect.major < 3 ? keras2_object(saved) : saved; };
  const auto metrics_of = [&](const Metrics& for_all, const std::vector<Metrics>& for_each) {
    if (for_all.empty() && for_each.empty()) return Config();
    return per_output([&](std::size_t output) {
      Metrics all = for_all;
      if (output < for_each.size()) all.insert(all.end(), for_each[output].begin(), for_each[output].end());
      std::vector<Config> saved;
      for (const MetricHandle& metric : all)
        saved.push_back(attempt("a metric", [&] { return in_dialect(metrics::serialize(*metric)); }));
      return Config(saved);
    });
  };

  Config config = Config::object();
  config.set(dialect.major < 3 ? "optimizer_config" : "optimizer",
             attempt(
                 "the optimizer",
                 [&] {
                   return dialect.major < 3 ? keras2_optimizer(model.optimizer())
                                            : keras3_optimizer(model.optimizer(), warn);
                 }));
  config.set("loss", options.loss.empty() ? Config() : per_output([&](std::size_t output) {
               const LossHandle& loss = options.loss[options.loss.size() == 1 ? 0 : output];
               return loss.defined() ? attempt("the loss", [&] { return in_dialect(losses::serialize(*loss)); })
                                     : Config();
             }));
  config.set("loss_weights", options.loss_weights.empty() ? Config() : per_output([&](std::size_t output) {
               return Config(options.loss_weights.at(output));
             }));
  config.set("metrics", metrics_of(options.metrics, options.output_metrics));
  config.set("weighted_metrics", metrics_of(options.weighted_metrics, options.output_weighted_metrics));
  return config;
}

void add_optimizer_state(Hdf5Contents& contents, const LayerTree& model, const Dialect& dialect) {
  const Optimizer& optimizer = model.layer.as<Model>().optimizer();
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
    variables = legacy_optimizer_slots(optimizer, weights);
    variables.insert(variables.begin(), optimizer.shared_state().begin(), optimizer.shared_state().end());
    variables.insert(variables.begin(), optimizer.iterations());
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    // Keras 2's SGD has a momentum for each weight even if it never uses it.
    const bool unused = !variables[i].defined();
    names.push_back(fmt::format("{}:{}", unused ? "unused" : variables[i].name(), i));
    const Tensor value =
        unused ? broadcast_to(zeros({}, weights[i - 1].dtype()), weights[i - 1].shape()) : variables[i].value();
    contents.datasets.emplace_back(joined("optimizer_weights", names.back()), value);
  }
  add_name_list(contents, "optimizer_weights", "weight_names", names);
}

}  // namespace tinyml::detail::keras
