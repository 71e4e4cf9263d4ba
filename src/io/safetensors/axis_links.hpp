// How the order of the entries along one axis of a traced value bears on that along others.
#pragma once
#include <vector>

#include "graph/graph.hpp"

namespace tinyml::detail::torch {

struct AxisLink {
  enum class Kind : std::uint8_t {
    same,      ///< All ends have their entries in one order.
    resized,   ///< Two ends that mean the same, such as the height before and after a `pad`.
    guessed,   ///< The same, around an op that does not say what it does.
    opaque,    ///< An op relates the entries of these ends in some other way.
    joined,    ///< The last end is the others, one after another.
    reshaped,  ///< Two values with the same elements in row-major order. The ends' axes do not count.
  };
  struct End {
    ValueId value = 0;
    int axis = 0;
  };

  Kind kind = Kind::same;
  std::vector<End> ends{};
};

/// In the order of the graph's nodes.
[[nodiscard]] std::vector<AxisLink> axis_links_of(const Graph& graph);

/// Whether it is a convolution or a pooling, whose first input and output are [batch, spatial..., channels].
[[nodiscard]] bool works_on_images(const GraphNode& node);

/// For each value, whether PyTorch is likely to have its last axis last too: it comes from a product, a lookup, a
/// recurrence or a layer normalization, and no convolution or pooling has followed.
[[nodiscard]] std::vector<bool> values_of_rows(const Graph& graph);

/// An image that is made from some which have one pixel or one channel, and so show no order themselves.
struct GrownImage {
  ValueId value = 0;
  int channel_axis = 0;
  bool joins_channels = false;  ///< It is their concatenation along that axis.
};
[[nodiscard]] std::vector<GrownImage> grown_images(const Graph& graph);

}  // namespace tinyml::detail::torch
