// `function(f)`: runs an ordinary C++ function on tensors as one optimized graph.
#pragma once
#include <memory>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/graph/detail/structure.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml {

namespace detail {

using Lengths = PooledVector<std::size_t>;

/// The graphs of one C++ callable, for all the forms in which it is called.
class Overloads {
 public:
  /// The form of a call: the C++ types of the arguments, and the length of each vector among them.
  struct Form {
    const std::type_info* types;
    std::span<const std::size_t> lengths;
  };
  struct Results {
    GraphFunction::Results tensors;
    Lengths lengths;
  };
  /// Calls the callable on flat inputs; gives flat outputs and the length of each vector among the results.
  using Body = FunctionRef<Tensors(TensorSpan inputs, Lengths& lengths)>;

  explicit Overloads(const FunctionOptions& options);

  /// `outputs` is null for all.
  [[nodiscard]] Results run(const Form& form, Body body, TensorSpan inputs, const std::vector<int>* outputs) const;
  [[nodiscard]] std::int64_t trace_count() const;

 private:
  std::shared_ptr<GraphCache> cache_;
};

}  // namespace detail

/// What `function` returns: a shared handle that is called like the callable itself. `GraphFunction` has the rules.
template <typename Callable>
class Function {
 public:
  /// Some of a function's outputs; see `only`.
  class Selection {
   public:
    template <typename... Arguments>
    [[nodiscard]] Tensors operator()(const Arguments&... arguments) const {
      return TensorSpan(function_.run(&outputs_, arguments...).tensors).to_vector();
    }

   private:
    friend class Function;
    Selection(Function whole, std::vector<int> outputs) : function_(std::move(whole)), outputs_(std::move(outputs)) {}

    Function function_;
    std::vector<int> outputs_;
  };

  explicit Function(Callable callable, const FunctionOptions& options = {})
      : callable_(std::make_shared<Callable>(std::move(callable))), overloads_(options) {}

  /// Arguments and results are Tensor, Tensors, or pairs, tuples and arrays of them; the result may also be void.
  template <typename... Arguments>
  auto operator()(const Arguments&... arguments) const {
    using Result = ResultOf<Arguments...>;
    [[maybe_unused]] const detail::Overloads::Results results = run(nullptr, arguments...);
    if constexpr (!std::is_void_v<Result>) {
      return detail::Unflattener(results.tensors, results.lengths).next<detail::Traced<Result>>();
    }
  }

  /// A callable that returns just these outputs, numbered as they come in the result, and runs only what they need.
  [[nodiscard]] Selection only(std::vector<int> outputs) const { return {*this, std::move(outputs)}; }

  /// How many times the callable has been traced.
  [[nodiscard]] std::int64_t trace_count() const { return overloads_.trace_count(); }

 private:
  template <typename... Arguments>
  using ResultOf = std::remove_cvref_t<std::invoke_result_t<Callable&, const detail::Traced<Arguments>&...>>;

  template <typename... Arguments>
  detail::Overloads::Results run(const std::vector<int>* outputs, const Arguments&... arguments) const {
    using Inputs = std::tuple<detail::Traced<Arguments>...>;
    GraphFunction::Results inputs;
    detail::Lengths lengths;
    (detail::flatten_into(arguments, inputs, lengths), ...);
    const auto body = [&](TensorSpan flat_inputs, [[maybe_unused]] detail::Lengths& result_lengths) {
      const Inputs traced = detail::Unflattener(flat_inputs, lengths).next<Inputs>();
      Tensors flat;
      if constexpr (std::is_void_v<ResultOf<Arguments...>>) {
        std::apply(*callable_, traced);
      } else {
        detail::flatten_into(std::apply(*callable_, traced), flat, result_lengths);
      }
      return flat;
    };
    return overloads_.run({&typeid(Inputs), lengths}, body, inputs, outputs);
  }

  std::shared_ptr<Callable> callable_;
  detail::Overloads overloads_;
};

/// Compiles `callable`: it is traced once for each signature, and later calls run the graph.
///
///     const auto step = function([&](const Tensor& x) { return relu(matmul(x, weights)); });
///     const Tensor y = step(x);
template <typename Callable>
[[nodiscard]] Function<Callable> function(Callable callable, const FunctionOptions& options = {}) {
  return Function<Callable>(std::move(callable), options);
}

}  // namespace tinyml
