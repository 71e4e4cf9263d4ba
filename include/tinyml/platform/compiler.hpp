// What the public headers need of the compiler beyond standard C++. None of it is for users to call.
#pragma once

// As a default argument, each is the caller's. GCC, Clang and MSVC all have them, and unlike `std::source_location`
// they give a function's plain name.
#define TINYML_CALLER_FILE __builtin_FILE()
#define TINYML_CALLER_LINE __builtin_LINE()
#define TINYML_CALLER_FUNCTION __builtin_FUNCTION()

// Marks a function that a shared library exports.
#ifdef __GNUC__
#define TINYML_EXPORT [[gnu::visibility("default")]]
#else
#define TINYML_EXPORT
#endif

#ifdef __clang__
#define TINYML_CLANG_MAJOR __clang_major__
#else
#define TINYML_CLANG_MAJOR 0
#endif

namespace tinyml::detail {

/// Makes the compiler assume that the memory at `address` is read.
inline void pretend_to_read(const volatile void* address) {
#ifdef __GNUC__
  asm volatile("" : : "r"(address) : "memory");
#else
  static const volatile void* volatile latest = nullptr;
  latest = address;
#endif
}

/// Zeroes the bytes between members, where the compiler can. Elsewhere, equal objects may differ in those bytes.
template <typename Plain>
void clear_padding([[maybe_unused]] Plain& object) {
#ifdef __has_builtin
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&object);
#endif
#endif
}

}  // namespace tinyml::detail
