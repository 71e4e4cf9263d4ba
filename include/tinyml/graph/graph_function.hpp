// GraphFunction: traces a function on lists of tensors into optimized graphs, and runs them.
// `function.hpp` wraps it for ordinary C++ signatures.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tinyml/core/record.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// The graph passes. Each can be turned off; results then differ only by rounding.
struct Passes {
  bool dead_code = true;              ///< Drops nodes that neither a requested output nor an assignment needs.
  bool epilogues = true;              ///< Applies a bias, a residual or a clamp inside the product or convolution.
  bool elementwise_fusion = true;     ///< Runs a chain of elementwise ops in one sweep over memory.
  bool weight_packing = true;         ///< Lays out weights for their kernel ahead, again whenever they are assigned.
  bool batch_norm_folding = true;     ///< Folds inference batch normalization into the weights before it.
  bool common_subexpressions = true;  ///< Computes once what several nodes compute from the same inputs.
  bool constant_folding = true;       ///< Precomputes what depends only on constants, or on weights until they change.
  bool loop_hoisting = true;          ///< Moves what is the same in every step out of a loop.
  bool loop_batching = true;          ///< Replaces a small product in each step of a loop with one for all steps.
  bool loop_threading = true;         ///< Has each thread run all steps of a loop for its own rows of the batch.
  bool batch_tiling = true;           ///< Takes the batch through many ops a tile at a time.

  /// Every node runs as it was traced, so each has its own time and bytes in a profile.
  [[nodiscard]] static constexpr Passes unfused() {
    return {.epilogues = false,
            .elementwise_fusion = false,
            .batch_norm_folding = false,
            .common_subexpressions = false,
            .constant_folding = false,
            .loop_hoisting = false,
            .loop_batching = false,
            .loop_threading = false,
            .batch_tiling = false};
  }
};

struct FunctionOptions {
  Passes passes{};
  /// How many graphs are kept, one for each signature and choice of outputs. The least recently used one goes first.
  std::int64_t cache_size = 16;
};

namespace detail {
class GraphCache;
}

/// A shared handle. The body is called once for each signature (the dtypes and shapes of the inputs), on tensors that
/// have no values. Whatever else it does on the host happens only then, and the tensors that it captures become
/// constants; variables are read and assigned on every run. It is traced again when a variable or a layer that it
/// uses is frozen, thawed or otherwise changed. Any number of threads may call it, unless it assigns.
///
/// Called under a gradient tape or while another function is traced, the body is simply called in place.
class GraphFunction {
 public:
  using Body = std::function<Tensors(TensorSpan inputs)>;
  /// A vector of tensors that takes nothing from the heap. It converts to Tensors and to TensorSpan.
  struct Results : detail::PooledVector<Tensor> {
    using vector::vector;
    operator Tensors() const { return {begin(), end()}; }
  };

  GraphFunction() = default;
  explicit GraphFunction(Body body, const FunctionOptions& options = {});

  [[nodiscard]] bool defined() const { return cache_ != nullptr; }

  /// Runs the graph for these inputs. The body may return undefined tensors, which stay so. A warm call takes nothing
  /// from the heap, as long as each op has a tuned kernel. If an op rejects a value, no variable is changed.
  [[nodiscard]] Results run(TensorSpan inputs) const;
  /// Returns the chosen outputs, in that order, and runs only what they and the assignments need. Throws IndexError.
  [[nodiscard]] Results run(TensorSpan inputs, std::span<const int> outputs) const;

  /// The nodes of the graph for such inputs, as traced, without running it.
  [[nodiscard]] std::vector<std::shared_ptr<const NodeInfo>> nodes(std::span<const TensorSpec> inputs) const;

  /// How many times the body has been traced.
  [[nodiscard]] std::int64_t trace_count() const;

 private:
  [[nodiscard]] detail::GraphCache& cache() const;

  std::shared_ptr<detail::GraphCache> cache_;
};

namespace detail {
/// Traces `body` and throws the graph away: its results have dtypes, shapes and annotations but no values, nothing is
/// computed, and no variable is assigned. For shape inference.
[[nodiscard]] Tensors trace_shapes(const GraphFunction::Body& body, std::span<const TensorSpec> inputs);
}  // namespace detail

}  // namespace tinyml
