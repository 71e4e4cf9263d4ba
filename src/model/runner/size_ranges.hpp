// The plans of a Runner that takes any sizes between its smallest and its largest: one for each choice of them.
#pragma once
#include <memory>
#include <span>
#include <vector>

#include "graph/run/fixed_plan.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

class SizeRanges {
 public:
  /// `function` may open the sizes of its inputs. Throws ValueError if there would be too many plans, and what tracing
  /// and planning throw.
  SizeRanges(FunctionRef<Tensors(TensorSpan)> function, const TensorSpecs& largest, const Shapes& smallest,
             const Passes& passes);

  [[nodiscard]] const std::shared_ptr<const FixedPlan>& largest() const { return plans_.front(); }
  /// Null if the shapes are not among the choices. It allocates nothing.
  [[nodiscard]] const std::shared_ptr<const FixedPlan>* find(std::span<const Shape> shapes) const;
  [[nodiscard]] const Shapes& smallest() const { return smallest_; }
  [[nodiscard]] std::int64_t most_memory_bytes() const;
  /// Runs each plan that has a kernel which no earlier one has, and ends with the largest.
  void warm_up(FixedRun& run) const;

 private:
  /// An axis on which some inputs have the same range, and so always the same size.
  struct Range {
    int axis = 0;
    std::int64_t least = 0;
    std::int64_t most = 0;
    std::vector<std::size_t> inputs{};
  };

  void find_ranges(const TensorSpecs& largest);
  [[nodiscard]] TensorSpecs specs_of_choice(TensorSpecs largest, std::int64_t choice) const;

  Shapes smallest_;
  std::vector<Range> ranges_;
  /// The first range counts fastest, from its largest size down.
  std::vector<std::shared_ptr<const FixedPlan>> plans_;
};

}  // namespace tinyml::detail
