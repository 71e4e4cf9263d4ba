// Walks over a model, and says for each kind of layer how PyTorch stores its weights.
#include "io/safetensors/takers.hpp"

#include <array>
#include <set>

#include "io/keras/saved_form.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/nested_layers.hpp"
#include "tinyml/layers/batch_normalization.hpp"
#include "tinyml/layers/multi_head_attention.hpp"
#include "tinyml/layers/wrappers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml::detail::torch {
namespace {

std::string own_name_of(const Variable& variable) { return variable.name().substr(variable.name().rfind('/') + 1); }

Need plain_need(const Variable& variable, const std::string& key) { return {variable, {key}, {{variable.shape()}}}; }

/// PyTorch has [outputs, inputs, window...] for our [window..., inputs, outputs]. That also holds for a transposed
/// convolution, where both swap the two, and for a matrix, which has no window.
Need kernel_need(const Variable& kernel, const Shape& window, std::int64_t inputs, const std::string& key = "weight") {
  const std::int64_t outputs = kernel.size() / std::max<std::int64_t>(window.elements() * inputs, 1);
  const auto arrange = [](const Tensors& x) { return moveaxis(x[0], {1, 0}, {-2, -1}); };
  return {kernel, {key}, {{concatenate({outputs, inputs}, window), arrange}}};
}

/// The number of inputs of an EinsumDense that is a Dense but for reshapes: its kernel has the input's last axes, and
/// then the output's last axes.
std::optional<std::int64_t> inputs_as_linear(const layers::EinsumDenseLayer& layer) {
  std::string equation = layer.options().equation;
  std::erase(equation, ' ');
  const std::size_t comma = equation.find(',');
  const std::size_t arrow = equation.find("->");
  const std::string input = equation.substr(0, comma);
  const std::string kernel = equation.substr(comma + 1, arrow - comma - 1);
  const std::string output = equation.substr(arrow + 2);
  const std::size_t summed = std::min(kernel.find_first_of(output), kernel.size());
  if (!input.ends_with(kernel.substr(0, summed)) ||
      output != input.substr(0, input.size() - summed) + kernel.substr(summed))
    return std::nullopt;
  return layer.kernel().shape().slice(0, static_cast<int>(summed)).elements();
}

/// PyTorch's gates are reset, update and candidate. Ours start with the update.
Tensor with_update_gate_first(const Tensor& x) {
  const Tensors gates = split(x, 3, 0);
  return concatenate({gates[1], gates[0], gates[2]}, 0);
}

Need cell_need(const Variable& variable, const std::string& name, bool is_gru) {
  const auto gated = [is_gru](const Tensor& x) { return is_gru ? with_update_gate_first(x) : x; };
  const Shape& shape = variable.shape();
  if (name != "bias") {
    const auto arrange = [=](const Tensors& x) { return transpose(gated(x[0])); };
    return {variable, {name == "kernel" ? "weight_ih" : "weight_hh"}, {{{shape.back(), shape.front()}, arrange}}};
  }
  // Only a GRU keeps the two apart, since its reset gate scales one of them.
  const auto arrange = [=](const Tensors& x) { return is_gru ? stack({gated(x[0]), gated(x[1])}) : x[0] + x[1]; };
  return {variable, {"bias_ih", "bias_hh"}, {{{shape.back()}, arrange}}};
}

/// PyTorch has one slope, or one for each channel.
Need slope_need(const Variable& alpha, const WeightOrder& order) {
  const Shape& shape = alpha.shape();
  Need need{alpha, {"weight"}};
  const auto along = [&](const Shape& sizes) {
    need.forms.push_back({{sizes.elements()}, [sizes](const Tensors& x) { return reshape(x[0], sizes); }});
  };
  const Shape ones = Shape::filled(shape.rank(), 1);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool may_be_channels =
        order.channel_axis >= 0 ? axis == order.channel_axis : std::ranges::count(shape, shape[axis]) == 1;
    if (shape[axis] > 1 && may_be_channels) along(ones.with(axis, shape[axis]));
  }
  along(ones);
  return need;
}

class TakerCollector {
 public:
  TakerCollector(const Model& model, const WeightOrders& orders, const std::map<std::string, bool>& channels_first)
      : orders_(orders), channels_first_(channels_first) {
    // A user's layer that is tied to one of ours gets its value through that one.
    for (const LayerHandle& layer : model->nested_layers()) {
      if (!is_builtin_layer(*layer)) continue;
      for (const Variable& variable : layer->own_weights()) claimed_.insert(variable.id());
    }
    visit(model, {.steps = {Step{}}}, false);
  }

  [[nodiscard]] std::vector<Taker> finish() { return std::move(takers_); }

 private:
  Place below(Place place, const std::string& label, bool is_name, std::optional<std::int64_t> number = std::nullopt) {
    place.steps.push_back({++nodes_, label, is_name ? std::vector{label} : std::vector<std::string>(), number});
    place.projection = Projection::none;
    return place;
  }

  static bool is_named(const LayerHandle& layer) { return LayerAccess::state(*layer).automatic_kind.empty(); }

  static Place also_named_as(Place place, const LayerHandle& layer) {
    std::vector<std::string>& names = place.steps.back().names;
    if (is_named(layer) && std::ranges::count(names, layer->name()) == 0) names.push_back(layer->name());
    return place;
  }

  void visit(const LayerHandle& layer, const Place& place, bool backwards) {
    if (!seen_.insert(&*layer).second) return;
    if (const auto* attention = dynamic_cast<const ProjectedAttention*>(&*layer))
      return visit_attention(*attention, place);
    if (const auto* recurrent = dynamic_cast<const layers::RecurrentLayer*>(&*layer))
      return visit(recurrent->cell(), place, recurrent->sequence_options().go_backwards);
    if (layer.is<layers::TimeDistributed>()) {
      const LayerHandle& inner = layer.as<layers::TimeDistributed>()->options().layer;
      return visit(inner, also_named_as(place, inner), backwards);
    }
    if (layer.is<layers::Bidirectional>()) {
      visit(layer.as<layers::Bidirectional>()->forward_layer(), below(place, "forward", false, 0), false);
      return visit(layer.as<layers::Bidirectional>()->backward_layer(), below(place, "backward", false, 1), false);
    }
    add_own_weights(layer, place, backwards);
    visit_sublayers(layer, place, backwards);
  }

  void visit_sublayers(const LayerHandle& layer, const Place& place, bool backwards) {
    std::int64_t position = 0;
    std::map<std::string, std::pair<Place, std::int64_t>> lists;
    const bool is_sequence = layer.is<Sequential>() || layer.is<layers::StackedRNNCells>();
    for (const auto& [inner, attribute, listed] : layer->sublayers()) {
      if (is_sequence) {
        visit(inner, below(place, inner->name(), is_named(inner), position++), backwards);
      } else if (keras::is_graph_of_layers(layer)) {
        visit(inner, below(place, inner->name(), is_named(inner)), backwards);
      } else if (listed) {
        auto& [list, count] = lists.try_emplace(attribute, below(place, attribute, true), 0).first->second;
        visit(inner, also_named_as(below(list, std::to_string(count), false, count), inner), backwards);
        ++count;
      } else {
        // A layer that was never tracked has its own name for an attribute, and the number in that says nothing.
        const bool chosen = attribute != inner->name() || attribute == LayerAccess::state(*inner).automatic_kind;
        visit(inner, also_named_as(below(place, attribute, chosen), inner), backwards);
      }
    }
  }

  void visit_attention(const ProjectedAttention& attention, const Place& place) {
    const std::array parts{attention.query_dense(), attention.key_dense(), attention.value_dense(),
                           attention.output_dense()};
    constexpr std::array projections{Projection::query, Projection::key, Projection::value, Projection::output};
    for (const Sublayer& part : attention.sublayers()) {
      Place inner = below(place, part.layer->name(), false);
      const auto index = static_cast<std::size_t>(std::ranges::find(parts, part.layer) - parts.begin());
      if (index < parts.size()) inner.projection = projections[index];
      visit(part.layer, inner, false);
    }
  }

  void add_own_weights(const LayerHandle& layer, const Place& place, bool backwards) {
    const bool builtin = is_builtin_layer(*layer) || dynamic_cast<const BuiltinCell*>(&*layer) != nullptr;
    Taker whole{.place = place, .kind = layer->class_name(), .backwards = backwards};
    if (builtin && whole.kind.starts_with("SeparableConv")) return add_separable(layer, whole);
    std::vector<Taker> parameters;
    for (const Variable& variable : layer->own_weights()) {
      if (!builtin && !claimed_.insert(variable.id()).second) continue;
      const std::string name = own_name_of(variable);
      if (std::optional<Need> need = builtin ? builtin_need(*layer, variable, whole) : std::nullopt) {
        whole.needs.push_back(std::move(*need));
      } else if (keras::is_among(name, "weight bias running_mean running_var weight_ih weight_hh bias_ih bias_hh")) {
        whole.needs.push_back(shaped_need(variable, name, true, whole));
      } else {
        Taker& parameter = parameters.emplace_back(Taker{.place = below(place, name, true), .kind = "a weight"});
        parameter.needs = {shaped_need(variable, "", true, parameter)};
      }
    }
    add(std::move(whole));
    for (Taker& parameter : parameters) add(std::move(parameter));
  }

  /// PyTorch has two convolutions for it.
  void add_separable(const LayerHandle& layer, const Taker& whole) {
    Taker depthwise{.place = below(whole.place, "depthwise", true, 0), .kind = whole.kind};
    Taker pointwise{.place = below(whole.place, "pointwise", true, 1), .kind = whole.kind};
    for (const Variable& variable : layer->own_weights()) {
      const Shape& shape = variable.shape();
      const std::string name = own_name_of(variable);
      if (name == "depthwise_kernel") depthwise.needs.push_back(kernel_need(variable, shape.slice(0, -2), 1));
      if (name == "pointwise_kernel")
        pointwise.needs.push_back(kernel_need(variable, shape.slice(0, -2), shape.at(-2)));
      if (name == "bias") pointwise.needs.push_back(plain_need(variable, "bias"));
    }
    add(std::move(depthwise));
    add(std::move(pointwise));
  }

  /// None for a weight that no module of PyTorch has.
  std::optional<Need> builtin_need(const Layer& layer, const Variable& variable, Taker& taker) const {
    const std::string name = own_name_of(variable);
    const Shape& shape = variable.shape();
    // With zeros in its second factor, LoRA adds nothing to the new weight.
    if (name.starts_with("lora_")) return name.ends_with("_b") ? Need{variable} : Need{};
    if (const auto* cell = dynamic_cast<const BuiltinCell*>(&layer)) {
      if (cell->kernel().shape().rank() > 2) taker.refusal = "PyTorch has no ConvLSTM";
      const bool is_gru = taker.kind == "GRUCell";
      const Variable& bias = cell->bias();
      if (is_gru && (bias.defined() ? bias.shape().rank() == 1 : layer.config().at("reset_after") == false))
        taker.refusal =
            "PyTorch's GRU applies its reset gate after the product; make the layer with reset_after = true";
      return cell_need(variable, name, is_gru);
    }
    if (name == "kernel") return builtin_kernel_need(layer, variable, taker);
    // Many models leave out the bias of some projections, which one attention layer cannot.
    if (name == "bias")
      return Need{variable, {"bias"}, {{{variable.size()}}}, false, taker.place.projection != Projection::none};
    if (name == "embeddings") return plain_need(variable, "weight");
    if (taker.kind == "PReLU") return slope_need(variable, orders_.at(variable.id()));
    if (name == "gamma" || (name == "scale" && taker.kind == "RMSNormalization"))
      return shaped_need(variable, "weight", false, taker);
    if (name == "beta") return shaped_need(variable, "bias", false, taker);
    if (name == "moving_mean" || name == "renorm_mean") return plain_need(variable, "running_mean");
    if (name == "moving_variance") return plain_need(variable, "running_var");
    if (name == "moving_stddev" || name == "renorm_stddev") {
      const double epsilon = static_cast<const layers::BatchNormalizationLayer&>(layer).options().epsilon;
      return Need{variable, {"running_var"}, {{shape, [=](const Tensors& x) { return sqrt(x[0] + epsilon); }}}};
    }
    return std::nullopt;
  }

  static Need builtin_kernel_need(const Layer& layer, const Variable& kernel, Taker& taker) {
    const Shape& shape = kernel.shape();
    if (const auto* einsum = dynamic_cast<const layers::EinsumDenseLayer*>(&layer)) {
      const std::optional<std::int64_t> inputs = inputs_as_linear(*einsum);
      if (!inputs) taker.refusal = "its equation is not that of an nn.Linear";
      return kernel_need(kernel, {}, inputs.value_or(1));
    }
    return kernel_need(kernel, shape.slice(0, -2), taker.kind.starts_with("DepthwiseConv") ? 1 : shape.at(-2));
  }

  /// For a weight that PyTorch stores as it is, unless it has the shape of an image.
  Need shaped_need(const Variable& variable, const std::string& key, bool is_users, Taker& taker) const {
    Need need = plain_need(variable, key);
    need.any_ones = is_users;
    const WeightOrder& order = orders_.at(variable.id());
    const auto* said = nearest_entry(channels_first_, taker.place);
    if (order.channel_axis <= order.spatial_axis || (said != nullptr && !said->second)) return need;
    Shape moved = variable.shape();
    std::rotate(moved.begin() + order.spatial_axis, moved.begin() + order.channel_axis,
                moved.begin() + order.channel_axis + 1);
    const auto arrange = [from = order.spatial_axis, to = order.channel_axis](const Tensors& x) {
      return moveaxis(x[0], from, to);
    };
    need.forms.insert(need.forms.begin(), {moved, arrange});
    // Unless the two shapes are alike, the entry's tells.
    if (without_ones(moved) == without_ones(variable.shape()) && said == nullptr && (is_users || !order.sure))
      taker.in_doubt = true;
    return need;
  }

  void add(Taker taker) {
    std::erase_if(taker.needs, [](const Need& need) { return !need.variable.defined(); });
    if (taker.needs.empty()) return;
    const auto* said = nearest_entry(channels_first_, taker.place);
    for (Need& need : taker.needs) {
      if (need.keys.empty() || (said != nullptr && !said->second)) continue;
      const WeightOrder& order = orders_.at(need.variable.id());
      need.positions = order.positions;
      taker.order_lost = taker.order_lost || order.lost;
      taker.in_doubt = taker.in_doubt || order.lost || (!order.positions.empty() && !order.sure && said == nullptr);
    }
    taker.any_key = taker.kind == "Embedding" || (taker.needs.size() == 1 && taker.needs.front().any_ones);
    takers_.push_back(std::move(taker));
  }

  const WeightOrders& orders_;
  const std::map<std::string, bool>& channels_first_;
  std::set<const Layer*> seen_;
  std::set<const void*> claimed_;
  std::size_t nodes_ = 0;
  std::vector<Taker> takers_;
};

}  // namespace

std::vector<Taker> takers_of(const Model& model, const WeightOrders& orders,
                             const std::map<std::string, bool>& channels_first) {
  return TakerCollector(model, orders, channels_first).finish();
}

}  // namespace tinyml::detail::torch
