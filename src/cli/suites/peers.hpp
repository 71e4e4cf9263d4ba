// Suite `peers`: the workloads on which tests/peers/compare times other libraries beside this one.
#pragma once
#include "tinyml/bench/suite.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::cli {

void add_peers_suite(bench::Suite& suite);

/// Models that other suites time too, compiled.
[[nodiscard]] Model peers_mnist_conv();
[[nodiscard]] Model peers_bidirectional_lstm();

}  // namespace tinyml::cli
