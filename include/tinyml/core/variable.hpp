// Variable: a named tensor that can be assigned. It is the only mutable thing in the library.
#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

class VariablePart;

namespace detail {
struct VariableData;
struct VariableAccess;
}  // namespace detail

struct VariableOptions {
  std::string name = "Variable";  ///< Placed under the current name scope.
  bool trainable = true;          ///< Ignored unless the dtype is floating.
  const void* owner = nullptr;    ///< See `NameScope::Options::owner`.
};

/// A shared handle: copies are the same variable. Its dtype and shape never change. It converts to the Tensor that it
/// holds now, so any op takes it. Any thread may read it, and sees what a compiled function assigns only when all of
/// that run's assignments are done.
class Variable {
 public:
  /// An undefined variable: every query but `defined` throws StateError.
  Variable() = default;
  /// Borrowed memory is copied. Throws TraceError if `initial` has no value.
  explicit Variable(const Tensor& initial, const VariableOptions& options = {}, SourceLocation location = {});
  Variable(const Variable&) = default;
  Variable(Variable&&) noexcept = default;
  ~Variable() = default;
  /// Points a named handle at another variable. To change the value, use `assign`.
  Variable& operator=(const Variable&) & = default;
  Variable& operator=(Variable&&) & noexcept = default;

  [[nodiscard]] bool defined() const { return data_ != nullptr; }
  /// The whole path, such as "dense/kernel".
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const TensorSpec& spec() const;
  [[nodiscard]] DType dtype() const { return spec().dtype; }
  [[nodiscard]] const Shape& shape() const { return spec().shape; }
  [[nodiscard]] int rank() const { return shape().rank(); }
  [[nodiscard]] std::int64_t dim(int axis) const { return shape().at(axis); }
  [[nodiscard]] std::int64_t size() const { return spec().size(); }

  [[nodiscard]] bool trainable() const;
  /// Compiled functions and models follow from their next call.
  void set_trainable(bool trainable) const;

  /// The value now; later assignments do not change the result. A gradient tape sees the read. Under tracing, it
  /// stands for whatever the variable holds at this point of each run.
  [[nodiscard]] Tensor value() const;
  operator Tensor() const { return value(); }

  /// These read the value as a Tensor's do.
  template <Element T>
  [[nodiscard]] T item() const {
    return value().item<T>();
  }
  template <Element T>
  [[nodiscard]] T at(const Shape& index) const {
    return value().at<T>(index);
  }
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector() const {
    return value().to_vector<T>();
  }

  /// The part that a Tensor's `[]` picks, to read or to assign: `v[0] = row`, `v[v < 0] = 0`. See `ops/subscript.hpp`.
  [[nodiscard]] VariablePart operator[](std::int64_t index) const;
  [[nodiscard]] VariablePart operator[](const Tensor& indices) const;
  [[nodiscard]] VariablePart operator[](const Slice& range) const;
  [[nodiscard]] VariablePart operator[](std::initializer_list<Subscript> subscripts) const;
  template <typename Kind, Kind Of>
    requires std::is_enum_v<Kind>
  [[nodiscard]] auto operator[](std::integral_constant<Kind, Of> marker) const {
    return (*this)[{marker}];
  }

  /// Replaces the value; no gradient passes through. Under tracing, it happens on each run of the graph.
  /// Throws ShapeError or TypeError if the shape or the dtype differs.
  void assign(const Tensor& value) const;

  /// Rises with each assignment.
  [[nodiscard]] std::uint64_t version() const;

  /// The same for all copies of a handle: a key for maps.
  [[nodiscard]] const void* id() const { return data_.get(); }

 private:
  friend struct detail::VariableAccess;

  std::shared_ptr<detail::VariableData> data_;
};

using Variables = std::vector<Variable>;

namespace detail {
/// Undefined for an undefined variable.
[[nodiscard]] inline Tensor printed_value(const Variable& variable) {
  return variable.defined() ? variable.value() : Tensor();
}
}  // namespace detail

/// A variable is printed as its value is.
template <typename T>
  requires std::is_same_v<T, Variable>
std::ostream& operator<<(std::ostream& stream, const T& variable) {
  return stream << detail::printed_value(variable);
}

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::Variable> : tinyml::detail::TensorFormatter {
  fmt::format_context::iterator format(const tinyml::Variable& variable, fmt::format_context& context) const {
    return TensorFormatter::format(tinyml::detail::printed_value(variable), context);
  }
};
