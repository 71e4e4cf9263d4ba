// Makes a list from another.
#pragma once
#include <functional>
#include <type_traits>
#include <vector>

namespace tinyml::detail {

/// What `make`, a function or a pointer to a member, gives for each element. It is called in their order.
template <typename Range, typename Make>
[[nodiscard]] auto transformed(const Range& elements, const Make& make) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<const Make&, decltype(*std::begin(elements))>>> results;
  results.reserve(std::size(elements));
  for (const auto& element : elements) results.push_back(std::invoke(make, element));
  return results;
}

[[nodiscard]] auto elements_at(const auto& list, const std::vector<std::size_t>& indices) {
  return transformed(indices, [&](std::size_t index) { return list[index]; });
}

}  // namespace tinyml::detail
