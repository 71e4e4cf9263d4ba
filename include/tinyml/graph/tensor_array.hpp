// TensorArray: a fixed number of tensors of one shape, which a loop fills or reads one at a time.
#pragma once
#include <cstdint>
#include <memory>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

namespace detail {
struct ElementTree;
struct TensorArrayAccess;
}  // namespace detail

/// A value, like Tensor: writing to one array leaves its copies as they were. A write costs one element, not the whole
/// array, both eagerly and in a graph. Gradients pass through reads, writes and `stack`.
///
/// An index is a number or an integer tensor of one element. A negative one counts from the end, and one out of range
/// throws IndexError.
class TensorArray {
 public:
  /// All elements start as zeros. Throws ShapeError for a negative size.
  TensorArray(std::int64_t capacity, const Shape& element_shape, DType dtype = DType::float32);
  /// The entries of the first axis of `x`. Throws ShapeError if it has none.
  [[nodiscard]] static TensorArray unstack(const Tensor& x, const CallSite& site = {});

  [[nodiscard]] std::int64_t capacity() const { return capacity_; }

  /// Throws ShapeError or TypeError unless `value` has the elements' shape and dtype.
  TensorArray& write(const Tensor& index, const Tensor& value, const CallSite& site = {});
  TensorArray& write(std::int64_t index, const Tensor& value, const CallSite& site = {});

  [[nodiscard]] Tensor read(const Tensor& index, const CallSite& site = {}) const;
  [[nodiscard]] Tensor read(std::int64_t index, const CallSite& site = {}) const;

  /// All elements: [capacity, element shape...].
  [[nodiscard]] Tensor stack(const CallSite& site = {}) const;

 private:
  friend struct detail::TensorArrayAccess;

  [[nodiscard]] std::int64_t position_of(std::int64_t index) const;
  void require_element(const Tensor& value) const;
  void separate_elements(const CallSite& site);

  std::int64_t capacity_;
  TensorSpec element_;
  Tensor stacked_;  ///< Holds the elements in a graph. If it is undefined, `elements_` holds them.
  std::shared_ptr<const detail::ElementTree> elements_;
};

namespace detail {
struct TensorArrayAccess {
  /// Makes the array keep its elements in one tensor, and returns that.
  [[nodiscard]] static Tensor& stacked(TensorArray& array);
};
}  // namespace detail

}  // namespace tinyml
