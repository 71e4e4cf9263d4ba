#include "size_formula.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace tinyml::cli {
namespace {

/// Takes what comes before the next of `signs` off the text, and returns it without the spaces around it.
std::string_view take_operand(std::string_view& text, std::string_view signs) {
  std::string_view operand = text.substr(0, text.find_first_of(signs));
  text.remove_prefix(operand.size());
  operand.remove_prefix(std::min(operand.find_first_not_of(' '), operand.size()));
  return operand.substr(0, operand.find_last_not_of(' ') + 1);
}

/// A product of whole numbers and at most one name.
bool add_formula_term(SizeFormula& formula, std::string_view term, double factor) {
  std::string name;
  for (;; term.remove_prefix(1)) {
    const std::string_view operand = take_operand(term, "*");
    if (operand.empty() || operand.find_first_of("()/% ") != std::string_view::npos) return false;
    std::int32_t number = 0;
    const auto [end, error] = std::from_chars(operand.data(), operand.data() + operand.size(), number);
    if (error == std::errc() && end == operand.data() + operand.size()) {
      factor *= number;
    } else if (name.empty()) {
      name = operand;
    } else {
      return false;
    }
    if (term.empty()) break;
  }
  (name.empty() ? formula.constant : formula.factors[name]) += factor;
  return true;
}

}  // namespace

std::optional<SizeFormula> parse_size_formula(std::string_view text) {
  SizeFormula formula;
  const std::string signed_text = (text.starts_with('-') ? "" : "+") + std::string(text);
  for (std::string_view rest = signed_text; !rest.empty();) {
    const double sign = rest.front() == '-' ? -1 : 1;
    rest.remove_prefix(1);
    if (!add_formula_term(formula, take_operand(rest, "+-"), sign)) return std::nullopt;
  }
  std::erase_if(formula.factors, [](const auto& each) { return each.second == 0; });
  return formula;
}

}  // namespace tinyml::cli
