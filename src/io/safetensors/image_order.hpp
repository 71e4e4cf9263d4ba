// Which weights touch an image whose channels PyTorch has first, and so lie in another order there.
//
// Convolutions and poolings show which axes are spatial and which hold channels. Those roles spread over the model's
// graph, forward and backward, through reshapes too, until they reach the weights.
#pragma once
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "io/safetensors/model_trace.hpp"

namespace tinyml::detail::torch {

struct WeightOrder {
  /// For each axis that is a flattened image: where PyTorch has each of its entries.
  std::map<int, std::vector<std::int64_t>> positions{};
  /// If it has axes of both roles: that of the channels, and the first spatial one.
  int channel_axis = -1;
  int spatial_axis = -1;
  bool sure = true;   ///< False if PyTorch may as well have the order that this model has.
  bool lost = false;  ///< An axis may have to do with a flattened image, in a way that cannot be followed.
};

/// By the id of a variable.
using WeightOrders = std::unordered_map<const void*, WeightOrder>;

/// For each weight of the model.
[[nodiscard]] WeightOrders weight_orders_of(const Model& model, const ModelTrace& trace);

}  // namespace tinyml::detail::torch
