// Where a layer stands in a model, or a module in a state dict.
#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tinyml::detail::torch {

struct Step {
  std::size_t node = 0;  ///< The same in each path that passes through it, and different from all others.
  std::string label{};
  std::vector<std::string> names{};      ///< Those that the author chose. An automatic name says nothing.
  std::optional<std::int64_t> number{};  ///< It rises along a sequence or a list.
};

/// The projections of an attention.
enum class Projection : std::uint8_t { none, query, key, value, output };

struct Place {
  std::vector<Step> steps{};  ///< The first is the whole model, and has no label.
  Projection projection = Projection::none;

  [[nodiscard]] std::string text(char separator) const {
    std::string joined;
    for (std::size_t i = 1; i < steps.size(); ++i) {
      if (i > 1) joined += separator;
      joined += steps[i].label;
    }
    return joined;
  }
};

[[nodiscard]] inline std::string dotted(std::string path) {
  std::ranges::replace(path, '/', '.');
  return path;
}

/// Whether one dotted name is the other, or starts with all its steps.
[[nodiscard]] inline bool lies_in(std::string_view inner, std::string_view outer) {
  return outer.empty() || (inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '.'));
}

/// The entry of a map by paths that is nearest around this place; null if there is none.
template <typename Map>
[[nodiscard]] const typename Map::value_type* nearest_entry(const Map& by_path, const Place& place) {
  const std::string name = dotted(place.text('.'));
  const typename Map::value_type* nearest = nullptr;
  for (const auto& entry : by_path) {
    if ((nearest == nullptr || entry.first.size() > nearest->first.size()) && lies_in(name, dotted(entry.first)))
      nearest = &entry;
  }
  return nearest;
}

}  // namespace tinyml::detail::torch
