// TensorFlow.js's graph models, which hold a frozen graph of TensorFlow's ops.
#pragma once
#include "io/model_formats.hpp"
#include "io/tfjs/artifacts.hpp"

namespace tinyml::detail::tfjs {

/// Throws one FileError that lists every op that is not supported.
[[nodiscard]] Model read_graph_model(const Artifacts& artifacts);

/// Throws ValueError, listing each op that TensorFlow.js lacks.
[[nodiscard]] PendingWrite prepare_graph_model(const Model& model, const std::filesystem::path& path);

/// The ops that are read, sorted.
[[nodiscard]] std::vector<std::string> readable_graph_ops();

}  // namespace tinyml::detail::tfjs
