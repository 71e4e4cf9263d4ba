// The kernels of the normalizations, of softmax and of the cross-entropies.
#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/norm/batch_norm.hpp"
#include "backends/cpu/kernels/norm/layer_norm.hpp"
#include "backends/cpu/kernels/norm/softmax.hpp"
#include "ops/nn/normalization_ops.hpp"
#include "ops/nn/softmax_ops.hpp"

namespace tinyml::detail::cpu {
namespace {

std::int64_t batch_norm_scratch(const Shape& shape, int axis, Workers workers) {
  return kernels::batch_norm_scratch_bytes(shape[axis], shape.slice(axis + 1).elements(), workers);
}

kernels::BatchNormProblem batch_norm_problem(const KernelCall& call, int axis, double epsilon) {
  const Shape& shape = call.input().shape();
  return {.outer = shape.slice(0, axis).elements(),
          .channels = shape[axis],
          .inner = shape.slice(axis + 1).elements(),
          .epsilon = static_cast<float>(epsilon),
          .x = input_floats(call, 0),
          .gamma = input_floats(call, 1),
          .scratch = scratch_floats(call),
          .workers = call.workers};
}

Kernel choose_batch_norm(const BatchNormInference& op, SpecSpan inputs, Workers workers) {
  const auto run = [op](const KernelCall& call) {
    kernels::batch_norm(batch_norm_problem(call, op.axis, op.epsilon), input_floats(call, 2), input_floats(call, 3),
                        input_floats(call, 4), output_floats(call));
  };
  return {.name = "batch_norm",
          .scratch_bytes = batch_norm_scratch(inputs[0].shape, op.axis, workers),
          .overwrites = 1,
          .run = run};
}

Kernel choose_batch_norm_training(const BatchNormTraining& op, SpecSpan inputs, Workers workers) {
  const auto run = [op](const KernelCall& call) {
    kernels::batch_norm_training(batch_norm_problem(call, op.axis, op.epsilon), input_floats(call, 2),
                                 output_floats(call, 0), output_floats(call, 1), output_floats(call, 2));
  };
  return {.name = "batch_norm", .scratch_bytes = batch_norm_scratch(inputs[0].shape, op.axis, workers), .run = run};
}

Kernel choose_batch_norm_gradient(const BatchNormGrad& op, SpecSpan inputs, Workers workers) {
  const auto run = [op](const KernelCall& call) {
    kernels::batch_norm_gradient(batch_norm_problem(call, op.axis, op.epsilon), {.mean = input_floats(call, 2),
                                                                                 .variance = input_floats(call, 3),
                                                                                 .dy = input_floats(call, 4),
                                                                                 .dmean = input_floats(call, 5),
                                                                                 .dvariance = input_floats(call, 6),
                                                                                 .dx = output_floats(call, 0),
                                                                                 .dgamma = output_floats(call, 1),
                                                                                 .dbeta = output_floats(call, 2)});
  };
  return {.name = "batch_norm", .scratch_bytes = batch_norm_scratch(inputs[0].shape, op.axis, workers), .run = run};
}

kernels::LayerNormProblem layer_norm_problem(const KernelCall& call, bool subtract_mean, double epsilon) {
  return {.rows = call.input().shape().slice(0, -1).elements(),
          .width = call.input().shape().back(),
          .subtract_mean = subtract_mean,
          .epsilon = static_cast<float>(epsilon),
          .x = input_floats(call, 0),
          .gamma = input_floats(call, 1),
          .workers = call.workers};
}

Kernel choose_layer_norm(const LayerNorm& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    kernels::layer_norm(layer_norm_problem(call, op.subtract_mean, op.epsilon), input_floats(call, 2),
                        output_floats(call));
  };
  return {.name = "layer_norm", .overwrites = 1, .run = run};
}

Kernel choose_layer_norm_gradient(const LayerNormGrad& op, SpecSpan inputs, Workers workers) {
  const auto run = [op](const KernelCall& call) {
    kernels::layer_norm_gradient(layer_norm_problem(call, op.subtract_mean, op.epsilon), input_floats(call, 2),
                                 scratch_floats(call), output_floats(call, 0), output_floats(call, 1),
                                 output_floats(call, 2));
  };
  return {.name = "layer_norm",
          .scratch_bytes = kernels::layer_norm_gradient_scratch_bytes(inputs[0].shape.back(), workers),
          .run = run};
}

/// `input` as the array `a`, with rows that span its last `axes` axes.
kernels::RowArrays row_arrays(const TensorView& input, int axes) {
  std::int64_t columns = 1;
  for (int axis = input.shape().rank() - axes; axis < input.shape().rank(); ++axis) columns *= input.shape()[axis];
  return {.rows = input.size() / columns, .columns = columns, .a = input.data<float>()};
}

Kernel choose_softmax(const Softmax& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    kernels::RowArrays arrays = row_arrays(call.input(), op.axes);
    arrays.result = output_floats(call);
    kernels::softmax_rows(op.logarithm ? kernels::RowFunction::log_softmax : kernels::RowFunction::softmax, arrays,
                          call.workers);
  };
  return {.name = "softmax_rows", .overwrites = Kernel::any_input, .run = run};
}

Kernel choose_softmax_gradient(const SoftmaxGrad& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    kernels::RowArrays arrays = row_arrays(call.input(0), op.axes);
    arrays.b = input_floats(call, 1);
    arrays.result = output_floats(call);
    kernels::softmax_rows(op.logarithm ? kernels::RowFunction::log_softmax_grad : kernels::RowFunction::softmax_grad,
                          arrays, call.workers);
  };
  return {.name = "softmax_rows", .overwrites = Kernel::any_input, .run = run};
}

Kernel choose_cross_entropy(const CrossEntropy& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    kernels::RowArrays arrays = row_arrays(call.input(0), 1);
    arrays.row_result = output_floats(call);
    if (!op.sparse) {
      arrays.b = input_floats(call, 1);
      return kernels::softmax_rows(kernels::RowFunction::cross_entropy, arrays, call.workers);
    }
    for (std::int64_t row = 0; row < arrays.rows; ++row) {
      arrays.row_result[row] = arrays.a[row * arrays.columns + class_of(call.input(1), row, arrays.columns)];
    }
    arrays.scale = arrays.row_result;
    kernels::softmax_rows(kernels::RowFunction::log_sum_exp_minus, arrays, call.workers);
  };
  return {.name = "softmax_rows", .run = run};
}

Kernel choose_cross_entropy_gradient(const CrossEntropyGrad& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    kernels::RowArrays arrays = row_arrays(call.input(0), 1);
    arrays.scale = input_floats(call, 2);
    arrays.result = output_floats(call);
    if (!op.sparse) {
      arrays.b = input_floats(call, 1);
      return kernels::softmax_rows(kernels::RowFunction::cross_entropy_grad, arrays, call.workers);
    }
    kernels::softmax_rows(kernels::RowFunction::softmax, arrays, call.workers);
    for (std::int64_t row = 0; row < arrays.rows; ++row) {
      arrays.result[row * arrays.columns + class_of(call.input(1), row, arrays.columns)] -= arrays.scale[row];
    }
  };
  return {.name = "softmax_rows", .run = run};
}

}  // namespace

void add_normalization_kernels(KernelTable& table) {
  table.add<Takes::float32, choose_batch_norm, choose_batch_norm_training, choose_batch_norm_gradient,
            choose_layer_norm, choose_layer_norm_gradient, choose_softmax, choose_softmax_gradient,
            choose_cross_entropy, choose_cross_entropy_gradient>();
}

}  // namespace tinyml::detail::cpu
