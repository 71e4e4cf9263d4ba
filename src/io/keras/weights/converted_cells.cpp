// The weights of recurrent cells as Keras 1 and cuDNN store them.
#include <map>

#include "io/keras/weights/weight_reader.hpp"
#include "tinyml/layers/cells.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::keras {
namespace {

/// cuDNN keeps each gate's matrix transposed, in the place of the matrix.
Tensor from_cudnn_kernel(const Tensor& saved, std::int64_t gates) {
  Tensors parts = split(saved, gates, 1);
  for (Tensor& part : parts) part = transpose(reshape(part, {part.dim(1), part.dim(0)}));
  return concatenate(parts, 1);
}

/// cuDNN has two biases in a row. An LSTM needs only their sum.
Placement from_cudnn(const BuiltinCell& cell, std::span<const std::string> datasets) {
  const std::int64_t columns = cell.kernel().shape().back();
  const std::int64_t gates = columns / cell.recurrent_kernel().shape().front();
  const auto kernel = [gates](const Tensor& saved) { return from_cudnn_kernel(saved, gates); };
  const auto bias = [gates](const Tensor& saved) {
    const Tensor both = reshape(saved, {2, -1});
    return gates == 4 ? sum(both, 0) : both;
  };
  return {{cell.kernel(), datasets[0], kernel, {}, cell.kernel().shape()},
          {cell.recurrent_kernel(), datasets[1], kernel, {}, cell.recurrent_kernel().shape()},
          {cell.bias(), datasets[2], bias, {}, Shape{2 * columns}}};
}

/// Keras 1 has W, U and b for each gate in turn, with an LSTM's candidate ahead of its forget gate.
Placement from_gates(const BuiltinCell& cell, std::span<const std::string> datasets) {
  const std::vector<std::size_t> order =
      datasets.size() == 12 ? std::vector<std::size_t>{0, 2, 1, 3} : std::vector<std::size_t>{0, 1, 2};
  Placement placement;
  for (const Variable& weight : cell.own_weights()) {
    const std::size_t part = placement.size();
    Placed& placed = placement.emplace_back(Placed{weight, datasets[part]});
    placed.saved_shape = weight.shape().with(-1, weight.shape().back() / std::ssize(order));
    for (std::size_t gate = 1; gate < order.size(); ++gate)
      placed.continued_in.push_back(datasets[3 * order[gate] + part]);
  }
  return placement;
}

}  // namespace

Placement place_converted_cells(const Hdf5File& file, const WeightGroup& group,
                                const std::vector<std::string>& datasets, const Dialect& dialect) {
  if (dialect.major >= 3) return {};
  std::map<const void*, const BuiltinCell*> by_kernel;
  for (const LayerHandle& layer : group.layer->nested_layers()) {
    const auto* const cell = dynamic_cast<const BuiltinCell*>(&*layer);
    if (cell != nullptr && cell->bias().defined()) by_kernel.emplace(cell->kernel().id(), cell);
  }

  Placement placement;
  std::span<const std::string> left = datasets;
  bool converted = false;
  while (placement.size() < group.weights.size() && !left.empty()) {
    const Variable& weight = group.weights[placement.size()];
    Placement next{{weight, left.front()}};
    std::size_t used = 1;
    if (const auto found = by_kernel.find(weight.id()); found != by_kernel.end() && left.size() >= 3) {
      const BuiltinCell& cell = *found->second;
      const std::int64_t columns = weight.shape().back();
      const std::int64_t units = cell.recurrent_kernel().shape().at(-2);
      const auto gates = static_cast<std::size_t>(columns / units);
      const Shape bias = file.shape(left[2]);
      if (gates > 1 && dialect.major == 1 && bias == Shape{units} && left.size() >= 3 * gates) {
        used = 3 * gates;
        next = from_gates(cell, left.first(used));
      } else if (bias == Shape{2 * columns} && weight.shape().rank() == 2 &&
                 (gates == 4 || cell.bias().shape().rank() == 2)) {
        used = 3;
        next = from_cudnn(cell, left);
      }
    }
    converted = converted || used > 1;
    placement.insert(placement.end(), next.begin(), next.end());
    left = left.subspan(used);
  }
  return converted && left.empty() && placement.size() == group.weights.size() ? placement : Placement();
}

}  // namespace tinyml::detail::keras
