// Precompiled for a shared build: all that its libraries export. The rest is hidden.
#pragma once
#include "standard.hpp"

#pragma GCC visibility push(default)
#include "tinyml/bench.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/distribute.hpp"
#include "tinyml/io.hpp"
#include "tinyml/profiler/checks.hpp"
#include "tinyml/tinyml.hpp"
#include "tinyml/zoo.hpp"

// What tinyml::io uses of the core's internals. No installed header declares it.
#include "core/config_entries.hpp"
#include "core/json.hpp"
#include "core/limit_checks.hpp"
#include "core/load_budget.hpp"
#include "core/strided.hpp"
#include "graph/axes/batch_axis.hpp"
#include "graph/control/control_ops.hpp"
#include "graph/graph.hpp"
#include "graph/passes/passes.hpp"
#include "graph/tracing.hpp"
#include "layers/joined.hpp"
#include "layers/layer_state.hpp"
#include "layers/nested_layers.hpp"
#include "model/graph_network.hpp"
#include "model/model_runtime.hpp"
#include "model/unique_names.hpp"
#include "ops/attention_op.hpp"
#include "ops/convolution_op.hpp"
#include "ops/recurrent_ops.hpp"
#include "train/catalog.hpp"
#pragma GCC visibility pop
