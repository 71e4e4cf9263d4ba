// Catch2 matchers for tensors and errors.
#pragma once
#include <catch2/catch.hpp>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "tinyml/core/tensor.hpp"

namespace tinyml::testing {

/// Empty if the dtypes and shapes are equal and each |actual - expected| <= tolerance * (scale + |expected|), where NaN
/// equals NaN. Otherwise it describes the worst element. Integers must be equal.
[[nodiscard]] std::string describe_mismatch(const Tensor& actual, const Tensor& expected, double tolerance,
                                            double scale = 1);

/// `CHECK_THAT(y, AllClose(expected))`, by the rule of `describe_mismatch`. A tolerance of 0 asks for equal values.
class AllClose : public Catch::MatcherBase<Tensor> {
 public:
  explicit AllClose(Tensor expected, double tolerance = 1e-5);
  /// Row-major values, for a tensor of any dtype: `AllClose({2, 2}, {1, 2, 3, 4})`.
  AllClose(const Shape& shape, const std::vector<double>& values, double tolerance = 1e-5);
  /// Keeps `AllClose({}, {9})` from meaning an undefined tensor and a tolerance.
  AllClose(const Shape& shape, std::initializer_list<double> values, double tolerance = 1e-5)
      : AllClose(shape, std::vector<double>(values), tolerance) {}

  bool match(const Tensor& actual) const override;
  std::string describe() const override;

 private:
  Tensor expected_;
  double tolerance_;
  bool any_dtype_ = false;
  mutable std::string mismatch_;
};

/// Matches an error whose `what()` contains all of `parts`.
class Mentions : public Catch::MatcherBase<std::exception> {
 public:
  Mentions(std::initializer_list<std::string> parts) : parts_(parts) {}

  bool match(const std::exception& error) const override;
  std::string describe() const override;

 private:
  std::vector<std::string> parts_;
  mutable std::string message_;
};

}  // namespace tinyml::testing

/// `CHECK_ERROR(reshape(x, {5}), ShapeError, "reshape", "[2, 3]")`: it throws that type, with each text in its message.
#define CHECK_ERROR(expression, Type, ...) \
  CHECK_THROWS_MATCHES(expression, Type, (::tinyml::testing::Mentions{__VA_ARGS__}))

namespace Catch {
template <>
struct StringMaker<tinyml::Tensor> {
  static std::string convert(const tinyml::Tensor& x) { return x.defined() ? to_string(x) : "undefined"; }
};
template <>
struct StringMaker<tinyml::TensorSpec> {
  static std::string convert(const tinyml::TensorSpec& spec) { return to_string(spec); }
};
template <>
struct StringMaker<tinyml::DType> {
  static std::string convert(tinyml::DType dtype) { return std::string(to_string(dtype)); }
};
}  // namespace Catch
