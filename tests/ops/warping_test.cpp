// Sampling by grids and by boxes. Known values are PyTorch's for grids, and ONNX Runtime's for boxes.
#include "tinyml/ops/warping.hpp"

#include <cmath>

#include "ops/image/grid_sample_op.hpp"
#include "support/op_models.hpp"

namespace tinyml::testing {
namespace {

Tensor six_pixels() { return tensor({1.0F, 2.0F, -1.0F, 0.5F, 3.0F, -2.0F}, {1, 2, 3, 1}); }

}  // namespace

TEST_CASE("grid_sample gives PyTorch's numbers for each interpolation and edge", "[warping]") {
  const Tensor grid = tensor({-0.3F, 0.2F, 0.9F, -1.4F, -2.2F, 0.7F}, {1, 3, 2});
  const auto sampled = [&](Interpolation interpolation, FillMode edge) {
    return flatten(concatenate({grid_sample(six_pixels(), grid, {interpolation, edge, false}),
                                grid_sample(six_pixels(), grid, {interpolation, edge, true})}));
  };
  using enum Interpolation;
  CHECK_THAT(sampled(nearest, FillMode::constant), AllClose({6}, {3, 0, 0, 3, -1, 0}));
  CHECK_THAT(sampled(nearest, FillMode::nearest), AllClose({6}, {3, -1, 0.5, 3, -1, 0.5}));
  CHECK_THAT(sampled(nearest, FillMode::reflect), AllClose({6}, {3, -1, 3, 3, -1, 3}));
  CHECK_THAT(sampled(bilinear, FillMode::constant), AllClose({6}, {1.7775, -0.065, 0, 2.03, -0.56, 0}));
  CHECK_THAT(sampled(bilinear, FillMode::nearest), AllClose({6}, {1.7775, -1, 0.5, 2.03, -0.7, 0.575}));
  CHECK_THAT(sampled(bilinear, FillMode::reflect), AllClose({6}, {1.7775, -1, 1.5, 2.03, -0.86, 1.91}));
  CHECK_THAT(sampled(bicubic, FillMode::constant),
             AllClose({6}, {2.66538, -0.075982, 0, 3.03725, -0.580676, -0.059407}));
  CHECK_THAT(sampled(bicubic, FillMode::nearest),
             AllClose({6}, {2.25071, -1.32447, 0.452, 2.54257, -0.667966, 0.563844}));
  CHECK_THAT(sampled(bicubic, FillMode::reflect),
             AllClose({6}, {2.25071, -1.42134, 1.95351, 2.47827, -1.02803, 2.1948}));
}

TEST_CASE("grid_sample has both gradients, and equals its decomposition, with one to three axes", "[warping]") {
  const GridSampleOptions options{GENERATE(Interpolation::nearest, Interpolation::bilinear, Interpolation::bicubic),
                                  GENERATE(FillMode::constant, FillMode::nearest, FillMode::reflect),
                                  GENERATE(false, true)};
  const Shape shape = GENERATE(Shape{2, 5, 3}, Shape{2, 3, 4, 5}, Shape{2, 3, 1, 4, 2});
  CAPTURE(options.interpolation, options.fill_mode, options.align_corners, shape);
  const Tensors inputs{uniform_data(shape), uniform_data({2, 3, 4, shape.rank() - 2}, 2, -2.5, 2.5)};
  const auto sample = [&](const Tensor& images, const Tensor& grid) { return grid_sample(images, grid, options); };
  check_op(sample, inputs);
  CHECK_THAT(detail::GridSample{options}.decompose(inputs).at(0), AllClose(sample(inputs[0], inputs[1])));
}

TEST_CASE("grid_sample takes an infinite point as far away, and passes NaN on", "[warping]") {
  const Tensor grid = tensor({HUGE_VALF, -1e30F, NAN, 0.0F}, {1, 2, 2});
  CHECK_THAT(grid_sample(six_pixels(), grid), AllClose({1, 2, 1}, {0, NAN}));
  CHECK_THAT(grid_sample(six_pixels(), grid, {.fill_mode = FillMode::nearest}), AllClose({1, 2, 1}, {-1, NAN}));
  CHECK_ERROR(grid_sample(six_pixels(), zeros({1, 2, 3})), ShapeError, "grid_sample", "[1, 2, 3]");
  CHECK_ERROR(grid_sample(zeros({1, 0, 3, 1}), grid), ShapeError, "grid_sample", "not empty");
  CHECK_ERROR(grid_sample(six_pixels(), grid, {.fill_mode = FillMode::wrap}), ValueError, "wrap");
  CHECK_ERROR(grid_sample(six_pixels(), grid, {Interpolation::area}), ValueError, "area");
}

TEST_CASE("affine_grid gives PyTorch's numbers, and lets a warp learn its matrix", "[warping]") {
  CHECK_THAT(affine_grid(reshape(six_pixels(), {1, 2, 3}), {2, 2}),
             AllClose({1, 2, 2, 2}, {-2.5, -3.75, -1.5, -3.25, -0.5, -0.75, 0.5, -0.25}));
  const auto warp = [](const Tensor& images, const Tensor& theta) {
    return grid_sample(images, affine_grid(theta, {12, 13}, {.align_corners = true}));
  };
  const Tensors inputs{uniform_data({4, 6, 5, 9}), uniform_data({4, 2, 3}, 2)};
  check_op(warp, inputs);
  check_in_runner(warp, inputs);
  CHECK(model_of_op(warp, inputs).is_batched());
  CHECK_THAT(affine_grid(expand_dims(eye(2, 3), 0), {1, 2}, {.align_corners = true}),
             AllClose({1, 1, 2, 2}, {-1, 0, 1, 0}));
  CHECK_ERROR(affine_grid(zeros({1, 2, 3}), {2, 2, 2}), ShapeError, "affine_grid", "[1, 2, 3]");
}

TEST_CASE("roi_align gives ONNX Runtime's numbers, also for a box that leaves the image", "[warping]") {
  const Tensor boxes = tensor({0.2F, 0.1F, 2.9F, 1.8F, -3.0F, 0.0F, 2.0F, 2.0F}, {2, 4});
  CHECK_THAT(roi_align(six_pixels(), boxes, tensor({0, 0}), {1, 2}),
             AllClose({2, 1, 2, 1}, {1.40313, -0.255625, 0, 1.36806}));
  CHECK_THAT(roi_align(six_pixels(), boxes, tensor({0, 0}), {1, 2}, {.pooling = RoiPooling::max}),
             AllClose({2, 1, 2, 1}, {1.87031, 1.60781, 0, 2.75}));
}

TEST_CASE("roi_align has a gradient and axis rules, and runs in a Runner", "[warping]") {
  const RoiAlignOptions options{0.5, GENERATE(0, 2), GENERATE(false, true),
                                GENERATE(RoiPooling::average, RoiPooling::max)};
  const auto pool = [&](const Tensor& images, const Tensor& boxes, const Tensor& indices) {
    return roi_align(images, boxes, indices, {2, 3}, options);
  };
  const Tensor boxes = concatenate({uniform_data({5, 2}, 2, -4, 5), uniform_data({5, 2}, 3, 6, 16)}, 1);
  const Tensors inputs{distinct_data({2, 5, 6, 35}), boxes, tensor({1, 0, 1, 1, 0})};
  check_op(pool, inputs, {.constant_inputs = {1}});
  check_in_runner(pool, inputs);
}

TEST_CASE("roi_align takes no longer for a huge box, and refuses one that is nowhere", "[warping]") {
  const auto pooled = [](float corner, int image) {
    return roi_align(ones({1, 2, 3, 1}), tensor({-corner, -corner, corner, corner}, {1, 4}), tensor({image}), {1, 1});
  };
  CHECK(pooled(0x1p20F, 0).item<double>() * 0x1p42 == Approx(4 * 5));  // The samples from -1 to the size, of 2^42.
  CHECK_ERROR(pooled(NAN, 0), ValueError, "roi_align", "box 0");
  CHECK_ERROR(pooled(1, 1), IndexError, "roi_align", "index 1");
  CHECK_ERROR(roi_align(six_pixels(), zeros({2, 4}), tensor({0}), {1, 1}), ShapeError, "roi_align", "[2, 4]");
}

}  // namespace tinyml::testing
