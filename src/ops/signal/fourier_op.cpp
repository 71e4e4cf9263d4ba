// What a Fourier transform computes.
#include "ops/signal/fourier_op.hpp"

#include <bit>
#include <complex>
#include <numbers>

#include "ops/axis_rules.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

/// What part `part` of input entry j, at a value of 1, adds to output entry k.
std::complex<double> fourier_term(const Fourier& op, std::int64_t j, std::int64_t part, std::int64_t k) {
  const double turns = static_cast<double>(j * k % op.length) / static_cast<double>(op.length);
  const std::complex<double> root = std::polar(1.0, (op.inverse ? 2 : -2) * std::numbers::pi * turns);
  return part == 0 ? root : std::complex(-root.imag(), root.real());
}

template <typename T>
void sum_fourier_terms(const Fourier& op, const KernelCall& call) {
  const Shape& shape = call.input().shape();
  const std::int64_t width = shape.slice(-2).elements();
  T* y = call.output().data<T>();
  for (std::int64_t row = 0; row < shape.slice(0, -2).elements(); ++row) {
    const T* x = call.input().data<T>() + row * width;
    for (std::int64_t k = 0; k < op.count; ++k) {
      std::complex<double> total;
      for (std::int64_t i = 0; i < width; ++i)
        total += double{x[i]} * fourier_term(op, i / shape.back(), i % shape.back(), k);
      *y++ = static_cast<T>(total.real());
      if (op.parts == 2) *y++ = static_cast<T>(total.imag());
    }
  }
}

}  // namespace

TensorSpec Fourier::infer(SpecSpan inputs) const {
  const Shape& shape = inputs[0].shape;
  if (shape.at(-2) > length) throw ShapeError("fft: {} has more entries than the length {}", shape, length);
  return {inputs[0].dtype, shape.with(-2, count).with(-1, parts)};
}

Cost Fourier::cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
  const auto stages = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(length - 1)));
  return {concatenate(inputs[0].shape.slice(0, -2), Shape{5 * length * stages}).elements()};
}

AxisRules Fourier::axis_rules(SpecSpan inputs) { return in_parts(apart_axes(inputs[0].rank() - 2)); }

Tensors Fourier::vjp(const Backward& backward) const {
  return {apply(Fourier{length, backward.input().dim(-2), backward.input().dim(-1), !inverse}, backward.gradient())};
}

Tensors Fourier::decompose(TensorSpan inputs) const {
  constexpr std::int64_t most_elements = std::int64_t{1} << 25;
  const Tensor& x = inputs[0];
  const std::int64_t width = x.dim(-2) * x.dim(-1);
  if (width * count * parts > most_elements) return {};
  TensorBuilder matrix({width, count * parts}, DType::float64);
  double* next = matrix.values<double>().data();
  for (std::int64_t i = 0; i < width; ++i) {
    for (std::int64_t k = 0; k < count; ++k) {
      const std::complex<double> term = fourier_term(*this, i / x.dim(-1), i % x.dim(-1), k);
      *next++ = term.real();
      if (parts == 2) *next++ = term.imag();
    }
  }
  return {unflatten(matmul(flatten(x, -2), cast(std::move(matrix).build(), x.dtype())), -1, {count, parts})};
}

void Fourier::reference(const KernelCall& call) const {
  call.input().dtype() == DType::float32 ? sum_fourier_terms<float>(*this, call)
                                         : sum_fourier_terms<double>(*this, call);
}

}  // namespace tinyml::detail
