#include "io/keras/training/training_objects.hpp"

#include "io/keras/describe.hpp"
#include "io/keras/training/authors_objects.hpp"
#include "tinyml/train/losses.hpp"
#include "tinyml/train/metrics.hpp"
#include "train/catalog.hpp"

namespace tinyml::detail::keras {
namespace {

// An option of ours for a formula that each version of Keras has fixed in its own way.
struct VersionOption {
  std::string_view key;
  Config in_keras2;
  Config in_keras3;  // Also our default.

  [[nodiscard]] const Config& in(const Dialect& dialect) const { return dialect.major < 3 ? in_keras2 : in_keras3; }
};

std::optional<VersionOption> version_option_of(const Config& entry) {
  if (!text_of(entry, "module").starts_with("keras")) return std::nullopt;
  const std::string kind = text_of(entry, "class_name");
  if (is_among(kind, "BinaryCrossentropy BinaryFocalCrossentropy")) return {{"epsilon_inside_log", true, false}};
  if (kind == "CosineSimilarity") return {{"epsilon", 1e-6, fuzz}};
  return std::nullopt;
}

// Returns whether `entry`, which is in our form, needed a change to compute what `saved` does.
bool set_version_option(Config& entry, const Config& saved, const Dialect& dialect) {
  const std::optional<VersionOption> option = version_option_of(entry);
  if (!option) return false;
  const Config& own = value_of(extra_of(saved, "config"), option->key);
  const Config& value = own.is_null() ? option->in(dialect) : own;
  mutable_at(entry, "config").set(option->key, value);
  return value != option->in_keras3;
}

void move_version_option_to_extras(Config& entry, const Dialect& dialect) {
  const std::optional<VersionOption> option = version_option_of(entry);
  if (!option) return;
  Config value = take_key(mutable_at(entry, "config"), option->key);
  if (value.is_null()) value = option->in_keras3;
  if (value != option->in(dialect)) set_extra(entry, "config", Config().set(option->key, value));
}

bool is_accuracy_by_shape(const Config& entry) {
  return entry.is_string() && is_among(folded_name(without_default_package(entry.as_string())), "accuracy acc");
}

// A metric that was given as the name of a loss becomes that loss. Others are as they were.
Config metric_entry(const Metric& metric) {
  Config entry = metrics::serialize(metric);
  if (!entry.is_string() || is_accuracy_by_shape(entry)) return entry;
  entry = losses::serialize(*LossHandle(entry == "LogCoshError" ? "LogCosh" : entry.as_string()));
  if (entry.is_object()) mutable_at(entry, "config").set("name", metric.name());
  return entry;
}

bool has_one_column(const TrainedOutput& output) { return output.shape.rank() < 2 || output.shape.back() == 1; }

// What "crossentropy" comes to for this output.
std::string crossentropy_for(const TrainedOutput& output, const Dialect& dialect) {
  if (has_one_column(output)) return "BinaryCrossentropy";
  const std::string_view kind = output.loss.defined() ? output.loss->class_name() : "";
  if (is_among(kind, "CategoricalCrossentropy SparseCategoricalCrossentropy")) return std::string(kind);
  throw ValueError("Keras {} needs \"categorical_crossentropy\" or its sparse form in place of \"crossentropy\"",
                   dialect.major);
}

// The form that Keras gives to a metric that is the mean of a function.
Config mean_of_function(const std::string& function, Config options, const Dialect& dialect) {
  options.set("fn", dialect.major < 3
                        ? Config(function)
                        : object_config("builtins", "function", function).set("registered_name", "function"));
  return object_config("keras.metrics", "MeanMetricWrapper", std::move(options));
}

// Keras does not read a loss as a metric, or takes the mean of its batches.
Config loss_as_metric(const Config& entry, const Dialect& dialect) {
  const std::string kind = text_of(entry, "class_name");
  if (kind == "CosineSimilarity") {
    if (dialect.major < 3) throw ValueError("Keras 2 has only the metric CosineSimilarity, not that loss as a metric");
    return entry;
  }
  Config options = entry.at("config");
  erase_keys(options, {"reduction", "dtype"});
  if (dialect.major < 3 && is_among(kind, "Huber BinaryFocalCrossentropy CategoricalFocalCrossentropy"))
    throw ValueError("Keras 2 cannot read the loss {} as a metric", kind);
  Config result = kind == "KLDivergence"
                      ? object_config("keras.metrics", kind, options)
                      : mean_of_function(kind == "Huber" ? "huber" : LossHandle(kind)->name(), options, dialect);
  if (const Config* extras = entry.find(extras_key)) result.set(extras_key, *extras);
  return result;
}

void require_class_in(const Dialect& dialect, const Config& entry) {
  if (dialect.major < 3 && is_new_in_keras3(entry))
    throw ValueError("{} has no {}", dialect.tool_name(), text_of(entry, "class_name"));
}

void to_keras2_object(Config& entry) {
  entry = without_modules(entry);
  Config* config = entry.find("config");
  if (config == nullptr || !config->is_object()) return;
  if (text_of(*config, "reduction") == "mean_with_sample_weight")
    throw ValueError("Keras 2 has no reduction 'mean_with_sample_weight'");
  if (config->find("reduction") != nullptr) config->erase("dtype");
  if (text_of(entry, "class_name") == "SparseCategoricalCrossentropy" && config->find("reduction") != nullptr) {
    if (const Config axis = take_key(*config, "axis"); !axis.is_null() && axis != -1)
      throw ValueError("in Keras 2, the classes are on the last axis");
  }
  if (value_of(*config, "from_sorted_ids") == false) config->erase("from_sorted_ids");
}

}  // namespace

LossHandle read_loss(const Config& saved, const Dialect& dialect) {
  LossHandle loss = losses::deserialize(saved);
  if (loss->class_name().empty()) return loss;
  Config entry = losses::serialize(*loss);
  require_same_object("loss", saved, entry, dialect);
  return set_version_option(entry, saved, dialect) ? losses::deserialize(entry) : loss;
}

MetricHandle read_metric(const Config& saved, const Dialect& dialect) {
  const Config& by_shape = extra_of(saved, "by_shape");
  MetricHandle metric = metrics::deserialize(by_shape.is_null() ? saved : by_shape);
  Config entry;
  try {
    entry = metric_entry(*metric);
  } catch (const ValueError&) {
    return metric;  // One of the user's that cannot be saved.
  }
  require_same_object("metric", saved, entry, dialect);
  return set_version_option(entry, saved, dialect) ? metrics::deserialize(entry) : metric;
}

Config describe_loss(const TrainedOutput& output, const Dialect& dialect) {
  if (const StandIn* stand_in = stand_in_of(*output.loss)) return describe_stand_in(*stand_in, dialect);
  Config entry = losses::serialize(*output.loss);
  require_class_in(dialect, entry);
  if (entry.is_string() && dialect.major < 3) entry = losses::serialize(*LossHandle(crossentropy_for(output, dialect)));
  move_version_option_to_extras(entry, dialect);
  if (dialect.major < 3) to_keras2_object(entry);
  return entry;
}

Config describe_metric(const Metric& metric, const TrainedOutput& output, const Dialect& dialect) {
  if (const StandIn* stand_in = stand_in_of(metric)) return describe_stand_in(*stand_in, dialect);
  Config entry = metric_entry(metric);
  require_class_in(dialect, entry);
  if (is_accuracy_by_shape(entry)) {
    if (dialect.major >= 3) return entry;
    // Keras 2 would settle this name when it loads the file, as if the targets had the shape of the output.
    const bool sparse = output.loss.defined() && output.loss->class_name() == "SparseCategoricalCrossentropy";
    const std::string kind = has_one_column(output) ? "binary" : sparse ? "sparse_categorical" : "categorical";
    entry = mean_of_function(kind + "_accuracy", Config::object({{"name", metric.name()}}), dialect);
    set_extra(entry, "by_shape", metric.name());
  } else if (entry.is_string()) {
    entry = losses::serialize(*LossHandle(crossentropy_for(output, dialect)));
    mutable_at(entry, "config").set("name", metric.name());
  }
  move_version_option_to_extras(entry, dialect);
  if (text_of(entry, "module") == "keras.losses") entry = loss_as_metric(entry, dialect);
  if (dialect.major < 3) to_keras2_object(entry);
  return entry;
}

}  // namespace tinyml::detail::keras
