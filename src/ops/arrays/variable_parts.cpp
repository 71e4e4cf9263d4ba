// The operators that assign variables, whole or in part.
#include <span>

#include "ops/arrays/subscript.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml {
namespace {

using BinaryArithmetic = Tensor (*)(const Operand&, const Operand&, const CallSite&);

/// `arithmetic(old, b)`, in the dtype of the variable.
Tensor combined_for(const Variable& variable, BinaryArithmetic arithmetic, const Tensor& old, const Operand& b,
                    const CallSite& site) {
  const Tensor result = arithmetic(old, b, site);
  const DType dtype = variable.dtype();
  if (result.dtype() != dtype && !is_floating(dtype) && (is_floating(result.dtype()) || dtype == DType::boolean))
    throw TypeError("assign: the variable '{}' holds {}, but the result is {}", variable.name(), dtype, result.dtype());
  return cast(result, dtype, site);
}

const Variable& combine_whole(const Variable& variable, BinaryArithmetic arithmetic, const Operand& b) {
  variable.assign(combined_for(variable, arithmetic, variable.value(), b, b.location()));
  return variable;  // NOLINT(bugprone-return-const-ref-from-parameter): as every assignment does.
}

using InnermostChange = FunctionRef<Tensor(const Tensor&, const Subscripts&)>;

/// `x` with the part at the end of `path` changed.
Tensor changed_along(const Tensor& x, std::span<const Subscripts> path, InnermostChange change, const CallSite& site) {
  if (path.size() == 1) return change(x, path[0]);
  return index_update(x, path[0], changed_along(index_select(x, path[0], site), path.subspan(1), change, site), site);
}

void combine_part(const Variable& variable, std::span<const Subscripts> path, BinaryArithmetic arithmetic,
                  const Operand& b) {
  const CallSite site = b.location();
  const auto combine = [&](const Tensor& old, const Tensor& updates) {
    return combined_for(variable, arithmetic, old, updates, site);
  };
  const auto change = [&](const Tensor& x, const Subscripts& subscripts) {
    return detail::index_change(x, subscripts, b.as(b.promoted_with(x.dtype()), site), combine, site);
  };
  variable.assign(changed_along(variable.value(), path, change, site));
}

}  // namespace

const Variable& operator+=(const Variable& a, const Operand& b) { return combine_whole(a, add, b); }
const Variable& operator-=(const Variable& a, const Operand& b) { return combine_whole(a, subtract, b); }
const Variable& operator*=(const Variable& a, const Operand& b) { return combine_whole(a, multiply, b); }
const Variable& operator/=(const Variable& a, const Operand& b) { return combine_whole(a, divide, b); }
const Variable& operator%=(const Variable& a, const Operand& b) { return combine_whole(a, mod, b); }

VariablePart Variable::operator[](std::int64_t index) const { return {*this, {Subscript(index)}}; }
VariablePart Variable::operator[](const Tensor& indices) const { return {*this, {Subscript(indices)}}; }
VariablePart Variable::operator[](const Slice& range) const { return {*this, {Subscript(range)}}; }
VariablePart Variable::operator[](std::initializer_list<Subscript> subscripts) const { return {*this, subscripts}; }

Operand::Operand(const VariablePart& part, SourceLocation location) : Operand(part.value(location), location) {}

Tensor VariablePart::value(const CallSite& site) const {
  Tensor part = variable_.value();
  for (const Subscripts& subscripts : path_) part = index_select(part, subscripts, site);
  return part;
}

VariablePart VariablePart::operator[](std::initializer_list<Subscript> subscripts) const {
  VariablePart inner = *this;
  inner.path_.emplace_back(subscripts);
  return inner;
}

void VariablePart::assign(const Operand& values) const {
  const CallSite site = values.location();
  const auto change = [&](const Tensor& x, const Subscripts& subscripts) {
    return index_update(x, subscripts, values, site);
  };
  variable_.assign(changed_along(variable_.value(), path_, change, site));
}

void VariablePart::operator+=(const Operand& b) const { combine_part(variable_, path_, add, b); }
void VariablePart::operator-=(const Operand& b) const { combine_part(variable_, path_, subtract, b); }
void VariablePart::operator*=(const Operand& b) const { combine_part(variable_, path_, multiply, b); }
void VariablePart::operator/=(const Operand& b) const { combine_part(variable_, path_, divide, b); }
void VariablePart::operator%=(const Operand& b) const { combine_part(variable_, path_, mod, b); }

}  // namespace tinyml
