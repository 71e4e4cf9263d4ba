#include "tinyml/core/apply.hpp"

#include "core/execute.hpp"
#include "core/hooks.hpp"
#include "core/recording.hpp"
#include "core/tensor_data.hpp"

namespace tinyml::detail {

TensorList apply_op(const Op& op, TensorSpan inputs, const CallSite& site) {
  SpecList input_specs;
  input_specs.reserve(inputs.size());
  bool all_have_values = true;
  for (const Tensor& input : inputs) {
    if (!input.defined()) throw StateError("{}: input {} is an undefined tensor", op.name(), input_specs.size());
    const TensorData& data = TensorAccess::data(input);
    if (data.symbol != nullptr) return data.symbol->apply(op, inputs, site);
    all_have_values = all_have_values && data.has_value;
    input_specs.push_back(data.view.spec);
  }
  const SpecList output_specs = op.infer(input_specs);
  for (const TensorSpec& spec : output_specs) static_cast<void>(spec.bytes());  // Refuses impossible sizes.

  const Modes& current = modes();
  std::shared_ptr<NodeInfo> info;
  TensorList outputs;
  Execution record;
  if (current.tracer != nullptr && (!all_have_values || op.traits().stateful || !current.tracer->folds_constants)) {
    info = current.namer->describe(op, input_specs, output_specs, site);
    outputs = current.tracer->trace(op, inputs, info);
  } else if (!all_have_values) {
    throw TraceError("{}: an input is a traced tensor that was kept after its function returned", op.name());
  } else if (current.recording != nullptr) {
    info = current.namer->describe(op, input_specs, output_specs, site);
    const std::int64_t allocations_before = thread_heap_allocations();
    record.start = steady_time();
    outputs = execute(op, inputs, input_specs, output_specs, record);
    record.duration = steady_time() - record.start;
    record.heap_allocations = thread_heap_allocations() - allocations_before;
    current.recording->add_op(info, inputs, outputs, std::move(record));
  } else {
    // Under tracing, this folds an op on constants.
    outputs = execute(op, inputs, input_specs, output_specs, record);
  }

  for (TapeHook* tape = current.tape; tape != nullptr; tape = tape->outer) tape->record(op, inputs, outputs, info);
  return outputs;
}

}  // namespace tinyml::detail
