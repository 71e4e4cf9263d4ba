#include "io/callbacks/run_identity.hpp"

#include <zlib.h>

#include "io/keras/saved_form.hpp"
#include "io/keras/weights/layer_tree.hpp"
#include "io/streams/byte_stream.hpp"
#include "model/model_runtime.hpp"

namespace tinyml::detail {
namespace {

/// The layers within a layer are described by themselves, and an option that is not set counts as "none".
Config lasting_options(const Config& config) {
  if (config.is_list()) return transformed(config.as_list(), lasting_options);
  if (!config.is_object()) return config.is_null() ? Config("none") : config;
  Config kept = Config::object();
  for (const auto& [key, value] : config.as_object()) {
    if (!keras::is_among(key, "name seed trainable layers build_config") && !key.ends_with("initializer"))
      kept.set(key, lasting_options(value));
  }
  return kept;
}

template <typename Part>
Config class_and_options(const Part& part) {
  Config described = Config::object({{"class", part.class_name()}});
  try {
    return described.set("options", lasting_options(part.config()));
  } catch (const Error&) {
    return described;  // A class of the user's need not have a config.
  }
}

Config described_source(const Topology::Source& source) {
  return source.node ? fmt::format("node {}:{}", *source.node, source.output) : "a value";
}

Config described_layer(const keras::LayerTree& node) {
  if (!node.layer.is<Model>()) return class_and_options(*node.layer);
  Config described = Config::object({{"class", node.kind}});
  const Model model = node.layer.as<Model>();
  if (!model.has_topology()) return described;
  std::vector<Config> calls;
  for (const Topology::Node& call : model.topology().nodes)
    calls.push_back(Config::object({{"op", call.op_type()}, {"inputs", transformed(call.inputs, described_source)}}));
  return described.set("nodes", calls).set("outputs", transformed(model.topology().outputs, described_source));
}

std::optional<std::string> first_difference(const Config& saved, const Config& current, const std::string& place) {
  if (saved.is_object() && current.is_object()) {
    for (const auto& [key, value] : saved.as_object()) {
      const Config* other = current.find(key);
      if (other == nullptr) continue;
      if (auto found = first_difference(value, *other, place.empty() ? key : fmt::format("{}.{}", place, key)))
        return found;
    }
    return std::nullopt;
  }
  if (saved.is_list() && current.is_list()) {
    const std::vector<Config>& there = saved.as_list();
    const std::vector<Config>& here = current.as_list();
    if (there.size() != here.size())
      return fmt::format("{} has {} entries there and {} here", place, there.size(), here.size());
    for (std::size_t i = 0; i < there.size(); ++i) {
      if (auto found = first_difference(there[i], here[i], fmt::format("{}[{}]", place, i))) return found;
    }
    return std::nullopt;
  }
  if (saved == current || to_string(saved) == to_string(current)) return std::nullopt;  // NaN equals only as text.
  return fmt::format("{} is {} there and {} here", place, excerpt(to_string(saved)), excerpt(to_string(current)));
}

/// Of the start of each weight alone, since every load pays for it.
std::string checksum_of_weights(const Model& model) {
  constexpr std::size_t most_bytes = 4096;
  uLong sum = 0;
  for (const Variable& weight : model->weights()) {
    const Tensor values = weight.value().contiguous();
    const std::string_view start = bytes_of(values).substr(0, most_bytes);
    if (!start.empty()) sum = crc32_z(sum, reinterpret_cast<const Bytef*>(start.data()), start.size());
  }
  return fmt::format("{:08x}", sum);
}

std::string& loaded_checksum_of(const Model& model) {
  return ModelRuntime::of(static_cast<const Network&>(*model)).loaded_checksum;
}

}  // namespace

void note_loaded_weights(const Model& model) { loaded_checksum_of(model) = checksum_of_weights(model); }

std::string checksum_of_loaded_models(const Model& model, bool now) {
  std::string sums;
  keras::for_each_layer(keras::tree_of(model), [&](const keras::LayerTree& node) {
    if (!node.layer.is<Model>()) return;
    const Model each = node.layer.as<Model>();
    if (!loaded_checksum_of(each).empty()) sums += now ? checksum_of_weights(each) : loaded_checksum_of(each);
  });
  return sums;
}

Config describe_run(const Model& model, std::int64_t steps) {
  std::vector<Config> layers;
  keras::for_each_layer(keras::tree_of(model),
                        [&](const keras::LayerTree& node) { layers.push_back(described_layer(node)); });

  const CompileOptions& compiled = model.compile_options();
  const auto described_loss = [](const LossHandle& loss) { return loss.defined() ? class_and_options(*loss) : "none"; };
  // Callbacks change the rate, so the one that counts is that which it was given.
  Config optimizer = class_and_options(model.optimizer());
  const LearningRate& rate = model.optimizer().common_options().learning_rate;
  Config start = Config::object();
  if (Config* options = optimizer.find("options"); options != nullptr && !rate.is_schedule())
    options->erase("learning_rate");
  if (!rate.is_schedule()) start.set("learning_rate", static_cast<double>(static_cast<float>(rate.constant())));
  if (const std::string sum = checksum_of_loaded_models(model, false); !sum.empty())
    start.set("checksum_of_loaded_weights", sum);

  const std::vector<Config> loss_weights(compiled.loss_weights.begin(), compiled.loss_weights.end());
  Config run = Config::object({{"layers", layers}, {"optimizer", optimizer}});
  run.set("loss", transformed(compiled.loss, described_loss)).set("loss_weights", loss_weights).set("start", start);
  std::vector<Config> others;
  for (const LayerOptimizer& entry : compiled.layer_optimizers) {
    Config& other = others.emplace_back(class_and_options(*entry.optimizer));
    if (Config* options = other.find("options")) options->erase("learning_rate");
  }
  run.set("train_step", compiled.train_step ? "own" : "built-in").set("layer_optimizers", others);
  if (steps >= 0) run.set("steps_per_epoch", steps);
  return run;
}

std::optional<std::string> difference_of_runs(const Config& saved, const Config& current) {
  return first_difference(saved, current, "");
}

}  // namespace tinyml::detail
