#include "tinyml/ops/matmul.hpp"

#include "backends/cpu/kernels/gemm/gemm.hpp"
#include "core/strided.hpp"
#include "ops/axis_rules.hpp"
#include "ops/products/matmul_op.hpp"
#include "ops/products/reference_product.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace detail {
namespace {

/// Walks the matrices of both inputs in the order of the result's.
StridedWalk<2> walk_matrices(const TensorView& a, const Shape& b_shape, const Strides& b_strides, const Shape& result) {
  const Shape batch = result.slice(0, -2);
  return {concatenate(batch, Shape{1}),
          {concatenate(broadcast_strides(a.shape().slice(0, -2), a.strides, batch), Shape{0}),
           concatenate(broadcast_strides(b_shape.slice(0, -2), b_strides, batch), Shape{0})}};
}

/// Calls `visit(index, offset in a, offset in b)` for the matrices in `range`.
template <typename Visitor>
void for_matrices(const StridedWalk<2>& walk, IndexRange range, const Visitor& visit) {
  const std::int64_t length = walk.row_length();
  std::int64_t index = range.begin / length * length;
  walk.for_rows(range.begin / length, (range.end + length - 1) / length, [&](const StridedWalk<2>::Offsets& at) {
    for (std::int64_t i = 0; i < length; ++i, ++index) {
      if (index >= range.begin && index < range.end)
        visit(index, at[0] + i * walk.row_stride(0), at[1] + i * walk.row_stride(1));
    }
  });
}

kernels::Matrix last_two_axes(const TensorView& view) {
  const int rank = view.spec.rank();
  return {view.data<float>(), view.strides[rank - 2], view.strides[rank - 1]};
}

/// Exact, which BLAS's doubles are not beyond 2^53. Sums wrap around.
void integer_product(const std::int64_t* a, const std::int64_t* b, const kernels::GemmSizes& sizes, std::int64_t* c) {
  for (std::int64_t i = 0; i < sizes.rows * sizes.columns; ++i) {
    std::uint64_t sum = 0;
    for (std::int64_t k = 0; k < sizes.depth; ++k) {
      sum += static_cast<std::uint64_t>(a[i / sizes.columns * sizes.depth + k]) *
             static_cast<std::uint64_t>(b[k * sizes.columns + i % sizes.columns]);
    }
    c[i] = static_cast<std::int64_t>(sum);
  }
}

}  // namespace

TensorSpec MatMul::infer(SpecSpan inputs) {
  const Shape& a = inputs[0].shape;
  const Shape& b = inputs[1].shape;
  if (a.back() != b.at(-2)) throw ShapeError("matmul: inner sizes must match, got {} and {}", a, b);
  return {inputs[0].dtype,
          concatenate(broadcast_shapes("matmul", a.slice(0, -2), b.slice(0, -2)), Shape{a.at(-2), b.back()})};
}

Cost MatMul::cost(SpecSpan inputs, SpecSpan outputs) { return {2 * outputs[0].size() * inputs[0].shape.back()}; }

Tensors MatMul::vjp(const Backward& backward) {
  const Tensor& a = backward.input(0);
  const Tensor& b = backward.input(1);
  const Tensor& dy = backward.gradient();
  Tensors gradients(2);
  if (backward.needs(0)) gradients[0] = matmul(dy, swapaxes(b, -1, -2));
  if (backward.needs(1) && b.rank() == 2 && a.rank() > 2) {
    gradients[1] = matmul(transpose(flatten(a, 0, -2)), flatten(dy, 0, -2));
  } else if (backward.needs(1)) {
    gradients[1] = matmul(swapaxes(a, -1, -2), dy);
  }
  return gradients;
}

void MatMul::reference(const KernelCall& call) {
  const TensorView& a = call.input(0);
  const TensorView& b = call.input(1);
  const OutputView& c = call.output();
  const kernels::GemmSizes sizes{a.shape().at(-2), a.shape().back(), b.shape().back()};
  const auto matrix = [](const TensorView& view, std::int64_t offset) {
    return TensorView{{view.dtype(), view.shape().slice(-2)},
                      view.strides.slice(-2),
                      view.size() == 0 ? nullptr : view.data<std::byte>() + offset * size_of(view.dtype())};
  };
  const TensorSpec part{c.dtype(), {sizes.rows, sizes.columns}};
  for_matrices(walk_matrices(a, b.shape(), b.strides, c.shape()), {0, c.size() / part.size()},
               [&](std::int64_t index, std::int64_t in_a, std::int64_t in_b) {
                 const OutputView result{part, c.data<std::byte>() + index * part.bytes()};
                 if (is_floating(c.dtype())) {
                   store<double>(result, reference_product(load<double>(matrix(a, in_a), sizes.rows, sizes.depth),
                                                           load<double>(matrix(b, in_b), sizes.depth, sizes.columns)));
                 } else {
                   std::vector<std::int64_t> sums(static_cast<std::size_t>(part.size()));
                   integer_product(load<std::int64_t>(matrix(a, in_a)).data(),
                                   load<std::int64_t>(matrix(b, in_b)).data(), sizes, sums.data());
                   store_elements(result, sums.data());
                 }
               });
}

std::int64_t MatMul::scratch_bytes(SpecSpan inputs, Workers workers) const {
  if (fusion.packed_shape) return 0;
  // With all rows of the first input, in case they run as one product.
  const Shape& a = inputs[0].shape;
  const kernels::GemmSizes sizes{a.slice(0, -1).elements(), a.back(), inputs[1].shape.back()};
  return kernels::gemm_scratch_floats(sizes, workers) * size_of(DType::float32);
}

AxisRules MatMul::axis_rules(SpecSpan inputs) const {
  const Shape& a = inputs[0].shape;
  const Shape& b = fusion.packed_shape ? *fusion.packed_shape : inputs[1].shape;
  const Shape batch = broadcast_shapes("matmul", a.slice(0, -2), b.slice(0, -2));
  AxisRules rules;
  for (int axis = 0; axis < batch.rank(); ++axis) {
    rules.push_back(fusion.result_rule(axis, broadcast_axis(a.slice(0, -2), batch, axis),
                                       broadcast_axis(b.slice(0, -2), batch, axis)));
  }
  rules.push_back(fusion.result_rule(batch.rank(), a.rank() - 2, AxisRule::none));
  rules.front().runs_in_parts = b.rank() == 2 || (a.rank() == b.rank() && a[0] == b[0]);
  if (fusion.packed_shape || fusion.has_stages()) return rules;
  rules.push_back({.input_axes = {AxisRule::none, b.rank() - 1}, .output_axes = {batch.rank() + 1}});
  if (batch.empty()) rules.push_back({.input_axes = {1, 0}, .summed_outputs = {0}, .runs_in_parts = true});
  return rules;
}

void MatMul::run(const KernelCall& call) const {
  const TensorView& a = call.input(0);
  const TensorView& b = call.input(1);
  const Shape& result = call.output().shape();
  const int rank = result.rank();
  const bool packed = fusion.packed_shape.has_value();
  kernels::Gemm product{.sizes = {result[rank - 2], a.shape()[a.spec.rank() - 1], result[rank - 1]},
                        .a = last_two_axes(a),
                        .b = packed ? kernels::Matrix{b.data<float>()} : last_two_axes(b),
                        .b_is_packed = packed,
                        .c = call.output().data<float>(),
                        .epilogue = fusion.bind(call)};
  float* const scratch = reinterpret_cast<float*>(call.scratch);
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

}  // namespace detail

Tensor matmul(const Tensor& a, const Tensor& b, const CallSite& site) {
  if (a.rank() == 0 || b.rank() == 0) {
    throw ShapeError("matmul: expected at least one axis on each side, got {} and {}", a.shape(), b.shape());
  }
  const CallSite inner = site.unnamed();
  if (a.rank() == 1) return squeeze(matmul(expand_dims(a, 0, inner), b, site), b.rank() == 1 ? -1 : -2, inner);
  if (b.rank() == 1) return squeeze(matmul(a, expand_dims(b, 1, inner), site), -1, inner);
  const DType dtype = promote(a.dtype(), b.dtype());
  return apply(detail::MatMul{}, {Operand(a).as(dtype, inner), Operand(b).as(dtype, inner)}, site);
}

}  // namespace tinyml
