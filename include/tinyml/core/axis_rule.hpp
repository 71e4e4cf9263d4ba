// Axis rules: what an op states about how the entries along an axis of its outputs depend on its inputs.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tinyml {

/// Output entry `i` reads `count` entries, from `stride * (i / spread) + first` on. Any outside the input are padding.
struct AxisWindow {
  std::int64_t first = 0;
  std::int64_t count = 1;
  std::int64_t stride = 1;
  std::int64_t spread = 1;
};

/// One axis on its way through an op. Every entry along it is computed in the same way, whatever its index. An axis
/// that no rule names is mixed: each output may depend on all its entries, so it is never cut or streamed.
struct AxisRule {
  static constexpr int none = -1;

  enum class Kind : std::uint8_t {
    apart,      ///< Output entry `i` depends on input entry `i` alone.
    window,     ///< It depends on those in `window`. An output that lacks the axis is entry 0.
    running,    ///< It depends on those up to `i`. An output that lacks the axis is the state after the last.
    regrouped,  ///< The one input's elements keep their row-major order, so the shapes tell where every axis goes.
  };

  Kind kind = Kind::apart;
  /// The axis in each input. Every entry may read all of an input that has `none`, or is left out.
  std::vector<int> input_axes{};
  std::vector<int> output_axes{};  ///< Likewise, in each output.
  AxisWindow window{};
  /// These outputs lack the axis, and are the sum of what each entry gives.
  std::vector<std::size_t> summed_outputs{};
  /// `run` is right on a part of the entries, so that a graph may give it tiles. It counts where the entries are apart,
  /// and along the first axis of the outputs.
  bool runs_in_parts = false;
  /// The op's data members hold the size of the axis, as the shape of a `reshape` does.
  bool holds_size = false;
  /// Each entry takes random numbers of its own from the op's key. Constant inputs along the axis only number them.
  bool draws = false;

  [[nodiscard]] int input_axis(std::size_t input) const { return input < input_axes.size() ? input_axes[input] : none; }
  [[nodiscard]] int output_axis(std::size_t output) const {
    return output < output_axes.size() ? output_axes[output] : none;
  }
};
using AxisRules = std::vector<AxisRule>;

}  // namespace tinyml
