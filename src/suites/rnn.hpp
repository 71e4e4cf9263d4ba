// Suite `rnn`: what a loop over time steps costs, written in each of the ways that the library offers.
#pragma once
#include "tinyml/bench/suite.hpp"

namespace tinyml::cli {

void add_rnn_suite(bench::Suite& suite);

}  // namespace tinyml::cli
