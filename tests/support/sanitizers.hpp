// What the tests must know about the sanitizer that they run under.
#pragma once

#if defined(__SANITIZE_THREAD__)
#define TINYML_UNDER_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TINYML_UNDER_THREAD_SANITIZER
#endif
#endif
