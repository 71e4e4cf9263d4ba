// The profiler: what each op and variable of a run costs, as a tree. `testing.hpp` has checks for unit tests.
#pragma once
#include "tinyml/profiler/context.hpp"
#include "tinyml/profiler/diff.hpp"
#include "tinyml/profiler/options.hpp"
#include "tinyml/profiler/profile_tree.hpp"
#include "tinyml/profiler/profiler.hpp"
#include "tinyml/profiler/ranks.hpp"
#include "tinyml/profiler/region.hpp"
#include "tinyml/profiler/value_comparison.hpp"
