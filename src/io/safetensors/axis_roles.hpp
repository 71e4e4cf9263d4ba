// What the entries along an axis stand for: positions in an image, channels, or both at once.
#pragma once
#include <cstdint>
#include <vector>

#include "tinyml/core/shape.hpp"

namespace tinyml::detail::torch {

enum class Role : std::uint8_t { other, spatial, channel };

/// An axis is a product of these, of which the last changes fastest.
struct Factor {
  std::int64_t size = 1;
  Role role = Role::other;
  bool sure = true;  ///< Whether PyTorch is known to have this image's channels first.

  friend bool operator==(const Factor& a, const Factor& b) { return a.size == b.size && a.role == b.role; }
};

/// A stretch of an axis that has factors of both roles.
struct FlatImage {
  std::int64_t start = 0;
  std::vector<Factor> factors{};
  bool whole = true;  ///< No part of the image has stayed on another axis.

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] bool has_channels_first() const;
  /// Whether a plain `flatten` or `view` in PyTorch gives the order of `put_positions`.
  [[nodiscard]] bool is_sure() const;
  /// Sets each of its entries to where that lies with the channels first.
  void put_positions(std::vector<std::int64_t>& positions) const;

  friend bool operator==(const FlatImage& a, const FlatImage& b) {
    return a.start == b.start && a.factors == b.factors;
  }
};

/// At most one member is set.
struct AxisRoles {
  std::vector<Factor> factors{};  ///< They have one of the two roles.
  std::vector<FlatImage> images{};
  bool lost = false;  ///< An op has moved the entries of a flat image about.

  [[nodiscard]] bool is_reordered() const { return lost || !images.empty(); }
  [[nodiscard]] bool is_blank() const { return factors.empty() && !is_reordered(); }
  [[nodiscard]] Role only_role() const { return factors.size() == 1 ? factors.front().role : Role::other; }

  [[nodiscard]] AxisRoles doubted() const;
  /// After an op that may add, drop or move entries.
  [[nodiscard]] AxisRoles resized(std::int64_t size) const;
  [[nodiscard]] AxisRoles part(std::int64_t start, std::int64_t size) const;

  /// Takes `other` if that says more, and is lost if the two contradict each other. Returns whether it has changed.
  bool learn(const AxisRoles& other);
};

/// Whether the axes of a value have both roles among them, or are lost.
[[nodiscard]] bool shows_image(const std::vector<AxisRoles>& axes);

/// The roles after a reshape of a value that has elements.
[[nodiscard]] std::vector<AxisRoles> regrouped_roles(const std::vector<AxisRoles>& axes, const Shape& from,
                                                     const Shape& to);

}  // namespace tinyml::detail::torch
