// TensorFlow's TensorList, and the content of its older TensorArray.
//
// A list holds its elements one by one, with any shapes, or as the rows of one tensor. Only that form can go through a
// traced loop, or be written at an index that is not known yet. What neither form can do throws TraceError.
#pragma once
#include <optional>
#include <vector>

#include "io/op_graph/value.hpp"

namespace tinyml::detail::tfjs {

class TensorList {
 public:
  using Value = op_graph::Value;
  /// The shape that a node states for the elements. It counts only if no size is open.
  using StatedShape = std::optional<Shape>;

  /// An element that was never written reads as zeros.
  TensorList(DType dtype, const StatedShape& shape, std::int64_t count = 0);
  /// Throws TypeError unless it is what `value` gave.
  explicit TensorList(const Value& value);
  [[nodiscard]] static bool is_list(const Value& value);
  [[nodiscard]] Value value() const;

  [[nodiscard]] std::int64_t size() const { return rows_.defined() ? rows_.dim(0) : std::ssize(items_); }
  void resize(std::int64_t count);

  // An index outside the list throws IndexError, unless the list `grows` to hold it.

  [[nodiscard]] Value get(std::int64_t index, const StatedShape& shape = {}) const;
  [[nodiscard]] Value get(const Tensor& index, const StatedShape& shape = {}) const;
  [[nodiscard]] Tensor gather(const Tensor& indices, const StatedShape& shape = {}) const;
  void set(std::int64_t index, const Value& element, bool grows);
  void set(const Tensor& index, const Value& element, bool grows);

  /// The shape of every element, if they have one and it is known.
  [[nodiscard]] StatedShape common_shape(const StatedShape& shape = {}) const;
  /// Throws ShapeError if there is no common shape.
  [[nodiscard]] Tensor rows(const StatedShape& shape = {}) const;
  /// `rows`, for a graph that needs them. Throws TraceError if there is no common shape.
  [[nodiscard]] Tensor traced_rows(const StatedShape& shape = {}) const;
  /// Replaces all elements.
  void set_rows(const Tensor& rows);

 private:
  [[nodiscard]] StatedShape blank_shape(const StatedShape& shape) const;
  void require_element(const TensorSpec& element) const;
  void require_index(std::int64_t index) const;
  void separate_rows();

  DType dtype_ = DType::float32;
  StatedShape shape_;
  Tensor rows_;  ///< If it is undefined, `items_` holds the elements.
  std::vector<Value> items_;
};

}  // namespace tinyml::detail::tfjs
