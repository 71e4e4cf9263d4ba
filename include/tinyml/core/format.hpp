// Lets fmt print any tinyml type that has a `to_string`.
#pragma once
#include <fmt/core.h>

#include <string>

namespace tinyml::detail {

/// Base of the library's `fmt::formatter` specializations. It needs only fmt's light header.
template <typename T>
struct ToStringFormatter {
  constexpr const char* parse(fmt::format_parse_context& context) { return context.begin(); }
  fmt::format_context::iterator format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace tinyml::detail
