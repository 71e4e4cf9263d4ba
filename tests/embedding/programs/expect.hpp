// The one check of the programs in this folder, which cannot use Catch2's `main`.
#pragma once
#include <cstdio>
#include <cstdlib>

namespace tinyml::testing {

/// Ends the process unless `holds`. It works before and after `main` too.
inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "expected: %s\n", what);
  std::_Exit(1);
}

}  // namespace tinyml::testing
