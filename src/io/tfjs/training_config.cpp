// The losses and optimizers of TensorFlow.js, under its names and under Keras's.
#include <algorithm>
#include <array>

#include "io/tfjs/layers_model.hpp"
#include "support/ascii.hpp"
#include "train/stand_ins.hpp"

namespace tinyml::detail::tfjs {
namespace {

struct TfjsName {
  std::string_view tfjs;
  std::string_view keras;
};

constexpr std::array<TfjsName, 5> tfjs_optimizer_options{{{"learningRate", "learning_rate"},
                                                          {"beta1", "beta_1"},
                                                          {"beta2", "beta_2"},
                                                          {"useNesterov", "nesterov"},
                                                          {"initialAccumulatorValue", "initial_accumulator_value"}}};

// With the options that each has there.
constexpr std::array<TfjsName, 6> tfjs_optimizers{{{"learning_rate momentum nesterov", "SGD"},
                                                   {"learning_rate rho momentum epsilon centered", "RMSprop"},
                                                   {"learning_rate beta_1 beta_2 epsilon", "Adam"},
                                                   {"learning_rate beta_1 beta_2 epsilon", "Adamax"},
                                                   {"learning_rate initial_accumulator_value", "Adagrad"},
                                                   {"learning_rate rho epsilon", "Adadelta"}}};

constexpr std::string_view tfjs_losses =
    "MeanSquaredError MeanAbsoluteError MeanAbsolutePercentageError MeanSquaredLogarithmicError SquaredHinge Hinge "
    "CategoricalHinge LogCosh CategoricalCrossentropy SparseCategoricalCrossentropy BinaryCrossentropy KLDivergence "
    "Poisson";

const TfjsName* find_keras_name(std::span<const TfjsName> names, std::string_view keras) {
  const auto found = std::ranges::find(names, keras, &TfjsName::keras);
  return found == names.end() ? nullptr : &*found;
}

// Throws unless every option but those in `kept` has its default.
void require_defaults(std::string_view kind, const Config& options, const Config& defaults, std::string_view kept) {
  for (const auto& [key, value] : options.as_object()) {
    if (key != "name" && !keras::is_among(key, kept) && value != keras::value_of(defaults, key))
      throw ValueError("its {} lacks the option {}", kind, key);
  }
}

Config optimizer_for_tfjs(const Optimizer& optimizer) {
  if (const StandIn* unknown = stand_in_of(optimizer)) throw ValueError("{}", unknown->problem);
  std::string kind(optimizer.class_name());
  const TfjsName* found = find_keras_name(tfjs_optimizers, kind);
  if (found == nullptr) throw ValueError("it has no optimizer {}", kind);
  const Config options = optimizer.config();
  require_defaults(kind, options, OptimizerHandle(kind)->config(), found->tfjs);
  if (!options.at("learning_rate").is_number()) throw ValueError("it has no schedules");
  Config config = Config::object();
  for (const auto& [key, value] : options.as_object()) {
    const TfjsName* renamed = find_keras_name(tfjs_optimizer_options, key);
    if (keras::is_among(key, found->tfjs)) config.set(renamed != nullptr ? renamed->tfjs : key, value);
  }
  if (kind == "SGD" && options.at("momentum") != 0) kind = "Momentum";
  if (kind == "RMSprop") {
    kind = "RMSProp";
    keras::rename_key(config, "rho", "decay");
  }
  return Config::object({{"class_name", kind}, {"config", config}});
}

Config loss_for_tfjs(const LossHandle& loss) {
  if (!loss.defined()) throw ValueError("it needs a loss for each output");
  if (const StandIn* unknown = stand_in_of(*loss)) throw ValueError("{}", unknown->problem);
  const std::string kind(loss->class_name());
  if (!is_among(kind, tfjs_losses)) throw ValueError("it has no loss {}", kind);
  require_defaults(kind, loss->config(), LossHandle(kind)->config(), "epsilon epsilon_inside_log");
  if (kind == "LogCosh") return "logcosh";
  return kind == "KLDivergence" ? "kullback_leibler_divergence" : snake_cased(kind);
}

}  // namespace

Config training_from_tfjs(const Config& saved) {
  Config training = saved;
  Config& optimizer = keras::mutable_at(training, "optimizer_config");
  Config& config = keras::mutable_at(optimizer, "config");
  for (const TfjsName& option : tfjs_optimizer_options) keras::rename_key(config, option.tfjs, option.keras);
  const std::string kind = keras::text_of(optimizer, "class_name");
  if (kind == "RMSProp") keras::rename_key(config, "decay", "rho");
  if (kind == "Momentum") optimizer.set("class_name", "SGD");
  return training;
}

Config training_for_tfjs(const Model& model) {
  const CompileOptions& options = model.compile_options();
  if (std::ranges::any_of(options.loss_weights, [](double weight) { return weight != 1; }))
    throw ValueError("it has no loss weights");
  if (options.loss.empty()) throw ValueError("it needs a loss");
  const Config losses = keras::one_or_list(transformed(options.loss, loss_for_tfjs));
  std::vector<Config> metrics;
  for (const MetricHandle& metric : options.metrics) {
    if (keras::is_among(metric->name(), "accuracy acc binary_accuracy categorical_accuracy mse mae mape"))
      metrics.emplace_back(metric->name());
  }
  return Config::object(
      {{"loss", losses}, {"metrics", metrics}, {"optimizer_config", optimizer_for_tfjs(model.optimizer())}});
}

}  // namespace tinyml::detail::tfjs
