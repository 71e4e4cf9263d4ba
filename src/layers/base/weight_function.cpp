// Initializers, regularizers and constraints by class name.
#include "layers/base/class_table.hpp"
#include "tinyml/layers/constraints.hpp"
#include "tinyml/layers/initializers.hpp"
#include "tinyml/layers/regularizers.hpp"

namespace tinyml::detail {
namespace {

using WeightClassTable = ClassTable<WeightClass>;

template <typename Holder, typename T>
WeightClassTable::Entry builtin_entry(const char* name) {
  return {name, weight_class_of<Holder::role, T>(), true};
}

WeightClassTable& weight_classes(WeightRole role) {
  // Never destroyed, since a static destructor may make layers.
  static WeightClassTable& initializer_table = *new WeightClassTable({
      builtin_entry<Initializer, initializers::Constant>("Constant"),
      builtin_entry<Initializer, initializers::GlorotNormal>("GlorotNormal"),
      builtin_entry<Initializer, initializers::GlorotUniform>("GlorotUniform"),
      builtin_entry<Initializer, initializers::HeNormal>("HeNormal"),
      builtin_entry<Initializer, initializers::HeUniform>("HeUniform"),
      builtin_entry<Initializer, initializers::Identity>("Identity"),
      builtin_entry<Initializer, initializers::LecunNormal>("LecunNormal"),
      builtin_entry<Initializer, initializers::LecunUniform>("LecunUniform"),
      builtin_entry<Initializer, initializers::Ones>("Ones"),
      builtin_entry<Initializer, initializers::Orthogonal>("Orthogonal"),
      builtin_entry<Initializer, initializers::RandomNormal>("RandomNormal"),
      builtin_entry<Initializer, initializers::RandomUniform>("RandomUniform"),
      builtin_entry<Initializer, initializers::STFT>("STFT"),
      builtin_entry<Initializer, initializers::TruncatedNormal>("TruncatedNormal"),
      builtin_entry<Initializer, initializers::VarianceScaling>("VarianceScaling"),
      builtin_entry<Initializer, initializers::Zeros>("Zeros"),
      // Other names that Keras reads.
      builtin_entry<Initializer, initializers::Identity>("IdentityInitializer"),
      builtin_entry<Initializer, initializers::Ones>("One"),
      builtin_entry<Initializer, initializers::Orthogonal>("OrthogonalInitializer"),
      builtin_entry<Initializer, initializers::RandomNormal>("Normal"),
      builtin_entry<Initializer, initializers::RandomUniform>("Uniform"),
      builtin_entry<Initializer, initializers::STFT>("STFTInitializer"),
      builtin_entry<Initializer, initializers::Zeros>("Zero"),
  });
  static WeightClassTable& regularizer_table = *new WeightClassTable({
      builtin_entry<Regularizer, regularizers::L1>("L1"),
      builtin_entry<Regularizer, regularizers::L1L2>("L1L2"),
      builtin_entry<Regularizer, regularizers::L2>("L2"),
      builtin_entry<Regularizer, regularizers::OrthogonalRegularizer>("OrthogonalRegularizer"),
      builtin_entry<Regularizer, regularizers::L1L2>("l1_l2"),
  });
  static WeightClassTable& constraint_table = *new WeightClassTable({
      builtin_entry<Constraint, constraints::MaxNorm>("MaxNorm"),
      builtin_entry<Constraint, constraints::MinMaxNorm>("MinMaxNorm"),
      builtin_entry<Constraint, constraints::NonNeg>("NonNeg"),
      builtin_entry<Constraint, constraints::UnitNorm>("UnitNorm"),
  });
  if (role == WeightRole::initializer) return initializer_table;
  return role == WeightRole::regularizer ? regularizer_table : constraint_table;
}

std::string_view role_name(WeightRole role) {
  if (role == WeightRole::initializer) return "initializer";
  return role == WeightRole::regularizer ? "regularizer" : "constraint";
}

}  // namespace

WeightCallablePointer adopt_weight_callable(const WeightCallable* callable) { return WeightCallablePointer(callable); }

void register_weight_class(WeightRole role, std::string_view class_name, const WeightClass& weight_class) {
  if (class_name.empty()) throw ValueError("register_{}: the class name is empty", role_name(role));
  weight_classes(role).add(class_name, weight_class);
}

Config write_weight_callable(WeightRole role, const WeightCallable* callable) {
  if (callable == nullptr) return {};
  const std::optional<WeightClassTable::Entry> entry = weight_classes(role).find(callable->type());
  if (!entry) {
    throw ValueError("the {0} '{1}' has no config; make it a struct with `describe`, and call register_{0}",
                     role_name(role), short_type_name(callable->type()));
  }
  return object_config(entry->builtin ? fmt::format("keras.{}s", role_name(role)) : "", entry->name,
                       entry->value.write(callable->target()));
}

WeightCallablePointer read_weight_callable(WeightRole role, const Config& config) {
  if (config.is_null()) return nullptr;
  const std::string& name = config.is_string() ? config.as_string() : serialized_class_name(config);
  const WeightClassTable& table = weight_classes(role);
  std::optional<WeightClassTable::Entry> entry = table.find(name);
  if (!entry) entry = table.find_if([&](const WeightClassTable::Entry& any) { return snake_cased(any.name) == name; });
  if (!entry) {
    throw ValueError("unknown {0} '{1}'; register a replacement with register_{0}<T>(\"{1}\")", role_name(role), name);
  }
  const Config* saved = config.find("config");
  Config options = saved == nullptr ? Config::object() : *saved;
  // Keras 2 wrote the dtype of the weight here too.
  if (role == WeightRole::initializer && entry->builtin && options.is_object()) options.erase("dtype");
  return entry->value.read(name, options);
}

const WeightCallable& require_weight_callable(WeightRole role, const WeightCallable* callable) {
  if (callable == nullptr) throw StateError("the {} is empty", role_name(role));
  return *callable;
}

}  // namespace tinyml::detail
