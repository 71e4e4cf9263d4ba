// What a .tflite file says of a tensor, and how its values are held.
//
// A quantized tensor is held as its real values, in float32. Only a constant stays integers until an op reads it.
#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/tflite/schema.hpp"
#include "ops/quantization/quantization_ops.hpp"

namespace tinyml::detail::tflite {

struct StoredTensor {
  std::string name{};
  ElementType type = ElementType::float32;
  Shape shape{};       ///< With 1 where a size is open.
  Shape open_shape{};  ///< With `open_dim` there.
  bool has_rank = false;
  bool is_variable = false;
  std::size_t buffer = 0;
  std::vector<float> scales{};  ///< None unless it is quantized; otherwise one, or one for each entry of `axis`.
  std::vector<std::int32_t> zero_points{};  ///< As many.
  int axis = 0;
  /// The same for ops. There is no dtype int8, so those integers and their zero points are moved up by 128.
  Quantization quantization{};
  std::string unsupported{};  ///< What tinyml lacks for it, if anything.

  [[nodiscard]] bool is_quantized() const { return !scales.empty(); }
  /// That of its values. Nothing if no dtype holds them.
  [[nodiscard]] std::optional<DType> dtype() const;
  /// `zeros` are as many as `steps`, and fit `axis` if there are several.
  void set_quantization(std::vector<float> steps, std::vector<std::int32_t> zeros);
  /// Whether the same integers stand for the same values in both.
  [[nodiscard]] bool has_steps_of(const StoredTensor& other) const;

  /// Throws FileError if the bytes are not as many as the shape needs.
  [[nodiscard]] Tensor constant_from(std::string_view bytes) const;
  /// For one that is not quantized: `x` as a cast to its type leaves it.
  [[nodiscard]] Tensor in_own_type(const Tensor& x) const;
};

/// Nodes keep these after the file is closed. Null stands for an operand that is left out.
using TensorPointer = std::shared_ptr<const StoredTensor>;

[[nodiscard]] std::string to_string(ElementType type);
[[nodiscard]] bool is_integer_type(ElementType type);
[[nodiscard]] int bits_of(ElementType type);

}  // namespace tinyml::detail::tflite
