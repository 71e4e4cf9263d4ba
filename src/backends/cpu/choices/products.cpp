// The kernels of matrix products and convolutions.
#include <algorithm>

#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/fused_products.hpp"
#include "backends/cpu/kernels/conv/conv_gathered.hpp"
#include "backends/cpu/kernels/conv/conv_plane.hpp"
#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/conv/depthwise.hpp"
#include "backends/cpu/kernels/gemm/gemm.hpp"
#include "backends/cpu/kernels/winograd/winograd.hpp"
#include "backends/cpu/tiling/convolution_chain.hpp"

namespace tinyml::detail::cpu {
namespace {

constexpr ProductFusion no_fusion;

kernels::Matrix last_two_axes(const TensorView& view) {
  const int rank = view.spec.rank();
  return {view.data<float>(), view.strides[rank - 2], view.strides[rank - 1]};
}

void run_matmul(const ProductFusion& fusion, const KernelCall& call) {
  const TensorView& a = call.input(0);
  const TensorView& b = call.input(1);
  const Shape& result = call.output().shape();
  const int rank = result.rank();
  const bool packed = fusion.packed_shape.has_value();
  kernels::Gemm product{.sizes = {result[rank - 2], a.shape()[a.spec.rank() - 1], result[rank - 1]},
                        .a = last_two_axes(a),
                        .b = packed ? kernels::Matrix{b.data<float>()} : last_two_axes(b),
                        .b_is_packed = packed,
                        .c = output_floats(call),
                        .epilogue = fusion.bind(call)};
  float* const scratch = scratch_floats(call);
  if (rank == 2) return kernels::gemm(product, scratch, call.workers);

  const std::int64_t matrix_size = product.sizes.rows * product.sizes.columns;
  const std::int64_t count = result.elements() / matrix_size;
  if (product.sizes.depth == 0 || ((packed || b.spec.rank() == 2) && a.is_contiguous())) {
    product.sizes.rows *= count;
    product.a = {product.a.data, product.sizes.depth};
    return kernels::gemm(product, scratch, call.workers);
  }

  // Many matrices are shared out whole; a few are each split among the workers.
  const int shards =
      count >= call.workers.count()
          ? call.workers.shards_for(static_cast<double>(count) * kernels::gemm_nanoseconds(product.sizes), count)
          : 1;
  const Workers inner = shards == 1 ? call.workers : Workers(1);
  const std::int64_t shard_scratch = packed ? 0 : kernels::gemm_scratch_floats(product.sizes, inner);
  const StridedWalk<2> walk = walk_matrices(a, packed ? *fusion.packed_shape : b.shape(), b.strides, result);
  call.workers.run(shards, [&](int shard) {
    for_matrices(walk, shard_range(count, shard, shards),
                 [&](std::int64_t index, std::int64_t in_a, std::int64_t in_b) {
                   kernels::Gemm one = product;
                   one.a.data += in_a;
                   one.b.data += in_b;
                   one.c += index * matrix_size;
                   one.epilogue = product.epilogue.from(index * matrix_size, 0);
                   kernels::gemm(one, scratch + shard * shard_scratch, inner);
                 });
  });
}

Kernel matmul_kernel(const ProductFusion& fusion, SpecSpan inputs, Workers workers) {
  // With all rows of the first input, in case they run as one product.
  const Shape& a = inputs[0].shape;
  const kernels::GemmSizes sizes{a.slice(0, -1).elements(), a.back(), inputs[1].shape.back()};
  return {.name = "gemm",
          .scratch_bytes = fusion.packed_shape ? 0 : bytes_of_floats(kernels::gemm_scratch_floats(sizes, workers)),
          .overwrites = fusion.addend_bit(),
          .strided_inputs = true,
          .run = [&fusion](const KernelCall& call) { run_matmul(fusion, call); },
          .method = fusion.packed_shape ? "packed weights" : ""};
}

/// Makes the kernels of one convolution.
struct ConvKernels {
  using Result = Convolution::Result;

  Result result;
  const ProductFusion& fusion;
  ConvMethod method;
  Workers workers;

  /// `compute` takes the shape, the two inputs, the output, the epilogue and the call.
  template <typename Compute>
  [[nodiscard]] Kernel make(std::string_view name, std::int64_t scratch_bytes, Compute compute) const {
    // Winograd's methods may read the addend again.
    const bool overwrites = fusion.packed_shape && method.winograd == nullptr;
    const auto run = [shape = method.shape, stages = &fusion, compute](const KernelCall& call) {
      compute(shape, input_floats(call, 0), input_floats(call, 1), output_floats(call), stages->bind(call), call);
    };
    return {.name = name,
            .scratch_bytes = scratch_bytes,
            .overwrites = overwrites ? fusion.addend_bit() : 0,
            .run = run,
            .method = fusion.packed_shape ? "packed filter" : ""};
  }

  /// For a kernel that takes no epilogue, only its gate, or all of it.
  template <typename... Stages>
  [[nodiscard]] Kernel plain(std::string_view name, std::int64_t scratch_bytes,
                             void (*kernel)(const ConvShape&, const float*, const float*, Stages...)) const {
    return make(name, scratch_bytes,
                [kernel](const ConvShape& shape, const float* a, const float* b, float* out,
                         const kernels::Epilogue& epilogue, const KernelCall& call) {
                  if constexpr (sizeof...(Stages) == 3) {
                    kernel(shape, a, b, out, call.scratch, call.workers);
                  } else if constexpr (std::is_invocable_v<decltype(kernel), ConvShape, float*, float*, float*, float*,
                                                           std::byte*, Workers>) {
                    kernel(shape, a, b, epilogue.gate, out, call.scratch, call.workers);
                  } else {
                    kernel(shape, a, b, out, epilogue, call.scratch, call.workers);
                  }
                });
  }

  [[nodiscard]] Kernel no_terms() const {
    return make("empty_conv", 0,
                [](auto&, auto, auto, float* out, const kernels::Epilogue& epilogue, const KernelCall& call) {
                  for (std::int64_t i = 0; i < call.output().size(); ++i)
                    out[i] = epilogue.apply(0, i, i % call.output().shape().back());
                });
  }

  [[nodiscard]] Kernel depthwise() const {
    const std::int64_t bytes = kernels::depthwise_scratch_bytes(method.shape, workers);
    if (result == Result::output) return plain("depthwise", bytes, kernels::convolve_depthwise);
    return plain(
        "depthwise", bytes,
        result == Result::input_gradient ? kernels::depthwise_input_gradient : kernels::depthwise_filter_gradient);
  }

  [[nodiscard]] Kernel gathered() const {
    const std::int64_t bytes = kernels::gathered_scratch_bytes(method.shape, workers);
    if (result == Result::output) return plain("gathered_conv", bytes, kernels::convolve_gathered);
    if (result == Result::input_gradient) return plain("gathered_conv", bytes, kernels::gathered_input_gradient);
    return plain("gathered_conv", bytes, kernels::gathered_filter_gradient);
  }

  [[nodiscard]] Kernel plane() const {
    const std::int64_t bytes = kernels::plane_scratch_bytes(method.shape, workers);
    if (result == Result::filter_gradient) return plain("plane_conv", bytes, kernels::plane_filter_gradient);
    const bool flipped = result == Result::input_gradient;
    return make("plane_conv", bytes,
                [flipped](auto& shape, auto x, auto filter, auto y, const auto& epilogue, auto& call) {
                  kernels::convolve_plane(shape, x, filter, flipped, y, epilogue, call.scratch, call.workers);
                });
  }

  [[nodiscard]] Kernel winograd() const {
    const kernels::WinogradMethod* const chosen = method.winograd;
    if (result == Result::filter_gradient)
      return plain("winograd", chosen->filter_gradient_scratch_bytes(method.shape, workers), chosen->filter_gradient);
    const std::int64_t bytes = chosen->scratch_bytes(method.shape, workers);
    if (fusion.winograd != nullptr) return plain("winograd", bytes, chosen->convolve);
    // The transformed filter goes to the start of the scratch memory.
    const std::int64_t filter_bytes = bytes_of_floats(kernels::round_up(chosen->filter_floats(method.shape), 16));
    const bool flipped = result == Result::input_gradient;
    return make(
        "winograd", filter_bytes + bytes,
        [chosen, filter_bytes, flipped](auto& shape, auto x, auto filter, auto y, const auto& epilogue, auto& call) {
          chosen->transform_filter(shape, filter, flipped, scratch_floats(call), call.workers);
          chosen->convolve(shape, x, scratch_floats(call), y, epilogue, call.scratch + filter_bytes, call.workers);
        });
  }

  [[nodiscard]] Kernel direct() const {
    if (result == Result::input_gradient)
      return plain("direct_conv", kernels::input_gradient_scratch_bytes(method.shape, workers),
                   kernels::conv_input_gradient);
    if (result == Result::filter_gradient)
      return plain("direct_conv", kernels::filter_gradient_scratch_bytes(method.shape, workers),
                   kernels::conv_filter_gradient);
    const bool packed = fusion.packed_shape.has_value();
    return make("direct_conv", kernels::convolve_scratch_bytes(method.shape, packed, workers),
                [packed](auto& shape, auto x, auto filter, auto y, const auto& epilogue, auto& call) {
                  kernels::convolve(shape, x, filter, packed, y, epilogue, call.scratch, call.workers);
                });
  }
};

/// Names the method, and says how many of the multiplications it still does.
Kernel labelled(Kernel winograd, const ConvMethod& method) {
  const bool squares = method.winograd == &kernels::winograd_squares;
  const auto width = static_cast<double>(method.shape.axes[2].window);
  winograd.method = squares ? "squares of 4x4" : "along rows";
  winograd.work = squares ? 0.25 : 8 / ((9 - width) * width);
  return winograd;
}

Kernel conv_kernel(const Convolution& op, const ProductFusion& fusion, SpecSpan inputs, Workers workers) {
  const ConvKernels kernels{op.result, fusion, conv_method(op, fusion, inputs), workers};
  switch (kernels.method.kind) {
    case ConvMethod::Kind::no_terms: return kernels.no_terms();
    case ConvMethod::Kind::depthwise: return kernels.depthwise();
    case ConvMethod::Kind::gathered: return kernels.gathered();
    case ConvMethod::Kind::plane: return kernels.plane();
    case ConvMethod::Kind::winograd: return labelled(kernels.winograd(), kernels.method);
    case ConvMethod::Kind::direct: break;
  }
  return kernels.direct();
}

Kernel choose_matmul(const MatMul& /*op*/, SpecSpan inputs, Workers workers) {
  return matmul_kernel(no_fusion, inputs, workers);
}
Kernel choose_fused_matmul(const FusedMatMul& op, SpecSpan inputs, Workers workers) {
  return matmul_kernel(op.fusion, inputs, workers);
}
Kernel choose_conv(const Convolution& op, SpecSpan inputs, Workers workers) {
  return conv_kernel(op, no_fusion, inputs, workers);
}
Kernel choose_fused_conv(const FusedConv& op, SpecSpan inputs, Workers workers) {
  return conv_kernel(op.product, op.fusion, inputs, workers);
}

}  // namespace

ConvMethod conv_method(const Convolution& op, const ProductFusion& fusion, SpecSpan inputs, bool transforms_filter) {
  using Kind = ConvMethod::Kind;
  ConvShape shape = op.geometry(inputs[0].shape, fusion.second_shape(inputs));
  if (shape.batch * shape.input_pixels() * shape.output_pixels() == 0 || shape.filter_size() == 0)
    return {Kind::no_terms, shape};
  // A stride that is never taken may be large enough to overflow an offset.
  for (ConvAxis& axis : shape.axes) {
    if (axis.output == 1) axis.stride = std::min(axis.stride, axis.pad_before + axis.input);
  }
  if (shape.is_depthwise()) return {Kind::depthwise, shape};
  if (kernels::has_scattered_patches(shape)) return {Kind::gathered, shape};
  const bool for_input = op.result == Convolution::Result::input_gradient;
  const ConvShape computed = for_input ? reversed(shape) : shape;
  if (kernels::is_plane_convolution(shape)) return {Kind::plane, computed};
  const bool reversible = !for_input || shape.axes[1].stride == 1;
  const bool causal = op.result_shape.empty() && kernels::may_be_causal(computed);
  const kernels::WinogradMethod* const winograd = fusion.packed_shape || !reversible || causal
                                                      ? fusion.winograd
                                                      : kernels::fastest_winograd(computed, transforms_filter);
  return winograd != nullptr ? ConvMethod{Kind::winograd, computed, winograd} : ConvMethod{Kind::direct, shape};
}

void add_product_kernels(KernelTable& table) {
  table.add<Takes::float32, choose_matmul, choose_fused_matmul, choose_conv, choose_fused_conv, choose_chain>();
}

}  // namespace tinyml::detail::cpu
