// Draws classes from logits, as a decoder draws its next token.
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "ops/axis_rules.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml {
namespace {

/// logits [..., classes], fractions [...] -> the class in whose share of the probability each fraction lies.
struct SampleOp {
  static constexpr std::string_view name = "Sample";
  static constexpr OpTraits traits{.checks_values = true, .no_gradient = true};
  double temperature;
  std::int64_t top_k;
  double top_p;

  struct Candidate {
    double value;  ///< Its logit, and later its weight.
    std::int32_t index;
  };
  using Candidates = std::span<Candidate>;

  [[nodiscard]] Config attributes() const {
    return Config::object({{"temperature", temperature}, {"top_k", top_k}, {"top_p", top_p}});
  }
  static TensorSpec infer(SpecSpan inputs) { return {DType::int32, inputs[1].shape}; }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {5 * inputs[0].size()}; }
  static AxisRules axis_rules(SpecSpan inputs) { return detail::apart_axes(inputs[1].rank(), {}, 2); }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static std::int64_t scratch_bytes(SpecSpan inputs, Workers /*workers*/) {
    return inputs[0].shape.back() * std::int64_t{sizeof(Candidate)};
  }

  static bool is_likelier(const Candidate& a, const Candidate& b) {
    return a.value > b.value || (a.value == b.value && a.index < b.index);
  }

  static double total_of(Candidates candidates) {
    double total = 0;
    for (const Candidate& each : candidates) total += each.value;
    return total;
  }

  [[nodiscard]] Candidates nucleus_of(Candidates all) const {
    const double total = total_of(all);
    // Classes this unlikely cannot make up the rest even together, so they need no sorting.
    const double negligible = (1 - top_p) * total / static_cast<double>(all.size());
    const auto end = std::partition(all.begin(), all.end(), [&](const Candidate& c) { return c.value >= negligible; });
    std::sort(all.begin(), end, is_likelier);
    auto kept = all.begin() + 1;
    for (double sum = all.front().value; kept < end && sum < top_p * total; ++kept) sum += kept->value;
    return {all.begin(), kept};
  }

  [[nodiscard]] std::int32_t pick(Candidates candidates, double fraction) const {
    const Candidate best = *std::ranges::min_element(candidates, is_likelier);
    if (!std::isfinite(best.value) ||
        std::ranges::any_of(candidates, [](const Candidate& c) { return std::isnan(c.value); }))
      throw ValueError("sample: a row of the logits has NaN, plus infinity, or no finite number");
    if (temperature == 0) return best.index;
    if (top_k < std::ssize(candidates)) {
      std::partial_sort(candidates.begin(), candidates.begin() + top_k, candidates.end(), is_likelier);
      candidates = candidates.first(static_cast<std::size_t>(top_k));
    }
    for (Candidate& each : candidates) each.value = std::exp((each.value - best.value) / temperature);
    if (top_p < 1) candidates = nucleus_of(candidates);
    double left = fraction * total_of(candidates);
    for (const Candidate& each : candidates) {
      left -= each.value;
      if (left < 0) return each.index;
    }
    return best.index;
  }

  void pick_all(const KernelCall& call, Candidate* memory) const {
    const std::int64_t classes = call.input().shape().back();
    for (std::int64_t row = 0; row < call.output().size(); ++row) {
      visit_dtype(call.input().dtype(), [&]<typename T>() {
        const T* const logits = call.input().data<T>() + row * classes;
        for (std::int32_t i = 0; i < classes; ++i) memory[i] = {static_cast<double>(logits[i]), i};
      });
      call.output().data<std::int32_t>()[row] =
          pick({memory, static_cast<std::size_t>(classes)}, call.input(1).data<float>()[row]);
    }
  }
  void run(const KernelCall& call) const { pick_all(call, reinterpret_cast<Candidate*>(call.scratch)); }
  void reference(const KernelCall& call) const {
    std::vector<Candidate> memory(static_cast<std::size_t>(call.input().shape().back()));
    pick_all(call, memory.data());
  }
};

}  // namespace

Tensor random::sample(const Tensor& logits, const SampleOptions& options, const CallSite& site) {
  if (!is_floating(logits.dtype())) throw TypeError("sample: expected floating logits, got {}", logits.spec());
  if (logits.rank() == 0 || logits.dim(-1) < 1 || logits.dim(-1) > std::numeric_limits<std::int32_t>::max())
    throw ShapeError("sample: expected logits [..., classes] with at least one class, got {}", logits.shape());
  if (!(options.temperature >= 0) || std::isinf(options.temperature))
    throw ValueError("sample: expected a finite temperature of 0 or more, got {}", options.temperature);
  const std::int64_t top_k = options.top_k.value_or(logits.dim(-1));
  if (top_k < 1) throw ValueError("sample: expected a top_k of at least 1, got {}", top_k);
  if (!(options.top_p > 0 && options.top_p <= 1))
    throw ValueError("sample: expected a top_p above 0 and at most 1, got {}", options.top_p);
  if (!logits.shape().is_concrete())
    throw ShapeError("sample: the logits {} have an open size; call it inside a layer", logits.shape());
  const Shape rows = logits.shape().slice(0, -1);
  const Tensor fractions =
      uniform(rows, {.seed = options.temperature == 0 ? RandomSource(0) : options.seed}, site.unnamed());
  return apply(SampleOp{options.temperature, top_k, options.top_p}, {logits, fractions}, site);
}

}  // namespace tinyml
