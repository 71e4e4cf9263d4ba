// What layers attach to tensors: a place in a functional model, a mask, and the logits behind probabilities.
#pragma once
#include <cstdint>
#include <memory>

#include "tinyml/core/apply.hpp"

namespace tinyml::detail {

/// The origin of a symbolic tensor, whose shape may have open sizes. `apply` hands over any op that reads one.
class Symbol {
 public:
  Symbol() = default;
  Symbol(const Symbol&) = delete;
  Symbol& operator=(const Symbol&) = delete;
  virtual ~Symbol() = default;

  [[nodiscard]] virtual TensorList apply(const Op& op, TensorSpan inputs, const CallSite& site) const = 0;
};

[[nodiscard]] Tensor make_symbolic(const TensorSpec& spec, std::shared_ptr<const Symbol> symbol);
/// Null unless `tensor` is symbolic.
[[nodiscard]] const std::shared_ptr<const Symbol>& symbol_of(const Tensor& tensor);

enum class Squashing : std::uint8_t { none, softmax, sigmoid };

struct SparseRows;

/// Facts that travel with a tensor's handle from layer to layer. Ops ignore them, and their results have none.
struct Annotations {
  Tensor mask{};
  Tensor logits{};  ///< The tensor is `squashing` of these.
  Squashing squashing = Squashing::none;
  std::shared_ptr<const SparseRows> rows{};  ///< The tensor is zeros, with these added to it.
};

/// The same tensor to tapes and traces, with other annotations.
[[nodiscard]] Tensor annotate(const Tensor& tensor, const Annotations& annotations);
[[nodiscard]] const Annotations& annotations_of(const Tensor& tensor);

}  // namespace tinyml::detail
