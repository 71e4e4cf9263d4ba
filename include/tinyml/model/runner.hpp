// Runner: a model prepared for fixed input shapes, for threads that may not wait, such as an audio callback.
//
//     tinyml::Runner runner(model, {1, 64, 1}, {.streaming = true});   // Ahead of time.
//     if (runner.run(samples, result) != tinyml::RunStatus::ok) ...     // In the callback.
#pragma once
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tinyml/graph/stream_options.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml {

namespace detail {
struct RunnerData;
class RunMeter;

template <typename Range>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;
}  // namespace detail

/// The caller's elements, row-major with no gaps. It owns nothing, and converts from a vector, an array or a span.
struct InputBuffer {
  InputBuffer() = default;
  InputBuffer(const void* start, std::size_t count, DType type) : data(start), size(count), dtype(type) {}
  template <typename Range, Element T = std::remove_const_t<detail::ElementOf<const Range>>>
  InputBuffer(const Range& values) : InputBuffer(std::data(values), std::size(values), dtype_of<T>) {}

  const void* data = nullptr;
  std::size_t size = 0;  ///< In elements.
  DType dtype = DType::float32;
};

/// The same, to write to.
struct OutputBuffer {
  OutputBuffer() = default;
  OutputBuffer(void* start, std::size_t count, DType type) : data(start), size(count), dtype(type) {}
  template <typename Range, Element T = detail::ElementOf<Range>>
  OutputBuffer(Range&& values) : OutputBuffer(std::data(values), std::size(values), dtype_of<T>) {}

  void* data = nullptr;
  std::size_t size = 0;
  DType dtype = DType::float32;
};

/// After any but `ok`, the outputs and the state are as they were, and `Runner::error` says more.
enum class RunStatus : std::uint8_t {
  ok,
  wrong_buffers,   ///< Their number, a size or a dtype differs from the specs, or a pointer is null.
  rejected_value,  ///< An op refused its input, such as a bad id, or a cache is full. Only this path allocates.
  stale,           ///< The instruction set has changed since the Runner was made, or the Runner was moved from.
};

/// An output that is an input of the next run, as the state of a published audio model is. Both are given by name.
struct Feedback {
  std::string output{};
  std::string input{};
  Tensor initial{};  ///< What the first run gets; by default, zeros.
};

struct RunnerOptions {
  /// Each run goes on where the last one ended along `stream.axis`, so the blocks give what the whole sequence gives,
  /// `delay` steps later: recurrences keep their state, convolutions their last inputs, and attention its keys.
  bool streaming = false;
  /// The Runner keeps these in its state. They still need a spec, but `run` takes buffers only for the other inputs and
  /// outputs, which `input_specs` and `output_specs` list.
  std::vector<Feedback> feedback{};
  StreamOptions stream{};  ///< Only with `streaming`.
  /// A shape for each input that is not fed back. The Runner then takes, by `resize`, any sizes from these up to those
  /// that it is made for. Inputs that have the same range on an axis always have the same size there.
  Shapes smallest{};
};

/// It holds the weights as they were when it was made, so the model may go on training or be destroyed. Runners made
/// from the same weights share them. One thread at a time may use a Runner; make a `clone` for each.
class Runner {
 public:
  /// Traces the model and takes all memory that a run needs. Throws ShapeError if the inputs do not fit the model, and
  /// ValueError, naming the nodes, if an op would allocate or lock, or with `streaming` if one cannot be streamed.
  Runner(const Model& model, const TensorSpecs& inputs, const RunnerOptions& options = {});
  /// For one input, of the model's dtype. The shape includes the batch axis.
  Runner(const Model& model, const Shape& input, const RunnerOptions& options = {});
  Runner(Runner&& other) noexcept;
  Runner& operator=(Runner&& other) noexcept;
  ~Runner();

  /// Another with the same plan and weights, and a copy of the state. It traces nothing.
  [[nodiscard]] Runner clone() const;

  /// These three and `clone` throw StateError if it was moved from.
  [[nodiscard]] const TensorSpecs& input_specs() const;
  [[nodiscard]] const TensorSpecs& output_specs() const;
  /// How many steps of zeros a stream's output starts with, before the first step of the whole sequence's. It is 0
  /// unless the model looks ahead. Throws IndexError if there is no such output.
  [[nodiscard]] std::int64_t delay(std::size_t output = 0) const;

  /// Sets the shapes of the inputs for the next runs, with no allocation, lock or system call. The specs then follow,
  /// and the state stays. For shapes outside the ranges, it gives `wrong_buffers` and changes nothing.
  [[nodiscard]] RunStatus resize(std::span<const Shape> shapes) noexcept;
  [[nodiscard]] RunStatus resize(const Shape& input) noexcept { return resize(std::span(&input, 1)); }

  /// Runs on the calling thread, with no allocation, lock or system call. An output may share memory with an input.
  [[nodiscard]] RunStatus run(const InputBuffer& input, const OutputBuffer& output) noexcept {
    return run_all(std::span(&input, 1), std::span(&output, 1));
  }
  /// The same with a buffer for each input and output.
  [[nodiscard]] RunStatus run_all(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs) noexcept;
  [[nodiscard]] RunStatus run_all(std::initializer_list<InputBuffer> inputs,
                                  std::initializer_list<OutputBuffer> outputs) noexcept {
    return run_all(std::span(inputs.begin(), inputs.size()), std::span(outputs.begin(), outputs.size()));
  }
  /// Why the last run failed; empty if it did not. The text is null-terminated, and lasts until the next run.
  [[nodiscard]] std::string_view error() const noexcept;

  /// The state between runs: what `streaming` keeps, and this Runner's copy of each variable that the model assigns.
  /// You may save these bytes, and restore them here or in a Runner made from the same layers, shapes and options.
  /// `resize` moves them.
  [[nodiscard]] std::span<std::byte> state() noexcept;
  /// Starts a new stream, with the state that the first Runner was made with.
  void reset_state() noexcept;

 private:
  friend class RunnerProfiler;

  /// It replaces an earlier one.
  [[nodiscard]] std::shared_ptr<detail::RunMeter> add_meter(std::chrono::nanoseconds deadline);
  explicit Runner(std::unique_ptr<detail::RunnerData> data);
  [[nodiscard]] const detail::RunnerData& data() const;

  std::unique_ptr<detail::RunnerData> data_;
};

}  // namespace tinyml
