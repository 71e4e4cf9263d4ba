// The tables of a .tflite file as structs.
#pragma once
#include <string>
#include <vector>

#include "io/tflite/flat_table.hpp"
#include "io/tflite/stored_tensor.hpp"

namespace tinyml::detail::tflite {

/// Places among a subgraph's tensors.
using TensorIndices = std::vector<std::int32_t>;
inline constexpr std::int32_t left_out = -1;

struct StoredOperator {
  std::string type{};  ///< Such as "CONV_2D", or a custom op's name.
  bool is_custom = false;
  TensorIndices inputs{};  ///< Only these may be `left_out`.
  TensorIndices outputs{};
  Config options = Config::object();       ///< All that its `Operator` lists, with the defaults filled in.
  std::vector<std::string> unsupported{};  ///< The options that tinyml lacks.
};

struct StoredGraph {
  std::string name{};
  std::vector<TensorPointer> tensors{};
  TensorIndices inputs{};
  TensorIndices outputs{};
  std::vector<StoredOperator> operators{};  ///< In order of execution.
};

struct StoredSignature {
  struct Port {
    std::string name{};
    std::int32_t tensor = 0;
  };

  std::string key{};
  std::size_t graph = 0;
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
};

struct StoredModel {
  std::string description{};
  std::vector<std::string_view> buffers{};  ///< They point into the file.
  std::vector<StoredGraph> graphs{};        ///< At least one.
  std::vector<StoredSignature> signatures{};
  Config metadata = Config::object();  ///< The entries that are text.
};

/// Throws FileError if the file is cut off, or if an index of a buffer, a tensor or an op's code is out of range.
/// `file` must start at a multiple of 8.
[[nodiscard]] StoredModel decode_model(std::string_view file);

}  // namespace tinyml::detail::tflite
