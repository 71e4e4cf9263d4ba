// The shape ops for code that keeps sizes open. Each number given here is a copy of a size, or has been pinned.
#pragma once
#include <vector>

#include "core/sizes/open_sizes.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {

[[nodiscard]] Tensor sized_reshape(const Tensor& x, const Shape& shape, const CallSite& site = {});
[[nodiscard]] Tensor sized_unflatten(const Tensor& x, int axis, const Shape& sizes, const CallSite& site = {});
[[nodiscard]] Tensor sized_broadcast(const Tensor& x, const Shape& shape);
/// The steps are constants.
[[nodiscard]] Tensor sized_slice(const Tensor& x, const std::vector<Slice>& slices);
[[nodiscard]] Tensor sized_slice(const Tensor& x, int axis, const Slice& range);
[[nodiscard]] Tensor sized_take(const Tensor& x, std::int64_t index, int axis);
/// 0, 1, ..., `count` - 1.
[[nodiscard]] Tensor sized_range(std::int64_t count, DType dtype = DType::int64);

/// A node with no inputs that gives a small tensor which was made from sizes.
struct SizeValues {
  static constexpr std::string_view name = "Sizes";
  Tensor values;
  std::function<Tensor(const SizeMap&)> recipe{};  ///< As traced, it has one.

  [[nodiscard]] static std::shared_ptr<const Op> resize(const Op& op, const SizeMap& sizes);
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan /*inputs*/) const { return values.spec(); }
  void reference(const KernelCall& call) const;
};

}  // namespace tinyml::detail
