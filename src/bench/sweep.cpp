// One benchmark for each combination of some parameters' values.
#include <charconv>
#include <cmath>
#include <utility>

#include "bench/formats.hpp"
#include "support/unicode.hpp"
#include "tinyml/bench/suite.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::bench {
namespace {

double with_same_digits(float value) {
  const std::string digits = fmt::format("{}", value);
  double wide = value;
  std::from_chars(digits.data(), digits.data() + digits.size(), wide);
  return wide;
}

/// The values go into the JSON report, which can hold neither of these.
void require_reportable(const Config& value, const Parameter& parameter, const std::string& sweep) {
  if (value.is_string() && !detail::is_utf8(value.as_string())) {
    throw ValueError("the parameter '{}' of the sweep '{}' needs text in UTF-8, got '{}'", parameter.name, sweep,
                     printable_text(detail::valid_utf8(value.as_string())));
  }
  if (value.is_number() && !std::isfinite(value.as_real()))
    throw ValueError("the parameter '{}' of the sweep '{}' needs finite numbers, got {}", parameter.name, sweep, value);
}

std::string argument_in_name(const Config& value) {
  if (value.is_string()) return printable_text(value.as_string());
  return value.kind() == Config::Kind::real ? fmt::format("{}", value.as_real()) : to_string(value);
}

}  // namespace

Argument::Argument(float value) : value_(with_same_digits(value)) {}

Suite& Suite::sweep(const std::string& name, const std::vector<Parameter>& parameters, const Benchmark& benchmark) {
  std::vector<Config> points{Config::object()};
  for (const Parameter& parameter : parameters) {
    if (parameter.values.empty())
      throw ValueError("the parameter '{}' of the sweep '{}' has no values", parameter.name, name);
    for (const Argument& each : parameter.values) require_reportable(each.value(), parameter, name);
    for (const Config& point : std::exchange(points, {})) {
      for (const Argument& each : parameter.values) points.emplace_back(point).set(parameter.name, each.value());
    }
  }
  for (const Config& point : points) {
    std::string whole = name;
    for (const auto& [key, value] : point.as_object()) whole += fmt::format("/{}:{}", key, argument_in_name(value));
    add(whole, benchmark).entries_.back().arguments = point;
  }
  return *this;
}

}  // namespace tinyml::bench
