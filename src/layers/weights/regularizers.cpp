// The built-in regularizers.
#include "tinyml/layers/regularizers.hpp"

#include <cmath>

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::regularizers {
namespace {

double checked_factor(std::string_view name, double factor) {
  if (!std::isfinite(factor) || factor < 0) {
    throw ValueError("the regularizer's {} must be finite and not negative, got {}", name, factor);
  }
  return factor;
}

}  // namespace

static OptionNames option_names(OrthogonalRegularizer::Mode /*mode*/) {
  static constexpr std::array<std::string_view, 2> names{"rows", "columns"};
  return names;
}

Tensor L1::operator()(const Tensor& x) const { return checked_factor("l1", l1) * sum(abs(x)); }
void L1::describe(OptionVisitor& option) { option("l1", l1); }

Tensor L2::operator()(const Tensor& x) const { return checked_factor("l2", l2) * sum(square(x)); }
void L2::describe(OptionVisitor& option) { option("l2", l2); }

Tensor L1L2::operator()(const Tensor& x) const {
  if (l1 == 0) return l2 == 0 ? zeros({}, x.dtype()) : L2{l2}(x);
  return l2 == 0 ? L1{l1}(x) : L1{l1}(x) + L2{l2}(x);
}

void L1L2::describe(OptionVisitor& option) {
  option("l1", l1);
  option("l2", l2);
}

Tensor OrthogonalRegularizer::operator()(const Tensor& x) const {
  if (x.rank() != 2) throw ShapeError("OrthogonalRegularizer: expected a matrix, got the shape {}", x.shape());
  const Tensor vectors = mode == Mode::rows ? x : transpose(x);
  const std::int64_t count = vectors.dim(0);
  if (count < 2) return zeros({}, x.dtype());
  constexpr double least_square = 1e-14;
  const Tensor units = vectors * rsqrt(maximum(sum(square(vectors), 1, {.keepdims = true}), least_square));
  const Tensor cosines = matmul(units, transpose(units)) * (1 - eye(count, count, x.dtype()));
  return sum(abs(cosines)) * (checked_factor("factor", factor) / static_cast<double>(count * (count - 1)));
}

void OrthogonalRegularizer::describe(OptionVisitor& option) {
  option("factor", factor);
  option("mode", mode);
}

}  // namespace tinyml::regularizers
