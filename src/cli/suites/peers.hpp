// Suite `peers`: the workloads on which tests/peers/compare times other libraries beside this one.
#pragma once
#include "tinyml/bench/suite.hpp"

namespace tinyml::cli {

void add_peers_suite(bench::Suite& suite);

}  // namespace tinyml::cli
