// RNNCell: one step of a recurrence, which `layers::RNN` runs over a sequence. A cell of one's own:
//
//     class MinimalCell final : public RNNCell {
//      public:
//       MinimalCell() : RNNCell("minimal_cell") {}
//       Shapes state_shapes(const Shape&) const override { return {{32}}; }
//
//      private:
//       void build(const Shape& input) override { kernel_ = add_weight("kernel", {require_axis(input, -1) + 32, 32}); }
//       CellResult call_step(const Tensor& x, TensorSpan state, const CallContext&) const override {
//         const Tensor h = tanh(matmul(concatenate({x, state[0]}, 1), kernel_));
//         return {h, {h}};
//       }
//       Variable kernel_;
//     };
#pragma once
#include <memory>
#include <string>
#include <vector>

#include "tinyml/layers/layer.hpp"

namespace tinyml {

class RNNCell;

struct CellResult {
  Tensor output{};
  Tensors state{};
};

namespace detail {
/// How a cell goes through a sequence.
struct SequenceWalk {
  Tensor mask{};  ///< Undefined for none. At a masked step a row keeps its state and repeats its last output.
  bool reverse = false;
  bool return_sequences = true;
  bool zero_output_for_mask = false;
};
}  // namespace detail

/// A shared handle to a cell of any class.
class Cell : public LayerHandle {
 public:
  Cell() = default;
  /// Throws TypeError unless the layer is an RNNCell.
  explicit Cell(std::shared_ptr<Layer> layer);

  [[nodiscard]] static bool holds(const Layer& layer);
  [[nodiscard]] RNNCell* operator->() const { return &**this; }
  [[nodiscard]] RNNCell& operator*() const;

  /// One step on `x` [batch, ...]. An empty `state` stands for the initial one. It builds the cell if need be.
  [[nodiscard]] CellResult step(const Tensor& x, TensorSpan state, const CallOptions& options = {},
                                SourceLocation location = {}) const;
};

/// As a layer, a cell takes the input and then the states, and gives the output and then the new states.
class RNNCell : public Layer {
 public:
  using HandleBase = Cell;

  /// The states' shapes, without the batch axis. `input` is one step's shape, with that axis. The cell may be unbuilt.
  [[nodiscard]] virtual Shapes state_shapes(const Shape& input) const = 0;
  /// The output's shape, without the batch axis. By default, that of the first state.
  [[nodiscard]] virtual Shape output_shape(const Shape& input) const { return state_shapes(input).at(0); }
  /// By default, zeros.
  [[nodiscard]] virtual Tensors initial_state(const Shape& input) const;

  /// Runs the built cell over `x` [batch, steps, ...], from the initial state if `state` is empty. The output is in
  /// the input's order. By default this is a `scan` of the steps; override it where a whole sequence can be faster.
  [[nodiscard]] virtual CellResult run_sequence(const Tensor& x, TensorSpan state, const detail::SequenceWalk& walk,
                                                const CallContext& context);

 protected:
  using Layer::Layer;

  /// `build` gets the shape of `x`. The state has been checked against `state_shapes`.
  [[nodiscard]] virtual CellResult call_step(const Tensor& x, TensorSpan state, const CallContext& context) const = 0;

  /// `run_sequence` as a scan whose every step gets these named tensors, such as dropout masks.
  [[nodiscard]] CellResult scan_steps(const Tensor& x, TensorSpan state, const detail::SequenceWalk& walk,
                                      const CallContext& context, const std::vector<TensorArgument>& constants);
  /// `state` in the cell's dtype, or the initial one if it is empty. Throws ValueError or ShapeError unless it fits.
  [[nodiscard]] Tensors checked_state(const Shape& input, TensorSpan state) const;

 private:
  void build_all(const Shapes& inputs) final;
  [[nodiscard]] Tensors call_all(TensorSpan inputs, const CallContext& context) const final;
};

template <>
struct OptionCodec<Cell> {
  static Config write(const Cell& cell) { return OptionCodec<LayerHandle>::write(cell); }
  static Cell read(const Config& config) {
    return config.is_null() ? Cell() : OptionCodec<LayerHandle>::read(config).as<Cell>();
  }
  static Cell clone(const Cell& cell) { return cell.defined() ? cell.clone().as<Cell>() : cell; }
};

namespace layers {

struct StackedRNNCellsOptions {
  std::vector<Cell> cells{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) { option("cells", cells); }
};

/// Cells that each feed the next. The state is that of each cell in turn.
class StackedRNNCellsLayer final : public RNNCell {
 public:
  using Options = StackedRNNCellsOptions;
  explicit StackedRNNCellsLayer(const Options& options);

  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }

  [[nodiscard]] Shapes state_shapes(const Shape& input) const override;
  [[nodiscard]] Shape output_shape(const Shape& input) const override;
  [[nodiscard]] Tensors initial_state(const Shape& input) const override;
  /// Each cell takes the whole sequence before the next starts, so built-in ones keep their kernels.
  [[nodiscard]] CellResult run_sequence(const Tensor& x, TensorSpan state, const detail::SequenceWalk& walk,
                                        const CallContext& context) override;

 private:
  [[nodiscard]] CellResult call_step(const Tensor& x, TensorSpan state, const CallContext& context) const override;
  /// The input of each cell, and last the output.
  [[nodiscard]] Shapes shapes_along(const Shape& input) const;

  std::vector<Cell> cells_;
};
using StackedRNNCells = Handle<StackedRNNCellsLayer>;

}  // namespace layers
}  // namespace tinyml
