// Suite `peers`: the workloads on which tests/peers/compare times other libraries beside this one.
#pragma once
#include "suites/model_timing.hpp"
#include "tinyml/bench/suite.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::cli {

/// `measures` is read when a benchmark runs.
void add_peers_suite(bench::Suite& suite, const ModelMeasures& measures);

/// Models that other suites time too, compiled.
[[nodiscard]] Model peers_mnist_conv();
[[nodiscard]] Model peers_bidirectional_lstm();

}  // namespace tinyml::cli
