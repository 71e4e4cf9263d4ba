// How control flow reaches the tensors in a user's variables, whatever their types.
#pragma once
#include <optional>
#include <tuple>
#include <type_traits>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/graph/detail/structure.hpp"
#include "tinyml/graph/tensor_array.hpp"

namespace tinyml::detail {

using TensorVisitor = FunctionRef<void(Tensor&)>;

/// Skips undefined tensors.
template <typename T>
void visit_tensors(T& value, TensorVisitor visit) {
  if constexpr (std::is_same_v<T, Tensor>) {
    if (value.defined()) visit(value);
  } else if constexpr (std::is_same_v<T, TensorArray>) {
    visit(TensorArrayAccess::stacked(value));
  } else if constexpr (TupleLike<T>) {
    std::apply([&](auto&... members) { (visit_tensors(members, visit), ...); }, value);
  } else {
    static_assert(
        requires { value.begin(); },
        "control flow carries a Tensor, a TensorArray, or pairs, tuples, arrays and vectors of them, and none may be "
        "const; a Variable needs no carrying");
    for (auto& member : value) visit_tensors(member, visit);
  }
}

/// Whether `T` holds no TensorArray, so that its tensors may gain or lose an axis.
template <typename T>
inline constexpr bool is_stackable = !std::is_same_v<T, TensorArray>;
template <template <typename...> typename Container, typename... Members>
inline constexpr bool is_stackable<Container<Members...>> =
    std::conjunction_v<std::bool_constant<is_stackable<Members>>...>;

template <typename T>
[[nodiscard]] Tensors tensors_in(T value) {
  Tensors flat;
  visit_tensors(value, [&](Tensor& tensor) { flat.push_back(tensor); });
  return flat;
}

/// `form` with other tensors, of which `flat` has as many.
template <typename T>
[[nodiscard]] T with_tensors(T form, TensorSpan flat) {
  std::size_t next = 0;
  visit_tensors(form, [&](Tensor& tensor) { tensor = flat[next++]; });
  return form;
}

/// Calls `callable` with `state`, or with its members if it is a pair or tuple that `callable` does not take whole.
template <typename Callable, typename State>
[[nodiscard]] auto call_with(Callable& callable, const State& state) {
  if constexpr (std::is_invocable_v<Callable&, const State&>) {
    return callable(state);
  } else {
    return std::apply(callable, state);
  }
}

/// The variables that a loop's body updates.
class Carried {
 public:
  Carried() = default;
  Carried(const Carried&) = delete;
  Carried& operator=(const Carried&) = delete;
  virtual ~Carried() = default;

  virtual void visit(TensorVisitor visitor) = 0;
  /// Keeps a copy of the variables for `restore`.
  virtual void save() = 0;
  virtual void restore() = 0;
};

template <typename... Types>
class CarriedVariables final : public Carried {
 public:
  explicit CarriedVariables(Types&... variables) : variables_(variables...) {}

  void visit(TensorVisitor visitor) override { visit_tensors(variables_, visitor); }
  void save() override { saved_.emplace(variables_); }
  void restore() override {
    if (saved_) variables_ = *saved_;
  }

 private:
  std::tuple<Types&...> variables_;
  std::optional<std::tuple<Types...>> saved_;
};

}  // namespace tinyml::detail
