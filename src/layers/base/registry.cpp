// Layers to configs and back.
#include "tinyml/layers/registry.hpp"

#include <algorithm>
#include <utility>

#include "layers/base/class_registry.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/nested_layers.hpp"
#include "platform/modules.hpp"
#include "tinyml/layers/input.hpp"

namespace tinyml {
namespace {

using LayerRegistry = detail::ClassRegistry<detail::LayerClass>;

LayerRegistry& layer_classes() {
  static LayerRegistry& classes = *new LayerRegistry("layer", [](LayerRegistry& empty) {
    for (const detail::LayerClass& builtin : detail::builtin_layer_names()) empty.add_builtin({builtin.name}, builtin);
  });
  return classes;
}

/// The registry knows only the names of our own.
const detail::LayerClass& readable_class(const LayerRegistry::Entry& entry) {
  static const std::vector<detail::LayerClass>& builtins = *new auto(detail::builtin_layers());
  return entry.builtin ? *std::ranges::find(builtins, entry.name, &detail::LayerClass::name) : entry.value;
}

/// While it lives, `function` stands for the usual way with a layer among options, on this thread.
template <typename Function>
class NestedOverride {
 public:
  explicit NestedOverride(const Function* function) : outer_(std::exchange(current, function)) {}
  NestedOverride(const NestedOverride&) = delete;
  NestedOverride& operator=(const NestedOverride&) = delete;
  ~NestedOverride() { current = outer_; }

  /// Calls the current function, which the layers inside that layer do not reach.
  static auto call(const auto& argument) {
    const NestedOverride paused(nullptr);
    return (*paused.outer_)(argument);
  }

  static inline constinit thread_local const Function* current = nullptr;

 private:
  const Function* outer_;
};

/// The options that every layer has.
struct CommonLayerOptions {
  std::optional<std::string> name{};
  bool trainable = true;
  Config dtype{};
  Regularizer activity_regularizer{};

  void describe(OptionVisitor& option) {
    option("name", name);
    option("trainable", trainable);
    option("dtype", dtype);
    option("activity_regularizer", activity_regularizer);
  }
};

/// From a dtype's name or a policy. Keras also gives integer dtypes to layers without weights, to no effect.
DType layer_dtype(std::string_view who, const Config& saved) {
  if (saved.is_null()) return DType::float32;
  const std::string& name = (saved.is_object() ? saved.at("config").at("name") : saved).as_string();
  if (name == "float64") return DType::float64;
  if (name == "float32" || name == "bool" || name.starts_with("int") || name.starts_with("uint")) {
    if (name.find("_from_") == std::string::npos) return DType::float32;
  }
  throw ValueError("{}: option 'dtype': expected float32 or float64, got '{}'", who, name);
}

}  // namespace

void detail::register_layer_class(const LayerClass& layer_class) { layer_classes().add(layer_class.name, layer_class); }

bool is_layer_registered(std::string_view class_name) { return layer_classes().find_class(class_name).has_value(); }

std::string Layer::class_name() const {
  const std::optional<LayerRegistry::Entry> entry = layer_classes().find(typeid(*this));
  return entry ? entry->name : detail::short_type_name(typeid(*this));
}

Config Layer::config() const {
  bool described = false;
  Config result = OptionVisitor::write([&](OptionVisitor& option) {
    option.fixed("name", name());
    option.fixed("trainable", trainable());
    option.fixed("dtype", detail::object_config("keras", "DTypePolicy", Config::object({{"name", dtype()}})));
    described = state_->recipe != nullptr && state_->recipe->describe(option);
  });
  if (!described) {
    throw ValueError("{}: has no config; give the Options of {} a `void describe(OptionVisitor&)`", name(),
                     class_name());
  }
  if (activity_regularizer().defined()) result.set("activity_regularizer", activity_regularizer().config());
  return result;
}

LayerHandle layers::deserialize(std::string_view class_name, const Config& config) {
  const std::optional<LayerRegistry::Entry> entry = layer_classes().find_class(class_name);
  if (!entry) {
    throw ValueError("unknown layer class '{0}'; register a replacement with register_layer<L>(\"{0}\")", class_name);
  }
  if (!config.is_object()) throw ValueError("{}: expected an object of options, got {}", class_name, config);
  const Config* saved_name = config.find("name");
  const std::string name = saved_name != nullptr && saved_name->is_string() ? saved_name->as_string() : "";
  const std::string who = name.empty() ? std::string(class_name) : fmt::format("{} '{}'", class_name, name);

  Config own = config;
  Config shared = Config::object();
  for (const std::string_view key : {"name", "trainable", "dtype", "activity_regularizer"}) {
    // The dtype of an InputLayer is that of the data.
    if (own.find(key) == nullptr || (key == "dtype" && *entry->value.type == typeid(layers::InputLayer))) continue;
    shared.set(key, own.at(key));
    own.erase(key);
  }

  std::vector<std::string> problems;
  const auto attempt = [&](FunctionRef<void()> step) {
    try {
      step();
    } catch (const Error& error) {
      problems.emplace_back(error.message());
    }
  };
  CommonLayerOptions common;
  DType dtype = DType::float32;
  LayerHandle layer;
  attempt([&] { common = read_options<CommonLayerOptions>(who, shared); });
  attempt([&] { dtype = layer_dtype(who, common.dtype); });
  attempt([&] { layer = readable_class(*entry).read(who, name, own); });
  if (!problems.empty()) throw ValueError("{}", fmt::join(problems, "; "));

  if (!name.empty()) layer->set_name(name);
  if (dtype != DType::float32) layer->set_dtype(dtype);
  if (!common.trainable) layer->set_trainable(false);
  if (common.activity_regularizer.defined()) layer->set_activity_regularizer(common.activity_regularizer);
  return layer;
}

Config layers::serialize(const Layer& layer) {
  const std::optional<LayerRegistry::Entry> entry = layer_classes().find(typeid(layer));
  if (!entry) {
    throw ValueError("{0}: its class is not registered; call register_layer<{1}>(\"{1}\") first", layer.name(),
                     layer.class_name());
  }
  return detail::object_config(entry->builtin ? "keras.layers" : "", entry->name, layer.config());
}

LayerHandle layers::deserialize(const Config& saved) {
  return deserialize(detail::serialized_class_name(saved), saved.at("config"));
}

Config OptionCodec<LayerHandle>::write(const LayerHandle& layer) {
  using Override = NestedOverride<detail::NestedWriter>;
  if (!layer.defined()) return {};
  if (Override::current != nullptr) return Override::call(layer);
  // Only a file describes the layers of a model.
  if (detail::LayerAccess::is_model(*layer) && !layer_classes().find(typeid(*layer)))
    return detail::object_config("keras", layer->class_name(), layer->config());
  return layers::serialize(*layer);
}

LayerHandle OptionCodec<LayerHandle>::read(const Config& config) {
  using Override = NestedOverride<detail::NestedReader>;
  if (config.is_null()) return {};
  return Override::current != nullptr ? Override::call(config) : layers::deserialize(config);
}

Config detail::serialize_with(const Layer& layer, NestedWriter write) {
  const NestedOverride<NestedWriter> scope(&write);
  return layers::serialize(layer);
}

LayerHandle detail::deserialize_with(std::string_view class_name, const Config& config, NestedReader read) {
  const NestedOverride<NestedReader> scope(&read);
  return layers::deserialize(class_name, config);
}

bool detail::is_builtin_layer(const Layer& layer) {
  const std::optional<LayerRegistry::Entry> entry = layer_classes().find(typeid(layer));
  return entry && entry->builtin;
}

}  // namespace tinyml
