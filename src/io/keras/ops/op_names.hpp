// Which function a saved op is, under the names of Keras 3, of TensorFlow and of TensorFlow's graphs.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace tinyml::detail::keras {

/// Whose defaults and dtypes an op follows.
enum class OpLibrary : std::uint8_t { keras, tensorflow };

struct OpName {
  /// In lower case and without underscores, as the table of ops has it. Empty if no table may have it.
  std::string name{};
  OpLibrary library = OpLibrary::keras;
};

/// `function` is a class of Keras 3 ("TrueDivide"), or a symbol of TensorFlow ("math.truediv", "raw_ops.RealDiv").
[[nodiscard]] OpName identify_op(std::string_view function);

}  // namespace tinyml::detail::keras
