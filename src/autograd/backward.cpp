#include "autograd/backward.hpp"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "autograd/sparse_rows.hpp"
#include "core/scope_stack.hpp"
#include "core/tensor_data.hpp"
#include "ops/shape/gather_ops.hpp"
#include "support/lists.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

/// Undoes broadcasting: sums `gradient` over the axes along which the input was repeated.
Tensor fit_to_input(const Op& op, std::size_t index, const Tensor& gradient, const TensorSpec& input) {
  if (gradient.spec() == input) return gradient;
  const int extra = gradient.rank() - input.rank();
  bool fits = extra >= 0 && gradient.dtype() == input.dtype;
  Axes repeated;
  for (int axis = 0; fits && axis < gradient.rank(); ++axis) {
    if (axis >= extra && gradient.dim(axis) == input.shape[axis - extra]) continue;
    fits = axis < extra || input.shape[axis - extra] == 1;
    repeated.push_back(axis);
  }
  if (!fits) {
    throw ShapeError("{}: its vjp gave {} for input {}, which is {}", op.name(), gradient.spec(), index, input);
  }
  const Tensor summed = sum(gradient, repeated);
  return summed.shape() == input.shape ? summed : reshape(summed, input.shape);
}

class ReversePass {
 public:
  ReversePass(std::span<const TapeEntry> entries, TensorSpan sources) {
    for (const Tensor& source : sources) sources_.insert(id_of(source));
    dependents_ = sources_;
    for (const TapeEntry& entry : entries) {
      if (std::ranges::none_of(entry.inputs, [this](const Tensor& x) { return needs(x); })) continue;
      for (const Tensor& output : entry.outputs) {
        if (is_floating(output.dtype())) dependents_.insert(id_of(output));
      }
    }
  }

  [[nodiscard]] Tensor gradient_of(const Tensor& tensor) {
    if (const auto pending = entry_gradients_.extract(id_of(tensor))) {
      const EntryGradients& entries = pending.mapped();
      const Tensor values = stack(entries.values, entries.axis);
      accumulate(tensor, scatter_add(zeros_view(tensor.spec()), tinyml::tensor(entries.indices), values, entries.axis));
    }
    const auto found = gradients_.find(id_of(tensor));
    return found == gradients_.end() ? Tensor() : found->second;
  }

  void accumulate(const Tensor& tensor, const Tensor& gradient) {
    Tensor& total = gradients_[id_of(tensor)];
    total = total.defined() ? with_rows_of(total + gradient, total, gradient) : gradient;
  }

  void propagate(const TapeEntry& entry) {
    const auto needed = transformed(entry.inputs, [this](const Tensor& x) { return std::uint8_t{needs(x)}; });
    const Tensors incoming = take_gradients(entry.outputs);
    if (incoming.empty() || std::find(needed.begin(), needed.end(), 1) == needed.end()) return;

    if (defer_entry(entry, incoming.front())) return;

    const NodeInfo unnamed{.name = std::string(entry.op->name())};
    const GradientScope scope(entry.info != nullptr ? *entry.info : unnamed, entry.outputs.front());
    const Tensors outgoing = entry.op->vjp({entry.inputs, entry.outputs, incoming, needed});
    for (std::size_t i = 0; i < std::min(outgoing.size(), needed.size()); ++i) {
      if (needed[i] == 0 || !outgoing[i].defined()) continue;
      accumulate(entry.inputs[i], fit_to_input(*entry.op, i, outgoing[i], entry.inputs[i].spec()));
    }
  }

 private:
  /// The gradients of single entries along one axis of a tensor.
  struct EntryGradients {
    int axis = 0;
    std::vector<std::int64_t> indices{};
    Tensors values{};
  };

  /// Each `x[t]` of an eager loop has a gradient of the size of x. Scattered together, they cost that only once.
  bool defer_entry(const TapeEntry& entry, const Tensor& gradient) {
    const std::optional<int> axis = gather_axis(*entry.op);
    if (!axis || modes().tracer != nullptr || entry.inputs[1].rank() != 0) return false;
    EntryGradients& entries = entry_gradients_.try_emplace(id_of(entry.inputs[0]), EntryGradients{*axis}).first->second;
    if (entries.axis != *axis) return false;
    entries.indices.push_back(entry.inputs[1].item<std::int64_t>());
    entries.values.push_back(gradient);
    return true;
  }

  [[nodiscard]] bool needs(const Tensor& tensor) const { return dependents_.contains(id_of(tensor)); }

  /// Empty if no output has a gradient. Those that the caller did not ask for are dropped, which frees them early.
  Tensors take_gradients(const Tensors& outputs) {
    const auto has_gradient = [this](const Tensor& output) {
      return gradients_.contains(id_of(output)) || entry_gradients_.contains(id_of(output));
    };
    if (std::none_of(outputs.begin(), outputs.end(), has_gradient)) return {};
    Tensors taken;
    for (const Tensor& output : outputs) {
      // As a view, since an output that only the op's own gradient reads can be very large.
      taken.push_back(has_gradient(output) ? gradient_of(output) : zeros_view(output.spec()));
      if (!sources_.contains(id_of(output))) gradients_.erase(id_of(output));
    }
    return taken;
  }

  std::unordered_set<std::uint64_t> sources_;
  std::unordered_set<std::uint64_t> dependents_;  ///< The sources, and the floating values computed from them.
  std::unordered_map<std::uint64_t, Tensor> gradients_;
  std::unordered_map<std::uint64_t, EntryGradients> entry_gradients_;
};

}  // namespace

Tensors backpropagate(std::span<const TapeEntry> entries, TensorSpan targets, TensorSpan seeds, TensorSpan sources) {
  const StageScope stage(TrainingStage::backward);
  ReversePass pass(entries, sources);
  for (std::size_t i = 0; i < targets.size(); ++i) pass.accumulate(targets[i], seeds[i]);
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) pass.propagate(*entry);
  return transformed(sources, [&](const Tensor& source) { return pass.gradient_of(source); });
}

Tensor zeros_view(const TensorSpec& spec) {
  const Tensor zero = zeros({}, spec.dtype);
  return make_view(zero, {spec, Shape::filled(spec.rank(), 0), zero.view().pointer});
}

bool is_zeros_view(const Tensor& tensor) {
  if (!tensor.has_value()) return false;
  const TensorView& view = tensor.view();
  if (view.strides != Shape::filled(tensor.rank(), 0)) return false;
  return tensor.size() == 0 || tensor.at<double>(view.strides) == 0;
}

}  // namespace tinyml::detail
