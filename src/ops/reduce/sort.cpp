// The ops that work through a whole axis in order: sorting and running sums.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "ops/axis_rules.hpp"
#include "ops/recognize.hpp"
#include "ops/shape/rearrange.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

/// An integer that orders as `value` does, with NaN above all numbers and both zeros equal.
template <typename T>
std::int64_t sort_key(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return std::numeric_limits<std::int64_t>::max();
    const std::int64_t magnitude = std::bit_cast<std::int64_t>(std::abs(static_cast<double>(value)));
    return value < 0 ? -magnitude : magnitude;
  } else {
    return value;
  }
}

using SortEntry = std::pair<std::int64_t, std::int32_t>;

/// A stable sort by key, a byte at a time, of the bytes in which the keys differ. `spare` is as long as `entries`.
/// Returns the one that has the result.
SortEntry* radix_sorted(SortEntry* entries, SortEntry* spare, std::int64_t count) {
  const std::span all(entries, static_cast<std::size_t>(count));
  const auto least = static_cast<std::uint64_t>(std::ranges::min(all, {}, &SortEntry::first).first);
  const auto distance = [least](const SortEntry& entry) { return static_cast<std::uint64_t>(entry.first) - least; };
  std::uint64_t varying = 0;
  for (const SortEntry& entry : all) varying |= distance(entry);
  for (int shift = std::countr_zero(varying); shift < 64 && varying >> shift != 0; shift += 8) {
    std::array<std::int32_t, 256> places{};
    for (std::int64_t i = 0; i < count; ++i) ++places[distance(entries[i]) >> shift & 255];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0);
    for (std::int64_t i = 0; i < count; ++i) spare[places[distance(entries[i]) >> shift & 255]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

struct ArgSortOp : detail::WithoutArithmetic {
  static constexpr OpTraits traits{.no_gradient = true};
  int axis;
  std::optional<std::int64_t> top;  ///< If set, only so many of the largest, largest first.

  std::string_view name() const { return top ? "TopKIndices" : "ArgSort"; }
  Config attributes() const { return Config::object({{"axis", axis}, {"k", top ? Config(*top) : Config()}}); }
  TensorSpec infer(SpecSpan inputs) const {
    const Shape& shape = inputs[0].shape;
    if (shape[axis] > std::numeric_limits<std::int32_t>::max()) {
      throw ShapeError("argsort: axis {} of {} is too long for an int32 index", axis, shape);
    }
    if (top && *top > shape[axis]) throw ShapeError("top_k: k is {}, but the last axis of {} is shorter", *top, shape);
    return {DType::int32, shape.with(axis, top.value_or(shape[axis]))};
  }
  AxisRules axis_rules(SpecSpan inputs) const { return detail::apart_axes(inputs[0].rank(), {axis}); }
  /// Sorts along the last axis instead.
  Tensors decompose(TensorSpan inputs) const {
    const int last = inputs[0].rank() - 1;
    if (axis == last) return {};
    return {swapaxes(apply(ArgSortOp{{}, last, top}, swapaxes(inputs[0], axis, last)), axis, last)};
  }

  void reference(const KernelCall& call) const {
    const detail::AxisSplit split(call.input().shape(), axis);
    const std::int64_t kept = call.output().shape()[axis];
    std::vector<std::int32_t> order(static_cast<std::size_t>(split.size));
    detail::visit_wide(call.input().dtype(), [&]<typename T>() {
      const xt::xtensor<T, 3> x = detail::load<T>(call.input(), split.outer, split.size, split.inner);
      for (std::int64_t outer = 0; outer < split.outer; ++outer) {
        for (std::int64_t inner = 0; inner < split.inner; ++inner) {
          const auto comes_first = [&](std::int32_t i, std::int32_t j) {
            const T low = x(outer, top ? j : i, inner);
            const T high = x(outer, top ? i : j, inner);
            return low < high || (std::isnan(high) && !std::isnan(low));
          };
          std::iota(order.begin(), order.end(), 0);
          std::stable_sort(order.begin(), order.end(), FunctionRef<bool(std::int32_t, std::int32_t)>(comes_first));
          for (std::int64_t i = 0; i < kept; ++i) {
            call.output().data<std::int32_t>()[(outer * kept + i) * split.inner + inner] = order.data()[i];
          }
        }
      }
    });
  }

  int shards_for(const detail::AxisSplit& x, Workers workers) const {
    return workers.shards_for(20 * static_cast<double>(x.outer * x.size * x.inner), x.outer * x.inner);
  }
  std::int64_t scratch_bytes(SpecSpan inputs, Workers workers) const {
    const detail::AxisSplit x(inputs[0].shape, axis);
    return 2 * x.size * shards_for(x, workers) * static_cast<std::int64_t>(sizeof(SortEntry));
  }
  void run(const KernelCall& call) const {
    const detail::AxisSplit x(call.input().shape(), axis);
    const std::int64_t kept = call.output().shape()[axis];
    const int shards = shards_for(x, call.workers);
    call.workers.run(shards, [&](int shard) {
      SortEntry* const entries = reinterpret_cast<SortEntry*>(call.scratch) + 2 * x.size * shard;
      const IndexRange lines = detail::shard_range(x.outer * x.inner, shard, shards);
      for (std::int64_t line = lines.begin; line < lines.end; ++line) {
        const std::int64_t outer = line / x.inner;
        const std::int64_t inner = line % x.inner;
        visit_dtype(call.input().dtype(), [&]<typename T>() {
          for (std::int32_t i = 0; i < x.size; ++i) {
            const std::int64_t key = sort_key(call.input().data<T>()[(outer * x.size + i) * x.inner + inner]);
            entries[i] = {top ? ~key : key, i};
          }
        });
        const SortEntry* sorted = entries;
        // A heap is the fastest only while few entries get into it.
        if (32 * kept < x.size) {
          std::partial_sort(entries, entries + kept, entries + x.size);
        } else if (kept >= 128) {
          sorted = radix_sorted(entries, entries + x.size, x.size);
        } else {
          std::nth_element(entries, entries + kept, entries + x.size);
          std::sort(entries, entries + kept);
        }
        for (std::int64_t i = 0; i < kept; ++i) {
          call.output().data<std::int32_t>()[(outer * kept + i) * x.inner + inner] = sorted[i].second;
        }
      }
    });
  }
};

struct CumsumOp {
  static constexpr std::string_view name = "Cumsum";
  int axis;
  CumsumOptions options;

  /// Integers wrap around, which is defined only for unsigned ones.
  template <typename T>
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;

  Config attributes() const {
    return Config::object({{"axis", axis}, {"exclusive", options.exclusive}, {"reverse", options.reverse}});
  }
  TensorSpec infer(SpecSpan inputs) const { return {promote(inputs[0].dtype, DType::int32), inputs[0].shape}; }
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[0].size()}; }
  AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules = detail::apart_axes(inputs[0].rank(), {axis});
    if (!options.reverse)
      rules.push_back({.kind = AxisRule::Kind::running, .input_axes = {axis}, .output_axes = {axis}});
    return rules;
  }

  void reference(const KernelCall& call) const {
    const detail::AxisSplit split(call.input().shape(), axis);
    detail::visit_wide(call.input().dtype(), [&]<typename T>() {
      xt::xtensor<T, 3> values = detail::load<T>(call.input(), split.outer, split.size, split.inner);
      for (std::int64_t line = 0; line < split.outer * split.inner; ++line) {
        Total<T> total = 0;
        for (std::int64_t i = 0; i < split.size; ++i) {
          T& value = values(line / split.inner, options.reverse ? split.size - 1 - i : i, line % split.inner);
          const Total<T> before = std::exchange(total, total + static_cast<Total<T>>(value));
          value = static_cast<T>(options.exclusive ? before : total);
        }
      }
      if (call.output().dtype() == DType::int32) {
        for (T& value : values.storage()) value = static_cast<T>(static_cast<std::int32_t>(value));
      }
      detail::store(call.output(), values);
    });
  }

  bool has_kernel(SpecSpan /*inputs*/) const { return true; }
  void run(const KernelCall& call) const {
    const detail::AxisSplit split(call.input().shape(), axis);
    const std::int64_t step = options.reverse ? -split.inner : split.inner;
    call.workers.for_ranges(split.outer * split.inner, 2 * static_cast<double>(split.size), [&](IndexRange lines) {
      visit_dtype(call.input().dtype(), [&]<typename T>() {
        using Result = std::conditional_t<detail::widens_to_int32(dtype_of<T>), std::int32_t, T>;
        const T* x = call.input().data<T>();
        Result* y = call.output().data<Result>();
        for (std::int64_t line = lines.begin; line < lines.end; ++line) {
          const std::int64_t first = line / split.inner * split.size + (options.reverse ? split.size - 1 : 0);
          Total<T> total = 0;
          for (std::int64_t i = 0, at = first * split.inner + line % split.inner; i < split.size; ++i, at += step) {
            const Total<T> before = std::exchange(total, total + static_cast<Total<T>>(x[at]));
            y[at] = static_cast<Result>(options.exclusive ? before : total);
          }
        }
      });
    });
  }
  Tensors vjp(const Backward& backward) const {
    return {cumsum(backward.gradient(), axis, {.exclusive = options.exclusive, .reverse = !options.reverse})};
  }
};

}  // namespace

std::optional<CumsumOptions> detail::cumsum_options_of(const detail::Op& op) {
  const auto* sum = op.as<CumsumOp>();
  return sum == nullptr ? std::nullopt : std::optional(sum->options);
}

Tensor argsort(const Tensor& x, int axis, const CallSite& site) {
  return apply(ArgSortOp{{}, normalize_axis("argsort", axis, x.rank()), std::nullopt}, x, site);
}

Tensor sort(const Tensor& x, int axis, const CallSite& site) {
  return take_along_axis(x, argsort(x, normalize_axis("sort", axis, x.rank()), site.unnamed()), axis, site);
}

TopK top_k(const Tensor& x, std::int64_t k, const CallSite& site) {
  if (k < 0) throw ValueError("top_k: expected a k of 0 or more, got {}", k);
  const Tensor indices = apply(ArgSortOp{{}, normalize_axis("top_k", -1, x.rank()), k}, x, site.unnamed());
  return {take_along_axis(x, indices, -1, site), indices};
}

Tensor cumsum(const Tensor& x, std::optional<int> axis, const CumsumOptions& options, const CallSite& site) {
  if (!axis) return cumsum(flatten(x, 0, -1, site.unnamed()), 0, options, site);
  return apply(CumsumOp{normalize_axis("cumsum", *axis, x.rank()), options}, x, site);
}

}  // namespace tinyml
