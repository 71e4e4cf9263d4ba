// Resizing and warping. The conformance cases compare every interpolation and fill mode with TensorFlow's.
#include "tinyml/ops/image.hpp"

#include <limits>

#include "support/check_op.hpp"

namespace tinyml::testing {
namespace {

Tensor pixel_row() { return tensor({1.0F, 2.0F, 4.0F, 8.0F}, {1, 4, 1}); }

Tensor shifted_by(float columns, const AffineTransformOptions& options) {
  return affine_transform(pixel_row(), tensor<float>({1, 0, columns, 0, 1, 0, 0, 0}), options);
}

TEST_CASE("resize centres pixels half a pixel from their corner", "[ops][image]") {
  CHECK_THAT(resize(pixel_row(), {1, 8}), AllClose({1, 8, 1}, {1, 1.25, 1.75, 2.5, 3.5, 5, 7, 8}));
  CHECK_THAT(resize(pixel_row(), {2, 2}), AllClose({2, 2, 1}, {1.5, 6, 1.5, 6}));
  CHECK_THAT(resize(pixel_row(), {1, 2}, {Interpolation::nearest}), AllClose({1, 2, 1}, {2, 8}));
  CHECK_THAT(resize(pixel_row(), {1, 3}, {Interpolation::area}), AllClose({1, 3, 1}, {1.25, 3, 7}));
  // A triangle twice as wide has the weights 1, 3, 3, 1, of which one is off the image.
  CHECK_THAT(resize(pixel_row(), {1, 2}, {.antialias = true}), AllClose({1, 2, 1}, {13.0 / 7, 38.0 / 7}));
  CHECK_THAT(resize(converted(pixel_row(), DType::uint8), {1, 1}), AllClose(full({1, 1, 1}, 3)));
}

TEST_CASE("resize passes the op check with each interpolation", "[ops][image]") {
  const auto interpolation = static_cast<Interpolation>(GENERATE(range(0, 8)));
  CAPTURE(to_string(interpolation));
  const bool usual = interpolation == Interpolation::bilinear;
  check_op([=](const Tensor& x) { return resize(x, {3, 5}, {interpolation, usual}); }, {uniform_data({1, 7, 3, 2})},
           {.second_order = usual});
  if (usual) {
    check_op([](const Tensor& x) { return resize(x, {5, 2}); }, {uniform_data({2, 3, 3, 21})},
             {.finite_differences = false});
  }
}

TEST_CASE("affine_transform fills what lies beyond the edge", "[ops][image]") {
  CHECK_THAT(shifted_by(1.5F, {.fill_value = 10}), AllClose({1, 4, 1}, {3, 6, 9, 10}));
  CHECK_THAT(shifted_by(-2, {.fill_mode = FillMode::reflect}), AllClose({1, 4, 1}, {2, 1, 1, 2}));
  CHECK_THAT(shifted_by(2, {.fill_mode = FillMode::wrap}), AllClose({1, 4, 1}, {4, 8, 1, 2}));
  CHECK_THAT(shifted_by(1.6F, {Interpolation::nearest, FillMode::nearest}), AllClose({1, 4, 1}, {4, 8, 8, 8}));

  const float wild = GENERATE(std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity());
  CHECK_THAT(shifted_by(wild, {.fill_mode = FillMode::wrap, .fill_value = 3}), AllClose({1, 4, 1}, {3, 3, 3, 3}));
}

TEST_CASE("affine_transform passes the op check with each fill mode", "[ops][image]") {
  const auto mode = static_cast<FillMode>(GENERATE(range(0, 4)));
  CAPTURE(to_string(mode));
  const Tensor transforms = tensor<float>(
      {0.9F, -0.4F, 1.3F, 0.3F, 1.1F, -2.2F, 0.02F, 0, -1.7F, 0, 0.6F, 0.2F, 2.1F, 0.4F, 0, -0.05F}, {2, 8});
  const Interpolation interpolation = mode == FillMode::wrap ? Interpolation::nearest : Interpolation::bilinear;
  check_op([=](const Tensor& x) { return affine_transform(x, transforms, {interpolation, mode, 0.5}); },
           {uniform_data({2, 3, 4, 2})}, {.second_order = mode == FillMode::constant});
}

TEST_CASE("the image ops refuse what does not fit", "[ops][image]") {
  CHECK_ERROR(resize(ones({4, 4}), {2, 2}), ShapeError, "resize", "[4, 4]");
  CHECK_ERROR(resize(ones({0, 4, 1}), {2, 2}), ShapeError, "resize", "[0, 4, 1]");
  CHECK_ERROR(resize(pixel_row(), {0, 2}), ValueError, "resize", "[0, 2]");
  CHECK_ERROR(affine_transform(ones({3, 2, 2, 1}), ones({2, 8})), ShapeError, "[3, 8]", "[2, 8]");
  CHECK_ERROR(shifted_by(0, {Interpolation::bicubic}), ValueError, "bicubic");
}

}  // namespace
}  // namespace tinyml::testing
