// Puts real and imaginary parts side by side.
#include "core/strided.hpp"
#include "ops/axis_rules.hpp"
#include "ops/elementwise/promotion.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/fft.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {
namespace {

struct ToComplexOp {
  static constexpr std::string_view name = "Complex";
  static constexpr OpTraits traits{.strided_inputs = true};

  static TensorSpec infer(SpecSpan inputs) {
    return {inputs[0].dtype, concatenate(broadcast_shapes("to_complex", inputs[0].shape, inputs[1].shape), Shape{2})};
  }
  static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  static AxisRules axis_rules(SpecSpan inputs) { return detail::in_parts(detail::broadcast_rules(inputs)); }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  template <typename T>
  static void interleave(const KernelCall& call) {
    const Shape shape = call.output().shape().slice(0, -1);
    const auto strides_of = [&](const TensorView& x) { return detail::broadcast_strides(x.shape(), x.strides, shape); };
    const detail::StridedWalk<2> walk(shape, {strides_of(call.input(0)), strides_of(call.input(1))});
    const std::int64_t length = walk.row_length();
    const std::int64_t real_step = walk.row_stride(0);
    const std::int64_t imaginary_step = walk.row_stride(1);
    T* y = call.output().data<T>();
    walk.for_rows(0, walk.rows(), [&](const detail::StridedWalk<2>::Offsets& row) {
      const T* const real = call.input(0).data<T>() + row[0];
      const T* const imaginary = call.input(1).data<T>() + row[1];
      for (std::int64_t i = 0; i < length; ++i) {
        y[2 * i] = real[i * real_step];
        y[2 * i + 1] = imaginary[i * imaginary_step];
      }
      y += 2 * length;
    });
  }
  static void run(const KernelCall& call) {
    call.output().dtype() == DType::float32 ? interleave<float>(call) : interleave<double>(call);
  }
  static void reference(const KernelCall& call) { run(call); }
  static Tensors vjp(const Backward& backward) {
    return {take(backward.gradient(), 0, -1), take(backward.gradient(), 1, -1)};
  }
  static Tensors decompose(TensorSpan inputs) {
    return {where(tensor({true, false}), expand_dims(inputs[0], -1), expand_dims(inputs[1], -1))};
  }
};

}  // namespace

Tensor to_complex(const Operand& real, const Operand& imaginary, const CallSite& site) {
  const DType dtype = detail::real_dtype(detail::common_dtype(real, imaginary));
  return apply(ToComplexOp{}, {real.as(dtype, site.unnamed()), imaginary.as(dtype, site.unnamed())}, site);
}

}  // namespace tinyml
