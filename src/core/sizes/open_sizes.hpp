// How the library's traced code keeps sizes open, so that one trace of a model serves for inputs of other sizes.
//
// Code sees the sizes of the call that is traced, as plain integers. What it does with them is invisible, so by default
// they are pinned: the trace holds only for them. Code that says `keep_sizes_open` promises instead to use a size only
//
//   - as a copy, in the attributes of an op that goes through `apply_sized`, or in `sizes_tensor`;
//   - in `computed_size` and `rely_on_sizes`;
//   - in a comparison for equality with another size, or with 0 or 1;
//
// and to pin it before any other use. It must also pin each constant that it passes where a size may be. Outside the
// trace of a model's inference, all of this costs and changes nothing.
#pragma once
#include <functional>
#include <span>

#include "core/sizes/size_map.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/detail/op_adapter.hpp"

namespace tinyml::detail {

class SizeLog;

/// For the body of a compiled function, before it does anything else.
void open_input_sizes(TensorSpan inputs);

/// Around a layer's call or a rule of an imported op. It pins their inputs unless they call `keep_sizes_open`.
class SizeScope {
 public:
  SizeScope();
  SizeScope(const SizeScope&) = delete;
  SizeScope& operator=(const SizeScope&) = delete;
  ~SizeScope();

  [[nodiscard]] bool is_active() const { return log_ != nullptr; }
  void add_input(const Tensor& x);

 private:
  friend void keep_sizes_open();

  SizeLog* log_;
  SizeScope* outer_ = nullptr;
  bool was_pinning_ = false;
  std::vector<std::int64_t> inputs_;
};

void keep_sizes_open();

void pin_sizes(std::span<const std::int64_t> sizes);
inline void pin_size(std::int64_t size) { pin_sizes({&size, 1}); }
/// Those to which `declared` gives a number. If the ranks differ, all.
void pin_declared_sizes(const Shape& sizes, const Shape& declared);
/// Before the elements of a tensor are used as constants.
void pin_elements(const Tensor& x);

using SizeFormula = std::int64_t (*)(std::span<const std::int64_t> sizes);
/// `formula(sizes)`. The formula may throw an Error for sizes that it does not take.
[[nodiscard]] std::int64_t computed_size(SizeFormula formula, std::span<const std::int64_t> sizes);
/// The product of `above` over that of `below`. It holds only for sizes that leave no remainder, as these must.
[[nodiscard]] std::int64_t size_ratio(const Shape& above, const Shape& below = {});
[[nodiscard]] std::int64_t size_difference(std::int64_t a, std::int64_t b);
/// The trace holds only where `decide` gives what it gives for these sizes.
void rely_on_sizes(const Shape& sizes, std::function<Shape(const Shape&)> decide);

/// Says that the elements of a new tensor are sizes. Ops on it that give a few numbers run at once, and give sizes.
[[nodiscard]] Tensor as_sizes(Tensor x);
/// Such tensors, of int64.
[[nodiscard]] Tensor sizes_tensor(const Shape& sizes);
[[nodiscard]] Tensor size_scalar(std::int64_t size);
/// The elements of a tensor of integers, each as a size that may be open. Throws TraceError if it has no value.
[[nodiscard]] std::vector<std::int64_t> elements_as_sizes(const Tensor& x);
/// A tensor of sizes, for another call.
[[nodiscard]] Tensor resized_elements(const Tensor& x, const SizeMap& sizes);

/// Makes the next op a node that `resize` makes again, if one of these sizes is open.
void expect_sized_op(ResizeOp resize, std::vector<std::int64_t> sizes);
[[nodiscard]] bool sizes_are_logged();

/// `apply`, for an op with a member `for_each_size`, which passes each size among its attributes to a function.
template <typename Definition>
[[nodiscard]] Tensor apply_sized(Definition op, TensorSpan inputs, const CallSite& site = {}) {
  if (sizes_are_logged()) {
    std::vector<std::int64_t> sizes;
    op.for_each_size([&](std::int64_t size) { sizes.push_back(size); });
    const ResizeOp resize = [](const Op& traced, const SizeMap& map) {
      Definition copy = *traced.as<Definition>();
      copy.for_each_size([&](std::int64_t& size) { size = map(size); });
      return OpAdapter<Definition>(std::move(copy)).clone();
    };
    expect_sized_op(resize, std::move(sizes));
  }
  return apply_op(OpAdapter<Definition>(std::move(op)), inputs, site).front();
}

}  // namespace tinyml::detail
