// The exceptions that tinyml throws. All derive from `tinyml::Error`.
#pragma once
#include <fmt/core.h>
#if FMT_VERSION >= 110000  // `fmt::format` has left the lighter header.
#include <fmt/format.h>
#endif

#include <stdexcept>
#include <string_view>
#include <utility>

namespace tinyml {

/// `what()` reads "Kind: enclosing/name/scope: message"; the scope is left out where there is none.
class Error : public std::runtime_error {
 public:
  /// The message alone, for wrapping it in another error.
  [[nodiscard]] std::string_view message() const noexcept { return std::string_view(what()).substr(message_start_); }

 protected:
  Error(std::string_view kind, fmt::string_view text, fmt::format_args arguments);

 private:
  Error(const std::string& prefix, const std::string& message);

  std::size_t message_start_;
};

namespace detail {

/// fmt 9 has only the conversion, which fmt 12 deprecates.
template <typename FormatString>
[[nodiscard]] fmt::string_view format_text(const FormatString& text) {
#if FMT_VERSION >= 100000
  return text.get();
#else
  return text;
#endif
}

/// Gives each kind of error a constructor that formats its message: `ShapeError("expected {}, got {}", a, b)`.
template <typename Kind>
class FormattedError : public Error {
 public:
  template <typename... Arguments>
  explicit FormattedError(fmt::format_string<Arguments...> text, Arguments&&... arguments)
      : Error(Kind::kind, format_text(text), fmt::make_format_args(arguments...)) {}
};

}  // namespace detail

/// Sizes or ranks that do not fit together.
struct ShapeError : detail::FormattedError<ShapeError> {
  static constexpr std::string_view kind = "ShapeError";
  using FormattedError::FormattedError;
};

/// A dtype that the operation does not take.
struct TypeError : detail::FormattedError<TypeError> {
  static constexpr std::string_view kind = "TypeError";
  using FormattedError::FormattedError;
};

/// An option or a value outside its domain.
struct ValueError : detail::FormattedError<ValueError> {
  static constexpr std::string_view kind = "ValueError";
  using FormattedError::FormattedError;
};

/// An index, id or label out of range.
struct IndexError : detail::FormattedError<IndexError> {
  static constexpr std::string_view kind = "IndexError";
  using FormattedError::FormattedError;
};

/// An object used before it is ready, such as a model that is not built or compiled.
struct StateError : detail::FormattedError<StateError> {
  static constexpr std::string_view kind = "StateError";
  using FormattedError::FormattedError;
};

/// Something that cannot be done while a function is traced, or with a tensor that has no value.
struct TraceError : detail::FormattedError<TraceError> {
  static constexpr std::string_view kind = "TraceError";
  using FormattedError::FormattedError;
};

/// A file that is missing, unwritable, cut off or inconsistent.
struct FileError : detail::FormattedError<FileError> {
  static constexpr std::string_view kind = "FileError";
  using FormattedError::FormattedError;
};

/// The system refused an allocation.
struct MemoryError : detail::FormattedError<MemoryError> {
  static constexpr std::string_view kind = "MemoryError";
  using FormattedError::FormattedError;
};

}  // namespace tinyml
