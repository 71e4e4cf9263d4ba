// Initializers, regularizers and constraints by class name.
#include <utility>

#include "layers/base/class_registry.hpp"
#include "layers/base/lacking_weight_functions.hpp"
#include "layers/base/layer_state.hpp"
#include "platform/modules.hpp"
#include "tinyml/layers/constraints.hpp"
#include "tinyml/layers/initializers.hpp"
#include "tinyml/layers/regularizers.hpp"

namespace tinyml::detail {
namespace {

using WeightRegistry = ClassRegistry<WeightClass>;

template <typename T>
constexpr auto initializer_class = weight_class_of<WeightRole::initializer, T>;
template <typename T>
constexpr auto regularizer_class = weight_class_of<WeightRole::regularizer, T>;
template <typename T>
constexpr auto constraint_class = weight_class_of<WeightRole::constraint, T>;

void add_initializers(WeightRegistry& classes) {
  using namespace initializers;
  classes.add_builtin({"Constant"}, initializer_class<Constant>());
  classes.add_builtin({"GlorotNormal"}, initializer_class<GlorotNormal>());
  classes.add_builtin({"GlorotUniform"}, initializer_class<GlorotUniform>());
  classes.add_builtin({"HeNormal"}, initializer_class<HeNormal>());
  classes.add_builtin({"HeUniform"}, initializer_class<HeUniform>());
  classes.add_builtin({"Identity", "IdentityInitializer"}, initializer_class<Identity>());
  classes.add_builtin({"LecunNormal"}, initializer_class<LecunNormal>());
  classes.add_builtin({"LecunUniform"}, initializer_class<LecunUniform>());
  classes.add_builtin({"Ones", "One"}, initializer_class<Ones>());
  classes.add_builtin({"Orthogonal", "OrthogonalInitializer"}, initializer_class<Orthogonal>());
  classes.add_builtin({"RandomNormal", "Normal"}, initializer_class<RandomNormal>());
  classes.add_builtin({"RandomUniform", "Uniform"}, initializer_class<RandomUniform>());
  classes.add_builtin({"STFT", "STFTInitializer"}, initializer_class<STFT>());
  classes.add_builtin({"TruncatedNormal"}, initializer_class<TruncatedNormal>());
  classes.add_builtin({"VarianceScaling"}, initializer_class<VarianceScaling>());
  classes.add_builtin({"Zeros", "Zero"}, initializer_class<Zeros>());
}

void add_regularizers(WeightRegistry& classes) {
  classes.add_builtin({"L1"}, regularizer_class<regularizers::L1>());
  classes.add_builtin({"L1L2"}, regularizer_class<regularizers::L1L2>());
  classes.add_builtin({"L2"}, regularizer_class<regularizers::L2>());
  classes.add_builtin({"OrthogonalRegularizer"}, regularizer_class<regularizers::OrthogonalRegularizer>());
}

void add_constraints(WeightRegistry& classes) {
  classes.add_builtin({"MaxNorm"}, constraint_class<constraints::MaxNorm>());
  classes.add_builtin({"MinMaxNorm"}, constraint_class<constraints::MinMaxNorm>());
  classes.add_builtin({"NonNeg"}, constraint_class<constraints::NonNeg>());
  classes.add_builtin({"UnitNorm"}, constraint_class<constraints::UnitNorm>());
}

WeightRegistry& weight_classes(WeightRole role) {
  static WeightRegistry& initializer_classes = *new WeightRegistry("initializer", add_initializers);
  static WeightRegistry& regularizer_classes = *new WeightRegistry("regularizer", add_regularizers);
  static WeightRegistry& constraint_classes = *new WeightRegistry("constraint", add_constraints);
  if (role == WeightRole::initializer) return initializer_classes;
  return role == WeightRole::regularizer ? regularizer_classes : constraint_classes;
}

std::string_view role_name(WeightRole role) { return weight_classes(role).kind(); }

constinit thread_local bool keeps_lacking = false;

class LackingWeightFunction final : public WeightCallable {
 public:
  LackingWeightFunction(Config saved, std::string reason) : saved_(std::move(saved)), reason_(std::move(reason)) {}

  Tensor call(const TensorSpec& /*spec*/, const Tensor& /*tensor*/) const override { throw StateError("{}", reason_); }
  const std::type_info& type() const override { return typeid(LackingWeightFunction); }
  const void* target() const override { return this; }
  [[nodiscard]] const Config& saved() const { return saved_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  Config saved_;
  std::string reason_;
};

WeightCallablePointer read_known_callable(WeightRole role, const Config& config) {
  const std::string& name = config.is_string()                      ? config.as_string()
                            : config.at("class_name") == "function" ? config.at("config").as_string()
                                                                    : serialized_class_name(config);
  const WeightRegistry::Entry entry = weight_classes(role).at(name);
  const Config* saved = config.find("config");
  Config options = saved == nullptr ? Config::object() : *saved;
  // Keras 2 wrote the dtype of the weight here too.
  if (role == WeightRole::initializer && entry.builtin && options.is_object()) options.erase("dtype");
  return entry.value.read(name, options);
}

}  // namespace

KeepLackingWeightFunctions::KeepLackingWeightFunctions() : outer_(std::exchange(keeps_lacking, true)) {}
KeepLackingWeightFunctions::~KeepLackingWeightFunctions() { keeps_lacking = outer_; }

void require_known_constraints(const Layer& model) {
  for (const LayerHandle& layer : model.nested_layers()) {
    for (const LayerWeight& weight : LayerAccess::state(*layer).weights) {
      const auto* lacking = weight.options.constraint.get_if<LackingWeightFunction>();
      if (lacking != nullptr && weight.variable.trainable())
        throw StateError("{}: {}", weight.variable.name(), lacking->reason());
    }
  }
}

WeightCallablePointer adopt_weight_callable(const WeightCallable* callable) { return WeightCallablePointer(callable); }

void register_weight_class(WeightRole role, std::string_view class_name, const WeightClass& weight_class) {
  weight_classes(role).add(class_name, weight_class);
}

Config write_weight_callable(WeightRole role, const WeightCallable* callable) {
  if (callable == nullptr) return {};
  if (const auto* lacking = dynamic_cast<const LackingWeightFunction*>(callable)) return lacking->saved();
  const std::optional<WeightRegistry::Entry> entry = weight_classes(role).find(callable->type());
  if (!entry) {
    throw ValueError("the {0} '{1}' has no config; make it a struct with `describe`, and call register_{0}",
                     role_name(role), short_type_name(callable->type()));
  }
  return object_config(entry->builtin ? fmt::format("keras.{}s", role_name(role)) : "", entry->name,
                       entry->value.write(callable->target()));
}

WeightCallablePointer read_weight_callable(WeightRole role, const Config& config) {
  if (config.is_null()) return nullptr;
  try {
    return read_known_callable(role, config);
  } catch (const ValueError& error) {
    if (!keeps_lacking) throw;
    return adopt_weight_callable(new LackingWeightFunction(
        config, fmt::format("the model was loaded without one of its {}s: {}", role_name(role), error.message())));
  }
}

const WeightCallable& require_weight_callable(WeightRole role, const WeightCallable* callable) {
  if (callable == nullptr) throw StateError("the {} is empty", role_name(role));
  return *callable;
}

}  // namespace tinyml::detail
