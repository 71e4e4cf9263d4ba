// NumPy's indexing: `x[{Slice{1, 3}, -1}]`, `x[x > 0]`, `x[{rows, columns}]`, and the same to assign parts of
// variables.
//
// A subscript that is out of range, a mask of another shape than its axes, and too many subscripts throw IndexError.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "tinyml/ops/operand.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {

/// What stands between two commas of NumPy's brackets.
class Subscript {
 public:
  enum class Kind : std::uint8_t { range, entry, tensor, new_axis, other_axes };

  /// The whole axis.
  Subscript() = default;
  Subscript(const Slice& range) : range_(range) {}
  /// One entry, without its axis.
  template <detail::WholeNumber Integer>
  Subscript(Integer entry) : kind_(Kind::entry), entry_(static_cast<std::int64_t>(entry)) {}
  /// Integer indices into one axis, or a bool mask over as many axes as it has. Several tensors broadcast together.
  Subscript(Tensor indices) : kind_(Kind::tensor), indices_(std::move(indices)) {}
  Subscript(const Variable& indices) : Subscript(indices.value()) {}
  /// From `newaxis` or `ellipsis`.
  template <Kind Of>
  Subscript(std::integral_constant<Kind, Of> /*constant*/) : kind_(Of) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const Slice& range() const { return range_; }
  [[nodiscard]] std::int64_t entry() const { return entry_; }
  [[nodiscard]] const Tensor& indices() const { return indices_; }

 private:
  Kind kind_ = Kind::range;
  Slice range_;
  std::int64_t entry_ = 0;
  Tensor indices_;
};

using Subscripts = std::vector<Subscript>;

/// NumPy's `None`: a new axis of size 1.
inline constexpr std::integral_constant<Subscript::Kind, Subscript::Kind::new_axis> newaxis;
/// NumPy's `...`: all axes that the other subscripts leave.
inline constexpr std::integral_constant<Subscript::Kind, Subscript::Kind::other_axes> ellipsis;

/// `x[{...}]`, for a list that is made at run time. It is a view unless a subscript is a tensor. The result's shape
/// depends on the elements of a mask, so a traced mask throws TraceError.
[[nodiscard]] Tensor index_select(const Tensor& x, const Subscripts& subscripts, const CallSite& site = {});

/// `x` with the part that these subscripts pick replaced by `updates`, which broadcasts to it and gets the dtype of
/// `x`. Of repeated indices, the last one counts. A mask may be traced if no other subscript is a tensor and `updates`
/// is the same for all entries that it picks. Throws ValueError for a C++ integer that the dtype cannot hold.
[[nodiscard]] Tensor index_update(const Tensor& x, const Subscripts& subscripts, const Operand& updates,
                                  const CallSite& site = {});

/// What a Variable's `[]` gives. Like a view in NumPy, it reads what the variable holds at that moment. It converts to
/// a Tensor, so any op takes it.
class VariablePart {
 public:
  VariablePart(Variable variable, const Subscripts& subscripts)
      : variable_(std::move(variable)), path_(1, subscripts) {}
  VariablePart(const VariablePart&) = default;
  ~VariablePart() = default;

  [[nodiscard]] Tensor value(const CallSite& site = {}) const;
  operator Tensor() const { return value(); }
  [[nodiscard]] DType dtype() const { return variable_.dtype(); }
  [[nodiscard]] Shape shape() const { return value().shape(); }
  [[nodiscard]] TensorSpec spec() const { return value().spec(); }
  [[nodiscard]] int rank() const { return shape().rank(); }
  [[nodiscard]] std::int64_t dim(int axis) const { return shape().at(axis); }
  [[nodiscard]] std::int64_t size() const { return spec().size(); }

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

  [[nodiscard]] VariablePart operator[](std::int64_t index) const { return (*this)[{Subscript(index)}]; }
  [[nodiscard]] VariablePart operator[](const Tensor& indices) const { return (*this)[{Subscript(indices)}]; }
  [[nodiscard]] VariablePart operator[](const Slice& range) const { return (*this)[{Subscript(range)}]; }
  [[nodiscard]] VariablePart operator[](std::initializer_list<Subscript> subscripts) const;
  template <Subscript::Kind Of>
  [[nodiscard]] VariablePart operator[](std::integral_constant<Subscript::Kind, Of> marker) const {
    return (*this)[{marker}];
  }

  /// Assigns the variable, with this part replaced as by `index_update`.
  void assign(const Operand& values) const;

  // NOLINTBEGIN(misc-unconventional-assign-operator,cppcoreguidelines-c-copy-assignment-signature): as `assign`.
  /// Only `v[...] = x` assigns. With a named part it would look as if it only pointed a handle elsewhere.
  void operator=(const Operand& values) const&& { assign(values); }
  void operator=(const VariablePart& values) const&& { assign(values); }
  // NOLINTEND(misc-unconventional-assign-operator,cppcoreguidelines-c-copy-assignment-signature)

  /// As those of a Variable. An entry that is picked twice changes once.
  void operator+=(const Operand& b) const;
  void operator-=(const Operand& b) const;
  void operator*=(const Operand& b) const;
  void operator/=(const Operand& b) const;
  void operator%=(const Operand& b) const;

 private:
  Variable variable_;
  std::vector<Subscripts> path_;  ///< One list for each pair of brackets.
};

template <>
inline constexpr bool detail::streams_as_tensor<VariablePart> = true;

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::VariablePart> : tinyml::detail::TensorFormatter {};
