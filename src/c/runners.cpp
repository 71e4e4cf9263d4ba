#include "c/boundary.hpp"
#include "c/runner_handle.hpp"

using namespace tinyml;

namespace {

template <typename Given, typename Buffer>
void point_buffers_at(std::string_view role, const Given* given, std::size_t count, std::vector<Buffer>& buffers) {
  if (count != buffers.size()) throw ValueError("expected {} {}, got {}", buffers.size(), role, count);
  for (std::size_t i = 0; i < count; ++i) {
    const Given& one = (&c::required(given, role))[i];
    const std::size_t bytes = buffers[i].size * static_cast<std::size_t>(size_of(buffers[i].dtype));
    if (one.bytes != bytes) throw ValueError("{}[{}]: expected {} bytes, got {}", role, i, bytes, one.bytes);
    buffers[i].data = one.data;
  }
}

}  // namespace

tinyml_status tinyml_runner_create(const tinyml_model* model, const tinyml_spec* inputs, size_t input_count,
                                   uint32_t flags, tinyml_runner** runner) {
  return c::create(runner, [&] {
    if ((flags & ~TINYML_STREAMING) != 0) throw ValueError("expected the flags 0 or TINYML_STREAMING, got {}", flags);
    return Runner(c::required(model, "model").model, c::from_c(inputs, input_count), {.streaming = flags != 0});
  });
}

tinyml_status tinyml_runner_create_stream(const tinyml_model* model, const tinyml_spec* inputs, size_t input_count,
                                          int32_t axis, int64_t attention_capacity, int64_t attention_window,
                                          tinyml_runner** runner) {
  return c::create(runner, [&] {
    RunnerOptions options{.streaming = true, .stream = {.axis = axis}};
    if (attention_capacity != 0) options.stream.attention_capacity = attention_capacity;
    if (attention_window != 0) options.stream.attention_window = attention_window;
    return Runner(c::required(model, "model").model, c::from_c(inputs, input_count), options);
  });
}

tinyml_status tinyml_runner_clone(const tinyml_runner* runner, tinyml_runner** copy) {
  return c::create(copy, [&] { return c::required(runner, "runner").runner.clone(); });
}

void tinyml_runner_free(tinyml_runner* runner) { delete runner; }

tinyml_status tinyml_runner_output(const tinyml_runner* runner, size_t index, tinyml_spec* spec) {
  return c::guarded(
      [&] { c::required(spec, "spec") = c::spec_at(c::required(runner, "runner").runner.output_specs(), index); });
}

tinyml_status tinyml_runner_delay(const tinyml_runner* runner, size_t index, int64_t* steps) {
  return c::guarded([&] { c::required(steps, "steps") = c::required(runner, "runner").runner.delay(index); });
}

tinyml_status tinyml_runner_run(tinyml_runner* runner, const tinyml_input* inputs, size_t input_count,
                                const tinyml_output* outputs, size_t output_count) {
  const tinyml_status checked = c::guarded([&] {
    point_buffers_at("inputs", inputs, input_count, c::required(runner, "runner").inputs);
    point_buffers_at("outputs", outputs, output_count, runner->outputs);
  });
  if (checked != TINYML_OK) return checked;
  switch (runner->runner.run_all(runner->inputs, runner->outputs)) {
    case RunStatus::ok: return TINYML_OK;
    case RunStatus::wrong_buffers: return c::fail(TINYML_VALUE_ERROR, runner->runner.error());
    case RunStatus::rejected_value: return c::fail(TINYML_REJECTED_VALUE, runner->runner.error());
    case RunStatus::stale: break;
  }
  return c::fail(TINYML_STATE_ERROR, runner->runner.error());
}

tinyml_status tinyml_runner_reset_state(tinyml_runner* runner) {
  return c::guarded([&] { c::required(runner, "runner").runner.reset_state(); });
}

tinyml_status tinyml_runner_state(tinyml_runner* runner, tinyml_output* state) {
  return c::guarded([&] {
    const std::span<std::byte> bytes = c::required(runner, "runner").runner.state();
    c::required(state, "state") = {bytes.data(), bytes.size()};
  });
}
