// A plug-in that holds its own copy of the library. `plugin_host.cpp` loads it.
#include "embedding/programs/exercise.hpp"

extern "C" bool plugin_work() {
  static_cast<void>(tinyml::ones({4 << 20}));  // Leaves 16 MB in the cache.
  return tinyml::testing::exercise_library();
}
