// The float64 and int32 kernels of products, windows and attention, for the cases that BLAS does not serve well.
#include <algorithm>
#include <limits>
#include <numbers>

#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/wide/row_loops.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/nn/pooling_ops.hpp"
#include "ops/products/convolution_op.hpp"
#include "ops/products/matmul_op.hpp"

namespace tinyml::detail::cpu {
namespace {

template <typename T>
const kernels::RowLoops<T>& row_loops_of() {
  if constexpr (std::is_same_v<T, double>) {
    return kernels::double_row_loops();
  } else {
    return kernels::int_row_loops();
  }
}

template <typename T>
void multiply_by_rows(const KernelCall& call) {
  const TensorView& a = call.input(0);
  const TensorView& b = call.input(1);
  const std::int64_t rows = a.shape().at(-2);
  const std::int64_t depth = a.shape().back();
  const std::int64_t columns = b.shape().back();
  const kernels::RowLoops<T>& loops = row_loops_of<T>();
  const StridedWalk<2> matrices = walk_matrices(a, b.shape(), b.strides, call.output().shape());
  const double row_nanoseconds = 5 + 0.1 * static_cast<double>(depth * columns);
  call.workers.for_ranges(call.output().size() / columns, row_nanoseconds, [&](IndexRange part) {
    const auto multiply = [&](std::int64_t matrix, std::int64_t in_a, std::int64_t in_b) {
      for (std::int64_t row = std::max(part.begin, matrix * rows); row < std::min(part.end, (matrix + 1) * rows);
           ++row) {
        const T* const weights = a.data<T>() + in_a + (row - matrix * rows) * depth;
        T* const y = call.output().data<T>() + row * columns;
        if (columns == 1) *y = loops.dot(weights, b.data<T>() + in_b, depth);
        if (columns > 1) loops.blend(weights, b.data<T>() + in_b, columns, depth, y, columns);
      }
    };
    for_matrices(matrices, {part.begin / rows, (part.end + rows - 1) / rows}, multiply);
  });
}

Kernel choose_wide_matmul(const MatMul& /*op*/, SpecSpan inputs, Workers /*workers*/) {
  return {.name = "rows",
          .run = inputs[0].dtype == DType::int32 ? &multiply_by_rows<std::int32_t> : &multiply_by_rows<double>};
}

/// BLAS gets copies of the matrices, which pays once each element is used several times.
bool is_product_for_rows(const MatMul& /*op*/, SpecSpan inputs) {
  const Shape& b = inputs[1].shape;
  if (inputs[0].size() == 0 || inputs[1].size() == 0) return false;
  return inputs[0].dtype == DType::int32 ||
         (inputs[0].dtype == DType::float64 &&
          (b.back() == 1 || inputs[0].shape.at(-2) <= 4 || b.slice(-2).elements() <= 4096));
}

/// Calls `visit(pixel, place)` for each output pixel. Its place is its example and its index along each axis.
template <typename Axis, typename Visitor>
void for_output_pixels(std::int64_t batch, const Axis& depth, const Axis& height, const Axis& width,
                       double pixel_nanoseconds, Workers workers, const Visitor& visit) {
  const double row_nanoseconds = pixel_nanoseconds * static_cast<double>(width.output);
  workers.for_ranges(batch * depth.output * height.output, row_nanoseconds, [&](IndexRange rows) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t plane = row / height.output;
      std::array<std::int64_t, 4> place{plane / depth.output, plane % depth.output, row % height.output, 0};
      for (; place[3] < width.output; ++place[3]) visit(row * width.output + place[3], place);
    }
  });
}

template <typename T, bool Average>
void pool_by_pixels(const PoolGeometry& g, const KernelCall& call) {
  const kernels::RowLoops<T>& loops = row_loops_of<T>();
  const auto fold = [&] {
    if constexpr (Average)
      return kernels::double_row_loops().add;
    else
      return loops.keep_larger;
  }();
  const auto pool = [&](std::int64_t pixel, const std::array<std::int64_t, 4>& place) {
    const IndexRange depth = g.depth.covered(place[1]);
    const IndexRange height = g.height.covered(place[2]);
    const IndexRange width = g.width.covered(place[3]);
    T* const y = call.output().data<T>() + pixel * g.channels;
    std::int64_t count = 0;
    for (std::int64_t d = depth.begin; d < depth.end; ++d) {
      for (std::int64_t h = height.begin; h < height.end; ++h) {
        const std::int64_t row = (place[0] * g.depth.input + d) * g.height.input + h;
        for (std::int64_t w = width.begin; w < width.end; ++w) {
          const T* const x = call.input().data<T>() + (row * g.width.input + w) * g.channels;
          count++ == 0 ? static_cast<void>(std::copy_n(x, g.channels, y)) : fold(x, y, g.channels);
        }
      }
    }
    if constexpr (Average) kernels::double_row_loops().rescale(y, 0, 1 / static_cast<double>(count), 0, y, g.channels);
  };
  for_output_pixels(g.batch, g.depth, g.height, g.width, static_cast<double>(20 + g.channels), call.workers, pool);
}

template <typename T, typename Pool>
Kernel choose_wide_pool(const Pool& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  return {.name = "pool", .run = [&op](const KernelCall& call) {
            pool_by_pixels<T, std::is_same_v<Pool, AvgPool>>(pool_geometry(Pool::name, op.window, call.input().shape()),
                                                             call);
          }};
}

bool is_double_depthwise(const Convolution& op, SpecSpan inputs) {
  return Takes::some_float64(inputs) && inputs.size() == 2 && op.result == Convolution::Result::output &&
         op.geometry(inputs[0].shape, inputs[1].shape).is_depthwise();
}

void convolve_each_channel(const ConvShape& shape, const KernelCall& call) {
  const auto add_products = kernels::double_row_loops().add_products;
  const auto& axes = shape.axes;
  const auto convolve = [&](std::int64_t pixel, const std::array<std::int64_t, 4>& place) {
    double* const y = output_doubles(call) + pixel * shape.channels;
    std::fill_n(y, shape.channels, 0.0);
    std::array<std::int64_t, 3> start{};
    std::array<IndexRange, 3> taps{};
    for (std::size_t i = 0; i < 3; ++i) {
      start[i] = place[i + 1] * axes[i].stride - axes[i].pad_before;
      taps[i] = steps_inside(start[i], axes[i].dilation, axes[i].window, axes[i].input);
    }
    for (std::int64_t d = taps[0].begin; d < taps[0].end; ++d) {
      for (std::int64_t h = taps[1].begin; h < taps[1].end; ++h) {
        const std::int64_t plane = place[0] * axes[0].input + start[0] + d * axes[0].dilation;
        const std::int64_t row = plane * axes[1].input + start[1] + h * axes[1].dilation;
        for (std::int64_t w = taps[2].begin; w < taps[2].end; ++w) {
          add_products(
              input_doubles(call, 0) + (row * axes[2].input + start[2] + w * axes[2].dilation) * shape.channels,
              input_doubles(call, 1) + ((d * axes[1].window + h) * axes[2].window + w) * shape.channels, y,
              shape.channels);
        }
      }
    }
  };
  const double nanoseconds = static_cast<double>(shape.taps()) * (3 + 0.2 * static_cast<double>(shape.channels));
  for_output_pixels(shape.batch, axes[0], axes[1], axes[2], nanoseconds, call.workers, convolve);
}

Kernel choose_double_depthwise(const Convolution& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  return {.name = "depthwise", .run = [&op](const KernelCall& call) {
            convolve_each_channel(op.geometry(call.input(0).shape(), call.input(1).shape()), call);
          }};
}

/// One query of one head. `scores` has room for all keys. A key that it does not see takes no part.
void attend_in_double(const Attention& op, const AttentionProblem& problem, const KernelCall& call, std::int64_t row,
                      double* scores) {
  const kernels::DoubleRowLoops& loops = kernels::double_row_loops();
  const AttentionSizes& sizes = problem.sizes;
  const std::int64_t i = row % sizes.queries;
  const std::int64_t h = row / sizes.queries % sizes.heads;
  const std::int64_t b = row / sizes.queries / sizes.heads;
  const std::int64_t place = (b * sizes.queries + i) * sizes.heads + h;
  const std::int64_t first_key = b * sizes.keys * sizes.key_heads + h / sizes.group();
  const AttentionMask& mask = problem.mask;
  const auto sees = [&](std::int64_t j) {
    return mask.data == nullptr ||
           mask.data[b * mask.batch_stride + h * mask.head_stride + i * mask.query_stride + j] != 0;
  };
  const IndexRange near{std::max<std::int64_t>(i - problem.before, 0), std::min(i + problem.after + 1, sizes.keys)};
  std::int64_t seen = 0;
  for (std::int64_t j = near.begin; j < near.end; ++j) {
    if (!sees(j)) continue;
    scores[seen++] = op.scale * loops.dot(input_doubles(call, 0) + place * sizes.key_width,
                                          input_doubles(call, 1) + (first_key + j * sizes.key_heads) * sizes.key_width,
                                          sizes.key_width);
  }
  const double peak = loops.peak(scores, seen);
  const double normalizer = seen == 0 ? 0 : 1 / loops.exp_sum(scores, peak, scores, seen);
  output_doubles(call, 1)[row] = seen == 0 ? std::numeric_limits<float>::lowest() : peak * std::numbers::log2e;
  output_doubles(call, 2)[row] = normalizer;

  double* const y = output_doubles(call) + place * sizes.value_width;
  double* const part = scores + sizes.keys;
  std::fill_n(y, sizes.value_width, 0.0);
  for (std::int64_t j = near.begin; j < near.end; ++j) {
    const std::int64_t start = j;
    while (j < near.end && sees(j)) ++j;
    if (j == start) continue;
    loops.blend(scores, input_doubles(call, 2) + (first_key + start * sizes.key_heads) * sizes.value_width,
                sizes.key_heads * sizes.value_width, j - start, part, sizes.value_width);
    loops.add(part, y, sizes.value_width);
    scores += j - start;
  }
  loops.rescale(y, 0, normalizer, 0, y, sizes.value_width);
}

bool is_plain_double_attention(const Attention& op, SpecSpan inputs) {
  return Takes::some_float64(inputs) && inputs[2].size() != 0 && op.dropout == 0;
}

Kernel choose_double_attention(const Attention& op, SpecSpan inputs, Workers workers) {
  const AttentionSizes sizes = attention_sizes(inputs[0].shape, inputs[2].shape);
  const int shards = workers.shards_for(0.3 * static_cast<double>(inputs[0].size() * sizes.keys), inputs[0].size());
  const std::int64_t room = sizes.keys + sizes.value_width;
  const auto run = [&op, shards, room](const KernelCall& call) {
    const AttentionProblem problem = op.problem(call);
    call.workers.run(shards, [&](int shard) {
      const IndexRange rows = shard_range(call.output(1).size(), shard, shards);
      for (std::int64_t row = rows.begin; row < rows.end; ++row)
        attend_in_double(op, problem, call, row, reinterpret_cast<double*>(call.scratch) + shard * room);
    });
  };
  return {.name = "attention", .scratch_bytes = shards * room * size_of(DType::float64), .run = run};
}

}  // namespace

void add_wide_product_kernels(KernelTable& table) {
  table.add<is_product_for_rows, choose_wide_matmul>();
  table.add<is_double_depthwise, choose_double_depthwise>();
  table.add<is_plain_double_attention, choose_double_attention>();
  table.add<Takes::some_float64, choose_wide_pool<double, MaxPool>, choose_wide_pool<double, AvgPool>>();
  table.add<Takes::some_int32, choose_wide_pool<std::int32_t, MaxPool>>();
}

}  // namespace tinyml::detail::cpu
