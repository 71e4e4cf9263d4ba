// The benchmark harness behind `tinyml bench`, for your own benchmarks too.
#pragma once
#include "tinyml/bench/state.hpp"
#include "tinyml/bench/suite.hpp"
