// Contractions, as transposes, sums and matrix products. Sizes may be open, so no step writes them into an op.
#include "tinyml/ops/einsum.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "ops/axis_rules.hpp"
#include "ops/shape/sized.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

bool has_label(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

/// A tensor with a label for each axis. The axes of an ellipsis are labelled with digits.
struct Labelled {
  Tensor tensor;
  std::string labels;

  [[nodiscard]] int axis_of(char label) const { return static_cast<int>(labels.find(label)); }
  [[nodiscard]] Shape sizes_of(std::string_view some) const {
    Shape sizes;
    for (const char label : some) sizes.push_back(tensor.dim(axis_of(label)));
    return sizes;
  }
  /// The axes in the order of `order`, with size 1 for a label that this lacks.
  [[nodiscard]] Tensor arranged(std::string_view order, const CallSite& site) const {
    Axes permutation;
    Axes missing;
    for (std::size_t i = 0; i < order.size(); ++i) {
      has_label(labels, order[i]) ? permutation.push_back(axis_of(order[i]))
                                  : missing.push_back(static_cast<std::int64_t>(i));
    }
    const bool in_order = std::is_sorted(permutation.begin(), permutation.end());
    const Tensor ordered = in_order ? tensor : transpose(tensor, permutation, site);
    return missing.empty() ? ordered : expand_dims(ordered, missing, site);
  }
};

/// Sums over the axes whose labels are not `wanted`.
Labelled sum_unwanted(const Labelled& x, std::string_view wanted, const CallSite& site) {
  Axes summed;
  std::string kept;
  for (const char label : x.labels)
    has_label(wanted, label) ? kept.push_back(label) : summed.push_back(x.axis_of(label));
  return {summed.empty() ? x.tensor : sum(x.tensor, summed, {}, site), kept};
}

/// Takes the diagonal wherever a label repeats.
Labelled take_diagonals(Labelled x, const CallSite& site) {
  for (std::size_t first = 0; first < x.labels.size(); ++first) {
    const char label = x.labels[first];
    const std::size_t second = x.labels.find(label, first + 1);
    if (second == std::string::npos) continue;
    const Axes pair = {static_cast<std::int64_t>(first), static_cast<std::int64_t>(second)};
    const std::int64_t size = x.tensor.dim(static_cast<int>(first));
    if (size == open_dim || size != x.tensor.dim(static_cast<int>(second))) {
      throw ShapeError("einsum: the axes {} of {} are both '{}', so their sizes must be known and equal", pair,
                       x.tensor.shape(), label);
    }
    detail::pin_size(size);
    const Tensor square = flatten(moveaxis(x.tensor, pair, {-2, -1}, site), -2, -1, site);
    x.labels.erase(second, 1).erase(first, 1).push_back(label);
    return take_diagonals({slice(square, -1, {.step = size + 1}, site), x.labels}, site);
  }
  return x;
}

/// Makes one axis, at `first`, of `count` axes; of none, it has size 1.
Tensor merge_axes(const Tensor& x, int first, std::size_t count, const CallSite& site) {
  if (count == 1) return x;
  return count == 0 ? expand_dims(x, first, site) : flatten(x, first, first + static_cast<int>(count) - 1, site);
}

/// The inverse of `merge_axes`.
Tensor restore_axes(const Tensor& x, int axis, const Shape& sizes, const CallSite& site) {
  if (sizes.rank() == 1) return x;
  return sizes.empty() ? squeeze(x, axis, site) : detail::sized_unflatten(x, axis, sizes, site);
}

/// The labels of `x` that `other` lacks. Only one open size can be restored after a merge, so further ones are moved to
/// `batch`, where the product broadcasts them.
std::string free_labels(const Labelled& x, const Labelled& other, std::string& batch) {
  std::string labels;
  bool has_open = false;
  for (const char label : x.labels) {
    if (has_label(other.labels, label)) continue;
    const bool open = x.tensor.dim(x.axis_of(label)) == open_dim;
    (open && has_open ? batch : labels).push_back(label);
    has_open = has_open || open;
  }
  return labels;
}

/// Multiplies, summing over the shared labels that are not `wanted`. The product gets the name in `site`.
Labelled contract(const Labelled& a, const Labelled& b, std::string_view wanted, const CallSite& site) {
  const CallSite step = site.unnamed();
  std::string batch;
  std::string summed;
  for (const char label : a.labels) {
    if (has_label(b.labels, label)) (has_label(wanted, label) ? batch : summed).push_back(label);
  }
  const std::string rows = free_labels(a, b, batch);
  const std::string columns = free_labels(b, a, batch);
  const std::string labels = batch + rows + columns;
  if (summed.empty()) return {multiply(a.arranged(labels, step), b.arranged(labels, step), site), labels};

  const int first = static_cast<int>(batch.size());
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    const Tensor arranged = x.arranged(batch + down + across, step);
    return merge_axes(merge_axes(arranged, first, down.size(), step), first + 1, across.size(), step);
  };
  const Tensor left = matrices(a, rows, summed);
  const Tensor product = matmul(left, matrices(b, summed, columns), site);
  const Tensor with_columns = restore_axes(product, first + 1, b.sizes_of(columns), step);
  return {restore_axes(with_columns, first, a.sizes_of(rows), step), labels};
}

/// An equation with a label for each axis.
class EinsumEquation {
 public:
  EinsumEquation(std::string_view equation, TensorSpan operands) : equation_(equation) {
    std::string text(equation);
    std::erase(text, ' ');
    const std::size_t arrow = std::min(text.find("->"), text.size());
    for (std::size_t begin = 0, end = 0; begin <= arrow; begin = end + 1) {
      end = std::min(text.find(',', begin), arrow);
      inputs.push_back(text.substr(begin, end - begin));
    }
    if (inputs.size() != operands.size()) {
      throw ValueError("einsum: '{}' has {} operands, got {}", equation, inputs.size(), operands.size());
    }
    std::string all;
    int ellipsis_axes = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const int unnamed = operands[i].rank() - count_letters(inputs[i]);
      if (unnamed < 0 || (unnamed > 0 && !has_label(inputs[i], '.'))) {
        throw ShapeError("einsum: '{}' in '{}' does not fit the shape {}", inputs[i], equation, operands[i].shape());
      }
      ellipsis_axes = std::max(ellipsis_axes, unnamed);
      expand_ellipsis(inputs[i], unnamed);
      all += inputs[i];
    }
    output = arrow == text.size() ? implicit_output(all) : text.substr(arrow + 2);
    static_cast<void>(count_letters(output));
    if (ellipsis_axes > 0 && !has_label(output, '.')) {
      throw ValueError("einsum: the output of '{}' needs '...', as the operands have axes there", equation);
    }
    expand_ellipsis(output, ellipsis_axes);
    for (const char label : output) {
      if (!has_label(all, label) || std::count(output.begin(), output.end(), label) != 1) {
        throw ValueError("einsum: '{}' must come once in the output of '{}', and in an operand", label, equation);
      }
    }
  }

  std::vector<std::string> inputs;
  std::string output;

 private:
  /// Also checks that a term is only letters and perhaps one ellipsis.
  [[nodiscard]] int count_letters(std::string term) const {
    expand_ellipsis(term, 0);
    for (const char label : term) {
      if ((label < 'a' || label > 'z') && (label < 'A' || label > 'Z')) {
        throw ValueError("einsum: expected letters and at most one '...' in each term, got '{}'", equation_);
      }
    }
    return static_cast<int>(term.size());
  }

  /// The digits are aligned at the last axis, as broadcasting is.
  static void expand_ellipsis(std::string& term, int axes) {
    const std::size_t dots = term.find("...");
    if (dots != std::string::npos) term.replace(dots, 3, std::string_view("01234567").substr(max_rank - axes));
  }

  /// The ellipsis, then the letters that come once, in alphabetical order.
  static std::string implicit_output(std::string all) {
    std::sort(all.begin(), all.end());
    std::string labels = "...";
    for (const char label : all) {
      if (label > '9' && std::count(all.begin(), all.end(), label) == 1) labels.push_back(label);
    }
    return labels;
  }

  std::string_view equation_;
};

/// Checks that each label has one size, and drops the axes of size 1 that broadcast against another.
void drop_broadcast_axes(std::string_view equation, std::vector<Labelled>& operands, const CallSite& site) {
  std::map<char, std::int64_t> sizes;
  for (const Labelled& x : operands) {
    for (const char label : x.labels) {
      const std::int64_t size = x.tensor.dim(x.axis_of(label));
      if (size == 1) continue;
      std::int64_t& known = sizes.try_emplace(label, size).first->second;
      if (known == open_dim) known = size;
      if (size != open_dim && size != known) {
        throw ShapeError("einsum: in '{}', an operand of shape {} has size {} for '{}', but an earlier one has {}",
                         equation, x.tensor.shape(), size, label > '9' ? std::string(1, label) : "...", known);
      }
    }
  }
  for (Labelled& x : operands) {
    Axes dropped;
    std::string kept;
    for (const char label : x.labels) {
      const bool broadcasts = x.tensor.dim(x.axis_of(label)) == 1 && sizes.contains(label);
      broadcasts ? dropped.push_back(x.axis_of(label)) : kept.push_back(label);
    }
    if (!dropped.empty()) x = {squeeze(x.tensor, dropped, site), kept};
  }
}

}  // namespace

Tensor einsum(std::string_view equation, TensorSpan operands, const CallSite& site) {
  const CallSite step = site.unnamed();
  const EinsumEquation parsed(equation, operands);
  std::vector<Labelled> terms;
  for (std::size_t i = 0; i < operands.size(); ++i)
    terms.push_back(take_diagonals({operands[i], parsed.inputs[i]}, step));
  drop_broadcast_axes(equation, terms, step);

  Labelled result = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string wanted = parsed.output;
    for (std::size_t later = i + 1; later < terms.size(); ++later) wanted += terms[later].labels;
    const Labelled left = sum_unwanted(result, wanted + terms[i].labels, step);
    const Labelled right = sum_unwanted(terms[i], wanted + result.labels, step);
    result = contract(left, right, wanted, i + 1 == terms.size() ? site : step);
  }
  return sum_unwanted(result, parsed.output, site).arranged(parsed.output, step);
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes, const CallSite& site) {
  if (a_axes.rank() != b_axes.rank()) {
    throw ShapeError("tensordot: expected as many axes of each operand, got {} and {}", a_axes, b_axes);
  }
  const Axes from_a = detail::normalize_axes("tensordot", a_axes, a.rank());
  const Axes from_b = detail::normalize_axes("tensordot", b_axes, b.rank());
  const Labelled left{a, std::string("abcdefgh", static_cast<std::size_t>(a.rank()))};
  Labelled right{b, std::string("ABCDEFGH", static_cast<std::size_t>(b.rank()))};
  for (int i = 0; i < from_a.rank(); ++i) {
    const std::int64_t a_size = a.dim(static_cast<int>(from_a[i]));
    const std::int64_t b_size = b.dim(static_cast<int>(from_b[i]));
    if (a_size != b_size && a_size != open_dim && b_size != open_dim) {
      throw ShapeError("tensordot: axes {} of {} do not match axes {} of {}", a_axes, a.shape(), b_axes, b.shape());
    }
    right.labels[static_cast<std::size_t>(from_b[i])] = left.labels[static_cast<std::size_t>(from_a[i])];
  }
  std::string output;
  for (const char label : left.labels + right.labels) {
    if (!has_label(left.labels, label) || !has_label(right.labels, label)) output.push_back(label);
  }
  return contract(left, right, output, site).arranged(output, site.unnamed());
}

Tensor tensordot(const Tensor& a, const Tensor& b, int count) {
  if (count < 0 || count > std::min(a.rank(), b.rank())) {
    throw ShapeError("tensordot: cannot sum over {} axes of {} and {}", count, a.shape(), b.shape());
  }
  return tensordot(a, b, detail::axis_range(-count, 0), detail::axis_range(0, count));
}

}  // namespace tinyml
