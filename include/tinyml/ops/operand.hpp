// Operand: one argument of an elementwise op or operator.
#pragma once
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml {

/// A Tensor, a Variable, a part of one or a C++ number, each of which converts to it implicitly.
///
/// A number takes the dtype of the other operands, so `x * 0.5` is float32 if `x` is. If that dtype cannot hold it,
/// a floating-point number counts as float32, and an integer as int32 or int64.
class Operand {
 public:
  Operand(Tensor tensor, SourceLocation location = {}) : tensor_(std::move(tensor)), location_(location) {}
  Operand(const Variable& variable, SourceLocation location = {}) : tensor_(variable.value()), location_(location) {}
  Operand(const VariablePart& part, SourceLocation location = {});
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number number, SourceLocation location = {}) : real_(static_cast<double>(number)), location_(location) {
    if constexpr (std::is_floating_point_v<Number>) {
      kind_ = Kind::real;
    } else {
      kind_ = std::is_same_v<Number, bool> ? Kind::boolean : Kind::integer;
      integer_ = static_cast<std::int64_t>(number);
    }
  }

  /// The common dtype of this operand and tensors of dtype `others`.
  [[nodiscard]] DType promoted_with(DType others) const;
  /// This operand as a tensor of `dtype`; a number has rank 0.
  [[nodiscard]] Tensor as(DType dtype, const CallSite& site = {}) const;

  [[nodiscard]] bool is_number() const { return kind_ != Kind::tensor; }
  /// Where the operand was written, which is how an operator learns its source line.
  [[nodiscard]] SourceLocation location() const { return location_; }

 private:
  enum class Kind : std::uint8_t { tensor, boolean, integer, real };

  Kind kind_ = Kind::tensor;
  Tensor tensor_;
  double real_ = 0;
  std::int64_t integer_ = 0;
  SourceLocation location_;
};

}  // namespace tinyml
