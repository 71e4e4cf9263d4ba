// The median, by selection.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/strided.hpp"
#include "ops/axis_rules.hpp"
#include "ops/elementwise/promotion.hpp"
#include "ops/shape/counted_entries.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {
namespace {

/// Moves the values that pass `test` to the front, and counts them. It has no branch to mispredict.
template <typename T, typename Test>
std::int64_t move_to_front(T* values, std::int64_t count, const Test& test) {
  std::int64_t passed = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const T value = values[i];
    values[i] = values[passed];
    values[passed] = value;
    passed += test(value) ? 1 : 0;
  }
  return passed;
}

/// As `std::nth_element`, which it leaves the last few values to, and all of them if its pivots keep being poor.
template <typename T>
void select_nth(T* values, std::int64_t count, std::int64_t n) {
  for (auto rounds = 2 * std::bit_width(static_cast<std::uint64_t>(count)); count > 4 && rounds > 0; --rounds) {
    const auto [low, high] = std::minmax(values[count / 4], values[count - 1 - count / 4]);
    const T pivot = std::clamp(values[count / 2], low, high);
    std::int64_t cut = move_to_front(values, count, [&](T value) { return value < pivot; });
    if (cut == 0) {
      cut = move_to_front(values, count, [&](T value) { return value <= pivot; });
      if (n < cut) return;
    }
    if (n < cut) {
      count = cut;
    } else {
      values += cut;
      count -= cut;
      n -= cut;
    }
  }
  std::nth_element(values, values + n, values + count);
}

/// `work` has room for `count` values.
template <typename T>
double median_of_row(const T* row, std::int64_t count, T* work) {
  bool has_nan = count == 0;
  for (std::int64_t i = 0; i < count; ++i) {
    work[i] = row[i];
    has_nan |= std::isnan(row[i]);
  }
  if (has_nan) return std::numeric_limits<double>::quiet_NaN();
  select_nth(work, count, count / 2);
  const T high = work[count / 2];
  T low = count % 2 == 0 ? work[0] : high;
  for (std::int64_t i = 1; count % 2 == 0 && i < count / 2; ++i) low = std::max(low, work[i]);
  return std::midpoint(static_cast<double>(low), static_cast<double>(high));
}

/// Along the last axis.
struct MedianOp {
  static constexpr std::string_view name = "Median";

  static TensorSpec infer(SpecSpan inputs) {
    return {detail::real_dtype(inputs[0].dtype), inputs[0].shape.slice(0, -1)};
  }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {inputs[0].size()}; }
  static AxisRules axis_rules(SpecSpan inputs) { return detail::in_parts(detail::apart_axes(inputs[0].rank() - 1)); }

  static void store(const OutputView& output, std::int64_t row, double value) {
    if (output.dtype() == DType::float64) {
      output.data<double>()[row] = value;
    } else {
      output.data<float>()[row] = static_cast<float>(value);
    }
  }
  static void reference(const KernelCall& call) {
    const std::int64_t count = call.input().shape().back();
    std::vector<double> values(static_cast<std::size_t>(call.input().size()));
    detail::copy_elements(call.input(), DType::float64, values.data());
    for (std::int64_t row = 0; row < call.output().size(); ++row) {
      double* const first = values.data() + row * count;
      const bool has_nan = count == 0 || std::any_of(first, first + count, [](double v) { return std::isnan(v); });
      if (!has_nan) std::sort(first, first + count);
      store(
          call.output(), row,
          has_nan ? std::numeric_limits<double>::quiet_NaN() : std::midpoint(first[(count - 1) / 2], first[count / 2]));
    }
  }

  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static int shards_for(const Shape& x, Workers workers) {
    return workers.shards_for(3 * static_cast<double>(x.elements()), x.slice(0, -1).elements());
  }
  static std::int64_t scratch_bytes(SpecSpan inputs, Workers workers) {
    return shards_for(inputs[0].shape, workers) * inputs[0].shape.back() * size_of(inputs[0].dtype);
  }
  static void run(const KernelCall& call) {
    const std::int64_t count = call.input().shape().back();
    const int shards = shards_for(call.input().shape(), call.workers);
    call.workers.run(shards, [&](int shard) {
      const IndexRange rows = detail::shard_range(call.output().size(), shard, shards);
      visit_dtype(call.input().dtype(), [&]<typename T>() {
        using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
        Stored* const work = reinterpret_cast<Stored*>(call.scratch) + shard * count;
        for (std::int64_t row = rows.begin; row < rows.end; ++row)
          store(call.output(), row, median_of_row(call.input().data<Stored>() + row * count, count, work));
      });
    });
  }

  /// The nearest elements on each side of the median get half each.
  static Tensors vjp(const Backward& backward) {
    const Tensor& x = backward.input();
    if (x.size() == 0) return {};
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const Tensor middle = expand_dims(backward.output(), -1);
    const auto shares_of = [&](const Tensor& nearest) {
      const Tensor chosen = cast(x == nearest, x.dtype());
      return chosen / (2 * sum(chosen, -1, {.keepdims = true}));
    };
    const Tensor below = shares_of(max(where(x <= middle, x, -infinity), -1, {.keepdims = true}));
    const Tensor above = shares_of(min(where(x >= middle, x, infinity), -1, {.keepdims = true}));
    return {expand_dims(backward.gradient(), -1) * (below + above)};
  }

  /// A sort, of which ops find the middle, so that an export is right for any length.
  static Tensors decompose(TensorSpan inputs) {
    if (inputs[0].size() == 0) return {};
    const Tensor x = detail::as_real(inputs[0], {});
    const Tensor places = detail::counted_entries(x, x.rank() - 1);
    const Tensor is_middle = abs(2 * places - max(places) - 1) <= 1;
    const Tensor middle = sum(where(is_middle, sort(x) / sum(cast(is_middle, x.dtype())), 0), -1);
    return {middle + sum(where(isnan(x), x, 0), -1)};
  }
};

}  // namespace

Tensor median(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  const CallSite step = site.unnamed();
  Axes reduced = axes.empty() ? detail::axis_range(0, x.rank()) : detail::normalize_axes("median", axes, x.rank());
  std::sort(reduced.begin(), reduced.end());
  const Axes last = detail::axis_range(x.rank() - reduced.rank(), x.rank());
  Tensor rows = reduced == last ? x : moveaxis(x, reduced, last, step);
  if (reduced.rank() != 1) rows = flatten(rows, x.rank() - reduced.rank(), -1, step);
  const Tensor middles = apply(MedianOp{}, rows, site);
  return options.keepdims && !reduced.empty() ? expand_dims(middles, reduced, step) : middles;
}

}  // namespace tinyml
