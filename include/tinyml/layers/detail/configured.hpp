// What the built-in layers have in common: they keep their options, and one class may serve a whole family.
#pragma once
#include <string_view>

#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

/// `config` with the keys of `entries` added or replaced.
[[nodiscard]] Config with_entries(Config config, const Config& entries);

/// A layer that keeps its options. Its constructor may complete them, as from `3` to `{3, 3}`, and its config has them
/// as completed.
template <typename LayerOptions>
class Configured : public Layer {
 public:
  using Options = LayerOptions;

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Config config() const override { return with_entries(Layer::config(), write_options(options_)); }

 protected:
  Configured(std::string_view kind, const Options& options)
      : Layer(kind, options.name, options.trainable), options_(options) {}

  Options options_;
};

/// One member of a family of layers, such as the convolution of rank 2, as a class of its own.
template <typename Family, auto... Parameters>
class Member final : public Family {
 public:
  explicit Member(const typename Family::Options& options) : Family(options, Parameters...) {}
};

/// The keys of a layer that has one kernel and one bias.
template <typename Options>
void describe_kernel_and_bias(OptionVisitor& option, Options& options) {
  option("kernel_initializer", options.kernel_initializer);
  option("bias_initializer", options.bias_initializer);
  option("kernel_regularizer", options.kernel_regularizer);
  option("bias_regularizer", options.bias_regularizer);
  option("kernel_constraint", options.kernel_constraint);
  option("bias_constraint", options.bias_constraint);
}

/// As `option(key, axes)`, but a single axis is written as an integer.
void describe_axes(OptionVisitor& option, std::string_view key, Axes& axes);

/// `axes` as they are in a tensor of this rank: not negative, and ascending.
[[nodiscard]] Axes sorted_axes(const Axes& axes, int rank);

/// `values`, which has the sizes of `axes`, shaped to broadcast against a tensor of this rank.
[[nodiscard]] Tensor along_axes(const Tensor& values, const Axes& axes, int rank);

/// Undefined for a weight that the options leave out.
[[nodiscard]] inline Tensor value_if_any(const Variable& weight) {
  return weight.defined() ? weight.value() : Tensor();
}

}  // namespace tinyml::detail
