// Suite `profiler`: what recording costs, how well a profile accounts for a run, and how queries scale.
#pragma once
#include "tinyml/bench/suite.hpp"

namespace tinyml::cli {

void add_profiler_suite(bench::Suite& suite);

}  // namespace tinyml::cli
