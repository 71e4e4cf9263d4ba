// Traces the graph of one run of a stream, node by node, from a trace of a short sequence and its axis analysis.
//
// Every sequence has as many steps in each run, and lags by a delay of its own. No step is given out before the input
// so far would make it, so none depends on the padding at the end.
#pragma once
#include <optional>
#include <span>
#include <string_view>

#include "graph/axes/axis_analysis.hpp"
#include "graph/streaming/steps.hpp"
#include "graph/streaming/streaming.hpp"
#include "graph/trace/builder.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml::detail {

struct Attention;
struct Convolution;
struct Recurrent;

class StreamBuilder {
 public:
  /// `part` is the part's graph of `answer`, and `blocks` has the specs of one run's inputs.
  StreamBuilder(const Graph& part, const AxisAnswer& answer, const std::vector<TensorSpec>& blocks,
                const StreamOptions& options);

  /// Throws AxisBlocked.
  [[nodiscard]] Stream build() &&;

 private:
  /// The inputs of a node, with the same steps in each.
  struct Operands {
    Tensors tensors;
    std::int64_t delay = 0;
  };

  // stream_builder.cpp
  void add_node(const GraphNode& node);
  void add_unfollowed(const GraphNode& node);
  void add_stepwise(const GraphNode& node, const AxisRule& rule);
  [[nodiscard]] bool pass_lead_on(const GraphNode& node, const AxisRule& rule);
  void add_reshape(const GraphNode& node);
  void add_control(const GraphNode& node);
  void add_end(const GraphNode& node);

  [[nodiscard]] bool is_sequence(ValueId value) const;
  /// Whether a run has all of it, and with no delay.
  [[nodiscard]] bool is_as_traced(ValueId value) const;
  [[nodiscard]] const AxisPlace& place_of(ValueId value) const { return answer_.values[value]->flow.place; }
  /// The first input that is a sequence.
  [[nodiscard]] ValueId sequence_of(const GraphNode& node) const;
  [[nodiscard]] Tensors tensors_of(const GraphNode& node) const;
  /// Their delay is a multiple of `unit`. `axes` has the axis of the steps in each input that has them.
  [[nodiscard]] Operands aligned_operands(const GraphNode& node, std::span<const int> axes, std::int64_t unit = 1);
  /// Extends a run's steps with zeros, to the size that the op was traced for.
  [[nodiscard]] Tensor at_traced_size(const GraphNode& node, ValueId value, const Tensor& x, int axis,
                                      bool in_front = false) const;
  /// The outputs get the first steps of these, at this delay, or later if the input so far would not make them.
  void set_outputs(const GraphNode& node, TensorSpan outputs, std::int64_t delay);
  void set_output(const GraphNode& node, ValueId value, const Tensor& x, std::int64_t delay);
  /// Blocks if an output of the node is to be that of the sequence so far, and the last steps are not there yet.
  void require_up_to_date(const GraphNode& node, std::int64_t delay) const;

  /// Traces an op in the node's place, and under its name.
  [[nodiscard]] Tensors trace_as(const GraphNode& node, const Op& op, TensorSpan inputs);
  template <typename Definition>
  [[nodiscard]] Tensors trace_op(const GraphNode& node, const Definition& op, TensorSpan inputs) {
    return trace_as(node, OpAdapter<Definition>(op), inputs);
  }
  [[noreturn]] static void block(const GraphNode& node, std::string_view reason);

  // stream_windows.cpp
  /// What a run's outputs read of an input that has been given its padding, and their delay.
  struct Reach {
    Tensor steps;
    std::int64_t delay = 0;
  };
  void add_window(const GraphNode& node, const AxisRule& rule);
  [[nodiscard]] Reach reach_of(const GraphNode& node, const AxisWindow& window, double padding = 0);
  void add_padding(const GraphNode& node);
  void add_concatenation(const GraphNode& node);
  void add_slice(const GraphNode& node, const AxisWindow& window);
  void add_convolution(const GraphNode& node, Convolution op, const AxisWindow& window);
  void add_transposed_convolution(const GraphNode& node, Convolution op, const AxisWindow& window);
  template <typename Pool>
  void add_pooling(const GraphNode& node, const Pool& op, const AxisWindow& window);
  void add_other_window(const GraphNode& node, const AxisRule& rule);

  // stream_recurrences.cpp
  void add_running(const GraphNode& node, const AxisRule& rule);
  void add_recurrence(const GraphNode& node, Recurrent op, const AxisRule& rule);
  void add_scan(const GraphNode& node);
  void add_cumsum(const GraphNode& node, bool exclusive, const AxisRule& rule);
  /// Runs `op` from kept state in place of `count` inputs from `first` on, and keeps its outputs from the second on.
  [[nodiscard]] Tensors run_from_kept_state(const GraphNode& node, const Op& op, Tensors operands, std::size_t first,
                                            std::size_t count);

  // stream_attention.cpp
  void add_attention(const GraphNode& node, Attention op, const AxisRule& rule);
  void attend_in_window(const GraphNode& node, Attention op, const Operands& operands);
  void attend_to_cache(const GraphNode& node, Attention op, const Operands& operands);

  const Graph& part_;
  const AxisAnswer& answer_;
  const StreamOptions& options_;
  ValueUses uses_;
  GraphBuilder builder_;
  StreamClock clock_;
  std::vector<Steps> values_;  ///< For each value of the part. One that is no sequence has only its `chunk`.
};

}  // namespace tinyml::detail
