// Writes and reads the group of our own variables.
#include "io/keras/files/own_state.hpp"

#include <set>

#include "layers/weights/lora_layers.hpp"
#include "support/json.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {
namespace {

std::string own_group(std::string_view name = {}) { return joined(std::string(extras_key), name); }

Variables own_training_state(const Model& model) {
  Variables variables{model.training_state().back()};
  const Variables& shared = model.optimizer().shared_state();
  variables.insert(variables.end(), shared.begin(), shared.end());
  return variables;
}

/// Each layer once, under the group that holds its LoRA.
void for_each_lora_group(const LayerTree& model, FunctionRef<void(Layer&, const std::string&)> visit) {
  std::set<const Layer*> seen;
  for_each_layer(model, [&](const LayerTree& node) {
    if (dynamic_cast<const layers::Lora*>(&*node.layer) != nullptr && seen.insert(&*node.layer).second)
      visit(*node.layer, own_group(fmt::format("lora/{}", seen.size() - 1)));
  });
}

/// Keras keeps only the merged weight. The first factor lets training go on, and all three let it go on exactly.
Variables lora_variables(const layers::Lora& lora, bool all) {
  return all ? Variables{lora.lora_a(), lora.lora_b(), lora.base_weight()} : Variables{lora.lora_a()};
}

void add_lora_state(Hdf5Contents& contents, const LayerTree& model, bool all) {
  for_each_lora_group(model, [&](const Layer& layer, const std::string& group) {
    const layers::Lora* const lora = enabled_lora(layer);
    if (lora == nullptr) return;
    contents.attributes.push_back({group, "lora_alpha", to_string(Config(lora->lora_alpha()))});
    contents.add(numbered(group, lora_variables(*lora, all)));
  });
}

/// A layer inside another, such as a projection of attention, has no config that could say that it has LoRA.
void read_lora_state(const Hdf5File& file, const LayerTree& model) {
  if (!file.contains(own_group("lora"))) return;
  for_each_lora_group(model, [&](Layer& layer, const std::string& group) {
    if (!file.contains(group)) return;
    const Shape a = file.shape(joined(group, "0"));
    const std::optional<std::string> alpha = file.text(group, "lora_alpha");
    if (a.empty() || a.back() == 0 || !alpha) throw FileError("entry '{}' lacks the rank or the alpha of LoRA", group);
    set_lora(layer, a.back(), parse_json(*alpha).as_real());
    read_placed(file, numbered(group, lora_variables(*enabled_lora(layer), file.contains(joined(group, "1")))));
  });
}

}  // namespace

void add_own_state(Hdf5Contents& contents, const LayerTree& model, bool with_training) {
  contents.attributes.push_back({own_group(), "version", std::to_string(extras_version)});
  contents.add(numbered(own_group("layers"), state_in_order(model)));
  const Model whole = model.layer.as<Model>();
  const bool in_training = with_training && whole.optimizer().built();
  if (in_training) contents.add(numbered(own_group("training"), own_training_state(whole)));
  add_lora_state(contents, model, in_training);
}

void read_own_state(const Hdf5File& file, const LayerTree& model) {
  if (!file.contains(own_group())) return;
  const std::string version = file.text(own_group(), "version").value_or("none");
  if (version != std::to_string(extras_version)) {
    throw FileError("entry '{}' has version {}, and this tinyml reads version {}", own_group(), version,
                    extras_version);
  }
  read_placed(file, numbered(own_group("layers"), state_in_order(model)));
  read_lora_state(file, model);
  const Model whole = model.layer.as<Model>();
  if (whole.compiled() && file.contains(own_group("training"))) {
    read_placed(file, numbered(own_group("training"), own_training_state(whole)));
  }
}

}  // namespace tinyml::detail::keras
