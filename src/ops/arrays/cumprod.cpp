// Running products, and the linear recurrence that their gradients of every order are made of.
#include <cstdint>
#include <type_traits>
#include <vector>

#include "ops/axis_rules.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {
namespace {

/// Each entry of `axis` moved so many places towards its end, or its start if negative, with `fill` in those left
/// empty.
Tensor shifted_entries(const Tensor& x, int axis, std::int64_t places, double fill) {
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  widths[static_cast<std::size_t>(axis)] = places > 0 ? PadWidth{places, 0} : PadWidth{0, -places};
  return pad(slice(x, axis, places > 0 ? Slice{.stop = -places} : Slice{.start = -places}), widths,
             {.constant_values = fill});
}

/// Writes `first(i)` at the first entry of each line along `axis`, and `next(i, what the entry before got)` at the
/// others, where `i` counts all elements.
template <typename T, typename First, typename Next>
void scan_lines(const KernelCall& call, int axis, bool reverse, const First& first, const Next& next) {
  const Shape& shape = call.output().shape();
  const std::int64_t size = shape[axis];
  const std::int64_t inner = shape.slice(axis + 1).elements();
  const std::int64_t step = reverse ? -inner : inner;
  T* const y = call.output().data<T>();
  call.workers.for_ranges(shape.slice(0, axis).elements(), static_cast<double>(size * inner), [&](IndexRange blocks) {
    for (std::int64_t block = blocks.begin; block < blocks.end; ++block) {
      std::int64_t at = (block * size + (reverse ? size - 1 : 0)) * inner;
      for (std::int64_t i = at; i < at + inner; ++i) y[i] = first(i);
      if (inner == 1) {
        T state = y[at];
        for (std::int64_t t = 1; t < size; ++t) at += step, y[at] = state = next(at, state);
        continue;
      }
      for (std::int64_t t = 1; t < size; ++t) {
        at += step;
        for (std::int64_t i = at; i < at + inner; ++i) y[i] = next(i, y[i - step]);
      }
    }
  });
}

/// factors, terms -> y[t] = terms[t] + factors[t] * y[t - 1], or with y[t + 1] if it is `reverse`.
struct LinearRecurrence {
  static constexpr std::string_view name = "LinearRecurrence";
  int axis;
  bool reverse;

  [[nodiscard]] Config attributes() const { return Config::object({{"axis", axis}, {"reverse", reverse}}); }
  static TensorSpec infer(SpecSpan inputs) { return inputs[1]; }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {2 * inputs[0].size()}; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const {
    return detail::in_parts(detail::apart_axes(inputs[0].rank(), {axis}, 2));
  }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  template <typename T>
  void compute(const KernelCall& call) const {
    const T* const factors = call.input(0).data<T>();
    const T* const terms = call.input(1).data<T>();
    scan_lines<T>(
        call, axis, reverse, [=](std::int64_t i) { return terms[i]; },
        [=](std::int64_t i, T before) { return terms[i] + factors[i] * before; });
  }
  void run(const KernelCall& call) const {
    call.output().dtype() == DType::float32 ? compute<float>(call) : compute<double>(call);
  }
  void reference(const KernelCall& call) const { run(call); }
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    const int ahead = reverse ? -1 : 1;
    const Tensor of_terms = apply(LinearRecurrence{axis, !reverse},
                                  {shifted_entries(backward.input(0), axis, -ahead, 0), backward.gradient()});
    return {backward.needs(0) ? of_terms * shifted_entries(backward.output(), axis, ahead, 0) : Tensor(), of_terms};
  }
};

struct CumprodOp {
  static constexpr std::string_view name = "Cumprod";
  int axis;

  [[nodiscard]] Config attributes() const { return Config::object({{"axis", axis}}); }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {inputs[0].size()}; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules = detail::in_parts(detail::apart_axes(inputs[0].rank(), {axis}));
    rules.push_back({.kind = AxisRule::Kind::running, .input_axes = {axis}, .output_axes = {axis}});
    return rules;
  }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  template <typename T>
  void compute(const KernelCall& call) const {
    const T* const x = call.input().data<T>();
    scan_lines<T>(
        call, axis, false, [=](std::int64_t i) { return x[i]; },
        [=](std::int64_t i, T before) { return before * x[i]; });
  }
  /// Integers wrap around, which is defined only for unsigned ones.
  void run(const KernelCall& call) const {
    switch (call.output().dtype()) {
      case DType::float32: return compute<float>(call);
      case DType::float64: return compute<double>(call);
      case DType::int64: return compute<std::uint64_t>(call);
      default: return compute<std::uint32_t>(call);
    }
  }
  void reference(const KernelCall& call) const { run(call); }

  /// The product before each element, times the gradients from it on, each weighed by the elements between.
  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    if (backward.input().size() == 0) return {};
    const Tensor later =
        apply(LinearRecurrence{axis, true}, {shifted_entries(backward.input(), axis, -1, 0), backward.gradient()});
    return {shifted_entries(backward.output(), axis, 1, 1) * later};
  }
  /// Each step doubles the number of factors in each entry.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const {
    Tensor products = inputs[0];
    for (std::int64_t held = 1; held < products.dim(axis); held *= 2)
      products *= shifted_entries(products, axis, held, 1);
    return {products};
  }
};

}  // namespace

Tensor cumprod(const Tensor& x, std::optional<int> axis, const CallSite& site) {
  if (!axis) return cumprod(flatten(x, 0, -1, site.unnamed()), 0, site);
  return apply(CumprodOp{normalize_axis("cumprod", *axis, x.rank())},
               cast(x, promote(x.dtype(), DType::int32), site.unnamed()), site);
}

}  // namespace tinyml
