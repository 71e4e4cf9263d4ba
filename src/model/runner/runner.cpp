#include "tinyml/model/runner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "core/sizes/open_sizes.hpp"
#include "graph/passes/passes.hpp"
#include "graph/run/fixed_plan.hpp"
#include "graph/run/run_meter.hpp"
#include "graph/streaming/streaming.hpp"
#include "graph/trace/tracing.hpp"
#include "model/model_runtime.hpp"
#include "model/runner/feedback.hpp"
#include "model/runner/size_ranges.hpp"
#include "platform/fork.hpp"
#include "recording/phase.hpp"

namespace tinyml {

namespace detail {

/// What the clones of a Runner share.
struct RunnerPlans {
  std::shared_ptr<const FixedPlan> first{};
  std::shared_ptr<const SizeRanges> ranges{};  ///< Null if it has only one size.
  std::vector<std::int64_t> delays{};          ///< Empty unless it streams.
};

}  // namespace detail

struct detail::RunnerData {
  explicit RunnerData(RunnerPlans prepared)
      : plans(std::move(prepared)), run(plans.first, plans.ranges == nullptr ? 0 : plans.ranges->most_memory_bytes()) {}

  template <typename... Arguments>
  RunStatus fail(RunStatus status, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    *fmt::format_to_n(error.data(), error.size() - 1, text, std::forward<Arguments>(arguments)...).out = '\0';
    return status;
  }

  template <typename Buffer>
  RunStatus check(std::string_view role, std::span<const Buffer> buffers, const TensorSpecs& specs) {
    if (buffers.size() != specs.size())
      return fail(RunStatus::wrong_buffers, "expected {} {}s, got {}", specs.size(), role, buffers.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Buffer& buffer = buffers[i];
      if (buffer.size != static_cast<std::size_t>(specs[i].size()) || buffer.dtype != specs[i].dtype) {
        return fail(RunStatus::wrong_buffers, "{} {}: expected {} elements of {}, got {} of {}", role, i,
                    specs[i].size(), to_string(specs[i].dtype), buffer.size, to_string(buffer.dtype));
      }
      if (buffer.data == nullptr && buffer.size != 0)
        return fail(RunStatus::wrong_buffers, "{} {}: the pointer is null", role, i);
    }
    return RunStatus::ok;
  }

  RunnerPlans plans;
  FixedRun run;
  std::shared_ptr<RunMeter> meter;
  std::array<char, 512> error{};
};

namespace {

constexpr std::string_view moved_runner_text = "the Runner was moved from";

TensorSpec sole_input_spec(const Model& model, const Shape& shape) {
  if (!model.built()) return {DType::float32, shape};
  const TensorSpecs specs = model.input_specs();
  if (specs.size() != 1)
    throw ValueError("Runner: the model '{}' has {} inputs; give a spec for each", model.name(), specs.size());
  return {specs.front().dtype, shape};
}

detail::RunnerPlans plans_for_runner(const Model& model, const TensorSpecs& inputs, const RunnerOptions& options) {
  const detail::ModelRuntime& runtime = detail::ModelRuntime::of(model);
  if (runtime.op_network != nullptr && runtime.op_network->needs_values())
    throw ValueError("Runner: the model '{}' has shapes that depend on the values of its inputs", model.name());
  if (inputs.empty()) throw ValueError("Runner: there are no inputs");
  for (const TensorSpec& spec : inputs) {
    if (std::ranges::any_of(spec.shape, [](std::int64_t size) { return size < 0; }))
      throw ShapeError("Runner: expected a size for each axis, the batch included, got {}", spec);
  }

  const detail::ForkGuard fork_guard;
  if (options.streaming && !options.feedback.empty())
    throw ValueError("Runner: a model that is fed its own state needs no `streaming`; set only one of the two");
  if (!options.streaming && options.stream != StreamOptions())
    throw ValueError("Runner: the options in `stream` need `streaming`");
  const detail::FeedbackLoop loop(model, inputs, options.feedback);
  const TensorSpecs& open = loop.open_inputs();
  const auto infer = [&](TensorSpan x) { return loop.call([&](TensorSpan all) { return runtime.infer(all); }, x); };
  detail::RunnerPlans plans;
  if (!options.smallest.empty()) {
    if (options.streaming) throw ValueError("Runner: the blocks of a stream have one size, so it takes no `smallest`");
    const detail::WholePhase phase(detail::phases::plan);
    const detail::EagerScope eager;
    const auto for_any_sizes = [&](TensorSpan x) {
      detail::open_input_sizes(x);
      return infer(x);
    };
    plans.ranges = std::make_shared<const detail::SizeRanges>(for_any_sizes, open, options.smallest, runtime.passes());
    plans.first = plans.ranges->largest();
    return plans;
  }
  detail::Graph graph = [&] {
    const detail::WholePhase phase(detail::phases::trace, inputs);
    const detail::EagerScope eager;
    if (!options.streaming) return detail::trace_call(infer, detail::Signature(open.begin(), open.end())).graph;
    detail::Stream stream =
        detail::trace_stream(infer, inputs, model.built() ? model.input_specs() : TensorSpecs(), options.stream);
    plans.delays = std::move(stream.delays);
    return std::move(stream.graph);
  }();
  const detail::WholePhase phase(detail::phases::plan);
  const detail::EagerScope eager;
  detail::optimize(graph, runtime.passes(), detail::active_backend());
  plans.first = std::make_shared<const detail::FixedPlan>(std::move(graph), runtime.passes());
  return plans;
}

}  // namespace

Runner::Runner(std::unique_ptr<detail::RunnerData> data) : data_(std::move(data)) {}

Runner::Runner(const Model& model, const TensorSpecs& inputs, const RunnerOptions& options) {
  const detail::DispatchPhase dispatch;
  data_ = std::make_unique<detail::RunnerData>(plans_for_runner(model, inputs, options));
  const detail::WholePhase phase(detail::phases::plan);
  data_->plans.ranges == nullptr ? data_->run.warm_up() : data_->plans.ranges->warm_up(data_->run);
}

Runner::Runner(const Model& model, const Shape& input, const RunnerOptions& options)
    : Runner(model, TensorSpecs{sole_input_spec(model, input)}, options) {}

Runner::Runner(Runner&& other) noexcept = default;
Runner& Runner::operator=(Runner&& other) noexcept = default;
Runner::~Runner() = default;

const detail::RunnerData& Runner::data() const {
  if (data_ == nullptr) throw StateError("{}", moved_runner_text);
  return *data_;
}

Runner Runner::clone() const {
  Runner copy(std::make_unique<detail::RunnerData>(data().plans));
  copy.data_->run.switch_to(data_->run.shared_plan());
  std::ranges::copy(data_->run.state(), copy.state().begin());
  return copy;
}

std::shared_ptr<detail::RunMeter> Runner::add_meter(std::chrono::nanoseconds deadline) {
  if (data().plans.ranges != nullptr)
    throw ValueError(
        "RunnerProfiler: the Runner has a plan for each of many sizes; profile one that has no `smallest`");
  const std::shared_ptr<detail::RunMeter> meter =
      std::make_shared<detail::RunMeter>(data().run.plan().steps(), deadline);
  return data_->meter = meter;
}

const TensorSpecs& Runner::input_specs() const { return data().run.plan().input_specs(); }
const TensorSpecs& Runner::output_specs() const { return data().run.plan().output_specs(); }

std::int64_t Runner::delay(std::size_t output) const {
  if (output >= output_specs().size())
    throw IndexError("Runner: expected an output below {}, got {}", output_specs().size(), output);
  return data_->plans.delays.empty() ? 0 : data_->plans.delays[output];
}

RunStatus Runner::resize(std::span<const Shape> shapes) noexcept {
  if (data_ == nullptr) return RunStatus::stale;
  detail::RunnerData& own = *data_;
  own.error.front() = '\0';
  if (std::ranges::equal(shapes, own.run.plan().input_specs(), {}, {}, &TensorSpec::shape)) return RunStatus::ok;
  if (own.plans.ranges == nullptr)
    return own.fail(RunStatus::wrong_buffers, "it was made without `smallest`, for one size");
  if (const std::shared_ptr<const detail::FixedPlan>* const plan = own.plans.ranges->find(shapes)) {
    own.run.switch_to(*plan);
    return RunStatus::ok;
  }
  const Shapes& smallest = own.plans.ranges->smallest();
  if (shapes.size() != smallest.size())
    return own.fail(RunStatus::wrong_buffers, "expected {} shapes, got {}", smallest.size(), shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Shape& largest = own.plans.first->input_specs()[i].shape;
    if (std::ranges::equal(smallest[i], shapes[i], std::less_equal()) &&
        std::ranges::equal(shapes[i], largest, std::less_equal()))
      continue;
    return own.fail(RunStatus::wrong_buffers, "input {}: expected a shape from [{}] to [{}], got [{}]", i,
                    fmt::join(smallest[i], ", "), fmt::join(largest, ", "), fmt::join(shapes[i], ", "));
  }
  return own.fail(RunStatus::wrong_buffers, "inputs that have one range on an axis must have one size there");
}

RunStatus Runner::run_all(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs) noexcept {
  if (data_ == nullptr) return RunStatus::stale;
  detail::RunnerData& own = *data_;
  detail::RunMeter* const meter =
      own.meter != nullptr && own.meter->active.load(std::memory_order_relaxed) ? own.meter.get() : nullptr;
  if (meter != nullptr) meter->begin();
  const detail::FixedPlan& plan = own.run.plan();
  if (own.check("input", inputs, plan.input_specs()) != RunStatus::ok ||
      own.check("output", outputs, plan.output_specs()) != RunStatus::ok) {
    return RunStatus::wrong_buffers;
  }
  if (plan.is_stale()) return own.fail(RunStatus::stale, "the instruction set has changed; make the Runner again");

  for (std::size_t i = 0; i < inputs.size(); ++i) own.run.set_input(i, inputs[i].data);
  const auto compute = [&](detail::Recording* recording) {
    own.run.compute(meter, recording);
    for (std::size_t i = 0; i < outputs.size(); ++i) own.run.copy_result(i, outputs[i].data);
    own.run.advance_state();
  };
  try {
    if (detail::Recording::anywhere() && detail::modes().recording != nullptr) {
      const detail::DispatchPhase dispatch;
      compute(detail::modes().recording);
    } else {
      compute(nullptr);
    }
  } catch (const std::exception& error) {
    return own.fail(RunStatus::rejected_value, "{}", error.what());
  } catch (...) {
    return own.fail(RunStatus::rejected_value, "an op threw something that is no std::exception");
  }
  own.error.front() = '\0';
  if (meter != nullptr) meter->end();
  return RunStatus::ok;
}

std::string_view Runner::error() const noexcept { return data_ == nullptr ? moved_runner_text : data_->error.data(); }

std::span<std::byte> Runner::state() noexcept { return data_ == nullptr ? std::span<std::byte>() : data_->run.state(); }

void Runner::reset_state() noexcept {
  if (data_ != nullptr) data_->run.reset_state();
}

}  // namespace tinyml
