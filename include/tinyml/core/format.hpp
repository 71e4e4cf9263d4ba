// Lets fmt and streams print any tinyml type that has a `to_string`.
#pragma once
#include <fmt/core.h>

#include <array>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>

namespace tinyml::detail {

/// Base of the library's `fmt::formatter` specializations. It keeps what follows the colon of a field, for fmt's own
/// formatters to read later, and so needs only fmt's light header.
class SpecFormatter {
 public:
  constexpr const char* parse(fmt::format_parse_context& context) {
    const char* at = context.begin();
    for (std::size_t nested = 0; at != context.end() && *at != '}'; ++at) {
      if (*at != '{') continue;
      if (at + 1 != context.end() && at[1] == '}') arguments_.at(nested++) = context.next_arg_id();
      while (*at != '}' && at + 1 != context.end()) ++at;
    }
    spec_ = {context.begin(), static_cast<std::size_t>(at - context.begin())};
    return at;
  }

 protected:
  /// Such as ".3f", with any width or precision that is an argument filled in.
  [[nodiscard]] std::string spec(fmt::format_context& context) const {
    std::string text(spec_);
    for (const int argument : arguments_) {
      if (const std::size_t at = text.find("{}"); at != std::string::npos)
        text.insert(at + 1, std::to_string(argument));
    }
    return fmt::vformat(text, context.args());
  }
  [[nodiscard]] fmt::format_context::iterator write_padded(const std::string& text,
                                                           fmt::format_context& context) const {
    return fmt::format_to(context.out(), fmt::runtime(spec_.empty() ? "{}" : "{:" + spec(context) + "}"), text);
  }

 private:
  std::string_view spec_;
  std::array<int, 2> arguments_{};
};

/// Takes the formats of a string, such as `{:>12}`.
template <typename T>
struct ToStringFormatter : SpecFormatter {
  fmt::format_context::iterator format(const T& value, fmt::format_context& context) const {
    return write_padded(std::string(to_string(value)), context);
  }
};

/// Whether a stream prints it as its `to_string`.
template <typename T>
inline constexpr bool streams_as_text = false;

}  // namespace tinyml::detail

namespace tinyml {

template <typename Traits, typename T>
  requires detail::streams_as_text<T>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const T& value) {
  return stream << to_string(value);
}

}  // namespace tinyml
