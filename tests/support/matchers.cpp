#include "support/matchers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/data.hpp"

namespace tinyml::testing {

std::string describe_mismatch(const Tensor& actual, const Tensor& expected, double tolerance, double scale) {
  if (!actual.defined() || !expected.defined()) {
    return actual.defined() == expected.defined() ? "" : "only one of the tensors is defined";
  }
  if (actual.spec() != expected.spec()) return fmt::format("expected {}, got {}", expected.spec(), actual.spec());
  if (!is_floating(actual.dtype())) {
    const std::vector<std::int64_t> got = actual.to_vector<std::int64_t>();
    const std::vector<std::int64_t> wanted = expected.to_vector<std::int64_t>();
    const auto [a, b] = std::mismatch(got.begin(), got.end(), wanted.begin());
    return a == got.end() ? "" : fmt::format("element {} is {}, expected {}", a - got.begin(), *a, *b);
  }
  const std::vector<double> got = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  std::size_t wrong = 0;
  std::size_t worst = 0;
  double worst_error = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    double error = std::abs(got[i] - wanted[i]) / (scale + std::abs(wanted[i]));
    if (std::isnan(error)) error = std::numeric_limits<double>::infinity();
    if (error <= tolerance) continue;
    ++wrong;
    if (error > worst_error) {
      worst_error = error;
      worst = i;
    }
  }
  if (wrong == 0) return "";
  return fmt::format("{} elements of {} differ by more than {}; element {} is {}, expected {}", wrong, actual.spec(),
                     tolerance, worst, got[worst], wanted[worst]);
}

AllClose::AllClose(Tensor expected, double tolerance) : expected_(std::move(expected)), tolerance_(tolerance) {}

AllClose::AllClose(const Shape& shape, const std::vector<double>& values, double tolerance)
    : expected_(tensor(values, shape)), tolerance_(tolerance), any_dtype_(true) {}

bool AllClose::match(const Tensor& actual) const {
  const bool convert = any_dtype_ && actual.defined();
  mismatch_ = describe_mismatch(convert ? converted(actual, DType::float64) : actual, expected_, tolerance_);
  return mismatch_.empty();
}

std::string AllClose::describe() const {
  return fmt::format("is close to {}\n{}", Catch::StringMaker<Tensor>::convert(expected_), mismatch_);
}

bool Mentions::match(const std::exception& error) const {
  message_ = error.what();
  return std::all_of(parts_.begin(), parts_.end(),
                     [&](const std::string& part) { return message_.find(part) != std::string::npos; });
}

std::string Mentions::describe() const {
  std::string text = fmt::format("\"{}\" mentions", message_);
  for (const std::string& part : parts_) text += fmt::format(" \"{}\"", part);
  return text;
}

}  // namespace tinyml::testing
