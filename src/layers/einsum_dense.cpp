// The shapes of an EinsumDense's weights, from its equation.
#include "tinyml/layers/einsum_dense.hpp"

#include <algorithm>

#include "support/ascii.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::layers {
namespace {

// The letters of an equation. The input and the output may both start with "...", or both end with it.
struct DenseEquation {
  std::string_view input{};
  std::string_view kernel{};
  std::string_view output{};
  bool leading_dots = false;
  bool trailing_dots = false;
};

std::optional<DenseEquation> parse_dense_equation(std::string_view text) {
  const std::size_t comma = text.find(',');
  const std::size_t arrow = text.find("->");
  if (arrow == std::string_view::npos || comma > arrow) return std::nullopt;
  DenseEquation parts{text.substr(0, comma), text.substr(comma + 1, arrow - comma - 1), text.substr(arrow + 2)};

  constexpr std::string_view dots = "...";
  parts.leading_dots = parts.input.starts_with(dots) && parts.output.starts_with(dots);
  parts.trailing_dots = !parts.leading_dots && parts.input.ends_with(dots) && parts.output.ends_with(dots);
  for (std::string_view* term : {&parts.input, &parts.output}) {
    if (parts.leading_dots) term->remove_prefix(dots.size());
    if (parts.trailing_dots) term->remove_suffix(dots.size());
  }
  for (const std::string_view term : {parts.input, parts.kernel, parts.output}) {
    if (term.empty() || !std::all_of(term.begin(), term.end(), detail::is_letter)) return std::nullopt;
  }
  return parts;
}

int letter_index(std::string_view term, char letter) {
  const std::size_t index = term.find(letter);
  return index == std::string_view::npos ? -1 : static_cast<int>(index);
}

bool letters_among(std::string_view letters, const std::string& allowed) {
  return letters.find_first_not_of(allowed) == std::string_view::npos;
}

template <typename... Scalings>
Initializer with_fan_axes(const Initializer& initializer, const Axes& inputs, const Axes& outputs) {
  Initializer result = initializer;
  const auto set_axes = [&](const auto* given) {
    if (given == nullptr || (given->input_axes && given->output_axes)) return;
    auto scaling = *given;
    scaling.input_axes = inputs;
    scaling.output_axes = outputs;
    result = scaling;
  };
  (set_axes(initializer.get_if<Scalings>()), ...);
  return result;
}

}  // namespace

EinsumDenseLayer::EinsumDenseLayer(const Options& options)
    : Configured("einsum_dense", options), Lora(*this, options.lora_rank, options.lora_alpha) {
  const std::optional<DenseEquation> parts = parse_dense_equation(options.equation);
  require_option(parts.has_value(), "equation", R"(like "ab,bc->ac", "...b,bc->...c" or "ab...,bc->ac...")",
                 options.equation);
  const std::string input(parts->input);
  const std::string output(parts->output);
  require_option(
      letters_among(parts->kernel, input + output) && letters_among(output, input + std::string(parts->kernel)),
      "equation", "such that each letter of the kernel and of the output is in another term", options.equation);

  const int count = static_cast<int>(output.size()) - (parts->leading_dots ? 0 : 1);
  const Shape& sizes = options.output_shape;
  const auto is_size = [](std::int64_t size) { return size > 0 || size == open_dim; };
  require_option(sizes.rank() == count && std::all_of(sizes.begin(), sizes.end(), is_size), "output_shape",
                 fmt::format("{} positive or open sizes", count), OptionCodec<Shape>::write(sizes));
  if (options.bias_axes) {
    require_option(!options.bias_axes->empty() && letters_among(*options.bias_axes, output), "bias_axes",
                   "letters of the output", *options.bias_axes);
  }
  set_activity_regularizer(options.activity_regularizer);
}

EinsumDenseLayer::Plan EinsumDenseLayer::plan_weights(const Shape& input) {
  const DenseEquation parts = parse_dense_equation(options_.equation).value();
  const int letters = static_cast<int>(parts.input.size());
  if (parts.leading_dots || parts.trailing_dots) require_min_rank(input, letters);
  require_rank(input, parts.leading_dots || parts.trailing_dots ? input.rank() : letters);
  const int elided = input.rank() - letters;

  // The size of a letter that a weight has, or that the options state.
  const Shape stated = parts.leading_dots ? options_.output_shape : concatenate({open_dim}, options_.output_shape);
  const auto size_of_letter = [&](char letter) {
    const int in_input = letter_index(parts.input, letter);
    const int in_output = letter_index(parts.output, letter);
    const std::int64_t wanted = in_output < 0 ? open_dim : stated[in_output];
    if (in_input < 0 && wanted == open_dim) throw ValueError("output_shape must give the size of '{}'", letter);
    if (in_input < 0) return wanted;
    const std::int64_t size = require_axis(input, in_input + (parts.leading_dots ? elided : 0));
    if (wanted != open_dim && wanted != size) {
      throw ShapeError("output_shape gives '{}' the size {}, but it is {} in an input of shape {}", letter, wanted,
                       size, input);
    }
    return size;
  };
  for (const char letter : parts.output) {
    if (stated[letter_index(parts.output, letter)] != open_dim) size_of_letter(letter);
  }

  Plan plan;
  Axes input_axes;
  Axes output_axes;
  for (const char letter : parts.kernel) {
    (letter_index(parts.output, letter) < 0 ? input_axes : output_axes).push_back(plan.kernel_shape.rank());
    plan.kernel_shape.push_back(size_of_letter(letter));
  }
  namespace i = initializers;
  plan.kernel_initializer =
      with_fan_axes<i::VarianceScaling, i::GlorotNormal, i::GlorotUniform, i::HeNormal, i::HeUniform, i::LecunNormal,
                    i::LecunUniform>(options_.kernel_initializer, input_axes, output_axes);

  if (options_.bias_axes) {
    for (const char letter : parts.output.substr(parts.output.find_first_of(*options_.bias_axes))) {
      plan.bias_shape.push_back(letter_index(*options_.bias_axes, letter) < 0 ? 1 : size_of_letter(letter));
    }
    if (parts.trailing_dots) plan.bias_shape = concatenate(plan.bias_shape, Shape::filled(elided, 1));
  }

  const std::string_view summed = parts.kernel.substr(0, static_cast<std::size_t>(input_axes.rank()));
  const std::string_view made = parts.kernel.substr(summed.size());
  const std::string kept(parts.input.substr(0, parts.input.size() - std::min(summed.size(), parts.input.size())));
  const bool is_dense = !parts.trailing_dots && !made.empty() && parts.input == kept + std::string(summed) &&
                        parts.output == kept + std::string(made) &&
                        options_.bias_axes.value_or(std::string(made)) == made &&
                        kept.find_first_of(parts.kernel) == std::string::npos;
  if (is_dense) plan.trailing_sums = input_axes.rank();
  return plan;
}

Tensor EinsumDenseLayer::as_dense(const Tensor& x, const Tensor& kernel) const {
  const auto merged = [](const Tensor& y, int first, int last) { return first == last ? y : flatten(y, first, last); };
  const Shape made = kernel_.shape().slice(trailing_sums_);
  const Tensor matrix = merged(merged(kernel, 0, trailing_sums_ - 1), 1, made.rank());
  Tensor y = matmul(merged(x, -trailing_sums_, -1), matrix);
  if (options_.bias_axes) y = y + merged(bias_, 0, made.rank() - 1);
  return made.rank() == 1 ? y : unflatten(y, -1, made);
}

}  // namespace tinyml::layers
