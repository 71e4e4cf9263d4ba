#include "core/sizes/open_sizes.hpp"

#include <algorithm>

#include "core/hooks.hpp"
#include "core/sizes/size_log.hpp"
#include "core/strided.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

/// The factors above the line, a 0, and those below it.
std::int64_t exact_ratio(std::span<const std::int64_t> factors) {
  const auto line = std::ranges::find(factors, 0);
  const std::int64_t above = Shape(std::span(factors.begin(), line)).elements();
  const std::int64_t below = Shape(std::span(line + 1, factors.end())).elements();
  if (above % below != 0) throw ShapeError("{} is no multiple of {}", above, below);
  return above / below;
}

}  // namespace

void open_input_sizes(TensorSpan inputs) {
  if (modes().tracer != nullptr && modes().tracer->sizes != nullptr) modes().tracer->sizes->open(inputs);
}

bool sizes_are_logged() { return SizeLog::current() != nullptr; }

SizeScope::SizeScope() : log_(SizeLog::current()) {
  if (log_ == nullptr) return;
  outer_ = std::exchange(log_->scope, this);
  was_pinning_ = std::exchange(log_->pinning, true);
}

SizeScope::~SizeScope() {
  if (log_ == nullptr) return;
  if (log_->pinning) log_->pin(inputs_);
  log_->pinning = was_pinning_;
  log_->scope = outer_;
}

void SizeScope::add_input(const Tensor& x) {
  if (log_ == nullptr || !x.defined()) return;
  if (x.has_value()) log_->pin(x.shape());
  const SizeList sizes = x.has_value() ? log_->sizes_in(x) : SizeList(x.shape().begin(), x.shape().end());
  inputs_.insert(inputs_.end(), sizes.begin(), sizes.end());
}

void keep_sizes_open() {
  if (SizeLog* const log = SizeLog::current(); log != nullptr && log->scope != nullptr)
    log->pinning = log->scope->was_pinning_;
}

void pin_sizes(std::span<const std::int64_t> sizes) {
  if (SizeLog* const log = SizeLog::current()) log->pin(sizes);
}

void pin_declared_sizes(const Shape& sizes, const Shape& declared) {
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (declared.rank() != sizes.rank() || declared[axis] != open_dim) pin_size(sizes[axis]);
  }
}

void pin_elements(const Tensor& x) {
  if (SizeLog* const log = SizeLog::current()) log->pin(log->sizes_in(x));
}

std::int64_t computed_size(SizeFormula formula, std::span<const std::int64_t> sizes) {
  const std::int64_t result = formula(sizes);
  SizeLog* const log = SizeLog::current();
  if (log == nullptr) return result;
  const SizeList reads(sizes.begin(), sizes.end());
  const auto redo = [formula, reads, result](SizeMap& map) {
    SizeList now = reads;
    for (std::int64_t& size : now) size = map(size);
    return map.learn(result, formula(now));
  };
  log->add(std::to_string(reinterpret_cast<std::uintptr_t>(formula)), {reads, {result}, redo});
  return result;
}

std::int64_t size_ratio(const Shape& above, const Shape& below) {
  if (above.elements() == 0) return 0;
  if (!sizes_are_logged()) return above.elements() / below.elements();
  // What cancels need not be open for the result to be a constant.
  SizeList factors(above.begin(), above.end());
  SizeList divisors;
  for (const std::int64_t size : below) {
    const auto same = std::ranges::find(factors, size);
    same == factors.end() ? divisors.push_back(size) : static_cast<void>(factors.erase(same));
  }
  factors.push_back(0);
  factors.insert(factors.end(), divisors.begin(), divisors.end());
  return computed_size(exact_ratio, factors);
}

std::int64_t size_difference(std::int64_t a, std::int64_t b) {
  const auto difference = [](std::span<const std::int64_t> sizes) { return sizes[0] - sizes[1]; };
  return computed_size(difference, Shape{a, b});
}

void rely_on_sizes(const Shape& sizes, std::function<Shape(const Shape&)> decide) {
  SizeLog* const log = SizeLog::current();
  if (log == nullptr) return;
  const Shape decided = decide(sizes);
  log->add({}, {{sizes.begin(), sizes.end()}, {}, [sizes, decided, decide = std::move(decide)](SizeMap& map) {
                  return decide(map(sizes)) == decided;
                }});
}

Tensor as_sizes(Tensor x) {
  if (SizeLog* const log = SizeLog::current()) log->mark_as_sizes(x);
  return x;
}

Tensor sizes_tensor(const Shape& sizes) { return as_sizes(tensor(SizeList(sizes.begin(), sizes.end()))); }

Tensor size_scalar(std::int64_t size) { return as_sizes(scalar(size)); }

std::vector<std::int64_t> elements_as_sizes(const Tensor& x) {
  const SizeList sizes = x.to_vector<std::int64_t>();
  if (is_floating(x.dtype())) pin_elements(x);
  if (SizeLog* const log = SizeLog::current(); log != nullptr && log->sizes_in(x).empty()) log->pin(sizes);
  return sizes;
}

Tensor resized_elements(const Tensor& x, const SizeMap& sizes) {
  SizeList elements = x.to_vector<std::int64_t>();
  for (std::int64_t& size : elements) size = sizes(size);
  TensorBuilder result(x.shape(), x.dtype());
  copy_elements({{DType::int64, x.shape()}, contiguous_strides(x.shape()), elements.data()}, x.dtype(),
                result.view().pointer);
  return std::move(result).build();
}

void expect_sized_op(ResizeOp resize, std::vector<std::int64_t> sizes) {
  SizeLog* const log = SizeLog::current();
  if (log != nullptr && log->stay_open(sizes)) log->next_op = {resize, std::move(sizes)};
}

}  // namespace tinyml::detail
