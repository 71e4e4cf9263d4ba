// The model's side of a load: its layers, and what each takes from a module of PyTorch.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "io/safetensors/image_order.hpp"
#include "io/safetensors/state_dict.hpp"

namespace tinyml::detail::torch {

/// A variable, and how it is made from the entries of a module.
struct Need {
  struct Form {
    Shape shape{};  ///< That of each entry.
    /// The variable's elements in row-major order, or a tensor of its rank that broadcasts to it. By default, the
    /// entry.
    std::function<Tensor(const Tensors&)> arrange{};
  };

  Variable variable{};
  std::vector<std::string> keys{};                       ///< Without any, the variable becomes zeros.
  std::vector<Form> forms{};                             ///< The first that fits counts.
  bool any_ones = false;                                 ///< Axes of size 1 do not count in shapes.
  bool optional = false;                                 ///< Without its entry, the variable becomes zeros.
  std::map<int, std::vector<std::int64_t>> positions{};  ///< As in WeightOrder.
};

/// What takes one module: a layer, a part of one, or one weight of a user's layer.
struct Taker {
  Place place{};
  std::string kind{};
  std::vector<Need> needs{};
  bool backwards = false;   ///< It is a cell that runs from the last step to the first.
  bool any_key = false;     ///< It needs one entry, which may be a bare parameter.
  bool in_doubt = false;    ///< It needs the option `channels_first`.
  bool order_lost = false;  ///< Only false will do for that.
  std::string refusal{};    ///< Why it can take no module, if so.

  [[nodiscard]] std::string name() const { return place.text('/'); }
  /// As `Module::contents`.
  [[nodiscard]] std::string contents() const;
  /// Why it cannot take the module; empty if it can.
  [[nodiscard]] std::string fault(const Module& module) const;
  /// The new value of each of `needs`. Throws FileError if an entry cannot be read.
  [[nodiscard]] Tensors values(const Module& module) const;
};

/// In the order of the model's layers. A variable that several layers share belongs to one taker.
[[nodiscard]] std::vector<Taker> takers_of(const Model& model, const WeightOrders& orders,
                                           const std::map<std::string, bool>& channels_first);

/// Without its axes of size 1.
[[nodiscard]] Shape without_ones(const Shape& shape);

}  // namespace tinyml::detail::torch
