// The bitwise functions, as NumPy has them.
#include "tinyml/ops/bitwise.hpp"

#include "support/op_models.hpp"

namespace tinyml::testing {

TEST_CASE("the bitwise functions work in two's complement, and are logic on truths", "[bitwise]") {
  const Tensor x = tensor({12, -7, 0});
  CHECK_THAT(bitwise_and(x, 10), AllClose(tensor({8, 8, 0})));
  CHECK_THAT(bitwise_or(x, 10), AllClose(tensor({14, -5, 10})));
  CHECK_THAT(bitwise_xor(x, 10), AllClose(tensor({6, -13, 10})));
  CHECK_THAT(bitwise_not(x), AllClose(tensor({-13, 6, -1})));
  CHECK_THAT(bitwise_not(tensor<std::uint8_t>({0, 200})), AllClose(tensor<std::uint8_t>({255, 55})));
  CHECK(bitwise_or(scalar(std::int64_t{1} << 62), 1).item<std::int64_t>() == (std::int64_t{1} << 62) + 1);
  CHECK_THAT(bitwise_xor(x > 0, x != 0), AllClose(tensor({false, true, false})));
  CHECK_THAT(bitwise_not(x > 0), AllClose(tensor({false, true, true})));
  CHECK_ERROR(bitwise_and(x, 0.5), TypeError, "bitwise_and", "float32");
}

TEST_CASE("a shift drops the bits that leave the dtype, whatever its count", "[bitwise]") {
  const Tensor counts = tensor({0, 2, 31, 32, 70, -1});
  CHECK_THAT(left_shift(-7, counts), AllClose({6}, {-7, -28, -0x1p31, 0, 0, 0}, 0));
  CHECK_THAT(right_shift(-7, counts), AllClose(tensor({-7, -2, -1, -1, -1, -1})));
  CHECK_THAT(right_shift(7, counts), AllClose(tensor({7, 1, 0, 0, 0, 0})));
  CHECK_THAT(left_shift(tensor<std::uint8_t>({200}), 1), AllClose(tensor<std::uint8_t>({144})));
}

TEST_CASE("the bitwise functions broadcast, and run in a Runner", "[bitwise]") {
  const DType dtype = GENERATE(DType::uint8, DType::int32, DType::int64);
  const auto mix = [](const Tensor& a, const Tensor& b) {
    return bitwise_xor(bitwise_or(left_shift(a, b), bitwise_not(a)), bitwise_and(right_shift(a, b), 77));
  };
  const Tensors inputs{integer_data({3, 19}, 1, 0, 256, dtype), integer_data({3, 1}, 2, 0, 8, dtype)};
  check_op(mix, inputs, {.gradient = false});
  check_in_runner(mix, inputs);
}

}  // namespace tinyml::testing
