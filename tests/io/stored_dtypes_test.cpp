// The numbers and names under which the formats store each dtype. They are fixed by the formats' specifications.
#include <catch2/catch.hpp>

#include "io/arrays/stored_array.hpp"
#include "io/onnx/schema.hpp"

namespace tinyml::testing {

TEST_CASE("each dtype has its own type in NumPy's files and in ONNX's", "[dtype]") {
  const auto [dtype, numpy, onnx] = GENERATE(table<DType, std::string, std::int64_t>({{DType::boolean, "b1", 9},
                                                                                      {DType::uint8, "u1", 2},
                                                                                      {DType::int32, "i4", 6},
                                                                                      {DType::int64, "i8", 7},
                                                                                      {DType::float32, "f4", 1},
                                                                                      {DType::float64, "f8", 11}}));
  const detail::StoredType stored = detail::StoredType::of(dtype);
  CHECK(fmt::format("{}{}", stored.kind, stored.bytes) == numpy);
  CHECK((stored.dtype() == dtype));
  CHECK(detail::onnx::type_of_dtype(dtype) == onnx);
  CHECK((detail::onnx::dtype_of_type(onnx) == dtype));
}

}  // namespace tinyml::testing
