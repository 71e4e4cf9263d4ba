// The two layouts of a profile's text, and what they share.
#pragma once
#include <string>

#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml::detail {

[[nodiscard]] std::string table_text(const ProfileTree& tree);
[[nodiscard]] std::string tfprof_text(const ProfileTree& tree);

/// The lines of the legend that say what the numbers leave out, and what no row shows.
[[nodiscard]] std::string notes_on(const ProfileTree& tree);
/// "0:2x3", and so on for each input.
[[nodiscard]] std::string input_signature(const ProfileEntry& node, std::string_view separator);
[[nodiscard]] std::string elements_text(const Tensor& value);

}  // namespace tinyml::detail
