// What the manual's snippets take for granted: the headers, short names for namespaces, and the reader's own variables.
// MANUAL_HAS_MPI and MANUAL_HAS_CHECK_OP admit the snippets that need MPI, or the tests' own `check_op`.
#pragma once
#include <tinyml/c_api.h>

#include <catch2/catch.hpp>
#include <cstdio>
#include <sstream>
#include <thread>
#include <tinyml/bench.hpp>
#include <tinyml/distribute.hpp>
#include <tinyml/io.hpp>
#include <tinyml/testing.hpp>
#include <tinyml/tinyml.hpp>
#include <tinyml/zoo.hpp>

#ifdef MANUAL_HAS_MPI
#include <tinyml/distribute/mpi.hpp>
inline MPI_Comm trainers;
#endif
#ifdef MANUAL_HAS_CHECK_OP
#include "support/check_op.hpp"
using tinyml::testing::check_op;
using tinyml::testing::uniform_data;
#endif

#define EXPECT_TRUE(condition) (std::ostringstream() << static_cast<bool>(condition))  // Stands for GoogleTest's.

namespace manual {

namespace tl = tinyml;
using namespace tinyml;

namespace context {

inline Tensor x, y, x_test, y_test, images, labels, features, source, target, lengths, inputs, memory, query, key,
    value, g, start, values, matrix, logits;
inline Model model;
inline Dataset dataset, batches;
inline optimizers::Adam optimizer;
inline LossHandle loss_function, summed_loss;
inline Strategy strategy;
inline Profiler profiler;
inline ProfileTree tree;
inline std::int64_t batch, steps, units;
inline float *pixels, *samples;
inline int argc, level;
inline char** argv;

inline Tensor cell(const Tensor& /*input*/, const Tensor& state) { return state; }
inline Model make_model() { return model; }
inline void report(std::string_view /*text*/) {}
inline void serve_requests() {}

namespace page_graphs {
inline Variable weights;
}
inline Variables weights;

}  // namespace context
}  // namespace manual
