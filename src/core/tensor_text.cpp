// Prints a tensor's values in nested brackets.
#include <string>

#include "tinyml/core/tensor.hpp"

namespace tinyml {
namespace {

constexpr std::int64_t most_printed_whole = 1000;
constexpr std::int64_t printed_at_each_end = 3;

std::string element_text(const Tensor& tensor, const Shape& index) {
  return visit_dtype(tensor.dtype(), [&]<typename T>() { return fmt::format("{}", tensor.at<T>(index)); });
}

void append_entries(std::string& text, const Tensor& tensor, const Shape& prefix) {
  const int axis = prefix.rank();
  if (axis == tensor.rank()) {
    text += element_text(tensor, prefix);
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
    append_entries(text, tensor, concatenate(prefix, Shape{i}));
  }
  text += ']';
}

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "undefined";
  std::string text = to_string(tensor.spec());
  if (!tensor.has_value()) return text + " (no values)";
  if (tensor.size() == 0) return text + " []";
  text += tensor.rank() > 1 ? '\n' : ' ';
  append_entries(text, tensor, {});
  return text;
}

}  // namespace tinyml
