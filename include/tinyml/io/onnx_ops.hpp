// Teaches `load_model` an ONNX op that tinyml lacks.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/config.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// A node of an ONNX file, as its rule sees it.
struct OnnxNode {
  Tensors inputs{};                      ///< In the file's layout. One that the file leaves out is undefined.
  Config attributes = Config::object();  ///< The numbers, the strings and the lists of those.
  std::map<std::string, Tensor, std::less<>> tensor_attributes{};
  std::int64_t version = 0;      ///< The opset that the file names for the op's domain.
  std::size_t output_count = 0;  ///< How many outputs the file names.
};

/// Computes a node's outputs with ops. It runs whenever the model is traced or run eagerly, perhaps on several threads.
using OnnxRule = std::function<Tensors(const OnnxNode&)>;

struct OnnxOpOptions {
  /// The inputs whose elements the rule reads, such as a shape. They do not become weights, and if one depends on the
  /// values of the model's inputs, the model runs eagerly.
  std::vector<std::size_t> value_inputs{};
  /// The inputs that `fit` must not train, such as a table of sines.
  std::vector<std::size_t> fixed_inputs{};
};

/// Makes the models that are loaded from now on use `rule` for the nodes of this domain and type. It replaces an
/// earlier rule, tinyml's own included, except in the default domain, "", where an op that tinyml has throws
/// ValueError. Any thread may call it.
void register_onnx_op(std::string_view domain, std::string_view type, OnnxRule rule, const OnnxOpOptions& options = {});

}  // namespace tinyml
