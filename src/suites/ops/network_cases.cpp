// Products, linear algebra, and the ops of layers and optimizers.
#include "suites/ops/op_cases.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::cli {

std::vector<OpCase> network_cases() {
  using In = OpInput;
  const In a;
  const In matrix = In::of({128, 128});
  const In row = In::positive({1024});
  const In sequences = In::of({4, 1024, 32});
  const In images = In::of({4, 32, 32, 32});
  const In photos = In::within(0, 1, {4, 128, 128, 3});
  const In volumes = In::of({1, 16, 16, 16, 16});
  const In heads = In::of({2, 128, 4, 32});
  const In gates = In::within(-0.1, 0.1, {64, 256});
  const In rate = In::within(0.01, 0.02, {});
  return {
      TINYML_OP_CASE("matmul", numbers, ({matrix, matrix}), matmul(x[0], x[1])),
      TINYML_OP_CASE("matmul.vector", numbers, ({a, In::of({1024})}), matmul(x[0], x[1])),
      TINYML_OP_CASE("matmul.batch", numbers, ({In::of({256, 16, 16}), In::of({256, 16, 16})}), matmul(x[0], x[1])),
      TINYML_OP_CASE("einsum", numbers, ({heads, heads}), einsum("bqhd,bkhd->bhqk", {x[0], x[1]})),
      TINYML_OP_CASE("tensordot", numbers, ({In::of({128, 16, 16}), In::of({16, 16, 128})}), tensordot(x[0], x[1])),
      TINYML_OP_CASE("qr", reals, ({matrix}), linalg::qr(x[0]).r),
      TINYML_OP_CASE("svd", reals, ({matrix}), linalg::svd(x[0]).s),
      TINYML_OP_CASE("solve", reals, ({matrix, matrix}), linalg::solve(x[0], x[1])),
      TINYML_OP_CASE("inv", reals, ({matrix}), linalg::inv(x[0])),
      TINYML_OP_CASE("det", reals, ({In::within(-0.25, 0.25, {128, 128})}), linalg::det(x[0])),
      TINYML_OP_CASE("det.batch", reals, ({In::of({4096, 3, 3})}), linalg::det(x[0])),
      TINYML_OP_CASE("cholesky", reals, ({matrix}), linalg::cholesky(x[0] + eye(128, 128, x[0].dtype()) * 400)),
      TINYML_OP_CASE("softmax.rows", reals, ({a}), softmax(x[0])),
      TINYML_OP_CASE("softmax.columns", reals, ({a}), softmax(x[0], 0)),
      TINYML_OP_CASE("log_softmax", reals, ({a}), log_softmax(x[0])),
      TINYML_OP_CASE("sparsemax", reals, ({a}), sparsemax(x[0])),
      TINYML_OP_CASE("softmax_cross_entropy", reals, ({In::within(0, 1), a}), softmax_cross_entropy(x[0], x[1])),
      TINYML_OP_CASE("sparse_softmax_cross_entropy", reals, ({In::indices({256}, 1024), a}),
                     sparse_softmax_cross_entropy(x[0], x[1])),
      TINYML_OP_CASE("batch_norm", reals, ({a, row, row, row, row}), batch_norm(x[0], x[1], x[2], x[3], x[4])),
      TINYML_OP_CASE("batch_norm_training", reals, ({a, row, row}), batch_norm_training(x[0], x[1], x[2]).output),
      TINYML_OP_CASE("layer_norm", reals, ({a, row, row}), layer_norm(x[0], x[1], x[2])),
      TINYML_OP_CASE("rms_norm", reals, ({a, row}), rms_norm(x[0], x[1])),
      TINYML_OP_CASE("conv1d", reals, ({sequences, In::of({3, 32, 32})}), conv1d(x[0], x[1])),
      TINYML_OP_CASE("conv2d", reals, ({images, In::of({3, 3, 32, 32})}), conv2d(x[0], x[1])),
      TINYML_OP_CASE("conv3d", reals, ({volumes, In::of({3, 3, 3, 16, 16})}), conv3d(x[0], x[1])),
      TINYML_OP_CASE("depthwise_conv", reals, ({images, In::of({3, 3, 32, 1})}), depthwise_conv(x[0], x[1])),
      TINYML_OP_CASE("conv_transpose", reals, ({images, In::of({2, 2, 16, 32})}),
                     conv_transpose(x[0], x[1], {.strides = 2})),
      TINYML_OP_CASE("max_pool1d", reals, ({sequences}), max_pool1d(x[0])),
      TINYML_OP_CASE("max_pool2d", numbers, ({images}), max_pool2d(x[0])),
      TINYML_OP_CASE("max_pool3d", reals, ({volumes}), max_pool3d(x[0])),
      TINYML_OP_CASE("average_pool1d", reals, ({sequences}), average_pool1d(x[0])),
      TINYML_OP_CASE("average_pool2d", reals, ({images}), average_pool2d(x[0])),
      TINYML_OP_CASE("average_pool3d", reals, ({volumes}), average_pool3d(x[0])),
      TINYML_OP_CASE("unfold", reals, ({images}), unfold(x[0], {.kernel_size = 3})),
      TINYML_OP_CASE("fold", reals, ({In::of({4, 30, 30, 288})}), fold(x[0], {32, 32}, {.kernel_size = 3})),
      TINYML_OP_CASE("resize", reals, ({photos}), resize(x[0], {224, 224})),
      TINYML_OP_CASE("resize.nearest", reals, ({photos}),
                     resize(x[0], {224, 224}, {.interpolation = Interpolation::nearest})),
      TINYML_OP_CASE("resize.bicubic", reals, ({photos}),
                     resize(x[0], {64, 64}, {.interpolation = Interpolation::bicubic, .antialias = true})),
      TINYML_OP_CASE("affine_transform", reals, ({photos}),
                     affine_transform(x[0], tensor({0.9f, 0.1f, 0.0f, 0.0f, 0.9f, 3.0f, 0.0f, 0.0f}))),
      TINYML_OP_CASE("affine_grid", reals, ({In::of({4, 2, 3})}), affine_grid(x[0], {128, 128})),
      TINYML_OP_CASE("grid_sample", reals, ({photos, In::within(-1, 1, {4, 128, 128, 2})}), grid_sample(x[0], x[1])),
      TINYML_OP_CASE("roi_align", reals, ({images, In::within(0, 14, {64, 2}), In::indices({64}, 4)}),
                     roi_align(x[0], concatenate({x[1], x[1] + 14}, 1), x[2], {7, 7}, {.sampling_ratio = 2})),
      TINYML_OP_CASE("dot_product_attention", reals, ({heads, heads, heads}), dot_product_attention(x[0], x[1], x[2])),
      TINYML_OP_CASE("attention_weights", reals, ({heads, heads}), attention_weights(x[0], x[1])),
      TINYML_OP_CASE("attend", reals, ({In::of({2, 4, 128, 128}), heads}), attend(x[0], x[1])),
      TINYML_OP_CASE("rotary_angles", reals, ({In::indices({2048}, 2048)}),
                     rotary_angles(x[0], 128, {.dtype = x[1].dtype()}).cos),
      TINYML_OP_CASE("rotary_embedding", reals, ({heads, In::of({128, 16}), In::of({128, 16})}),
                     rotary_embedding(x[0], {x[1], x[2]})),
      TINYML_OP_CASE("recurrent", reals, ({In::of({16, 32, 64}), gates, gates}),
                     recurrent(x[0], {{.kernel = x[1], .recurrent_kernel = x[2]}}).output),
      TINYML_OP_CASE("sgd_update", reals, ({a, a, rate}), sgd_update(x[0], x[1], x[2])),
      TINYML_OP_CASE("momentum_update", reals, ({a, a, a, rate}), momentum_update(x[0], x[1], x[2], x[3]).weight),
      TINYML_OP_CASE("adam_update", reals, ({a, a, a, In::positive(), rate}),
                     adam_update(x[0], x[1], x[2], x[3], x[4]).weight),
      TINYML_OP_CASE("ctc_loss", reals, ({In::indices({16, 20}, 31), In::of({16, 100, 32})}),
                     ctc_loss(x[0] + 1, x[1], full({16}, 20, DType::int32), full({16}, 100, DType::int32))),
      TINYML_OP_CASE("ctc_decode", reals, ({In::of({16, 100, 32})}),
                     ctc_decode(x[0], full({16}, 100, DType::int32)).decoded),
  };
}

}  // namespace tinyml::cli
