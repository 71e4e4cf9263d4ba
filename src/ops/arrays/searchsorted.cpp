// Binary searches in sorted rows.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ops/axis_rules.hpp"
#include "ops/elementwise/promotion.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {
namespace {

/// Whether `value` goes after `entry`, with NaN above every number.
template <bool Right, typename T>
bool goes_after(T entry, T value) {
  if constexpr (Right) return entry <= value || std::isnan(value);
  return entry < value || (std::isnan(value) && !std::isnan(entry));
}

/// Searches for several values side by side and without branches, so that their reads of memory overlap.
template <bool Right, typename T>
void search_row(const T* sorted, std::int64_t size, const T* values, std::int64_t count, std::int32_t* places) {
  constexpr std::int64_t lanes = 16;
  for (std::int64_t first = 0; first < count; first += lanes) {
    const std::int64_t used = std::min(lanes, count - first);
    std::array<std::int64_t, lanes> low{};
    for (std::int64_t length = size; length > 0;) {
      const std::int64_t half = (length + 1) / 2;
      for (std::int64_t i = 0; i < used; ++i) {
        const T entry = sorted[low.data()[i] + half - 1];
        low.data()[i] +=
            half * static_cast<std::int64_t>(Right ? entry <= values[first + i] : entry < values[first + i]);
      }
      length -= half;
    }
    for (std::int64_t i = 0; i < used; ++i) {
      const T value = values[first + i];
      if (std::isnan(value)) {
        const auto is_before = [&](T entry) { return goes_after<Right>(entry, value); };
        low.data()[i] = std::partition_point(sorted, sorted + size, is_before) - sorted;
      }
      places[first + i] = static_cast<std::int32_t>(low.data()[i]);
    }
  }
}

struct SearchSortedOp {
  static constexpr std::string_view name = "SearchSorted";
  static constexpr OpTraits traits{.no_gradient = true};
  bool right;

  [[nodiscard]] Config attributes() const { return Config::object({{"right", right}}); }
  static TensorSpec infer(SpecSpan inputs) {
    const Shape& sorted = inputs[0].shape;
    const Shape& values = inputs[1].shape;
    if (sorted.empty() || (sorted.rank() > 1 && sorted.slice(0, -1) != values.slice(0, -1))) {
      throw ShapeError("searchsorted: expected a sorted vector, or rows [..., n] with values [..., m]; got {} and {}",
                       sorted, values);
    }
    if (sorted.back() > std::numeric_limits<std::int32_t>::max())
      throw ShapeError("searchsorted: the last axis of {} is too long for an int32 index", sorted);
    return {DType::int32, values};
  }
  static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  static AxisRules axis_rules(SpecSpan inputs) {
    AxisRules rules = detail::apart_axes(inputs[1].rank(), {}, 2);
    for (AxisRule& rule : rules) {
      if (rule.output_axis(0) >= inputs[0].rank() - 1) rule.input_axes[0] = AxisRule::none;
    }
    return detail::in_parts(std::move(rules));
  }

  /// How many values each sorted row has.
  static std::int64_t values_per_row(const KernelCall& call) {
    return call.input(0).spec.rank() == 1 ? call.output().size() : call.output().shape().back();
  }
  void reference(const KernelCall& call) const {
    const std::int64_t size = call.input(0).shape().back();
    const std::int64_t per_row = values_per_row(call);
    visit_dtype(call.input().dtype(), [&]<typename T>() {
      for (std::int64_t i = 0; i < call.output().size(); ++i) {
        const T* const row = call.input(0).data<T>() + i / per_row * size;
        const T value = call.input(1).data<T>()[i];
        const auto is_before = [&](T entry) {
          return right ? goes_after<true>(entry, value) : goes_after<false>(entry, value);
        };
        call.output().data<std::int32_t>()[i] =
            static_cast<std::int32_t>(std::partition_point(row, row + size, is_before) - row);
      }
    });
  }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void run(const KernelCall& call) const {
    const std::int64_t size = call.input(0).shape().back();
    const std::int64_t per_row = values_per_row(call);
    call.workers.for_ranges(call.output().size(), 10, [&](IndexRange part) {
      visit_dtype(call.input().dtype(), [&]<typename T>() {
        const auto search = right ? search_row<true, T> : search_row<false, T>;
        for (std::int64_t first = part.begin; first < part.end;) {
          const std::int64_t row = first / per_row;
          const std::int64_t end = std::min((row + 1) * per_row, part.end);
          search(call.input(0).data<T>() + row * size, size, call.input(1).data<T>() + first, end - first,
                 call.output().data<std::int32_t>() + first);
          first = end;
        }
      });
    });
  }

  /// Compares each value with all entries.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const {
    const DType dtype = promote(inputs[0].dtype(), DType::int32);
    const Tensor entries = cast(inputs[0].rank() == 1 ? inputs[0] : expand_dims(inputs[0], -2), dtype);
    const Tensor values = cast(expand_dims(inputs[1], -1), dtype);
    Tensor is_before = right ? entries <= values : entries < values;
    if (is_floating(dtype)) is_before = is_before || (right ? isnan(values) : isnan(values) && !isnan(entries));
    return {sum(cast(is_before, DType::int32), -1)};
  }
};

}  // namespace

Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchSortedOptions& options,
                    const CallSite& site) {
  const CallSite step = site.unnamed();
  DType dtype = detail::common_dtype(sorted, values);
  // float32 would round large integers, such as times, and so put them on the wrong side.
  const bool has_integers =
      is_integer(sorted.dtype()) || (!values.is_number() && is_integer(values.promoted_with(DType::boolean)));
  if (is_floating(dtype) && has_integers) dtype = DType::float64;
  return apply(SearchSortedOp{options.right}, {cast(sorted, dtype, step), values.as(dtype, step)}, site);
}

}  // namespace tinyml
