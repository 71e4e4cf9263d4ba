// The dtypes on which ONNX Runtime runs each op of opset 18 on a processor. ONNX itself allows more.
#pragma once
#include <string_view>

#include "tinyml/core/config.hpp"

namespace tinyml::detail::onnx {

/// `operands` if the op has a kernel for it. Otherwise the dtype with a kernel that holds most of its values.
[[nodiscard]] DType kernel_dtype(std::string_view type, DType operands);

/// That of the op's first output.
[[nodiscard]] DType result_dtype(std::string_view type, DType operands, const Config& attributes);

}  // namespace tinyml::detail::onnx
