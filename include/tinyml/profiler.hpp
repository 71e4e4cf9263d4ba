// The profiler: what each op and variable of a run costs, as a tree.
#pragma once
#include "tinyml/profiler/profile_tree.hpp"
#include "tinyml/profiler/profiler.hpp"
