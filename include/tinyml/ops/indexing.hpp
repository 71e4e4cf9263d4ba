// Ops that pick, place and order elements by index.
//
// Indices are tensors of an integer dtype; any other throws TypeError. A negative one counts from the end, and one out
// of range throws IndexError. Indices that an op returns are int32.
#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "tinyml/ops/shape.hpp"
#include "tinyml/ops/subscript.hpp"

namespace tinyml {

/// The entries of one axis at `indices`: x [a..., n, b...], indices [i...] -> [a..., i..., b...]. Without an axis, `x`
/// is flattened first.
[[nodiscard]] Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {},
                          const CallSite& site = {});
/// One entry of an axis, as a view without that axis: `take(x, -1, 1)` is x[:, -1].
[[nodiscard]] Tensor take(const Tensor& x, std::int64_t index, int axis, const CallSite& site = {});

/// Picks along `axis` with an index for each element: result[i, j] = x[i, indices[i, j]] for axis 1. Both have the same
/// rank, and their other axes broadcast.
[[nodiscard]] Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1, const CallSite& site = {});

/// Looks up rows: table [vocab, dim], ids [...] -> [..., dim]. Throws IndexError for an id outside [0, vocab).
[[nodiscard]] Tensor embedding(const Tensor& table, const Tensor& ids, const CallSite& site = {});

/// `x` with `updates` added to the entries that `take(x, indices, axis)` reads; `updates` broadcasts to the shape of
/// that result. Repeated indices add up, in order.
[[nodiscard]] Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = 0,
                                 const CallSite& site = {});

/// `x` with those entries replaced by `updates`. Of repeated indices, the last one counts.
[[nodiscard]] Tensor scatter_update(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = 0,
                                    const CallSite& site = {});

/// `length` entries of one axis, from `start` on. That is a tensor of one integer, so it can change without a new
/// trace. Throws IndexError if the entries reach past the end.
[[nodiscard]] Tensor dynamic_slice(const Tensor& x, const Tensor& start, std::int64_t length, int axis = 0,
                                   const CallSite& site = {});
/// `x` with the entries of one axis from `start` on replaced by `updates`, which has as many axes, and
/// broadcasts along the others. Throws as the above.
[[nodiscard]] Tensor dynamic_update_slice(const Tensor& x, const Tensor& start, const Tensor& updates, int axis = 0,
                                          const CallSite& site = {});

/// `x` with the part that `slice(x, slices)` reads replaced by `updates`, which broadcasts to it.
[[nodiscard]] Tensor slice_update(const Tensor& x, const std::vector<Slice>& slices, const Tensor& updates,
                                  const CallSite& site = {});

struct OneHotOptions {
  int axis = -1;  ///< Where the new axis is in the result.
  DType dtype = DType::float32;
};

/// ids [...] -> [..., num_classes], with a 1 at each id. As in Keras, an id outside [0, num_classes) gives all zeros.
[[nodiscard]] Tensor one_hot(const Tensor& ids, std::int64_t num_classes, const OneHotOptions& options = {},
                             const CallSite& site = {});

/// Ascending along `axis`, with NaN last.
[[nodiscard]] Tensor sort(const Tensor& x, int axis = -1, const CallSite& site = {});
/// The indices that sort `x`; equal elements keep their order.
[[nodiscard]] Tensor argsort(const Tensor& x, int axis = -1, const CallSite& site = {});

struct TopK {
  Tensor values{};
  Tensor indices{};
};

/// The `k` largest along the last axis, largest first: [..., n] -> [..., k]. Of equal elements, the first comes first.
[[nodiscard]] TopK top_k(const Tensor& x, std::int64_t k, const CallSite& site = {});

struct CumsumOptions {
  bool exclusive = false;  ///< Each sum leaves its own element out.
  bool reverse = false;    ///< The sums start at the end.
};

/// Running sums along `axis`. Without an axis, `x` is flattened first. bool and uint8 give int32.
[[nodiscard]] Tensor cumsum(const Tensor& x, std::optional<int> axis = {}, const CumsumOptions& options = {},
                            const CallSite& site = {});

/// Running products, with the axes and dtypes of `cumsum`. Its gradients divide by nothing, so they are right at zeros.
[[nodiscard]] Tensor cumprod(const Tensor& x, std::optional<int> axis = {}, const CallSite& site = {});

struct SearchSortedOptions {
  bool right = false;  ///< NumPy's `side="right"`: a value goes after the entries that equal it, and not before them.
};

/// For each of `values`, the index at which it would be put into `sorted` to keep that in the order of `sort`. A vector
/// `sorted` takes values of any shape. Otherwise each row has its own: [..., n], [..., m] -> [..., m].
[[nodiscard]] Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchSortedOptions& options = {},
                                  const CallSite& site = {});

// The shapes that the next three give depend on the elements of `x`, so they throw TraceError for a traced one.

/// The indices of the elements that are not zero, in row-major order: one vector for each axis.
[[nodiscard]] Tensors nonzero(const Tensor& x);
/// The same as rows, [count, rank], which is what PyTorch's `nonzero` gives.
[[nodiscard]] Tensor argwhere(const Tensor& x);
/// The same in the flattened tensor: [count].
[[nodiscard]] Tensor flatnonzero(const Tensor& x);

}  // namespace tinyml
