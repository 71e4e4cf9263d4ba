#include "tinyml/model/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "graph/run/fixed_plan.hpp"
#include "graph/run/run_meter.hpp"
#include "graph/streaming/streaming.hpp"
#include "graph/trace/tracing.hpp"
#include "model/feedback.hpp"
#include "model/model_runtime.hpp"
#include "platform/fork.hpp"
#include "recording/phase.hpp"

namespace tinyml {

struct detail::RunnerData {
  explicit RunnerData(std::shared_ptr<const FixedPlan> prepared) : run(std::move(prepared)) {
    for (const TensorSpec& spec : run.plan().input_specs())
      input_sizes.push_back(static_cast<std::size_t>(spec.size()));
    for (const TensorSpec& spec : run.plan().output_specs())
      output_sizes.push_back(static_cast<std::size_t>(spec.size()));
  }

  template <typename... Arguments>
  RunStatus fail(RunStatus status, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    *fmt::format_to_n(error.data(), error.size() - 1, text, std::forward<Arguments>(arguments)...).out = '\0';
    return status;
  }

  template <typename Buffer>
  RunStatus check(std::string_view role, std::span<const Buffer> buffers, const TensorSpecs& specs,
                  const std::vector<std::size_t>& sizes) {
    if (buffers.size() != specs.size())
      return fail(RunStatus::wrong_buffers, "expected {} {}s, got {}", specs.size(), role, buffers.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Buffer& buffer = buffers[i];
      if (buffer.size != sizes[i] || buffer.dtype != specs[i].dtype) {
        return fail(RunStatus::wrong_buffers, "{} {}: expected {} elements of {}, got {} of {}", role, i, sizes[i],
                    to_string(specs[i].dtype), buffer.size, to_string(buffer.dtype));
      }
      if (buffer.data == nullptr && buffer.size != 0)
        return fail(RunStatus::wrong_buffers, "{} {}: the pointer is null", role, i);
    }
    return RunStatus::ok;
  }

  FixedRun run;
  std::shared_ptr<RunMeter> meter;
  std::vector<std::size_t> input_sizes;
  std::vector<std::size_t> output_sizes;
  std::vector<std::int64_t> delays;  ///< Empty unless it streams.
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

std::shared_ptr<const detail::FixedPlan> plan_for_runner(const Model& model, const TensorSpecs& inputs,
                                                         const RunnerOptions& options,
                                                         std::vector<std::int64_t>& delays) {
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
  detail::Graph graph = [&] {
    const detail::WholePhase phase(detail::phases::trace, inputs);
    const detail::EagerScope eager;
    if (!options.streaming) return detail::trace_call(infer, detail::Signature(open.begin(), open.end())).graph;
    detail::Stream stream =
        detail::trace_stream(infer, inputs, model.built() ? model.input_specs() : TensorSpecs(), options.stream);
    delays = std::move(stream.delays);
    return std::move(stream.graph);
  }();
  const detail::WholePhase phase(detail::phases::plan);
  const detail::EagerScope eager;
  return std::make_shared<const detail::FixedPlan>(std::move(graph), runtime.passes());
}

}  // namespace

Runner::Runner(std::unique_ptr<detail::RunnerData> data) : data_(std::move(data)) {}

Runner::Runner(const Model& model, const TensorSpecs& inputs, const RunnerOptions& options) {
  const detail::DispatchPhase dispatch;
  std::vector<std::int64_t> delays;
  data_ = std::make_unique<detail::RunnerData>(plan_for_runner(model, inputs, options, delays));
  data_->delays = std::move(delays);
  const detail::WholePhase phase(detail::phases::plan);
  data_->run.warm_up();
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
  Runner copy(std::make_unique<detail::RunnerData>(data().run.shared_plan()));
  std::ranges::copy(data_->run.state(), copy.state().begin());
  copy.data_->delays = data_->delays;
  return copy;
}

std::shared_ptr<detail::RunMeter> Runner::add_meter(std::chrono::nanoseconds deadline) {
  const std::shared_ptr<detail::RunMeter> meter =
      std::make_shared<detail::RunMeter>(data().run.plan().steps(), deadline);
  return data_->meter = meter;
}

const TensorSpecs& Runner::input_specs() const { return data().run.plan().input_specs(); }
const TensorSpecs& Runner::output_specs() const { return data().run.plan().output_specs(); }

std::int64_t Runner::delay(std::size_t output) const {
  if (output >= output_specs().size())
    throw IndexError("Runner: expected an output below {}, got {}", output_specs().size(), output);
  return data_->delays.empty() ? 0 : data_->delays[output];
}

RunStatus Runner::run_all(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs) noexcept {
  if (data_ == nullptr) return RunStatus::stale;
  detail::RunnerData& own = *data_;
  detail::RunMeter* const meter =
      own.meter != nullptr && own.meter->active.load(std::memory_order_relaxed) ? own.meter.get() : nullptr;
  if (meter != nullptr) meter->begin();
  const detail::FixedPlan& plan = own.run.plan();
  if (own.check("input", inputs, plan.input_specs(), own.input_sizes) != RunStatus::ok ||
      own.check("output", outputs, plan.output_specs(), own.output_sizes) != RunStatus::ok) {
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
