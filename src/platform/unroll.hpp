// Asks the compiler to unroll the loop that follows, which at our level of optimization it does not do unasked.
#pragma once

#define TINYML_PRAGMA(text) _Pragma(#text)
#if defined(__GNUC__)
#define TINYML_UNROLL(times) TINYML_PRAGMA(GCC unroll times)
#else
#define TINYML_UNROLL(times)
#endif
