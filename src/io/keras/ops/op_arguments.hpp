// The arguments of one saved op, whether Keras 3, a TFOpLambda or a TensorFlow graph node gave them.
#pragma once
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/keras/ops/op_names.hpp"
#include "tinyml/core/config.hpp"
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail::keras {

/// What a call gives: a tensor of the model, or numbers that are known while the model is read, such as a shape.
struct Wired {
  Tensor tensor{};
  Config numbers{};
  bool waits = false;  ///< It is neither, as it is computed from sizes that are open.
  /// Unless it is a tensor: which result of which of its model's `OpCalls` it is.
  std::size_t call = 0;
  std::size_t output = 0;
};

/// Stands in `Wired::numbers` for a size that is not known until the model is called.
inline constexpr std::string_view open_size = "a size that is open";
/// The same for one that is known to be the size of the batch.
inline constexpr std::string_view open_batch_size = "the size of the batch";

/// One parameter: its position, or -1 if it has none, and the names that it has in Keras and TensorFlow.
struct Parameter {
  int position = -1;
  std::string_view names{};
};

/// What a Python integer is beside a uint8 tensor in Keras 3. In TensorFlow, a constant always has the tensor's dtype.
enum class Integers : std::uint8_t { wrap, widen };

class OpArguments {
 public:
  /// In `positional` and `named`, `{"tensor": i}` stands for `tensors[i]`.
  OpArguments(std::string name, std::vector<Config> positional, Config named, Tensors tensors);

  /// Names the op's layer as the file does.
  [[nodiscard]] CallSite site() const { return {name_}; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t positional_count() const { return positional_.size(); }
  [[nodiscard]] std::size_t tensor_count() const { return tensors_.size(); }

  void set_library(OpLibrary library) { library_ = library; }
  [[nodiscard]] bool in_tensorflow() const { return library_ == OpLibrary::tensorflow; }

  /// Null if it is missing.
  [[nodiscard]] Config value(const Parameter& parameter);
  /// Whether it is given by name, as None.
  [[nodiscard]] bool is_none(std::string_view name) const;
  /// Passes over arguments that change no result.
  void ignore(std::string_view names);
  /// A constant has the dtype that Python gives it.
  [[nodiscard]] Tensor tensor(const Parameter& parameter);
  /// Two operands that meet. A constant gets the dtype that the library computes in.
  [[nodiscard]] std::pair<Tensor, Tensor> operands(const Parameter& left, const Parameter& right, Integers integers);
  /// An operand that meets `other`.
  [[nodiscard]] Tensor beside(const Tensor& other, const Parameter& parameter);
  [[nodiscard]] Tensors tensors(const Parameter& parameter);
  /// Integers stay integers.
  [[nodiscard]] Tensor indices(const Parameter& parameter);
  [[nodiscard]] std::optional<int> axis(const Parameter& parameter);
  /// One integer, a list, or none.
  [[nodiscard]] Axes axes(const Parameter& parameter);
  [[nodiscard]] std::int64_t integer(const Parameter& parameter, std::int64_t otherwise);
  [[nodiscard]] double real(const Parameter& parameter, double otherwise);
  [[nodiscard]] bool flag(const Parameter& parameter);
  /// Reals of 16 bits are float32.
  [[nodiscard]] DType dtype(const Parameter& parameter, DType otherwise);
  /// `x` as this dtype, and rounded if that has 16 bits.
  [[nodiscard]] Tensor cast_to(const Tensor& x, const Parameter& parameter);

  /// The first argument, under any of the names that it has.
  [[nodiscard]] Tensor x() { return tensor(first); }
  static constexpr Parameter first{
      0, "x x1 a input inputs input_tensor tensor features logits value t params array image images"};

  /// For an op whose only tensor is then this one.
  void replace_first(const Tensor& values);

  /// Throws ValueError for an argument that nothing has read, unless it is None.
  void require_all_read() const;

 private:
  // With the tag of an array, which has its dtype.
  [[nodiscard]] Config tagged(const Parameter& parameter);
  [[nodiscard]] Config required(const Parameter& parameter);
  [[nodiscard]] Tensor tensor_of(const Config& value) const;
  [[nodiscard]] Tensors together(const std::vector<Config>& values, Integers integers) const;

  std::string name_;
  // An argument that has been read is null in the first, and gone from the second.
  std::vector<Config> positional_;
  Config named_;
  Tensors tensors_;
  OpLibrary library_ = OpLibrary::keras;
};

/// TensorFlow's cast, which wraps around where it makes bytes of real numbers.
[[nodiscard]] Tensor saved_cast(const Tensor& x, DType dtype, const CallSite& site = {});

/// A number, or nested lists of them.
[[nodiscard]] Config numbers_of(const Tensor& values);

/// One integer, a list, or none.
[[nodiscard]] Axes axes_of(const Config& value);

/// Also takes an integer as a string, which is how a graph node holds it.
[[nodiscard]] std::int64_t integer_of(const Config& value);

}  // namespace tinyml::detail::keras
