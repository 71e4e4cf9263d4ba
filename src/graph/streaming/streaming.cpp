// Finds the inputs that are sequences, and lengths whose traces show how the function treats them.
#include "graph/streaming/streaming.hpp"

#include <algorithm>
#include <utility>

#include "graph/passes/passes.hpp"
#include "graph/streaming/band_masks.hpp"
#include "graph/streaming/stream_builder.hpp"
#include "ops/nn/recurrent_ops.hpp"

namespace tinyml::detail {
namespace {

/// The trace that stands for the whole sequence has about so many steps, and at least four times the shortest one's.
/// Code that turns a position into a constant shows there, unless all positions up to here give the same.
constexpr std::int64_t whole_sequence_steps = 1024;
/// A function that takes no sequence of up to so many steps is taken to reject its inputs for another reason. A
/// mask over them, which the function may make before it fails, takes 256 MB.
constexpr std::int64_t longest_first_window = 8192;

/// Odd, so that what depends on a length being a multiple of something differs from the whole's.
std::int64_t more_blocks_than(std::int64_t blocks) { return 2 * blocks + 1; }

void check_stream_options(const StreamOptions& options) {
  for (const auto& [name, steps] : {std::pair("attention_capacity", options.attention_capacity),
                                    std::pair("attention_window", options.attention_window.value_or(1))}) {
    if (steps < 1 || steps > INT32_MAX)
      throw ValueError("cannot stream: expected an {} of at least 1 and below 2^31, got {}", name, steps);
  }
}

class StreamTracer {
 public:
  StreamTracer(FunctionRef<Tensors(TensorSpan)> function, const std::vector<TensorSpec>& blocks,
               const std::vector<TensorSpec>& declared, const StreamOptions& options)
      : function_(function), blocks_(blocks), options_(options), flows_(blocks.size()) {
    find_sequences(declared);
  }

  [[nodiscard]] Stream trace() {
    trace_shortest();
    trace_whole();
    for (bool is_first = true;; is_first = false) {
      try {
        return build();
      } catch (const AxisBlocked& blocked) {
        // A sequence of one step, or shorter than a window or a slice, may be traced in another way than long ones.
        const std::string& reason = blocked.obstacle.reason;
        const bool may_be_short = is_first || reason == depends_on_size || reason == depends_on_position;
        if (!may_be_short || !trace_longer_part()) refuse(blocked.obstacle);
      }
    }
  }

 private:
  /// -1 if the input lacks it.
  [[nodiscard]] int time_axis(const TensorSpec& spec) const {
    const int axis = options_.axis < 0 ? options_.axis + spec.rank() : options_.axis;
    return axis >= 0 && axis < spec.rank() ? axis : -1;
  }

  /// They are the inputs that leave the axis open. If none does, they are the first, and the sequences as long.
  void find_sequences(const std::vector<TensorSpec>& declared) {
    const auto is_open = [&](std::size_t i) {
      return i < declared.size() && time_axis(declared[i]) >= 0 &&
             declared[i].shape[time_axis(declared[i])] == open_dim;
    };
    for (std::size_t i = 0; i < blocks_.size(); ++i) is_open_ = is_open_ || is_open(i);
    const TensorSpec& first = blocks_.front();
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      const TensorSpec& block = blocks_[i];
      const int axis = time_axis(block);
      if (axis < 0) continue;
      const bool is_like_first = time_axis(first) >= 0 && block.shape[axis] == first.shape[time_axis(first)] &&
                                 (block.rank() >= std::min(first.rank(), 3) || !is_floating(block.dtype));
      if (!(is_open_ ? is_open(i) : is_like_first)) continue;
      if (block.shape[axis] == 0) throw ValueError("cannot stream blocks of no steps");
      flows_[i] = {AxisFlow::Kind::along, {axis, block.shape[axis]}};
      steps_ = std::max(steps_, block.shape[axis]);
    }
    if (steps_ == 0) throw ValueError("cannot stream: no input has an axis {} to be time", options_.axis);
  }

  [[nodiscard]] Graph trace_blocks(std::int64_t count) const {
    Signature signature(blocks_.begin(), blocks_.end());
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      if (flows_[i].kind == AxisFlow::Kind::along) signature[i]->shape[flows_[i].place.axis] *= count;
    }
    Graph graph = trace_call(function_, signature).graph;
    remove_dead_code(graph);
    return graph;
  }

  /// One block may be shorter than a window of the function.
  void trace_shortest() {
    std::exception_ptr first_error;
    const std::int64_t most_blocks = is_open_ ? (longest_first_window / steps_) | 1 : 1;
    for (;; part_blocks_ = std::min(more_blocks_than(part_blocks_), most_blocks)) {
      try {
        part_ = trace_blocks(part_blocks_);
        return;
      } catch (const Error&) {
        if (first_error == nullptr) first_error = std::current_exception();
        if (part_blocks_ >= most_blocks) std::rethrow_exception(first_error);
      }
    }
  }

  [[nodiscard]] std::optional<Graph> try_to_trace(std::int64_t count) const try {
    return trace_blocks(count);
  } catch (const Error&) {
    return std::nullopt;
  }

  /// A length may fail though a shorter one did not, since an axis of one step broadcasts.
  [[nodiscard]] bool trace_longer_part() {
    while ((part_blocks_ = more_blocks_than(part_blocks_)) < whole_blocks_) {
      if (std::optional<Graph> part = try_to_trace(part_blocks_)) {
        part_ = std::move(*part);
        return true;
      }
    }
    return false;
  }

  /// A mask over time that seems to have no window must be seen for as many keys as a query will get.
  [[nodiscard]] std::int64_t blocks_to_see_masks(const Bands& shorter) const {
    const std::int64_t keys = options_.attention_window.value_or(options_.attention_capacity);
    std::int64_t count = whole_blocks_;
    for (std::size_t i = 0; i < bands_.size(); ++i) {
      const Band& band = bands_[i];
      const bool grows = shorter.size() != bands_.size() || shorter[i].steps < band.steps;
      if (grows && band.causal && !band.window)
        count = std::max(count, next_multiple(whole_blocks_ * keys, band.steps) / band.steps);
    }
    return count;
  }

  void trace_whole() {
    bands_ = find_bands(part_);
    for (std::int64_t count = std::max(whole_sequence_steps / steps_, 4 * part_blocks_); count > whole_blocks_;) {
      try {
        whole_ = trace_blocks(count);
      } catch (const Error& error) {
        if (is_open_)
          throw ValueError("cannot stream a model that takes no sequence of {} steps: {}", count * steps_,
                           error.what());
        // A model for one number of steps has no longer sequence to be compared with, and its own trace must do. That
        // says nothing about the masks of a longer one.
        whole_ = part_;
        whole_blocks_ = 1;
        bands_.clear();
        return;
      }
      whole_blocks_ = count;
      const Bands shorter = std::exchange(bands_, find_bands(whole_));
      count = blocks_to_see_masks(shorter);
    }
    state_bands(whole_, bands_);
  }

  [[nodiscard]] AxisAnswer compare_with_whole(Graph& part, std::int64_t blocks) const {
    state_bands(part, bands_);
    AxisAnswer answer = follow_axis({whole_, whole_blocks_, part, blocks, flows_, true});
    if (answer.obstacle) throw AxisBlocked(std::move(*answer.obstacle));
    return answer;
  }

  [[nodiscard]] Stream build() {
    const AxisAnswer answer = compare_with_whole(part_, part_blocks_);
    // Two lengths may leave the same remainder by chance. Two that are one block apart do so only if all do.
    if (part_blocks_ + 1 < whole_blocks_) {
      std::optional<Graph> next = try_to_trace(part_blocks_ + 1);
      if (!next) throw AxisBlocked({GraphNode(), std::string(depends_on_size)});
      static_cast<void>(compare_with_whole(*next, part_blocks_ + 1));
    }
    return StreamBuilder(part_, answer, blocks_, options_).build();
  }

  [[noreturn]] void refuse(const AxisObstacle& obstacle) const {
    const GraphNode& node = obstacle.node;
    const auto* const recurrent = node.as<Recurrent>();
    const bool goes_back = recurrent != nullptr && (recurrent->directions != 1 || recurrent->reverse[0]);
    throw ValueError("cannot stream '{}' along axis {}: {}", node.info == nullptr ? "the model" : node.info->name,
                     options_.axis, goes_back ? "it goes backwards" : obstacle.reason);
  }

  FunctionRef<Tensors(TensorSpan)> function_;
  const std::vector<TensorSpec>& blocks_;
  const StreamOptions& options_;
  std::vector<AxisFlow> flows_;
  bool is_open_ = false;    ///< The function is declared to take any number of steps.
  std::int64_t steps_ = 0;  ///< Of the longest block.
  Graph part_;
  std::int64_t part_blocks_ = 1;
  Graph whole_;
  std::int64_t whole_blocks_ = 1;
  Bands bands_;
};

}  // namespace

Stream trace_stream(FunctionRef<Tensors(TensorSpan)> function, const std::vector<TensorSpec>& blocks,
                    const std::vector<TensorSpec>& declared, const StreamOptions& options) {
  check_stream_options(options);
  return StreamTracer(function, blocks, declared, options).trace();
}

}  // namespace tinyml::detail
