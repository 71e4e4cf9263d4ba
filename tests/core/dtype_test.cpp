// The tables of dtypes: their traits and their promotions.
#include "tinyml/core/dtype.hpp"

#include <catch2/catch.hpp>
#include <limits>

#include "support/matchers.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::testing {
namespace {

using detail::dtype_table;
using detail::DTypeTraits;

TEST_CASE("each dtype's traits are those of its C++ type", "[dtype]") {
  for (const DTypeTraits& row : dtype_table) {
    CAPTURE(row.name);
    CHECK(&detail::traits_of(row.dtype) == &row);
    CHECK(parse_dtype(to_string(row.dtype)) == row.dtype);
    visit_dtype(row.dtype, [&]<typename T>() {
      CHECK(dtype_of<T> == row.dtype);
      CHECK(size_of(row.dtype) == std::int64_t{sizeof(T)});
      CHECK(is_floating(row.dtype) == std::is_floating_point_v<T>);
      CHECK(is_integer(row.dtype) == (std::is_integral_v<T> && !std::is_same_v<T, bool>));
      CHECK((row.kind == detail::DTypeKind::signed_integer) == (std::is_integral_v<T> && std::is_signed_v<T>));
      CHECK(detail::widens_to_int32(row.dtype) == (std::is_integral_v<T> && std::numeric_limits<T>::digits < 31));
    });
  }
  STATIC_REQUIRE_FALSE(Element<char>);
  STATIC_REQUIRE_FALSE(Element<const float>);
}

TEST_CASE("promotion does not depend on the order or the grouping of operands", "[dtype]") {
  for (const DTypeTraits& a : dtype_table) {
    CHECK(promote(a.dtype, a.dtype) == a.dtype);
    for (const DTypeTraits& b : dtype_table) {
      CAPTURE(a.name, b.name);
      const DType both = promote(a.dtype, b.dtype);
      CHECK(both == promote(b.dtype, a.dtype));
      CHECK(is_floating(both) == (is_floating(a.dtype) || is_floating(b.dtype)));
      for (const DTypeTraits& c : dtype_table)
        CHECK(promote(both, c.dtype) == promote(a.dtype, promote(b.dtype, c.dtype)));
    }
  }
}

TEST_CASE("two dtypes meet in the later one of the manual's list", "[dtype]") {
  using enum DType;
  const std::array listed{boolean, uint8, int32, int64, float32, float64};
  for (std::size_t later = 0; later < listed.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier)
      CHECK(promote(listed[earlier], listed[later]) == listed[later]);
  }
}

TEST_CASE("a number or a name that is no dtype is refused", "[dtype]") {
  CHECK_ERROR(zeros({2}, static_cast<DType>(99)), TypeError, "dtype", "99");
  CHECK_ERROR(parse_dtype("float16"), TypeError, "float16", "bool, uint8");
}

}  // namespace
}  // namespace tinyml::testing
