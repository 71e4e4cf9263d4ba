#include "backends/cpu/kernels/arrays/reduce.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/arrays/reduce.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

template <Fold Kind>
struct Folder {
  using Tag = hn::ScalableTag<float>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag d{};
  static constexpr std::int64_t lanes = static_cast<std::int64_t>(hn::MaxLanes(Tag()));
  static constexpr float infinity = std::numeric_limits<float>::infinity();
  static constexpr float identity = Kind == Fold::sum ? 0 : Kind == Fold::max ? -infinity : infinity;
  /// The most columns that are folded at once: their running results stay in the first-level cache.
  static constexpr std::int64_t widest = 1024;

  static HWY_INLINE double combine(double a, double b) {
    if constexpr (Kind == Fold::sum) return a + b;
    return (Kind == Fold::max ? b > a : b < a) || b != b ? b : a;
  }

  static HWY_INLINE Vector combine(Vector a, Vector b) {
    if constexpr (Kind == Fold::sum) return hn::Add(a, b);
    return hn::IfThenElse(hn::Or(Kind == Fold::max ? hn::Gt(b, a) : hn::Lt(b, a), hn::IsNaN(b)), b, a);
  }

  static HWY_INLINE double across_lanes(Vector v) {
    if constexpr (Kind == Fold::sum) return hn::GetLane(hn::SumOfLanes(d, v));
    if (!hn::AllFalse(d, hn::IsNaN(v))) return std::numeric_limits<double>::quiet_NaN();
    return hn::GetLane(Kind == Fold::max ? hn::MaxOfLanes(d, v) : hn::MinOfLanes(d, v));
  }

  /// Eight vectors, `stride` apart, as a tree.
  static HWY_INLINE Vector eight(const float* x, std::int64_t stride) {
    const Vector a = combine(hn::LoadU(d, x), hn::LoadU(d, x + stride));
    const Vector b = combine(hn::LoadU(d, x + 2 * stride), hn::LoadU(d, x + 3 * stride));
    const Vector c = combine(hn::LoadU(d, x + 4 * stride), hn::LoadU(d, x + 5 * stride));
    const Vector e = combine(hn::LoadU(d, x + 6 * stride), hn::LoadU(d, x + 7 * stride));
    return combine(combine(a, b), combine(c, e));
  }

  static HWY_INLINE double row(const float* x, std::int64_t length) {
    double total = identity;
    if (length < lanes) {
      for (std::int64_t i = 0; i < length; ++i) total = combine(total, x[i]);
      return total;
    }
    constexpr std::int64_t block = 256 * lanes;
    for (std::int64_t i = 0; i < length;) {
      const std::int64_t end = std::min(i + block, length);
      Vector part = hn::Set(d, identity);
      for (; i + 8 * lanes <= end; i += 8 * lanes) part = combine(part, eight(x + i, lanes));
      for (; i + lanes <= end; i += lanes) part = combine(part, hn::LoadU(d, x + i));
      if (i < end) {
        const auto seen = hn::FirstN(d, static_cast<std::size_t>(lanes - (end - i)));
        part = combine(part, hn::IfThenElse(seen, hn::Set(d, identity), hn::LoadU(d, x + end - lanes)));
        i = end;
      }
      total = combine(total, across_lanes(part));
    }
    return total;
  }

  /// part[c] = the fold of column c, for at least one vector of columns.
  static void columns(const float* x, std::int64_t rows, std::int64_t stride, std::int64_t width, float* part) {
    // The last vector ends at the last column. It may overlap the one before, so it stays in a register.
    const std::int64_t last = width - lanes;
    Vector tail = hn::Set(d, identity);
    for (std::int64_t c = 0; c < last; c += lanes) hn::Store(tail, d, part + c);
    for (; rows >= 8; rows -= 8, x += 8 * stride) {
      for (std::int64_t c = 0; c < last; c += lanes) {
        hn::Store(combine(hn::Load(d, part + c), eight(x + c, stride)), d, part + c);
      }
      tail = combine(tail, eight(x + last, stride));
    }
    for (; rows > 0; --rows, x += stride) {
      for (std::int64_t c = 0; c < last; c += lanes) {
        hn::Store(combine(hn::Load(d, part + c), hn::LoadU(d, x + c)), d, part + c);
      }
      tail = combine(tail, hn::LoadU(d, x + last));
    }
    hn::StoreU(tail, d, part + last);
  }

  /// y[c] = the fold of column c, for up to `widest` columns.
  static void matrix(const float* x, std::int64_t rows, std::int64_t stride, std::int64_t width, double scale,
                     float* y) {
    // Narrow rows are read several at a time, so that they fill whole vectors.
    const std::int64_t filling = lanes / std::gcd(width, lanes);
    const std::int64_t group = width == stride && width < 64 && rows >= 2 * filling ? filling : 1;
    const std::int64_t groups = width * group >= lanes ? rows / group : 0;
    constexpr std::int64_t block = 256;
    HWY_ALIGN float part[widest];
    if (group == 1 && groups > 0 && groups <= block) {
      columns(x, rows, stride, width, part);
      const Vector factor = hn::Set(d, static_cast<float>(scale));
      for (std::int64_t c = 0; c < width; c += lanes) {
        const std::int64_t at = std::min(c, width - lanes);
        hn::StoreU(hn::Mul(hn::LoadU(d, part + at), factor), d, y + at);
      }
      return;
    }
    double total[widest];
    std::fill_n(total, width * group, identity);
    for (std::int64_t first = 0; first < groups; first += block) {
      columns(x + first * group * stride, std::min(block, groups - first), group * stride, group * width, part);
      for (std::int64_t c = 0; c < width * group; ++c) total[c] = combine(total[c], part[c]);
    }
    for (std::int64_t c = 0; c < width; ++c) {
      double result = total[c];
      for (std::int64_t g = 1; g < group; ++g) result = combine(result, total[g * width + c]);
      for (std::int64_t r = groups * group; r < rows; ++r) result = combine(result, x[r * stride + c]);
      y[c] = static_cast<float>(result * scale);
    }
  }

  static void part_of(const FoldProblem& problem, const float* x, float* y, IndexRange outer, IndexRange along,
                      IndexRange inner) {
    for (std::int64_t o = outer.begin; o < outer.end; ++o) {
      const float* first = x + (o * problem.length + along.begin) * problem.inner;
      if (problem.inner == 1) {
        y[o] = static_cast<float>(row(first, along.size()) * problem.scale);
        continue;
      }
      for (std::int64_t c = inner.begin; c < inner.end; c += widest) {
        const std::int64_t width = std::min(widest, inner.end - c);
        matrix(first + c, along.size(), problem.inner, width, problem.scale, y + o * problem.inner + c);
      }
    }
  }
};

/// Folds the given ranges of the three axes into their places in y.
void fold_part(const FoldProblem& problem, const float* x, float* y, IndexRange outer, IndexRange along,
               IndexRange inner) {
  switch (problem.fold) {
    case Fold::sum: return Folder<Fold::sum>::part_of(problem, x, y, outer, along, inner);
    case Fold::max: return Folder<Fold::max>::part_of(problem, x, y, outer, along, inner);
    case Fold::min: return Folder<Fold::min>::part_of(problem, x, y, outer, along, inner);
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {
HWY_EXPORT(fold_part);

namespace {

/// Which axis the shards divide.
struct FoldPlan {
  enum class Cut : std::uint8_t { outer, length, inner };

  FoldPlan(const FoldProblem& problem, Workers workers) {
    const std::int64_t elements = problem.outer * problem.length * problem.inner;
    shards = workers.shards_for(0.1 * static_cast<double>(elements) + 4 * static_cast<double>(problem.outer), elements);
    const std::int64_t count = shards;
    if (problem.outer % count == 0 || problem.outer >= 8 * count) return;
    // Cutting the length keeps each shard on the rows that it wrote in the op before, but costs a second pass.
    if (problem.length >= 16 * count) {
      cut = Cut::length;
    } else if (problem.inner >= 64 * count) {
      cut = Cut::inner;
    }
  }

  Cut cut = Cut::outer;
  int shards = 1;
};

}  // namespace

std::int64_t fold_scratch_floats(const FoldProblem& problem, Workers workers) {
  const FoldPlan plan(problem, workers);
  return plan.cut == FoldPlan::Cut::length ? plan.shards * problem.outer * problem.inner : 0;
}

void fold_axis(const FoldProblem& problem, const float* x, float* y, float* scratch, Workers workers) {
  const FoldPlan plan(problem, workers);
  const auto fold = TINYML_DISPATCH(fold_part);
  const std::int64_t results = problem.outer * problem.inner;
  workers.run(plan.shards, [&](int shard) {
    const auto range = [&](FoldPlan::Cut axis, std::int64_t size, std::int64_t multiple) {
      return plan.cut == axis ? detail::shard_range(size, shard, plan.shards, multiple) : IndexRange{0, size};
    };
    fold(problem, x, plan.cut == FoldPlan::Cut::length ? scratch + shard * results : y,
         range(FoldPlan::Cut::outer, problem.outer, 1), range(FoldPlan::Cut::length, problem.length, 16),
         range(FoldPlan::Cut::inner, problem.inner, 16));
  });
  if (plan.cut == FoldPlan::Cut::length) {
    fold({problem.fold, 1, plan.shards, results}, scratch, y, {0, 1}, {0, plan.shards}, {0, results});
  }
}

}  // namespace tinyml::kernels
#endif
