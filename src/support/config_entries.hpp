// Objects with many keys. `Config::set` and `Config::find` search from the start, which is right for a few.
#pragma once
#include <vector>

#include "tinyml/core/config.hpp"

namespace tinyml::detail {

/// What setting each entry in turn would give, without a search for each.
[[nodiscard]] Config object_of(std::vector<Config::Entry> entries);

/// To change the values of an object in place. The keys must stay distinct.
[[nodiscard]] inline std::vector<Config::Entry>& mutable_entries(Config& object) {
  return const_cast<std::vector<Config::Entry>&>(object.as_object());
}

}  // namespace tinyml::detail
