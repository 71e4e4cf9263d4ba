// Branches and loops that depend on tensors. Eagerly each is a plain `if` or `for`; under `function` it becomes one
// node that owns a subgraph. They nest, and have gradients. `loop.hpp` has a loop that needs no lambdas.
//
// What they carry and return is a Tensor, a TensorArray, or pairs, tuples, arrays and vectors of them. The callables
// may use any tensor from outside, and read and assign variables. Under tracing, whatever else they do on the host
// happens at trace time only, and what they carry must keep its dtypes and shapes, or TraceError is thrown.
#pragma once
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "tinyml/graph/detail/carried.hpp"

namespace tinyml {

struct WhileOptions {
  std::optional<std::int64_t> maximum_iterations{};
};

struct ScanOptions {
  /// The number of steps, for when `xs` holds no tensor. Otherwise it must be the size of their first axes.
  std::optional<std::int64_t> length{};
  /// Goes from the last entry to the first. Each result stays at the position of its entry.
  bool reverse = false;
};

namespace detail {

/// Calls one branch and returns nothing; or traces both, calls `results` after each, and returns the node's outputs.
[[nodiscard]] std::optional<Tensors> run_cond(const Tensor& predicate, FunctionRef<void(bool)> branch,
                                              FunctionRef<Tensors()> results, const CallSite& site);
void run_while(Carried& state, FunctionRef<Tensor()> condition, FunctionRef<void()> body, const WhileOptions& options,
               const CallSite& site);
/// `step` gets one entry of each of `xs`. Returns the stacks of its results.
[[nodiscard]] Tensors run_scan(std::string_view who, Carried& carry, TensorSpan xs,
                               FunctionRef<Tensors(TensorSpan)> step, const ScanOptions& options, const CallSite& site);

}  // namespace detail

/// Returns `if_true()` if `predicate`, which has one element, is not zero, and otherwise `if_false()`. Only that branch
/// runs. Both return the same type, which may be void.
///
///     const Tensor y = cond(norm(g) > 1, [&] { return g / norm(g); }, [&] { return g; });
template <typename IfTrue, typename IfFalse>
auto cond(const Tensor& predicate, IfTrue if_true, IfFalse if_false, const CallSite& site = {}) {
  if constexpr (std::is_void_v<std::invoke_result_t<IfTrue&>>) {
    static_cast<void>(detail::run_cond(
        predicate, [&](bool truth) { truth ? if_true() : if_false(); }, [] { return Tensors(); }, site));
  } else {
    using Result = detail::Traced<std::remove_cvref_t<std::invoke_result_t<IfTrue&>>>;
    std::optional<Result> result;
    const std::optional<Tensors> outputs = detail::run_cond(
        predicate, [&](bool truth) { result.emplace(truth ? Result(if_true()) : Result(if_false())); },
        [&] { return detail::tensors_in(*result); }, site);
    return outputs ? detail::with_tensors(std::move(*result), *outputs) : std::move(*result);
  }
}

/// `while (condition(state)) state = body(state);`. The callables take the state whole, or the members of a pair or
/// tuple one by one.
///
///     const auto [count, rest] = while_loop([](const Tensor&, const Tensor& x) { return x > 1; },
///                                           [](const Tensor& n, const Tensor& x) { return std::pair{n + 1, x / 2}; },
///                                           std::pair{scalar(0), start});
template <typename Condition, typename Body, typename Initial>
[[nodiscard]] detail::Traced<Initial> while_loop(Condition condition, Body body, const Initial& initial,
                                                 const WhileOptions& options = {}, const CallSite& site = {}) {
  detail::Traced<Initial> state = initial;
  detail::CarriedVariables<detail::Traced<Initial>> carried(state);
  detail::run_while(
      carried, [&] { return Tensor(detail::call_with(condition, state)); },
      [&] { state = detail::call_with(body, state); }, options, site);
  return state;
}

/// Calls `step(carry, x)`, which returns {the next carry, y}, for each entry x of the first axis of `xs`. Returns {the
/// last carry, the ys stacked along a new first axis}. Throws ShapeError if the first axes differ.
///
///     const auto [last, states] = scan([&](const Tensor& h, const Tensor& x) {
///       const Tensor next = tanh(matmul(x, w) + matmul(h, u));
///       return std::pair{next, next};
///     }, initial_state, inputs);
template <typename Step, typename Initial, typename Sequences>
[[nodiscard]] auto scan(Step step, const Initial& initial, const Sequences& xs, const ScanOptions& options = {},
                        const CallSite& site = {}) {
  using Carry = detail::Traced<Initial>;
  using Entry = detail::Traced<Sequences>;
  using Result = std::tuple_element_t<1, std::invoke_result_t<Step&, const Carry&, const Entry&>>;
  static_assert(detail::is_stackable<Entry> && detail::is_stackable<Result>,
                "scan takes and stacks tensors; only its carry may hold a TensorArray");
  Carry carry = initial;
  detail::CarriedVariables<Carry> carried(carry);
  const Entry& form = xs;
  std::optional<Result> last;
  const auto advance = [&](TensorSpan entries) {
    auto [next, y] = step(std::as_const(carry), detail::with_tensors(form, entries));
    carry = std::move(next);
    return detail::tensors_in(last.emplace(std::move(y)));
  };
  const Tensors stacks = detail::run_scan("scan", carried, detail::tensors_in(form), advance, options, site);
  return std::pair<Carry, Result>(std::move(carry), detail::with_tensors(std::move(*last), stacks));
}

/// `each(x)` for each entry x of the first axis of `xs`, stacked along a new first axis.
template <typename Each, typename Sequences>
[[nodiscard]] auto map(Each each, const Sequences& xs, const CallSite& site = {}) {
  using Entry = detail::Traced<Sequences>;
  using Result = detail::Traced<decltype(detail::call_with(each, std::declval<const Entry&>()))>;
  static_assert(detail::is_stackable<Entry> && detail::is_stackable<Result>,
                "map takes and stacks tensors, not a TensorArray");
  detail::CarriedVariables<> nothing;
  const Entry& form = xs;
  std::optional<Result> last;
  const auto advance = [&](TensorSpan entries) {
    return detail::tensors_in(last.emplace(detail::call_with(each, detail::with_tensors(form, entries))));
  };
  const Tensors stacks = detail::run_scan("map", nothing, detail::tensors_in(form), advance, {}, site);
  return detail::with_tensors(std::move(*last), stacks);
}

}  // namespace tinyml
