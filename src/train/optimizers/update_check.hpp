// Lets `fit` see which optimizers a user's step applies, and to which weights.
#pragma once
#include <utility>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/train/optimizer.hpp"

namespace tinyml::detail {

/// While it lives, each `Optimizer::apply` on this thread first calls the function, which may throw.
class UpdateCheck {
 public:
  using Function = FunctionRef<void(const Optimizer&, const Variables&)>;

  explicit UpdateCheck(Function check) : check_(check), outer_(std::exchange(innermost, this)) {}
  UpdateCheck(const UpdateCheck&) = delete;
  UpdateCheck& operator=(const UpdateCheck&) = delete;
  ~UpdateCheck() { innermost = outer_; }

  static void run(const Optimizer& optimizer, const Variables& weights) {
    if (innermost != nullptr) innermost->check_(optimizer, weights);
  }

 private:
  static inline constinit thread_local const UpdateCheck* innermost = nullptr;

  Function check_;
  const UpdateCheck* outer_;
};

}  // namespace tinyml::detail
