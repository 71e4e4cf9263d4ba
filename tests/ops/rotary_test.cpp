// Rotary embeddings. Known values are those of onnx's reference implementation.
#include "tinyml/ops/rotary.hpp"

#include "support/op_models.hpp"

namespace tinyml::testing {

TEST_CASE("rotary_embedding turns halves or neighbours, and keeps the features past them", "[rotary]") {
  const Tensor x = reshape(arange(10, DType::float32), {1, 2, 1, 5});
  const RotaryAngles angles = rotary_angles(tensor({1, 3}), 4, {.max_wavelength = 100});
  CHECK_THAT(rotary_embedding(x, angles),
             AllClose({1, 2, 1, 5}, {-1.68294, 0.695504, 1.08061, 3.08485, 4, -5.9378, 3.36786, -6.22435, 9.41581, 9}));
  CHECK_THAT(
      rotary_embedding(x, angles, {.interleaved = true}),
      AllClose({1, 2, 1, 5}, {-0.841471, 0.540302, 1.69051, 3.18468, 4, -5.79668, -5.23435, 4.32319, 9.71133, 9}));
  CHECK_ERROR(rotary_embedding(x, rotary_angles(tensor({1, 3}), 6)), ShapeError, "rotary_embedding", "[2, 3]");
  CHECK_ERROR(rotary_embedding(x, rotary_angles(arange(3), 4)), ShapeError, "rotary_embedding", "[3, 2]");
  CHECK_ERROR(rotary_angles(arange(3), 5), ValueError, "rotary_angles", "even");
}

TEST_CASE("rotary_embedding has gradients and axis rules, and runs in a Runner", "[rotary]") {
  const RotaryOptions options{GENERATE(false, true)};
  const std::int64_t width = GENERATE(4, 6);
  const auto rotate = [&](const Tensor& x, const Tensor& positions) {
    return rotary_embedding(x, rotary_angles(positions, width, {.dtype = x.dtype()}), options);
  };
  const Tensors inputs{uniform_data({2, 5, 3, 6}), integer_data({2, 5}, 2, 0, 9)};
  check_op(rotate, inputs);
  check_in_runner(rotate, inputs);
}

}  // namespace tinyml::testing
