// The axes that a model's inputs leave open: their names, and the size that each gets for one run.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/model/model.hpp"

namespace tinyml::cli {

/// Axes of one name have one size. An axis that the model's file does not name is "batch" if it is an input's first,
/// and otherwise "<input>_size_<axis>", as in the ONNX files that tinyml writes.
///
/// Give it the flags, then the files, and then `complete` it. Each throws UsageError, with the names of the axes.
class OpenAxes {
 public:
  explicit OpenAxes(const Model& model);

  /// "NAME=N".
  void take_size_flag(const std::string& text);
  /// It sizes the first of the axes that come first in an input, if there is one.
  void take_batch_size_flag(std::int64_t size);
  /// A shape of another rank says nothing, and is left for the model to judge.
  void take_file(std::size_t input, const Shape& shape, const std::string& path);
  /// Sizes the rest. A name such as "past + length" is worked out, in either direction. Otherwise an input's first axis
  /// gets the size of the batch's axis, or else `batch_size`. Any other is a length, and gets `open_size`. Without
  /// that it gets 64, unless another length was given, which it may depend on.
  void complete(std::int64_t batch_size, std::optional<std::int64_t> open_size);

  /// The shape to generate for an input.
  [[nodiscard]] Shape shape_of(std::size_t input) const;
  /// Whether some first axis is open.
  [[nodiscard]] bool has_batch() const;
  /// Whether the input has an open axis that is not the batch's.
  [[nodiscard]] bool has_lengths(std::size_t input) const;
  /// For a model that does not run at these sizes, where `cause` is what it said.
  [[noreturn]] void refuse_sizes(std::string_view cause) const;

 private:
  struct Axis {
    std::string name{};
    std::string place{};       // "axis 1 of ids", where it is first met.
    bool comes_first = false;  // In some input.
    std::optional<std::int64_t> size{};
    std::string source{};  // "--size n=3" or "'x.npy'"; empty for a default.
    bool from_flag = false;
    std::string dispute{};  // How two files disagree on it. That matters only if it is needed for a third input.
  };

  [[nodiscard]] std::size_t index_of(std::string_view name) const;
  [[nodiscard]] std::size_t batch_index() const;
  void take_flag(Axis& axis, std::int64_t size, const std::string& flag);
  [[nodiscard]] std::string lengths_not_given() const;
  bool solve(std::size_t index);
  [[noreturn]] void refuse(const std::string& cause) const;

  TensorSpecs specs_;
  std::vector<std::vector<std::string>> names_;  // For each input and axis; empty where the size is fixed.
  std::vector<Axis> axes_;
};

}  // namespace tinyml::cli
