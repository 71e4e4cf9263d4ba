// Gzip in memory, for pprof files and saved profiles.
#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace tinyml::detail {

[[nodiscard]] std::string gzip_compress(std::string_view bytes);
/// None unless `bytes` are exactly one stream with the right checksum.
[[nodiscard]] std::optional<std::string> gzip_expand(std::string_view bytes);

}  // namespace tinyml::detail
