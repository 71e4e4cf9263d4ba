// The names and saved options of the built-in optimizers, in every version of Keras.
#include "tinyml/train/optimizers.hpp"
#include "train/catalog.hpp"

namespace tinyml {

template <>
struct OptionCodec<LearningRate> {
  static Config write(const LearningRate& rate) { return schedules::serialize(rate); }
  static LearningRate read(const Config& config) { return schedules::deserialize(config); }
};

namespace {

template <typename Options>
void describe_optimizer(OptionVisitor& option, Options& options) {
  option("name", options.name);
  option("learning_rate", options.learning_rate);
  option("weight_decay", options.weight_decay);
  option("clipnorm", options.clipnorm);
  option("global_clipnorm", options.global_clipnorm);
  option("clipvalue", options.clipvalue);
  if constexpr (requires { options.decay; }) detail::describe_if_unusual(option, "decay", options.decay, 0.0);
  option("use_ema", options.use_ema);
  option("ema_momentum", options.ema_momentum);
  option("ema_overwrite_frequency", options.ema_overwrite_frequency);
  option("gradient_accumulation_steps", options.gradient_accumulation_steps);
  for (const char* key : {"loss_scale_factor", "jit_compile", "is_legacy_optimizer"}) option.ignored(key);
}

template <typename Options>
void describe_moments(OptionVisitor& option, Options& options) {
  describe_optimizer(option, options);
  option("beta_1", options.beta_1);
  option("beta_2", options.beta_2);
  if constexpr (requires { options.epsilon; }) option("epsilon", options.epsilon);
  if constexpr (requires { options.amsgrad; }) {
    option("amsgrad", options.amsgrad);
    option.assumed("adaptive_epsilon", false);
  }
}

template <typename Options>
void describe_epsilon(OptionVisitor& option, Options& options) {
  option("epsilon", options.epsilon);
  // With a decay the options read as legacy ones, so they must then say where epsilon goes.
  if (option.reading() || options.epsilon_outside_root || options.decay != 0) {
    option("epsilon_outside_root", options.epsilon_outside_root);
  }
}

void add_builtin_optimizers(detail::Catalog<OptimizerHandle>& catalog) {
  detail::add_builtin<optimizers::SGD>(catalog, {"SGD"});
  detail::add_builtin<optimizers::RMSprop>(catalog, {"RMSprop"});
  detail::add_builtin<optimizers::Adam>(catalog, {"Adam"});
  detail::add_builtin<optimizers::AdamW>(catalog, {"AdamW"});
  detail::add_builtin<optimizers::Adagrad>(catalog, {"Adagrad"});
  detail::add_builtin<optimizers::Adadelta>(catalog, {"Adadelta"});
  detail::add_builtin<optimizers::Adamax>(catalog, {"Adamax"});
  detail::add_builtin<optimizers::Nadam>(catalog, {"Nadam"});
  detail::add_builtin<optimizers::Lion>(catalog, {"Lion"});
  detail::add_builtin<optimizers::Lamb>(catalog, {"Lamb"});
  detail::add_builtin<optimizers::Adafactor>(catalog, {"Adafactor"});
  detail::add_builtin<optimizers::Ftrl>(catalog, {"Ftrl"});
  detail::add_builtin<optimizers::Muon>(catalog, {"Muon"});
}

detail::Catalog<OptimizerHandle>& optimizer_catalog() {
  static detail::Catalog<OptimizerHandle>& catalog =
      *new detail::Catalog<OptimizerHandle>("optimizer", add_builtin_optimizers);
  return catalog;
}

/// Rewrites the options of Keras 1 and of Keras 2's legacy optimizers as ours.
void upgrade_optimizer_options(std::string_view key, Config& options) {
  const auto has = [&](std::string_view name) { return options.find(name) != nullptr; };
  const auto rename = [&](std::string_view from, std::string_view to) {
    if (!has(from)) return;
    options.set(to, Config(options.at(from)));
    options.erase(from);
  };
  for (const char* name :
       {"clipnorm", "clipvalue", "global_clipnorm", "ema_overwrite_frequency", "gradient_accumulation_steps"}) {
    if (has(name) && options.at(name) == 0) options.erase(name);
  }
  for (const char* name : {"epsilon", "ema_momentum", "exclude_layers"}) {
    if (has(name) && options.at(name).is_null()) options.erase(name);
  }
  if (!has("decay") && !has("lr")) return;

  // Before it moved into TensorFlow, Keras clipped by the norm of all gradients.
  if (has("lr")) rename("clipnorm", "global_clipnorm");
  rename("lr", "learning_rate");
  if (key == "nadam") rename("decay", "schedule_decay");
  if (key == "adagrad" && !has("initial_accumulator_value")) options.set("initial_accumulator_value", 0.0);
  const bool plain_rmsprop = key == "rmsprop" && (!has("momentum") || options.at("momentum") == 0);
  if ((plain_rmsprop || key == "adagrad") && !has("epsilon_outside_root")) options.set("epsilon_outside_root", true);
}

}  // namespace

OptimizerHandle::OptimizerHandle(const std::string& name) : OptimizerHandle(optimizers::deserialize(name)) {}

namespace optimizers {

OptimizerHandle deserialize(const Config& saved) {
  detail::SavedObject object = detail::parse_saved_object("optimizer", saved);
  // Only Keras 2 writes "is_legacy_optimizer".
  const Config* const stated = object.options.find("ema_includes_start");
  const bool ema_includes_start =
      stated != nullptr ? *stated == true : object.options.find("is_legacy_optimizer") != nullptr;
  if (stated != nullptr) object.options.erase("ema_includes_start");
  if (detail::is_builtin(optimizer_catalog(), object.name))
    upgrade_optimizer_options(detail::folded_name(object.class_name()), object.options);
  OptimizerHandle optimizer = optimizer_catalog().at(object.class_name()).value(object.options);
  if (ema_includes_start && optimizer->common_options().use_ema) optimizer->include_start_in_ema();
  return optimizer;
}

Config serialize(const Optimizer& optimizer) {
  return detail::serialize_object(optimizer_catalog(), optimizer, "keras.optimizers");
}

void SGDOptions::describe(OptionVisitor& option) {
  describe_optimizer(option, *this);
  option("momentum", momentum);
  option("nesterov", nesterov);
}

void RMSpropOptions::describe(OptionVisitor& option) {
  describe_optimizer(option, *this);
  option("rho", rho);
  option("momentum", momentum);
  describe_epsilon(option, *this);
  option("centered", centered);
}

void AdamOptions::describe(OptionVisitor& option) {
  describe_moments(option, *this);
  detail::describe_if_unusual(option, "lazy", lazy, false);
}

void AdamWOptions::describe(OptionVisitor& option) { describe_moments(option, *this); }
void AdamaxOptions::describe(OptionVisitor& option) { describe_moments(option, *this); }
void LionOptions::describe(OptionVisitor& option) { describe_moments(option, *this); }
void LambOptions::describe(OptionVisitor& option) { describe_moments(option, *this); }

void NadamOptions::describe(OptionVisitor& option) {
  describe_moments(option, *this);
  detail::describe_if_unusual(option, "schedule_decay", schedule_decay, 1.0);
}

void AdagradOptions::describe(OptionVisitor& option) {
  describe_optimizer(option, *this);
  option("initial_accumulator_value", initial_accumulator_value);
  describe_epsilon(option, *this);
}

void AdadeltaOptions::describe(OptionVisitor& option) {
  describe_optimizer(option, *this);
  option("rho", rho);
  option("epsilon", epsilon);
}

void AdafactorOptions::describe(OptionVisitor& option) {
  describe_optimizer(option, *this);
  option("beta_2_decay", beta_2_decay);
  option("epsilon_1", epsilon_1);
  option("epsilon_2", epsilon_2);
  option("clip_threshold", clip_threshold);
  option("relative_step", relative_step);
}

void FtrlOptions::describe(OptionVisitor& option) {
  describe_optimizer(option, *this);
  option("learning_rate_power", learning_rate_power);
  option("initial_accumulator_value", initial_accumulator_value);
  option("l1_regularization_strength", l1_regularization_strength);
  option("l2_regularization_strength", l2_regularization_strength);
  option("l2_shrinkage_regularization_strength", l2_shrinkage_regularization_strength);
  option("beta", beta);
}

void MuonOptions::describe(OptionVisitor& option) {
  describe_optimizer(option, *this);
  option("adam_beta_1", adam_beta_1);
  option("adam_beta_2", adam_beta_2);
  option("epsilon", epsilon);
  option("exclude_layers", exclude_layers);
  option("muon_a", muon_a);
  option("muon_b", muon_b);
  option("muon_c", muon_c);
  option("adam_lr_ratio", adam_lr_ratio);
  option("momentum", momentum);
  option("ns_steps", ns_steps);
  option("nesterov", nesterov);
  option("exclude_embeddings", exclude_embeddings);
  option("adam_weight_decay", adam_weight_decay);
  option("rms_rate", rms_rate);
}

}  // namespace optimizers

void register_optimizer(const std::string& class_name, std::function<OptimizerHandle(const Config&)> make) {
  detail::add_users_class(optimizer_catalog(), class_name, std::move(make));
}

}  // namespace tinyml
