// Translates the structure of a saved model: its nesting, its calls and its op layers.
#include <algorithm>
#include <map>
#include <set>

#include "io/keras/kept/kept_layer.hpp"
#include "io/keras/ops/op_reader.hpp"
#include "io/keras/versions/upgrade.hpp"

namespace tinyml::detail::keras {
namespace {

using LayerNames = std::set<std::string, std::less<>>;

// Turns each `[layer, call, output]` into a reference. With `layers`, it must name one of those.
Config with_references(const Config& value, const LayerNames* layers = nullptr) {
  return rewritten(value, [&](Config& inner) {
    if (!is_reference_list(inner) || (layers != nullptr && !layers->contains(inner.as_list()[0].as_string())))
      return false;
    inner = Reference::from_list(inner).config();
    return true;
  });
}

// Before Keras 3, a call is its first argument, in which each tensor carries all the other arguments by name.
Config upgrade_node(const Config& node, const LayerNames& layers, bool keeps_structure) {
  if (node.find("args") != nullptr) {
    return Config::object(
        {{"args", node.at("args")}, {"kwargs", node.find("kwargs") ? node.at("kwargs") : Config::object()}});
  }
  Config kwargs = Config::object();
  Config first = rewritten(node, [&](Config& inner) {
    if (!is_reference_list(inner)) return false;
    const std::vector<Config> parts = inner.as_list();
    if (parts.size() == 4 && parts[3].is_object()) kwargs = with_references(parts[3], &layers);
    inner = parts[0].as_string() == "_CONSTANT_VALUE" ? parts[2] : Reference::from_list(inner).config();
    return true;
  });
  if (!keeps_structure && first.is_list() && first.as_list().size() == 1) first = Config(first.as_list().front());
  return Config::object({{"args", Config::list({first})}, {"kwargs", kwargs}});
}

// Keras 3 keeps an input that was given by name among the named arguments.
void gather_named_input(Config& node) {
  for (const std::string_view key : {"inputs", "sequences", "x"}) {
    if (node.at("args").as_list().empty() && node.at("kwargs").find(key) != nullptr)
      node.set("args", Config::list({take_key(mutable_at(node, "kwargs"), key)}));
  }
}

// A TensorFlow graph node: its constants go among its inputs, and its attributes become named arguments.
void upgrade_graph_op(Config& entry) {
  const Config config = take_key(entry, "config");
  const Config& definition = config.at("node_def");
  const std::string op = definition.at("op").as_string();
  Config attributes = Config::object();
  if (const Config* saved = definition.find("attr")) {
    for (const auto& [key, tagged] : saved->as_object()) {
      // Those that are capitalized are types and counts, which follow from the inputs.
      if (key.empty() || tagged.as_object().empty() || ((key[0] < 'a' || key[0] > 'z') && key != "DstT")) continue;
      attributes.set(key, tagged.as_object().front().value);
    }
  }
  for (Config& node : mutable_at(entry, "inbound_nodes").as_list()) {
    const std::vector<Config> tensors = references_in(node.at("args"));
    const Config& constants = config.at("constants");
    std::vector<Config> args;
    for (std::size_t next = 0; args.size() < tensors.size() + constants.as_object().size();) {
      const Config* constant = constants.find(std::to_string(args.size()));
      if (constant == nullptr && next == tensors.size()) throw ValueError("input {} of the op is missing", args.size());
      args.push_back(constant != nullptr ? *constant : tensors[next++]);
    }
    if (op == "ConcatV2" && !args.empty()) args = {std::vector<Config>(args.begin(), args.end() - 1), args.back()};
    if (op == "Pack" || op == "AddN") args = {Config(args)};
    if (op == "Split") std::reverse(args.begin(), args.end());
    node.set("args", args);
  }
  entry.set("op", "raw_ops." + (op == "Split" ? "SplitEvenly" : op)).set("config", attributes);
}

// A sum of bytes is a uint32 in Keras 3, and an int64 here, which differ only below zero.
void require_signed_difference(const Config& entry) {
  for (const Config& node : entry.at("inbound_nodes").as_list()) {
    const auto dtype = [](const Config& value) { return text_of(value_of(value, "config"), "dtype"); };
    const auto is_unsigned = [&](const Config& value) {
      return value.kind() == Config::Kind::integer || is_among(dtype(value), "bool uint8 uint32");
    };
    const std::vector<Config>& operands = node.at("args").as_list();
    if (std::ranges::count(operands, "uint32", dtype) > 0 && std::ranges::all_of(operands, is_unsigned))
      throw ValueError("it wraps around in uint32, which tinyml lacks; cast the sum to int32 or float32 first");
  }
}

// Returns whether the entry is an op.
bool upgrade_op(Config& entry, const Dialect& dialect) {
  const std::string kind = text_of(entry, "class_name");
  const Config config = entry.at("config");
  if (kind == "TensorFlowOpLayer") {
    upgrade_graph_op(entry);
  } else if (kind == "TFOpLambda" || kind == "SlicingOpLambda") {
    const std::string function = config.at("function").as_string();
    entry.set("op", function).set("config", Config::object());
  } else {
    // An .h5 file of Keras 3 gives no module, and there the op Add differs from the layer only in its options.
    const std::string module = text_of(entry, "module");
    const bool is_op = module.empty()
                           ? config.find("trainable") == nullptr && is_known_op(kind)
                           : module.starts_with("keras.src.ops") || module.starts_with("keras.src.activations");
    if (dialect.major < 3 || !is_op) return false;
    if (is_among(kind, "Subtract Negative")) require_signed_difference(entry);
    entry.set("op", kind);
    mutable_at(entry, "config").erase("name");
  }
  entry.set("saved_config", config);
  return true;
}

// Keras counts the wiring of a nested model as its first call, in some places and versions.
void renumber_calls(Config& config, const Dialect& dialect) {
  struct Calls {
    bool counts_itself = false;
    std::size_t count = 0;
  };
  std::map<std::string, Calls> layers;
  std::vector<Config>& entries = mutable_at(config, "layers").as_list();
  for (const Config& entry : entries) {
    const bool nested = dialect.major < 3 ? is_model_entry(entry) : text_of(entry, "class_name") == "Functional";
    layers[text_of(entry, "name")] = {nested, entry.at("inbound_nodes").as_list().size()};
  }
  const auto note_first_calls = [&](const Config& place) {
    for (const Reference& reference : transformed(references_in(place), Reference::from_config)) {
      if (reference.node == 0) layers[reference.layer].counts_itself = false;
    }
  };
  if (dialect.major < 3) {
    note_first_calls(config.at("output_layers"));
    for (const Config& entry : entries) note_first_calls(entry.at("inbound_nodes"));
  }
  const auto renumber = [&](Config& place, bool shifted) {
    place = rewritten(place, [&](Config& value) {
      if (!is_reference(value)) return false;
      Reference reference = Reference::from_config(value);
      const Calls& calls = layers[reference.layer];
      if (shifted && calls.counts_itself && reference.node > 0) --reference.node;
      // Early versions of Keras 3 also count the calls that other models made.
      if (dialect.major >= 3 && calls.count == 1) reference.node = 0;
      mutable_at(value, "config").set("keras_history", reference.list());
      return true;
    });
  };
  for (Config& entry : entries) renumber(mutable_at(entry, "inbound_nodes"), dialect.major < 3);
  renumber(mutable_at(config, "output_layers"), true);
}

void upgrade_functional(Config& config, const Dialect& dialect, Problems& problems) {
  std::vector<Config>& entries = mutable_at(config, "layers").as_list();
  LayerNames names;
  for (Config& entry : entries) {
    if (entry.find("name") == nullptr) entry.set("name", Config(entry.at("config").at("name")));
    if (!names.insert(entry.at("name").as_string()).second)
      throw ValueError("two layers are named {}", entry.at("name"));
  }
  for (Config& entry : entries) {
    within(label_of(entry), [&] {
      const bool keeps_structure = is_among(text_of(entry, "class_name"), "TFOpLambda SlicingOpLambda");
      for (Config& node : mutable_at(entry, "inbound_nodes").as_list())
        node = upgrade_node(node, names, keeps_structure);
      if (upgrade_op(entry, dialect)) return;
      upgrade_entry(entry, dialect, problems);
      for (Config& node : mutable_at(entry, "inbound_nodes").as_list()) gather_named_input(node);
    });
  }
  for (const std::string_view key : {"input_layers", "output_layers"}) config.set(key, with_references(config.at(key)));
  renumber_calls(config, dialect);
}

// The options of an InputLayer that a Sequential's first layer implies, or null.
Config implied_input(const Config& first) {
  const Config& config = value_of(first, "config");
  const Config& inner = config.is_list() ? config : value_of(config, "layers");
  if (inner.is_list() && !inner.as_list().empty()) return implied_input(inner.as_list().front());
  const Config& shape = value_of(config, config.find("batch_shape") != nullptr ? "batch_shape" : "batch_input_shape");
  if (shape.is_null()) return {};
  const std::string dtype = text_of(config, config.find("input_dtype") != nullptr ? "input_dtype" : "dtype");
  return Config::object({{"batch_shape", shape}, {"dtype", dtype.empty() ? "float32" : dtype}});
}

void upgrade_sequential(Config& entry, const Dialect& dialect, Problems& problems) {
  Config& config = mutable_at(entry, "config");
  std::vector<Config>& entries = mutable_at(config, "layers").as_list();
  if (!entries.empty() && text_of(entries.front(), "class_name") != "InputLayer") {
    Config input = implied_input(entries.front());
    const Config& built = config.find("build_input_shape") != nullptr
                              ? config.at("build_input_shape")
                              : value_of(value_of(entry, "build_config"), "input_shape");
    // A nested model is built by its call, which may be on other shapes than the last one.
    if (input.is_null() && built.is_list() && entry.find("inbound_nodes") == nullptr) input.set("batch_shape", built);
    if (!input.is_null()) {
      input.set("name", text_of(entries.front().at("config"), "name") + "_input");
      entries.insert(entries.begin(), Config::object({{"class_name", "InputLayer"}, {"config", input}}));
    }
  }
  for (Config& each : entries) within(label_of(each), [&] { upgrade_entry(each, dialect, problems); });
}

}  // namespace

void upgrade_entry(Config& entry, const Dialect& dialect, Problems& problems) {
  const std::string kind = entry.at("class_name").as_string();
  entry.set("saved_class", kind);
  if (entry.at("config").is_list()) entry.set("config", Config::object({{"layers", entry.at("config")}}));
  const Config& config = entry.at("config");
  if (entry.find("name") == nullptr) entry.set("name", text_of(config, "name"));
  if (kind == "Sequential") {
    upgrade_sequential(entry, dialect, problems);
  } else if (is_among(kind, "Functional Model Container Network") &&
             entry.at("config").find("input_layers") != nullptr) {
    entry.set("class_name", "Functional");
    upgrade_functional(mutable_at(entry, "config"), dialect, problems);
  } else {
    return upgrade_layer(entry, dialect, problems);
  }
  restore_extra_options(entry);
}

Config without_python_types(const Config& saved) {
  return rewritten(saved, [](Config& value) {
    const std::string kind = text_of(value, "class_name");
    if (kind == "__tuple__" || kind == "TensorShape") {
      const Config& inner = value.at(value.find("items") != nullptr ? "items" : "config");
      value = Config(inner.is_object() ? inner.at("value") : inner);
    } else if (text_of(value, "type") == "ndarray") {
      value = Config(value.at("value"));
    }
    return false;
  });
}

Config upgrade_model(const Config& saved, const Dialect& dialect, Problems& problems) {
  Config entry = without_python_types(with_kept_options(saved));
  upgrade_entry(entry, dialect, problems);
  return entry;
}

}  // namespace tinyml::detail::keras
