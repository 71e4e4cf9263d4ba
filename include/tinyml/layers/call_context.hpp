// What a layer call carries beside its inputs: the training flag, named arguments, penalties and masks.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/config.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

namespace detail {
/// A parameter that keeps a function out of the public API, where `private` cannot.
struct Internal {};
}  // namespace detail

/// A named argument that holds tensors, such as an attention mask or the initial state of a recurrent layer.
struct TensorArgument {
  std::string name{};
  Tensors values{};
};

/// What the caller of a layer can say: `dropout(x, {.training = true})`.
struct CallOptions {
  /// By default, that of the enclosing layer call, and false where there is none.
  std::optional<bool> training{};
  /// Gets the penalties that this call and those inside it add: `CallContext::add_loss` and activity regularizers.
  Tensors* losses = nullptr;
  /// Named arguments that hold no tensors, as an object. They go to this layer alone, as do `tensors`.
  Config arguments{};
  std::vector<TensorArgument> tensors{};
};

/// What a layer's `call` gets. Layers that it calls in turn inherit `training` without being told.
class CallContext {
 public:
  CallContext(detail::Internal /*only*/, bool is_training, Tensors* losses, const CallOptions& options)
      : training(is_training), losses_(losses), options_(&options) {}

  /// Adds the sum of `penalty` to the loss of the step. It does nothing in `predict`.
  void add_loss(const Tensor& penalty) const;

  /// A named argument, or null if the caller did not give it.
  [[nodiscard]] const Config* argument(std::string_view name) const { return options_->arguments.find(name); }
  /// The tensors of a named argument; empty if the caller did not give it.
  [[nodiscard]] TensorSpan tensors(std::string_view name) const;

  /// For handing the context to an inner layer: `inner_(x, context)`. Named arguments are not passed on.
  operator CallOptions() const { return {.training = training, .losses = losses_}; }

  bool training;

 private:
  Tensors* losses_;
  const CallOptions* options_;
};

/// The mask that travels with `x`, or an undefined tensor. It is boolean, and has the leading axes of `x`.
[[nodiscard]] Tensor mask_of(const Tensor& x);
/// `x` with another mask, or with none if `mask` is undefined. Layers pass masks on; the results of ops have none.
[[nodiscard]] Tensor with_mask(const Tensor& x, const Tensor& mask);

}  // namespace tinyml
