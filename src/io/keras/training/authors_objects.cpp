#include "io/keras/training/authors_objects.hpp"

#include "io/keras/describe.hpp"
#include "train/catalog.hpp"

namespace tinyml::detail::keras {
namespace {

bool is_keras_wrapper(const Config& saved) {
  return is_among(text_of(saved, "class_name"), "MeanMetricWrapper LossFunctionWrapper") &&
         !value_of(value_of(saved, "config"), "fn").is_null();
}

// The function or object inside one of Keras's wrappers, or else `saved` itself.
Config unwrapped_object(const Config& saved) { return is_keras_wrapper(saved) ? saved.at("config").at("fn") : saved; }

// Empty unless `saved` is a function that has no options.
std::string plain_function_name(const Config& saved) {
  const Config inner = unwrapped_object(saved);
  if (is_keras_wrapper(saved)) {
    for (const Config::Entry& entry : saved.at("config").as_object()) {
      if (!is_among(entry.key, "name dtype fn")) return "";
    }
  }
  if (inner.is_string()) return inner.as_string();
  return text_of(inner, "class_name") == "function" ? text_of(inner, "config") : "";
}

bool is_from_other_module(const Config& saved) {
  if (saved.find("module") == nullptr || text_of(saved, "class_name") == "function") return false;
  const std::string module = text_of(saved, "module");
  return !is_among(module.substr(0, module.find('.')), "keras tf_keras tensorflow");
}

// Keras has these only as classes, so a function called "f1_score" or "rmse" is somebody's own.
bool has_no_function(std::string_view metric) {
  return is_among(metric,
                  "AUC BinaryIoU F1Score FBetaScore FalseNegatives FalsePositives Mean Precision R2Score Recall "
                  "RootMeanSquaredError TrueNegatives TruePositives");
}

}  // namespace

bool is_new_in_keras3(const Config& entry) {
  return text_of(entry, "module").starts_with("keras.") &&
         is_among(text_of(entry, "class_name"),
                  "CTC CategoricalGeneralizedCrossEntropy ConcordanceCorrelation Dice PearsonCorrelation Tversky");
}

void require_same_object(std::string_view kind, const Config& saved, const Config& ours, const Dialect& dialect) {
  if (!text_of(ours, "module").starts_with("keras.")) return;
  const Config inner = unwrapped_object(saved);
  const SavedObject object = parse_saved_object(kind, inner);
  const std::string class_name = text_of(ours, "class_name");
  // Keras 3 and TensorFlow.js take the name of a class in other spellings too.
  const bool may_name_class = saved.is_string() && (object.name == class_name || dialect.major != 2 || dialect.tfjs);
  // Keras 2 has its own optimizers in a package.
  const bool packaged = kind != "optimizer" && object.name.find('>') != std::string::npos;
  if (packaged || is_from_other_module(inner) || (dialect.major < 3 && is_new_in_keras3(ours)) ||
      (object.name_only && !may_name_class && has_no_function(class_name))) {
    throw ValueError("'{}' is the file's own {}, and not Keras's {}", object.name, kind, class_name);
  }
}

Config describe_stand_in(const StandIn& stand_in, const Dialect& dialect) {
  const Config& saved = stand_in.saved;
  if (saved.is_null()) throw ValueError("tinyml could not read {}", stand_in.problem);
  const bool same_version = (stand_in.keras_version >= 3) == (dialect.major >= 3);
  if (same_version && dialect.major >= 3) return saved;
  if (same_version && unwrapped_object(saved).find("registered_name") == nullptr) return without_modules(saved);
  if (const std::string name = plain_function_name(saved); !name.empty())
    return dialect.major < 3 ? Config(name)
                             : object_config("builtins", "function", name).set("registered_name", "function");
  if (same_version) return without_modules(saved);
  throw ValueError("it is kept only in a file of Keras {}, as tinyml could not read {}",
                   std::max(stand_in.keras_version, 2), stand_in.problem);
}

}  // namespace tinyml::detail::keras
