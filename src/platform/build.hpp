// How the library is being compiled.
#pragma once
#include <string_view>

#ifdef __has_feature
#define TINYML_HAS_FEATURE(feature) __has_feature(feature)
#else
#define TINYML_HAS_FEATURE(feature) 0
#endif

namespace tinyml::detail {

#if defined(__SANITIZE_ADDRESS__) || TINYML_HAS_FEATURE(address_sanitizer)
inline constexpr bool under_address_sanitizer = true;
#else
inline constexpr bool under_address_sanitizer = false;
#endif

#if defined(__SANITIZE_THREAD__) || TINYML_HAS_FEATURE(thread_sanitizer)
inline constexpr bool under_thread_sanitizer = true;
#else
inline constexpr bool under_thread_sanitizer = false;
#endif

#ifdef __OPTIMIZE__
constexpr std::string_view build_type = "release";
#else
constexpr std::string_view build_type = "debug";
#endif

#ifdef __clang__
constexpr std::string_view compiler_name = __VERSION__;
#else
constexpr std::string_view compiler_name = "GCC " __VERSION__;
#endif

}  // namespace tinyml::detail
