// The op interface: how to define an op, in the library or outside it. `apply.hpp` calls one.
//
// An op is a copyable struct whose data members are its attributes. It must have:
//
//   static constexpr std::string_view name;            // or: std::string_view name() const
//   TensorSpec infer(SpecSpan inputs) const;              // or SpecList, for several outputs; throws for bad inputs
//   void reference(const KernelCall& call) const;      // obviously right, for every dtype that `infer` takes
//
// and it may have:
//
//   static constexpr OpTraits traits;                  // or: OpTraits traits() const
//   Config attributes() const;                         // the data members, for profiles and exports
//   Cost cost(SpecSpan inputs, SpecSpan outputs) const;      // without it, the profiler flags the node
//   Tensors vjp(const Backward& backward) const;       // a gradient for each input, made of ops
//   Tensors decompose(TensorSpan inputs) const;        // the outputs from simpler ops; empty if there is no way
//   void run(const KernelCall& call) const;            // a tuned kernel, which must not allocate
//   bool has_kernel(SpecSpan inputs) const;               // when `run` applies; by default, if input 0 is float32
//   std::int64_t scratch_bytes(SpecSpan inputs, Workers workers) const;   // memory that `run` needs
//   bool can_overwrite(std::size_t input) const;       // whether `run` is right when an output is that input's memory
//   std::optional<Layout> view(const TensorView& input) const;         // the output as a view of input 0
//   AxisRules axis_rules(SpecSpan inputs) const;       // which entries of its inputs each output depends on
//   BatchSplits batch_splits(SpecSpan inputs) const;      // short for the rules of a batch that `run` takes in parts
//   bool operator==(const Op& other) const;            // lets a graph merge calls, if the members are not plain bytes
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "tinyml/core/axis_rule.hpp"
#include "tinyml/core/config.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml {

using SpecSpan = std::span<const TensorSpec>;
using SpecList = detail::PooledVector<TensorSpec>;

struct OpTraits {
  /// `run` takes inputs with any strides. Otherwise, and always for `reference`, they are contiguous.
  bool strided_inputs = false;
  /// The result is not a function of the inputs, so a graph runs the op each time.
  bool stateful = false;
  /// Running it can throw because of the values, as for an index out of range. A graph then changes no variable.
  bool checks_values = false;
  /// Gradients stop here, as at a comparison. Any other op without a `vjp` is an error to differentiate.
  bool no_gradient = false;
};

/// The work of one execution.
struct Cost {
  std::int64_t float_ops = 0;  ///< A multiply-add counts as two.
};

/// Where a view's elements are, relative to its input's first element. Both count elements.
struct Layout {
  std::int64_t offset = 0;
  Strides strides{};
};

/// A way to run an op on one part of a batch at a time, which lets a graph take that part through many ops while it is
/// in the cache. Given parts of the cut inputs, `run` must give the same part of the first axis of each output.
struct BatchSplit {
  static constexpr int whole = AxisRule::none;

  std::vector<int> input_axes{};              ///< The axis at which each input is cut. Inputs left out stay `whole`.
  std::vector<std::size_t> summed_outputs{};  ///< These outputs are not cut: they are the sum of all parts' results.
};
using BatchSplits = std::vector<BatchSplit>;

/// One execution. It is skipped when all outputs are empty, but an input may be empty.
struct KernelCall {
  std::span<const TensorView> inputs{};
  std::span<const OutputView> outputs{};
  std::byte* scratch = nullptr;  ///< `scratch_bytes` uninitialized bytes, aligned to 64; null for `reference`.
  Workers workers{};

  [[nodiscard]] const TensorView& input(std::size_t index = 0) const { return inputs[index]; }
  [[nodiscard]] const OutputView& output(std::size_t index = 0) const { return outputs[index]; }
};

/// What an op's `vjp` gets. It returns one tensor for each input, or fewer; a missing or undefined one means no
/// gradient. One that has a broadcast of its input's shape is summed back to that shape.
struct Backward {
  TensorSpan inputs{};
  TensorSpan outputs{};
  TensorSpan gradients{};                  ///< Of the outputs; zeros for one that the target does not use.
  std::span<const std::uint8_t> needed{};  ///< Non-zero for each input whose gradient is wanted.

  [[nodiscard]] const Tensor& input(std::size_t index = 0) const { return inputs[index]; }
  [[nodiscard]] const Tensor& output(std::size_t index = 0) const { return outputs[index]; }
  [[nodiscard]] const Tensor& gradient(std::size_t index = 0) const { return gradients[index]; }
  [[nodiscard]] bool needs(std::size_t index) const { return needed[index] != 0; }
};

namespace detail {

/// Any op struct behind one interface, as graphs and tapes hold it.
class Op {
 public:
  Op() = default;
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;
  virtual ~Op() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual OpTraits traits() const = 0;
  [[nodiscard]] virtual Config attributes() const = 0;
  [[nodiscard]] virtual SpecList infer(SpecSpan inputs) const = 0;
  [[nodiscard]] virtual std::optional<Cost> cost(SpecSpan inputs, SpecSpan outputs) const = 0;
  [[nodiscard]] virtual Tensors vjp(const Backward& backward) const = 0;
  /// Empty if the op has no decomposition for these inputs.
  [[nodiscard]] virtual Tensors decompose(TensorSpan inputs) const = 0;
  virtual void reference(const KernelCall& call) const = 0;
  virtual void run(const KernelCall& call) const = 0;
  [[nodiscard]] virtual bool has_kernel(SpecSpan inputs) const = 0;
  [[nodiscard]] virtual std::int64_t scratch_bytes(SpecSpan inputs, Workers workers) const = 0;
  [[nodiscard]] virtual bool can_overwrite(std::size_t input) const = 0;
  [[nodiscard]] virtual std::optional<Layout> view(const TensorView& input) const = 0;
  [[nodiscard]] virtual AxisRules axis_rules(SpecSpan inputs) const = 0;
  /// Whether `other` is provably this op: of its type, and the same object, equal by the struct's `==`, or without one,
  /// equal in its plain bytes. Pointers are compared, not followed.
  [[nodiscard]] virtual bool same_as(const Op& other) const = 0;
  /// Whether it is one of the library's, whose attributes say all that they compute.
  [[nodiscard]] virtual bool is_builtin() const = 0;
  /// Whether it provably holds no pointer, so that nothing outside it can change its results.
  [[nodiscard]] virtual bool is_self_contained() const = 0;
  [[nodiscard]] virtual std::shared_ptr<const Op> clone() const = 0;
  /// A hash of the op's type and data members, by which a recording knows it again; 0 if they are not plain bytes.
  [[nodiscard]] virtual std::uint64_t fingerprint() const { return 0; }
  /// A hash of the op struct's type, by which a back end looks up its kernel.
  [[nodiscard]] virtual std::size_t type_hash() const = 0;

  /// The op struct, or null if it is of another type.
  template <typename Definition>
  [[nodiscard]] const Definition* as() const {
    return static_cast<const Definition*>(definition(typeid(Definition)));
  }

 private:
  [[nodiscard]] virtual const void* definition(const std::type_info& type) const = 0;
};

}  // namespace detail
}  // namespace tinyml
