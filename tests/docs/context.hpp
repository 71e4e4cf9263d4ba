// What the manual's snippets take for granted: the headers, short names for namespaces, and the reader's own variables.
#pragma once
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

#include "support/check_op.hpp"
#include "support/data.hpp"
#include "tinyml/c_api.h"
#include "tinyml/distribute/mpi.hpp"

#define EXPECT_TRUE(condition) (std::ostringstream() << static_cast<bool>(condition))  // Stands for GoogleTest's.

namespace manual {

namespace tl = tinyml;
using namespace tinyml;
using testing::check_op;
using testing::uniform_data;

namespace context {

extern Tensor x, y, x_test, y_test, images, labels, features, source, target, lengths, inputs, memory, query, key,
    value, g, start, values, matrix;
extern Model model;
extern Dataset dataset, batches;
extern optimizers::Adam optimizer;
extern LossHandle loss_function, summed_loss;
extern Strategy strategy;
extern Profiler profiler;
extern ProfileTree tree;
extern std::int64_t batch, steps, units;
extern float *pixels, *samples;
extern int argc, level;
extern char** argv;
extern MPI_Comm trainers;

Tensor cell(const Tensor& input, const Tensor& state);
Model make_model();
void report(std::string_view text);
void serve_requests();

namespace page_graphs {
extern Variable weights;
}
extern Variables weights;

}  // namespace context
}  // namespace manual
