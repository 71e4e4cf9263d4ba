// The benchmark harness: Suite and State, the reports, comparing two runs, and measuring training.
#pragma once
#include "tinyml/bench/compare.hpp"
#include "tinyml/bench/performance.hpp"
#include "tinyml/bench/report.hpp"
#include "tinyml/bench/state.hpp"
#include "tinyml/bench/suite.hpp"
