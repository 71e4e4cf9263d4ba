// Suite `long`: training on ever longer sequences, where time and memory should grow in proportion.
#pragma once
#include "tinyml/bench/suite.hpp"

namespace tinyml::cli {

void add_long_sequences_suite(bench::Suite& suite);

}  // namespace tinyml::cli
