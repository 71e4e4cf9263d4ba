// What a row of elementwise_rows.inc says about a function. The op, the kernels and the formats all read it from here.
#pragma once
#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ops/elementwise/elementwise_function.hpp"
#include "tinyml/ops/operand.hpp"

namespace tinyml::detail {

/// The definition of a function on one element, made from a lambda of one to three arguments. The lambda takes
/// `double`, or `auto` if the function also takes integers or truths, which come as int64. Truth is 1 or 0.
struct ScalarFormula {
  template <typename Lambda>
  constexpr ScalarFormula(Lambda /*lambda*/) : arity(arity_of<Lambda>), real(evaluate<Lambda, double>) {
    if constexpr (!requires { &Lambda::operator(); }) {
      whole = evaluate<Lambda, std::int64_t>;
      whole_pieces = evaluate_pieces<Lambda>;
    }
  }

  int arity;
  /// These ignore the arguments past the arity.
  double (*real)(double, double, double);
  std::int64_t (*whole)(std::int64_t, std::int64_t, std::int64_t) = nullptr;
  /// `whole` for each of `count` elements. The results replace the first arguments.
  void (*whole_pieces)(std::int64_t*, const std::int64_t*, const std::int64_t*, std::size_t count) = nullptr;

 private:
  template <typename Lambda>
  static constexpr int arity_of = std::is_invocable_v<Lambda, double>           ? 1
                                  : std::is_invocable_v<Lambda, double, double> ? 2
                                                                                : 3;
  template <typename Lambda, typename T>
  static T evaluate(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
    if constexpr (arity_of<Lambda> == 1) return static_cast<T>(Lambda()(a));
    if constexpr (arity_of<Lambda> == 2) return static_cast<T>(Lambda()(a, b));
    if constexpr (arity_of<Lambda> == 3) return static_cast<T>(Lambda()(a, b, c));
  }
  template <typename Lambda>
  static void evaluate_pieces(std::int64_t* a, const std::int64_t* b, const std::int64_t* c, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) a[i] = evaluate<Lambda>(a[i], b[i], c[i]);
  }
};

/// A public function of one operand or of two, which promotes their dtypes.
struct PublicFunction {
  constexpr PublicFunction() = default;
  constexpr PublicFunction(Tensor (*function)(const Tensor&, const CallSite&)) : unary(function) {}
  constexpr PublicFunction(Tensor (*function)(const Operand&, const Operand&, const CallSite&)) : binary(function) {}

  Tensor (*unary)(const Tensor&, const CallSite&) = nullptr;
  Tensor (*binary)(const Operand&, const Operand&, const CallSite&) = nullptr;
};

/// The ops of other libraries that take the function's operands and nothing else. A name is empty if there is none.
struct ForeignNames {
  std::string_view onnx{};
  std::string_view tfjs{};    ///< An op of TensorFlow's graphs that TensorFlow.js runs.
  std::string_view keras3{};  ///< "module.Class", under keras.src.ops.
  std::string_view keras2{};  ///< A function of TensorFlow, whose second parameter is `y`.
};

struct ElementRow {
  enum class Takes : std::uint8_t { reals, numbers, integers, booleans, anything };
  enum class Gives : std::uint8_t {
    values,  ///< Its input's dtype, with a gradient.
    steps,   ///< Its input's dtype, piecewise constant.
    truths,
    shortcut,  ///< Its input's dtype. It is only applied where no gradient is needed; see shortcuts.hpp.
  };
  /// What a gradient is made from: the first two operands, the result, and the result's gradient.
  struct Point {
    const Tensor& a;
    const Tensor& b;
    const Tensor& y;
    const Tensor& dy;
  };

  ElementFunction function;
  std::string_view name;  ///< In profiles and errors.
  Takes takes = Takes::reals;
  Gives gives = Gives::values;
  ScalarFormula formula;
  int float_ops = 1;                                    ///< For each element, as the profiler counts them.
  int effort = 1;                                       ///< The time for an element, in additions.
  std::array<Tensor (*)(const Point&), 3> gradients{};  ///< For each operand; null for none.
  PublicFunction call{};                                ///< What the readers of the formats call for `names`.
  ForeignNames names{};
  /// The function from simpler ones, for a format that has no name for it. Undefined for a dtype that has no way.
  Tensor (*decomposition)(TensorSpan operands) = nullptr;

  /// The dtype in which the function computes on operands of `given`. It takes that dtype only if the two are equal.
  [[nodiscard]] DType dtype_for(DType given) const {
    if (takes == Takes::reals) return is_floating(given) ? given : DType::float32;
    if (takes == Takes::numbers) return given == DType::boolean ? DType::int32 : given;
    if (takes == Takes::integers) return is_integer(given) ? given : DType::int32;
    return takes == Takes::booleans ? DType::boolean : given;
  }
};

extern const std::array<ElementRow, element_function_count> element_table;

[[nodiscard]] inline const ElementRow& row_of(ElementFunction function) {
  return element_table[static_cast<std::size_t>(function)];
}

}  // namespace tinyml::detail
