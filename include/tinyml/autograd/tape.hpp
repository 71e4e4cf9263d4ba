// GradientTape: records ops, then runs their gradients in reverse.
#pragma once
#include <memory>

#include "tinyml/core/tensor.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml {

namespace detail {
class Tape;
class TapeHook;

/// While it lives, the tapes that this thread had when it began record nothing. Tapes may start and end meanwhile.
class HiddenTapes {
 public:
  HiddenTapes();
  HiddenTapes(const HiddenTapes&) = delete;
  HiddenTapes& operator=(const HiddenTapes&) = delete;
  ~HiddenTapes();

 private:
  friend class Tape;
  TapeHook* tapes_;
  HiddenTapes* outer_;
};
}  // namespace detail

/// Records, from its construction, the ops on this thread that depend on a trainable variable or a watched tensor.
/// It works the same eagerly and under tracing. Gradients are ops, so an outer tape can differentiate them again.
///
///     GradientTape tape;
///     const Tensor loss = mean(square(model(x) - y));
///     optimizer.apply(tape.gradient(loss, weights), weights);
///
/// Destroy it on the thread that made it.
class GradientTape {
 public:
  GradientTape();
  GradientTape(const GradientTape&) = delete;
  GradientTape& operator=(const GradientTape&) = delete;
  ~GradientTape();

  /// Follows `tensor` from now on. Throws TypeError unless its dtype is floating.
  void watch(const Tensor& tensor);
  /// Follows a variable even if it is not trainable.
  void watch(const Variable& variable);

  /// The gradient of the sum of `target`'s elements, with the shape of `source`; zeros if `target` does not depend on
  /// it. The first call ends the recording, and later ones may ask for other targets and sources.
  /// Throws StateError for a tensor that was neither watched nor computed from a watched one.
  [[nodiscard]] Tensor gradient(const Tensor& target, const Tensor& source);
  [[nodiscard]] Tensors gradient(const Tensor& target, const Tensors& sources);

  /// The same for variables, except that the gradient is undefined for one that `target` does not depend on, or that
  /// is neither trainable nor watched. Optimizers skip those.
  [[nodiscard]] Tensor gradient(const Tensor& target, const Variable& source);
  [[nodiscard]] Tensors gradient(const Tensor& target, const Variables& sources);
  /// `v[i]` is read anew, so no target depends on it. Take that part of the variable's gradient.
  Tensor gradient(const Tensor& target, const VariablePart& source) = delete;

 private:
  std::unique_ptr<detail::Tape> tape_;
};

}  // namespace tinyml
