#include "io/keras/kept/side_outputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/keras/kept/kept_layer.hpp"

namespace tinyml::detail::keras {
namespace {

using LayerLinks = std::map<std::string, std::vector<std::string>>;

std::vector<std::string> layers_named_in(const Config& value) {
  return transformed(references_in(value), [](const Config& each) { return Reference::from_config(each).layer; });
}

std::set<std::string> linked_layers(std::vector<std::string> pending, LayerLinks& links) {
  std::set<std::string> found;
  while (!pending.empty()) {
    const auto [name, is_new] = found.insert(std::move(pending.back()));
    pending.pop_back();
    if (is_new) std::ranges::copy(links[*name], std::back_inserter(pending));
  }
  return found;
}

class LackingSideOutput final : public KeptLayer {
 public:
  struct Options {
    std::string reason{};
  };

  explicit LackingSideOutput(const Options& options)
      : KeptLayer(Config::object({{"class_name", "AddLoss"}, {"config", Config::object({{"name", "added_losses"}})}}),
                  2),
        reason_(options.reason) {}

  Config describe(const Dialect& /*dialect*/, const Warn& /*warn*/) const override { throw ValueError("{}", reason_); }

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (CallOptions(context).losses != nullptr) throw StateError("the model can only predict: {}", reason_);
    return x;
  }

  std::string reason_;
};

}  // namespace

bool is_side_output(const Config& entry) { return is_among(text_of(entry, "class_name"), "AddLoss AddMetric"); }

std::vector<std::string> remove_lacking_side_layers(Config& config, FunctionRef<bool(const Config& entry)> is_lacking) {
  std::vector<Config>& entries = mutable_at(config, "layers").as_list();
  LayerLinks sources;
  LayerLinks readers;
  for (const Config& entry : entries) {
    const std::string name = text_of(entry, "name");
    sources[name] = layers_named_in(entry.at("inbound_nodes"));
    for (const std::string& source : sources[name]) readers[source].push_back(name);
  }
  const std::set<std::string> needed = linked_layers(layers_named_in(config.at("output_layers")), sources);
  std::vector<std::string> names;
  std::vector<std::string> labels;
  for (const Config& entry : entries) {
    if (needed.contains(text_of(entry, "name")) || !is_lacking(entry)) continue;
    names.push_back(text_of(entry, "name"));
    labels.push_back(label_of(entry));
  }
  const std::set<std::string> removed = linked_layers(names, readers);
  std::erase_if(entries, [&](const Config& entry) { return removed.contains(text_of(entry, "name")); });
  return labels;
}

LayerHandle make_lacking_side_output(const std::vector<std::string>& labels) {
  return make<LackingSideOutput>(
      {fmt::format("the losses and metrics that were added to it need {}, which tinyml does not have and `lambdas` did "
                   "not replace",
                   fmt::join(labels, ", "))});
}

}  // namespace tinyml::detail::keras
