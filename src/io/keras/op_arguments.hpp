// The arguments of one saved op, whether Keras 3, a TFOpLambda or a TensorFlow graph node gave them.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "tinyml/core/config.hpp"
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail::keras {

/// What a call gives: a tensor of the model, or numbers that are known while the model is read, such as a shape.
struct Wired {
  Tensor tensor{};
  Config numbers{};
};

/// Stands in `Wired::numbers` for a size that is not known until the model is called.
inline constexpr std::string_view open_size = "a size that is open";

/// One parameter: its position, or -1 if it has none, and the names that it has in Keras and TensorFlow.
struct Parameter {
  int position = -1;
  std::string_view names{};
};

class OpArguments {
 public:
  /// In `positional` and `named`, `{"tensor": i}` stands for `tensors[i]`.
  OpArguments(std::string name, std::vector<Config> positional, Config named, Tensors tensors);

  /// Names the op's layer as the file does.
  [[nodiscard]] CallSite site() const { return {name_}; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t positional_count() const { return positional_.size(); }

  /// Null if it is missing.
  [[nodiscard]] Config value(const Parameter& parameter);
  /// A constant gets the dtype of the op's tensors where that holds it.
  [[nodiscard]] Tensor tensor(const Parameter& parameter) { return tensor_of(value(parameter)); }
  [[nodiscard]] Tensors tensors(const Parameter& parameter);
  /// Integers stay integers.
  [[nodiscard]] Tensor indices(const Parameter& parameter);
  [[nodiscard]] std::optional<int> axis(const Parameter& parameter);
  /// One integer, a list, or none.
  [[nodiscard]] Axes axes(const Parameter& parameter);
  [[nodiscard]] std::int64_t integer(const Parameter& parameter, std::int64_t otherwise);
  [[nodiscard]] double real(const Parameter& parameter, double otherwise);
  [[nodiscard]] bool flag(const Parameter& parameter);
  [[nodiscard]] DType dtype(const Parameter& parameter, DType otherwise);

  /// The first argument, under any of the names that it has.
  [[nodiscard]] Tensor x() { return tensor(first); }
  static constexpr Parameter first{0, "x x1 a input inputs input_tensor tensor features logits value t params array"};

  /// For an op whose only tensor is then this one.
  void replace_first(const Tensor& values);

  /// Throws ValueError for an argument that nothing has read, unless it is null or false.
  void require_all_read() const;

 private:
  [[nodiscard]] Tensor tensor_of(const Config& value) const;

  std::string name_;
  std::vector<Config> positional_;
  Config named_;  // Those that are not yet read.
  Tensors tensors_;
};

/// A number, or nested lists of them.
[[nodiscard]] Config numbers_of(const Tensor& values);

/// Also takes an integer as a string, which is how a graph node holds it.
[[nodiscard]] std::int64_t integer_of(const Config& value);

}  // namespace tinyml::detail::keras
