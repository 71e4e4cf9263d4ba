#include "tinyml/autograd/tape.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "autograd/backward.hpp"
#include "core/tensor_data.hpp"
#include "recording/phase.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml {
namespace detail {
namespace {

HiddenTapes*& innermost_hidden_tapes() {
  static constinit thread_local HiddenTapes* innermost = nullptr;
  return innermost;
}

/// The link that leads to `tape` in a chain, or else the chain's end.
TapeHook*& link_to(const TapeHook* tape, TapeHook*& first) {
  TapeHook** link = &first;
  while (*link != nullptr && *link != tape) link = &(*link)->outer;
  return *link;
}

}  // namespace

HiddenTapes::HiddenTapes()
    : tapes_(std::exchange(modes().tape, nullptr)), outer_(std::exchange(innermost_hidden_tapes(), this)) {}

HiddenTapes::~HiddenTapes() {
  innermost_hidden_tapes() = outer_;
  link_to(nullptr, modes().tape) = tapes_;
}

class Tape final : public TapeHook {
 public:
  Tape() { outer = std::exchange(modes().tape, this); }
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() override { stop(); }

  void record(const Op& op, TensorSpan inputs, TensorSpan outputs, const NodeInfoPointer& info) override {
    if (std::none_of(inputs.begin(), inputs.end(), [this](const Tensor& input) { return follows(input); })) return;
    bool differentiable = false;
    for (const Tensor& output : outputs) {
      if (!is_floating(output.dtype())) continue;
      watch(output);
      differentiable = !op.traits().no_gradient;
    }
    if (differentiable) entries_.push_back({op.clone(), inputs.to_vector(), outputs.to_vector(), info});
  }

  void record_read(const Variable& variable, const Tensor& value) override {
    if (!variable.trainable() && !reads_.contains(variable.id())) return;
    Tensors& values = watch(variable);
    if (!values.empty() && id_of(values.back()) == id_of(value)) return;
    values.push_back(value);
    watch(value);
  }

  void watch(const Tensor& tensor) { followed_.insert(id_of(tensor)); }
  /// Returns the values that the variable had when it was read.
  Tensors& watch(const Variable& variable) { return reads_.try_emplace(variable.id(), variable).first->second.values; }

  [[nodiscard]] bool follows(const Tensor& tensor) const { return followed_.contains(id_of(tensor)); }
  [[nodiscard]] TensorSpan reads_of(const Variable& variable) const {
    const auto found = reads_.find(variable.id());
    return found == reads_.end() ? TensorSpan() : TensorSpan(found->second.values);
  }

  [[nodiscard]] Tensors gradients(const Tensor& target, TensorSpan sources) {
    if (!is_floating(target.dtype())) throw TypeError("gradient: expected a floating target, got {}", target.spec());
    stop();
    return backpropagate(entries_, target, ones_like(target), sources);
  }

 private:
  struct Reads {
    explicit Reads(Variable read) : variable(std::move(read)) {}
    Variable variable;  ///< Held, so that its id stays its own.
    Tensors values;
  };

  /// Tapes need not end in the reverse order of their starts.
  void stop() {
    const auto leave = [this](TapeHook*& first) {
      if (TapeHook*& link = link_to(this, first); link == this) link = outer;
    };
    leave(modes().tape);
    for (HiddenTapes* hidden = innermost_hidden_tapes(); hidden != nullptr; hidden = hidden->outer_)
      leave(hidden->tapes_);
  }

  std::vector<TapeEntry> entries_;
  std::unordered_set<std::uint64_t> followed_;
  std::unordered_map<const void*, Reads> reads_;
};

}  // namespace detail

GradientTape::GradientTape() : tape_(std::make_unique<detail::Tape>()) {}
GradientTape::~GradientTape() = default;

void GradientTape::watch(const Tensor& tensor) {
  if (!is_floating(tensor.dtype()))
    throw TypeError("watch: only floating tensors have gradients, got {}", tensor.spec());
  tape_->watch(tensor);
}

void GradientTape::watch(const Variable& variable) {
  if (!is_floating(variable.dtype())) {
    throw TypeError("watch: only floating variables have gradients, and '{}' is {}", variable.name(), variable.spec());
  }
  tape_->watch(variable);
}

Tensor GradientTape::gradient(const Tensor& target, const Tensor& source) {
  return gradient(target, Tensors{source}).front();
}

Tensors GradientTape::gradient(const Tensor& target, const Tensors& sources) {
  const detail::DispatchPhase dispatch;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!tape_->follows(sources[i])) {
      throw StateError("gradient: source {}, {}, was not watched; call watch before using it", i, sources[i].spec());
    }
  }
  Tensors gradients = tape_->gradients(target, sources);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!gradients[i].defined()) gradients[i] = zeros_like(sources[i]);
  }
  return gradients;
}

Tensor GradientTape::gradient(const Tensor& target, const Variable& source) {
  return gradient(target, Variables{source}).front();
}

Tensors GradientTape::gradient(const Tensor& target, const Variables& sources) {
  const detail::DispatchPhase dispatch;
  // A variable that was assigned between two reads has two values, and its gradient is the sum over both.
  Tensors values;
  std::vector<std::size_t> variable_of_value;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for (const Tensor& value : tape_->reads_of(sources[i])) {
      values.push_back(value);
      variable_of_value.push_back(i);
    }
  }
  const Tensors parts = tape_->gradients(target, values);
  Tensors gradients(sources.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Tensor& total = gradients[variable_of_value[i]];
    if (parts[i].defined()) total = total.defined() ? total + parts[i] : parts[i];
  }
  return gradients;
}

}  // namespace tinyml
