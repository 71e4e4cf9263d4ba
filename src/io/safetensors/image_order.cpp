#include "io/safetensors/image_order.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "graph/control/control_ops.hpp"
#include "io/safetensors/axis_links.hpp"
#include "io/safetensors/axis_roles.hpp"
#include "ops/nn/normalization_ops.hpp"
#include "tinyml/layers/pooling.hpp"

namespace tinyml::detail::torch {
namespace {

bool holds_image_op(const GraphNode& node) {
  return works_on_images(node) || std::ranges::any_of(subgraphs_of(node), [](const Graph* graph) {
           return std::ranges::any_of(graph->nodes, holds_image_op);
         });
}

class RoleSpreader {
 public:
  RoleSpreader(const Model& model, const Graph& graph)
      : graph_(graph), links_(axis_links_of(graph)), of_rows_(values_of_rows(graph)) {
    for (const TensorSpec& spec : graph.specs) roles_.emplace_back(static_cast<std::size_t>(spec.rank()));
    for (const GraphNode& node : graph.nodes) {
      if (!works_on_images(node)) continue;
      mark_image(node.inputs[0], -1, true);
      mark_image(node.outputs[0], -1, true);
    }
    mark_adaptive_poolings(model);
    for (const GrownImage& image : grown_images(graph))
      mark_image(image.value, image.channel_axis, image.joins_channels);
    spread();
    for (const GraphNode& node : graph.nodes) mark_possible_images(node);
    spread();
  }

  [[nodiscard]] WeightOrder order_of(ValueId value) const {
    WeightOrder order;
    bool roles_are_sure = true;
    for (int axis = shape(value).rank(); axis-- > 0;) {
      const AxisRoles& roles = at({value, axis});
      order.lost = order.lost || roles.lost;
      for (const FlatImage& image : roles.images) {
        if (image.has_channels_first()) continue;
        std::vector<std::int64_t>& positions = order.positions[axis];
        while (std::ssize(positions) < shape(value)[axis]) positions.push_back(std::ssize(positions));
        image.put_positions(positions);
        order.sure = order.sure && image.is_sure();
      }
      if (roles.only_role() == Role::channel) order.channel_axis = axis;
      if (roles.only_role() == Role::spatial) order.spatial_axis = axis;
      roles_are_sure = roles_are_sure && std::ranges::all_of(roles.factors, &Factor::sure);
    }
    if (order.channel_axis < 0 || order.spatial_axis < 0) order.channel_axis = order.spatial_axis = -1;
    if (order.channel_axis >= 0) order.sure = order.sure && roles_are_sure;
    return order;
  }

 private:
  using End = AxisLink::End;

  [[nodiscard]] const Shape& shape(ValueId value) const { return graph_.specs[value].shape; }
  [[nodiscard]] std::int64_t size(const End& end) const { return shape(end.value)[end.axis]; }
  [[nodiscard]] const AxisRoles& at(const End& end) const {
    return roles_[end.value][static_cast<std::size_t>(end.axis)];
  }
  [[nodiscard]] bool has_roles(ValueId value) const { return shows_image(roles_[value]); }

  void offer(const End& end, const AxisRoles& roles) {
    if (size(end) > 1 && roles_[end.value][static_cast<std::size_t>(end.axis)].learn(roles)) changed_ = true;
  }

  void mark_image(ValueId value, int channel_axis, bool sure) {
    const int rank = shape(value).rank();
    for (int axis = 1; axis < rank; ++axis) {
      const Role role = axis == (channel_axis + rank) % rank ? Role::channel : Role::spatial;
      offer({value, axis}, {.factors = {{shape(value)[axis], role, sure}}});
    }
  }

  /// They are made of general ops, so they are known by their scopes.
  void mark_adaptive_poolings(const Model& model) {
    for (const LayerHandle& layer : model->nested_layers()) {
      const auto* pooling = dynamic_cast<const layers::AdaptivePoolingLayer*>(&*layer);
      if (pooling == nullptr) continue;
      const auto is_inside = [&, scope = "/" + layer->name() + "/"](std::size_t i) {
        return i < graph_.nodes.size() && graph_.nodes[i].info &&
               ("/" + graph_.nodes[i].info->name).find(scope) != std::string::npos;
      };
      for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
        if (!is_inside(i) || is_inside(i + 1)) continue;
        const ValueId result = graph_.nodes[i].outputs[0];
        mark_image(result, pooling->options().data_format == DataFormat::channels_first ? 1 : -1, true);
        of_rows_[result] = false;
      }
    }
  }

  /// What no convolution or pooling has shown to be an image may still be one.
  void mark_possible_images(const GraphNode& node) {
    const auto may_be_image = [&](ValueId value, int least_rank, int channel_axis) {
      const Shape& sizes = shape(value);
      // With one channel, be it first or last, both orders are the same.
      if (sizes.rank() >= least_rank && sizes[1] > 1 && sizes.back() > 1 && !has_roles(value))
        mark_image(value, channel_axis, false);
    };
    if (node.kind == GraphNode::Kind::input) may_be_image(node.outputs[0], 4, -1);
    if (const auto* norm = node.as<BatchNormInference>()) may_be_image(node.outputs[0], 3, norm->axis);
    if (!may_hide_image(node)) return;
    // Any matrix around it may be flattened images, or the kernel that they meet.
    const auto may_be_flat = [&](ValueId value) {
      if (shape(value).rank() == 2 && at({value, 1}).is_blank()) offer({value, 1}, {.lost = true});
    };
    for (const ValueId value : node.outputs) {
      may_be_image(value, 3, -1);
      may_be_flat(value);
    }
    for (const ValueId value : node.inputs) may_be_flat(value);
  }

  /// Whether it is a loop, a branch or a user's op that gets or makes an image.
  [[nodiscard]] bool may_hide_image(const GraphNode& node) const {
    if (node.kind != GraphNode::Kind::op || (node.op->is_builtin() && !is_control(node))) return false;
    // Each step of a loop over a sequence gets a plain vector.
    const int least_rank = node.as<Loop>() != nullptr ? 4 : 3;
    const auto is_image = [&](ValueId value) { return shape(value).rank() >= least_rank && has_roles(value); };
    return holds_image_op(node) || std::ranges::any_of(node.inputs, is_image) ||
           std::ranges::any_of(node.outputs, is_image);
  }

  /// Each change raises what is known of an axis, so this ends.
  void spread() {
    while (std::exchange(changed_, false)) {
      for (const AxisLink& link : links_) follow(link);
      for (const AxisLink& link : std::views::reverse(links_)) follow(link);
    }
  }

  /// What an axis tells others. One role alone tells nothing: a vector of channels may be reshaped to any image.
  [[nodiscard]] AxisRoles told_by(const End& end) const {
    if (!has_roles(end.value)) return {};
    const bool channels_last = of_rows_[end.value] && roles_[end.value].back().only_role() == Role::channel;
    return channels_last ? at(end).doubted() : at(end);
  }

  void follow(const AxisLink& link) {
    using Kind = AxisLink::Kind;
    if (link.kind == Kind::reshaped) {
      follow_reshape(link.ends[0].value, link.ends[1].value);
      return follow_reshape(link.ends[1].value, link.ends[0].value);
    }
    if (link.kind == Kind::joined) return follow_join(link.ends);
    for (const End& from : link.ends) {
      const AxisRoles roles = told_by(from);
      if (roles.is_blank()) continue;
      for (const End& to : link.ends) {
        if (to.value == from.value && to.axis == from.axis) continue;
        if (link.kind == Kind::resized) offer(to, roles.resized(size(to)));
        if (link.kind == Kind::guessed) offer(to, roles.resized(size(to)).doubted());
        if (size(to) != size(from)) continue;
        if (link.kind == Kind::same) offer(to, roles);
        if (link.kind == Kind::opaque && roles.is_reordered()) offer(to, {.lost = true});
      }
    }
  }

  void follow_reshape(ValueId from, ValueId to) {
    if (!has_roles(from) || shape(from).elements() == 0) return;
    std::vector<AxisRoles> before;
    for (int axis = 0; axis < shape(from).rank(); ++axis) before.push_back(told_by({from, axis}));
    for (int axis = 0; const AxisRoles& roles : regrouped_roles(before, shape(from), shape(to)))
      offer({to, axis++}, roles);
  }

  void follow_join(const std::vector<End>& ends) {
    const End& whole = ends.back();
    const AxisRoles outer = told_by(whole);
    AxisRoles joined;
    std::int64_t start = 0;
    for (const End& part : std::span(ends).first(ends.size() - 1)) {
      const AxisRoles inner = told_by(part);
      if (!inner.is_reordered()) offer(whole, inner.resized(size(whole)));
      joined.lost = joined.lost || inner.lost;
      for (FlatImage image : inner.images) {
        image.start += start;
        joined.images.push_back(std::move(image));
      }
      offer(part, outer.part(start, size(part)));
      start += size(part);
    }
    offer(whole, joined);
  }

  const Graph& graph_;
  std::vector<AxisLink> links_;
  std::vector<bool> of_rows_;
  std::vector<std::vector<AxisRoles>> roles_;  // For each axis of each value.
  bool changed_ = false;
};

}  // namespace

WeightOrders weight_orders_of(const Model& model, const ModelTrace& trace) {
  const Variables weights = model.weights();
  // Without a graph, a kernel with a window or an input of many axes is all that shows an image.
  const bool unseen_images =
      trace.graph().nodes.empty() &&
      (std::ranges::any_of(model->build_shapes(), [](const Shape& input) { return input.rank() > 3; }) ||
       std::ranges::any_of(model->nested_layers(), [](const LayerHandle& layer) {
         const std::string kind = layer->class_name();
         return kind.find("Conv") != std::string::npos || kind.find("Pooling") != std::string::npos;
       }));
  const RoleSpreader spreader(model, trace.graph());
  WeightOrders orders;
  for (const Variable& weight : weights) {
    const ValueId value = trace.value_of(weight);
    orders[weight.id()] =
        value != no_index ? spreader.order_of(value) : WeightOrder{.lost = unseen_images && weight.shape().rank() == 2};
  }
  return orders;
}

}  // namespace tinyml::detail::torch
