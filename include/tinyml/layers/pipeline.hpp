// The layer that applies other layers in turn.
#pragma once
#include <string>
#include <vector>

#include "tinyml/layers/detail/configured.hpp"

namespace tinyml::layers {

struct PipelineOptions {
  std::vector<LayerHandle> layers{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("layers", layers); }
};

/// Hands the outputs of each layer to the next, with their masks. Unlike a Sequential it is no model, so it takes
/// whatever inputs its layers take, even where those differ from the first in shape or dtype.
class PipelineLayer final : public detail::Configured<PipelineOptions> {
 public:
  explicit PipelineLayer(const Options& options) : Configured("pipeline", options) {
    require_option(!options.layers.empty(), "layers", "one layer or more", Config::list());
    for (const LayerHandle& layer : options.layers) {
      require_option(layer.defined(), "layers", "defined", {});
      track_in_list("layers", layer);
    }
    set_autocast(false);
  }

  [[nodiscard]] const std::vector<LayerHandle>& layers() const { return options_.layers; }

 private:
  Tensors call_all(TensorSpan inputs, const CallContext& context) const override {
    Tensors values = inputs.to_vector();
    for (const LayerHandle& layer : options_.layers) values = layer.call_all(values, context);
    return values;
  }

  TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override {
    TensorSpecs specs = inputs;
    for (const LayerHandle& layer : options_.layers) specs = layer->output_specs(specs, {.training = options.training});
    return specs;
  }
};
using Pipeline = Handle<PipelineLayer>;

}  // namespace tinyml::layers
