#include "io/keras/kept/kept_layer.hpp"

#include "io/keras/kept/training_layers.hpp"
#include "support/json.hpp"
#include "tinyml/layers/options.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view kept_options_key = "saved_options";

Config kept_options_of(const Config& entry) {
  const std::string text = text_of(entry, kept_options_key);
  return text.empty() ? entry.at("config") : parse_json(text);
}

}  // namespace

KeptLayer::KeptLayer(const Config& entry, int major)
    : Layer("layer", text_of(entry.at("config"), "name"), value_of(entry.at("config"), "trainable") != false),
      kind_(text_of(entry, "class_name")),
      options_(kept_options_of(entry)),
      major_(major) {
  const Config& dtype = value_of(entry.at("config"), "dtype");
  if (dtype == "float64" || text_of(value_of(dtype, "config"), "name") == "float64") set_dtype(DType::float64);
}

Config KeptLayer::config() const {
  Config options = options_;
  options.set("name", name()).set("trainable", trainable());
  if (activity_regularizer().defined()) options.set("activity_regularizer", activity_regularizer().config());
  return options;
}

Config KeptLayer::describe(const Dialect& dialect, const Warn& /*warn*/) const {
  require_same_version(major_, dialect);
  // The two formats have the items of a tuple under different keys, and each version has had both formats.
  const bool keras2 = dialect.major < 3;
  Config options = rewritten(config(), [&](Config& value) {
    if (text_of(value, "class_name") == "__tuple__")
      rename_key(value, keras2 ? "config" : "items", keras2 ? "items" : "config");
    return false;
  });
  if (keras2) return Config::object({{"class_name", kind_}, {"config", std::move(options)}});
  return object_config("keras.layers", kind_, std::move(options));
}

Config with_kept_options(const Config& saved) {
  return rewritten(saved, [](Config& value) {
    const std::string kind = text_of(value, "class_name");
    if (!value_of(value, "config").is_object() || (kind != "Lambda" && !has_training_layer_name(kind))) return false;
    value.set(kept_options_key, to_string(value.at("config")));
    return true;
  });
}

void require_same_version(int major, const Dialect& dialect) {
  if (major == dialect.major && !dialect.tfjs) return;
  if (major == 1) throw ValueError("it came from Keras 1, whose files tinyml does not write");
  throw ValueError("it came from Keras {}, and can be saved again only in a {} file", major,
                   major < 3 ? ".h5" : ".keras");
}

}  // namespace tinyml::detail::keras
