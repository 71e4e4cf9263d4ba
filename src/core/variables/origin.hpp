// Which variables an eager tensor comes from, so that a functional model never takes one of them for a constant.
#pragma once
#include <cstddef>
#include <memory>
#include <string>

#include "core/variables/premises.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

/// An eager op on the values of variables, kept so that a model can run it again.
struct Expression {
  std::shared_ptr<const Op> op;
  Tensors inputs;
  Variables variables;  ///< Those among the inputs, which it keeps alive.
  std::string name;
  SourceLocation location;
  int depth = 1;
  mutable std::weak_ptr<void> node{};  ///< What a model has made of it.
};

/// Each variable has one, which its values share with whatever eager ops make of them.
struct Origin {
  std::weak_ptr<VariableData> variable;
  std::string name;
  Setting trainable;
  /// If set, the tensor is this output of it, and the members above describe one of its variables.
  std::shared_ptr<const Expression> expression{};
  std::size_t output = 0;
};

/// Gives the new outputs of an eager op their origin. One of the inputs has one.
void pass_on_origin(const Op& op, TensorSpan inputs, TensorSpan outputs, const CallSite& site);

/// The variable that holds `tensor` now, or an undefined one.
[[nodiscard]] Variable variable_holding(const Tensor& tensor);

/// The same tensor to tapes and traces, and a constant to models.
[[nodiscard]] Tensor without_origin(const Tensor& tensor);

/// Keeping an expression takes memory, so a thread does it only while it seems to be wiring a model: for a limited
/// number of ops after each symbolic call, until it runs a graph, and not inside a layer.
class Wiring {
 public:
  static void begin();
  static void end();

  /// Covers a layer's call.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    int ops_left_;
    bool in_layer_;
  };
};

}  // namespace tinyml::detail
