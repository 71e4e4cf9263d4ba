// Printing tensors, variables, shapes and dtypes.
#include <iomanip>
#include <sstream>

#include "support/matchers.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

template <typename... Parts>
std::string streamed(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

TEST_CASE("streams print tensors, variables, shapes and dtypes", "[core]") {
  const Tensor x = tensor({{1.5F, 1 / 3.0F}, {-2.0F, 4.0F}});
  CHECK(streamed(x) == "float32[2, 2]\n[[1.5, 0.33333334],\n [-2, 4]]");
  CHECK(streamed(Variable(x)) == to_string(x));
  CHECK(streamed(Variable(x)[1]) == "float32[2] [-2, 4]");
  CHECK(streamed(x.shape(), x.dtype(), ' ', x.spec(), Axes{-1}) == "[2, 2]float32 float32[2, 2][-1]");
  CHECK(streamed(Tensor(), ' ', Variable()) == "undefined undefined");
  CHECK(streamed(tensor<std::uint8_t>({65}), tensor({true})) == "uint8[1] [65]bool[1] [true]");
  CHECK(streamed(Input({.shape = {3}})) == "float32[None, 3] (no values)");
}

TEST_CASE("a stream's width, precision and notation apply to each element", "[core]") {
  const Tensor x = tensor({1.5F, 1 / 3.0F});
  CHECK(streamed(std::fixed, std::setprecision(2), x, tensor({7})) == "float32[2] [1.50, 0.33]int32[1] [7]");
  CHECK(streamed(std::setprecision(3), x) == "float32[2] [1.5, 0.333]");
  CHECK(streamed(std::scientific, std::setprecision(1), x) == "float32[2] [1.5e+00, 3.3e-01]");
  CHECK(streamed(std::setw(3), tensor({1, 20}), 5) == "int32[2] [  1,  20]5");
}

TEST_CASE("fmt's number formats apply to each element", "[core]") {
  const Tensor x = tensor({1.5F, -1 / 3.0F});
  CHECK(fmt::format("{:.3f}", x) == "float32[2] [1.500, -0.333]");
  CHECK(fmt::format("{:+6.1f}", Variable(x)) == "float32[2] [  +1.5,   -0.3]");
  CHECK(fmt::format("{:{}.{}f} {}", x, 5, 1, 9) == "float32[2] [  1.5,  -0.3] 9");
  CHECK(fmt::format("{1:.{0}e}", 1, Variable(x)[0]) == "1.5e+00");
  CHECK(fmt::format("{:.1f} {:02x} {:d}", scalar(3), scalar(10), scalar(true)) == "3.0 0a 1");
  CHECK(fmt::format("{}", scalar(3)) == "int32[] 3");
  CHECK(fmt::format("{:.1f}", arange(2000)) == "int32[2000] [0.0, 1.0, 2.0, ..., 1997.0, 1998.0, 1999.0]");
  CHECK(fmt::format("{:>8}|{:<8}|", x.shape(), x.dtype()) == "     [2]|float32 |");
  CHECK_ERROR(fmt::format("{:d}", x), ValueError, "float32[2]", "{:d}");
}

}  // namespace
}  // namespace tinyml::testing
