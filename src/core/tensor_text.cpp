// Prints a tensor's values in nested brackets.
#include <fmt/format.h>

#include <ostream>
#include <string>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {
namespace {

constexpr std::int64_t most_printed_whole = 1000;
constexpr std::int64_t printed_at_each_end = 3;

using ElementText = FunctionRef<std::string(const Shape& index)>;

void append_entries(std::string& text, const Tensor& tensor, const Shape& prefix, ElementText element_text) {
  const int axis = prefix.rank();
  if (axis == tensor.rank()) {
    text += element_text(prefix);
    return;
  }
  const std::string separator =
      axis + 1 == tensor.rank() ? ", " : ",\n" + std::string(static_cast<std::size_t>(axis) + 1, ' ');
  const std::int64_t length = tensor.dim(axis);
  const bool shortened = tensor.size() > most_printed_whole && length > 2 * printed_at_each_end;
  text += '[';
  for (std::int64_t i = 0; i < length; ++i) {
    if (i > 0) text += separator;
    if (shortened && i == printed_at_each_end) {
      text += "..." + separator;
      i = length - printed_at_each_end;
    }
    append_entries(text, tensor, concatenate(prefix, Shape{i}), element_text);
  }
  text += ']';
}

std::string tensor_text(const Tensor& tensor, ElementText element_text) {
  if (!tensor.defined()) return "undefined";
  std::string text = to_string(tensor.spec());
  if (!tensor.has_value()) return text + " (no values)";
  if (tensor.size() == 0) return text + " []";
  text += tensor.rank() > 1 ? '\n' : ' ';
  append_entries(text, tensor, {}, element_text);
  return text;
}

std::string formatted_element(const Tensor& tensor, const Shape& index, std::string_view spec) {
  const std::string field = fmt::format("{{:{}}}", spec);
  // As in Python, an integer takes the formats of real numbers too.
  const bool is_real = !spec.empty() && std::string_view("aAeEfFgG").find(spec.back()) != std::string_view::npos;
  try {
    if (is_real) return fmt::format(fmt::runtime(field), tensor.at<double>(index));
    return visit_dtype(tensor.dtype(),
                       [&]<typename T>() { return fmt::format(fmt::runtime(field), tensor.at<T>(index)); });
  } catch (const fmt::format_error& error) {
    throw ValueError("cannot print {} with the format {}: {}", tensor.spec(), field, error.what());
  }
}

}  // namespace

std::string to_string(const Tensor& tensor) { return detail::formatted_tensor(tensor, ""); }

std::string detail::formatted_tensor(const Tensor& tensor, std::string_view spec) {
  const auto element_text = [&](const Shape& index) { return formatted_element(tensor, index, spec); };
  const bool is_number = !spec.empty() && tensor.defined() && tensor.has_value() && tensor.rank() == 0;
  return is_number ? element_text({}) : tensor_text(tensor, element_text);
}

void detail::write_tensor(std::ostream& stream, const Tensor& tensor) {
  constexpr std::streamsize usual_precision = 6;
  const std::ios::fmtflags notation = stream.flags() & std::ios::floatfield;
  std::string spec = (stream.flags() & std::ios::left) != 0 ? "<" : ">";
  if (const std::streamsize width = stream.width(0); width > 0) spec += std::to_string(width);
  if (tensor.defined() && is_floating(tensor.dtype())) {
    if (notation == std::ios::floatfield) {
      spec += 'a';
    } else if (notation != 0 || stream.precision() != usual_precision) {
      const char letter = notation == std::ios::fixed ? 'f' : (notation == std::ios::scientific ? 'e' : 'g');
      spec += fmt::format(".{}{}", stream.precision(), letter);
    }
  }
  stream << tensor_text(tensor, [&](const Shape& index) { return formatted_element(tensor, index, spec); });
}

}  // namespace tinyml
