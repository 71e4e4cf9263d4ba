// How a reader holds a file to one of the stated limits.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "platform/checked_math.hpp"
#include "tinyml/core/limits.hpp"

namespace tinyml {
struct TensorSpec;
}

namespace tinyml::detail {

using Limit = std::int64_t FileLimits::*;

[[nodiscard]] std::int64_t value_of_limit(Limit limit);

/// Such as "the number of fields is more than 1000, which is FileLimits::entries; ...". `what` is the part before "is".
[[nodiscard]] std::string past_limit_text(Limit limit, std::string_view what);

/// Throws FileError with that text.
[[noreturn]] void throw_past_limit(Limit limit, std::string_view what);

template <typename Count>
void require_within(Limit limit, Count count, std::string_view what) {
  // A count that has overflowed into the sign is past any limit.
  if (static_cast<std::uint64_t>(count) > static_cast<std::uint64_t>(value_of_limit(limit))) {
    throw_past_limit(limit, what);
  }
}

/// Holds an input that a file declares to `array_bytes`. An axis that is open or empty counts as one long.
void require_declarable(std::string_view name, const TensorSpec& input);

}  // namespace tinyml::detail
