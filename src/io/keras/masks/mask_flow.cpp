#include "io/keras/masks/mask_flow.hpp"

#include <algorithm>
#include <set>

#include "io/keras/kept/kept_layer.hpp"
#include "io/keras/saved_form.hpp"
#include "io/keras/versions/least_lengths.hpp"
#include "io/keras/weights/layer_tree.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/shape_probe.hpp"
#include "model/mask_effects.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view spreads_masked_rows = "spreads a row that is masked whole evenly";
constexpr std::string_view repeats_outputs = "repeats its output at a masked step";

class FlowRules {
 public:
  FlowRules(const FlowCall& call, MaskIds masks, std::optional<MaskDialect> tool, MaskTerms& terms)
      : call_(call),
        node_(*call.node),
        layer_(node_.layer),
        kind_(layer_->class_name()),
        masks_(std::move(masks)),
        tool_(tool),
        dialect_(tool.value_or(mask_dialect_of(*layer_))),
        terms_(terms),
        flow_{.read = MaskIds(masks_.size()), .outputs = MaskIds(node_.outputs.size())} {}

  MaskFlow find(bool is_given_mask) {
    if (dialect_ == MaskDialect::tfjs && is_masked()) pass_as_tfjs();
    if (is_among(kind_, "Masking Embedding")) {
      make_mask();
    } else if (is_among(kind_, "MultiHeadAttention GroupQueryAttention")) {
      attend_with_heads();
    } else if (is_foreign_layer(layer_)) {
      trace_users_layer();
    } else if (is_masked() && dialect_ != MaskDialect::tfjs) {
      const bool has_state = masks_.size() > 1 || !named_sources(node_, "initial_state").empty();
      const MaskUse use = mask_use(*layer_, dialect_, {call_.inputs[0].rank(), has_state, is_given_mask});
      if (use != MaskUse::dropped) pass_masks();
      if (use != MaskUse::usual) std::ranges::fill(flow_.read, no_mask);
    }
    return flow_;
  }

 private:
  [[nodiscard]] bool is_masked() const { return std::ranges::count(masks_, no_mask) < std::ssize(masks_); }
  [[nodiscard]] int rank_of(MaskId mask) const { return terms_[mask].rank - call_.folded; }
  [[nodiscard]] bool has_keras2_rules() const {
    return tool_ ? tool_ != MaskDialect::keras3 : value_of(layer_->config(), "mask_rules") == "keras2";
  }
  [[nodiscard]] MaskId opaque(int rank, std::string_view rule) {
    return terms_.add(
        {.rank = rank + call_.folded, .parts = masks_, .label = fmt::format("{} {}", call_.serial, rule)});
  }

  void make_mask() {
    const Config config = layer_->config();
    if (kind_ == "Embedding" && config.at("mask_zero") != true) return;
    const MaskId differs = terms_.add({.kind = MaskTerm::Kind::differs,
                                       .rank = call_.inputs[0].rank() + call_.folded,
                                       .value = call_.first_value,
                                       .number = kind_ == "Masking" ? config.at("mask_value").as_real() : 0});
    flow_.outputs[0] = kind_ == "Masking" ? terms_.any(differs) : differs;
  }

  /// See `tfjs_masks.hpp`. Where TensorFlow.js parts from these rules, its writer refuses the model or adds a gate.
  void pass_as_tfjs() {
    MaskId mask = *std::ranges::find_if(masks_, [](MaskId each) { return each != no_mask; });
    for (const MaskId other : kind_ == "Concatenate" ? masks_ : MaskIds()) mask = terms_.both(mask, other);
    const Shape& input = call_.inputs[0].shape;
    const bool keeps_steps = LayerAccess::state(*layer_).supports_masking || is_recurrent(*layer_) ||
                             is_among(kind_, "Add Multiply Average Maximum Minimum Concatenate");
    for (std::size_t i = 0; i < flow_.outputs.size(); ++i) {
      const Shape& output = node_.outputs[i].shape;
      const bool fits = output.rank() == input.rank() && input.rank() > 1 && output[1] == input[1] &&
                        (keeps_steps || input[1] != open_dim);
      flow_.outputs[i] = fits ? mask : opaque(rank_of(mask), "left over");
    }
    if (kind_ != "Softmax" && !is_recurrent(*layer_)) return;
    flow_.read[0] = mask;
    const Config options = stepping_options();
    if (kind_ == "Softmax") {
      flow_.manner = spreads_masked_rows;
    } else if (zeroes_masked_steps(options)) {
      flow_.manner = repeats_outputs;
    } else if (mask_dialect_of(*layer_) == MaskDialect::tfjs && (masks_.size() > 1 || options.at("stateful") == true)) {
      flow_.manner = "gives its initial state for masked steps at the start";
    }
  }

  [[nodiscard]] Config stepping_options() const {
    const Config config = layer_->config();
    return kind_ == "Bidirectional" ? config.at("layer").at("config") : config;
  }

  [[nodiscard]] static bool zeroes_masked_steps(const Config& options) {
    return options.at("zero_output_for_mask") == true;
  }

  void pass_masks() {
    if (is_among(kind_, "Add Subtract Multiply Average Maximum Minimum Concatenate")) return merge();
    if (is_recurrent(*layer_)) return recur();
    if (is_among(kind_, "Attention AdditiveAttention")) {
      std::copy_n(masks_.begin(), 2, flow_.read.begin());
      flow_.outputs[0] = masks_[0];
      return;
    }
    if (masks_[0] == no_mask) return;
    if (LayerAccess::state(*layer_).supports_masking) std::ranges::fill(flow_.outputs, masks_[0]);
    if (is_among(kind_, "GlobalAveragePooling1D BatchNormalization")) flow_.read = masks_;
    const bool has_full_rank = rank_of(masks_[0]) == call_.inputs[0].rank();
    if (kind_ == "Softmax" && (has_full_rank || dialect_ == MaskDialect::keras3 || dialect_ == MaskDialect::keras2)) {
      flow_.read = masks_;
      flow_.manner =
          dialect_ == MaskDialect::keras2 ? spreads_masked_rows : "gives zeros for a row that is masked whole";
    }
    // The Rescaling that would go ahead of it ends masks in Keras 2.
    if (tool_ == MaskDialect::keras2 && kind_ == "UnitNormalization") flow_.fails = input_scale_for(layer_, {2}) != 1;
    if (kind_ == "GroupNormalization") flow_.fails = dialect_ == MaskDialect::keras2;
    if (kind_ == "BatchNormalization" && tool_ == MaskDialect::keras3)
      flow_.fails = rank_of(masks_[0]) != call_.inputs[0].rank() - 1;
  }

  void recur() {
    flow_.read[0] = masks_[0];
    for (std::size_t i = 0; i < flow_.outputs.size(); ++i) {
      if (node_.outputs[i].rank() == call_.inputs[0].rank()) flow_.outputs[i] = masks_[0];
    }
    if (const Config options = stepping_options(); masks_[0] != no_mask && zeroes_masked_steps(options)) {
      const bool repeats = dialect_ == MaskDialect::keras2 && options.find("filters") != nullptr;
      flow_.manner = repeats ? repeats_outputs : "gives zeros at a masked step";
    }
  }

  /// Whether the masks differ in rank from one another or from their steps, which Keras does not make up for.
  [[nodiscard]] bool has_odd_ranks() const {
    std::set<int> ranks;
    for (std::size_t i = 0; i < masks_.size(); ++i) {
      if (masks_[i] != no_mask) ranks.insert({rank_of(masks_[i]), call_.inputs[i].rank() - 1});
    }
    return ranks.size() > 1;
  }

  void merge() {
    const bool keras2 = has_keras2_rules();
    if (!keras2 && is_among(kind_, "Multiply Maximum Minimum")) {
      flow_.read = masks_;
      flow_.manner = "leaves out the inputs that are masked";
    }
    const Shape steps = node_.outputs[0].shape.slice(0, -1);
    const int axis = kind_ != "Concatenate" ? -1 : static_cast<int>(layer_->config().at("axis").as_integer());
    const int from_end = axis < 0 ? axis : axis - node_.outputs[0].rank();
    bool plain = true;
    for (std::size_t i = 0; i < masks_.size(); ++i) {
      if (masks_[i] == no_mask) {
        plain = plain && from_end == -1;
      } else {
        const bool broadcasts = from_end == -1 && call_.inputs[i].shape.slice(1, -1) != steps.slice(1);
        plain =
            plain && rank_of(masks_[i]) == steps.rank() && call_.inputs[i].rank() == steps.rank() + 1 && !broadcasts;
      }
    }
    MaskId& merged = flow_.outputs[0];
    if (!plain) {
      const bool ends = !keras2 && from_end == -1 && std::ranges::count(masks_, no_mask) > 0;
      if (!ends) merged = opaque(steps.rank(), keras2 && from_end == -1 ? "all" : "any");
      flow_.fails = tool_ && ((keras2 && from_end != -1) || (tool_ != mask_dialect_of(*layer_) && has_odd_ranks()));
    } else if (from_end != -1) {
      merged = terms_.add({MaskTerm::Kind::joined, terms_[masks_[0]].rank, masks_, 0, from_end + 1.0});
    } else {
      merged = masks_[0];
      for (const MaskId mask : masks_) merged = keras2 ? terms_.both(merged, mask) : terms_.either(merged, mask);
    }
  }

  void attend_with_heads() {
    flow_.read = masks_;
    flow_.outputs[0] = masks_[0];
    const Config config = layer_->config();
    const bool may_see_nothing = is_masked() || !node_.tensors.empty() || !config.at("sliding_window").is_null();
    const bool is_plain = config.at("dropout") == 0 && node_.outputs.size() == 1 && call_.inputs[0].rank() == 3;
    flow_.trains_unseeing = may_see_nothing && dialect_ == MaskDialect::keras2;
    if (!may_see_nothing || is_plain) return;
    const bool attends = tool_ ? tool_ != MaskDialect::keras3 : value_of(config, "always_attends") == true;
    flow_.manner = attends ? "lets a query that sees no key attend to all" : "gives zeros for a query that sees no key";
  }

  /// The user's class in Keras is taken to do as the one here, which a trace shows.
  void trace_users_layer() {
    flow_.read = masks_;
    const GraphFunction::Body body = [&](TensorSpan traced) {
      Tensors inputs = TensorSpan(traced.first(masks_.size())).to_vector();
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (masks_[i] == no_mask) continue;
        // The size of the mask's own mask tells which input it came from, if it is passed on as it is.
        const Tensor mask = ones(inputs[i].shape().slice(0, rank_of(masks_[i])), DType::boolean);
        inputs[i] = with_mask(inputs[i], with_mask(mask, ones({static_cast<std::int64_t>(i) + 1}, DType::boolean)));
      }
      CallOptions options{.training = false, .arguments = node_.arguments};
      if (options.arguments.is_object()) options.arguments.erase(mask_inputs_key);
      std::size_t next = inputs.size();
      for (const Topology::Argument& argument : node_.tensors) {
        const Tensors values = TensorSpan(traced.subspan(next, argument.values.size())).to_vector();
        next += values.size();
        if (argument.name != "mask") options.tensors.push_back({argument.name, values});
      }
      Tensors outputs = layer_.call_all(inputs, options);
      for (std::size_t i = 0; i < std::min(outputs.size(), flow_.outputs.size()); ++i) {
        const Tensor mask = mask_of(outputs[i]);
        if (!mask.defined()) continue;
        const Tensor origin = mask_of(mask);
        flow_.outputs[i] = origin.defined() ? masks_.at(static_cast<std::size_t>(origin.size() - 1))
                                            : opaque(mask.rank(), std::to_string(i));
      }
      return outputs;
    };
    try {
      static_cast<void>(probe_open_sizes(
          call_.inputs, [&](const TensorSpecs& concrete) { return specs_of_tensors(trace_shapes(body, concrete)); }));
    } catch (const Error&) {
      // A layer with its own `infer_outputs` may take only certain sizes.
      if (is_masked() && LayerAccess::state(*layer_).supports_masking) std::ranges::fill(flow_.outputs, masks_[0]);
    }
  }

  const FlowCall& call_;
  const Topology::Node& node_;
  const LayerHandle& layer_;
  std::string kind_;
  MaskIds masks_;
  std::optional<MaskDialect> tool_;
  MaskDialect dialect_;
  MaskTerms& terms_;
  MaskFlow flow_;
};

}  // namespace

bool is_foreign_layer(const LayerHandle& layer) {
  if (dynamic_cast<const KeptLayer*>(&*layer) != nullptr) return true;
  return !is_graph_of_layers(layer) && is_layer_registered(layer->class_name()) && is_users_layer(layer);
}

MaskFlow mask_flow(const FlowCall& call, const MaskIds& masks, bool is_given_mask, std::optional<MaskDialect> tool,
                   MaskTerms& terms) {
  return FlowRules(call, masks, tool, terms).find(is_given_mask);
}

bool takes_mask_argument(const LayerHandle& layer, MaskDialect tool) {
  const std::string kind = layer->class_name();
  if (layer.is<Model>() || is_recurrent(*layer)) return true;
  if (kind == "GroupNormalization") return tool == MaskDialect::keras2;
  return is_among(kind,
                  "AdditiveAttention Attention BatchNormalization GlobalAveragePooling1D Softmax TimeDistributed");
}

}  // namespace tinyml::detail::keras
