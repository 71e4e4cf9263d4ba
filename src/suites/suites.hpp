// The suites of `tinyml bench`. docs/benchmark-suites.md describes them.
#pragma once
#include "suites/model_timing.hpp"
#include "suites/tfjs_export.hpp"
#include "tinyml/bench/suite.hpp"

namespace tinyml::cli {

/// `exported` must outlive the suite.
void add_layers_suite(bench::Suite& suite, TfjsExport& exported);
void add_examples_suite(bench::Suite& suite);
void add_cpu_suite(bench::Suite& suite);
void add_optimizers_suite(bench::Suite& suite);
/// `in_fresh_process` says that this process runs nothing else. Otherwise, the benchmark starts one that does not.
void add_memory_suite(bench::Suite& suite, const bool& in_fresh_process);
void add_micro_suite(bench::Suite& suite);
void add_ops_suite(bench::Suite& suite);
void add_components_suite(bench::Suite& suite);
void add_saved_model_suite(bench::Suite& suite);
void add_long_sequences_suite(bench::Suite& suite);
void add_state_suite(bench::Suite& suite);
void add_profiler_suite(bench::Suite& suite);
void add_rnn_suite(bench::Suite& suite);
/// `measures` is read when a benchmark runs.
void add_peers_suite(bench::Suite& suite, const ModelMeasures& measures);

/// Models of suite `peers` that other suites time too, compiled.
[[nodiscard]] Model peers_mnist_conv();
[[nodiscard]] Model peers_bidirectional_lstm();

}  // namespace tinyml::cli
