#include "io/op_graph/node_call.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/sizes/open_sizes.hpp"
#include "io/op_graph/interpreter.hpp"
#include "io/streams/byte_stream.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail::op_graph {
namespace {

const Config& attribute_of(const OpNode& node, std::string_view attribute) {
  const Config* found = node.attributes.find(attribute);
  if (found == nullptr) throw ValueError("{} needs the attribute '{}'", node.type, attribute);
  return *found;
}

template <typename T>
std::vector<T> elements_as(const Tensor& x) {
  // `view` throws if there is no value, and then no room is made for a size that is only declared.
  LoadBudget::spend(x.view().size(), sizeof(T));
  pin_elements(x);
  return x.to_vector<T>();
}

}  // namespace

bool is_listed(std::string_view word, std::string_view list) {
  return fmt::format(" {} ", list).find(fmt::format(" {} ", word)) != std::string::npos;
}

OpRules keeping_sizes_open(OpRules rules, std::string_view except) {
  for (OpRule& rule : rules) rule.keeps_sizes_open = except.empty() || !is_listed(rule.type, except);
  return rules;
}

const Value& NodeCall::value(std::size_t input) const {
  if (!has(input)) throw ValueError("{} needs input {}, which is missing", node.type, input);
  return inputs[input];
}

Integers NodeCall::integers(std::size_t input) const { return elements_as<std::int64_t>(tensor(input)); }
std::vector<double> NodeCall::reals(std::size_t input) const { return elements_as<double>(tensor(input)); }

std::int64_t NodeCall::integer(std::size_t input) const {
  pin_elements(value(input).stored());
  return value(input).stored().item<std::int64_t>();
}

Integers NodeCall::sizes(std::size_t input) const {
  const Tensor x = tensor(input);
  LoadBudget::spend(x.view().size(), sizeof(std::int64_t));
  return elements_as_sizes(x);
}

std::optional<double> NodeCall::known(std::size_t input) const {
  if (!has(input)) return std::nullopt;
  const Tensor& x = value(input).stored();
  // In an eager run, a weight has a value too.
  const bool taped = modes().tape != nullptr && modes().tracer == nullptr && is_floating(x.dtype());
  if (!x.has_value() || x.size() != 1 || taped) return std::nullopt;
  pin_elements(x);
  return x.item<double>();
}

std::int64_t NodeCall::integer(std::string_view attribute, std::optional<std::int64_t> otherwise) const {
  return otherwise && !has(attribute) ? *otherwise : attribute_of(node, attribute).as_integer();
}

std::int64_t NodeCall::positive(std::string_view attribute, std::optional<std::int64_t> otherwise) const {
  const std::int64_t number = integer(attribute, otherwise);
  if (number < 1 || number > std::numeric_limits<std::int32_t>::max()) {
    throw ValueError("{} must be a positive 32-bit number, got {}", attribute, number);
  }
  return number;
}

bool NodeCall::flag(std::string_view attribute, bool otherwise) const {
  if (!has(attribute)) return otherwise;
  const Config& given = attribute_of(node, attribute);
  return given.is_number() ? given.as_integer() != 0 : given.as_bool();
}

double NodeCall::real(std::string_view attribute, std::optional<double> otherwise) const {
  return otherwise && !has(attribute) ? *otherwise : attribute_of(node, attribute).as_real();
}

std::string NodeCall::text(std::string_view attribute, std::optional<std::string_view> otherwise) const {
  return otherwise && !has(attribute) ? std::string(*otherwise) : attribute_of(node, attribute).as_string();
}

std::string NodeCall::choice(std::string_view attribute, std::initializer_list<std::string_view> choices) const {
  std::string chosen = text(attribute, *choices.begin());
  if (std::ranges::find(choices, chosen) == choices.end()) {
    throw ValueError("{} must be one of {}, got '{}'", attribute, fmt::join(choices, ", "), excerpt(chosen));
  }
  return chosen;
}

Integers NodeCall::integers(std::string_view attribute) const {
  return has(attribute) ? transformed(attribute_of(node, attribute).as_list(), &Config::as_integer) : Integers();
}

std::vector<double> NodeCall::reals(std::string_view attribute) const {
  if (!has(attribute)) return {};
  return transformed(attribute_of(node, attribute).as_list(), &Config::as_real);
}

const OpGraph& NodeCall::graph(std::string_view attribute) const {
  const auto found = node.graphs.find(attribute);
  if (found == node.graphs.end()) throw ValueError("{} needs the graph '{}'", node.type, attribute);
  return *found->second;
}

Values NodeCall::run(const OpGraph& inner, const Values& arguments) const {
  return Scope(&scope_).run(inner, arguments);
}

}  // namespace tinyml::detail::op_graph
