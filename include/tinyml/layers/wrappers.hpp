// Layers that apply another layer to a sequence: in both directions, or to each step.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/masking.hpp"
#include "tinyml/layers/recurrent.hpp"

namespace tinyml::layers {

enum class MergeMode : std::uint8_t { concat, sum, mul, ave };
[[nodiscard]] OptionNames option_names(MergeMode mode);

struct BidirectionalOptions {
  /// A recurrent layer. Each direction gets a copy of it, with weights of its own.
  LayerHandle layer{};
  /// `std::nullopt` gives both outputs.
  std::optional<MergeMode> merge_mode = MergeMode::concat;
  /// Replaces the backward copy. It must run in the other direction, and return the same kind of outputs as `layer`.
  LayerHandle backward_layer{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("layer", layer);
    option("merge_mode", merge_mode);
    option("backward_layer", backward_layer);
  }
};

/// Runs a recurrent layer forward and backward, lines up their steps, and merges them. A masked step of a returned
/// sequence is zeros. It takes the named tensors of RecurrentLayer; states, given or returned, are the forward layer's
/// and then the backward layer's.
class BidirectionalLayer final : public Layer {
 public:
  using Options = BidirectionalOptions;
  explicit BidirectionalLayer(const Options& options);

  [[nodiscard]] const LayerHandle& forward_layer() const { return forward_; }
  [[nodiscard]] const LayerHandle& backward_layer() const { return backward_; }

  [[nodiscard]] Config config() const override;

 private:
  void build_all(const Shapes& inputs) override;
  [[nodiscard]] Tensors call_all(TensorSpan inputs, const CallContext& context) const override;
  [[nodiscard]] LayerHandle remake(detail::Internal /*only*/) const override;

  /// A layer like `layer` that shares nothing with it.
  [[nodiscard]] static LayerHandle copy_of(const LayerHandle& layer, std::string_view prefix);
  [[nodiscard]] std::optional<CellResult> run_fused(const Tensor& x, TensorSpan state,
                                                    const CallContext& context) const;
  [[nodiscard]] Tensors merged(const Tensor& forward, const Tensor& backward) const;

  std::optional<MergeMode> merge_mode_;
  LayerHandle forward_;
  LayerHandle backward_;
};
using Bidirectional = Handle<BidirectionalLayer>;

struct TimeDistributedOptions {
  LayerHandle layer{};
  /// Keras 2 passes on a mask that the inner layer makes, and Keras 3 only the input's.
  MaskRules mask_rules = MaskRules::keras3;
  std::string name{};
  bool trainable = true;
  /// Trains as Keras 3 does: a batch normalization takes its statistics from each step alone, penalties are summed over
  /// the steps, and the activity regularizer of `layer` itself is left out.
  bool step_by_step = false;

  void describe(OptionVisitor& option) {
    option("layer", layer);
    detail::describe_mask_rules(option, mask_rules);
    if (option.reading() || step_by_step) option("step_by_step", step_by_step);
  }
};

/// Applies a layer or a model to each step: [batch, steps, ...] -> [batch, steps, output...], for each input and
/// output. The steps join the batch, so the statistics of a batch normalization are taken over all of them. A stateful
/// layer gets one step after another.
class TimeDistributedLayer final : public detail::Configured<TimeDistributedOptions> {
 public:
  explicit TimeDistributedLayer(const Options& options) : Configured("time_distributed", options) {
    require_option(options.layer.defined(), "layer", "a layer", {});
    track("layer", options.layer);
  }

 private:
  void build_all(const Shapes& inputs) override;
  [[nodiscard]] Tensors call_all(TensorSpan inputs, const CallContext& context) const override;
  [[nodiscard]] TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;
};
using TimeDistributed = Handle<TimeDistributedLayer>;

}  // namespace tinyml::layers
