#include "tinyml/core/apply.hpp"

#include "core/execute.hpp"
#include "core/hooks.hpp"
#include "core/sizes/size_log.hpp"
#include "core/tensor_data.hpp"
#include "core/variables/origin.hpp"
#include "recording/node_namer.hpp"
#include "recording/recording.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail {

TensorList apply_op(const Op& op, TensorSpan inputs, const CallSite& site) {
  SpecList input_specs;
  input_specs.reserve(inputs.size());
  bool all_have_values = true;
  bool from_variable = false;
  for (const Tensor& input : inputs) {
    if (!input.defined()) throw StateError("{}: input {} is an undefined tensor", op.name(), input_specs.size());
    const TensorData& data = TensorAccess::data(input);
    if (data.symbol != nullptr) return data.symbol->apply(op, inputs, site);
    all_have_values = all_have_values && data.has_value;
    from_variable = from_variable || data.origin != nullptr;
    input_specs.push_back(data.view.spec);
  }
  SizeLog* const sizes = modes().tracer == nullptr ? nullptr : SizeLog::current();
  const SizedOp sized = sizes == nullptr ? SizedOp() : std::exchange(sizes->next_op, {});
  const SpecList output_specs = op.infer(input_specs);
  for (const TensorSpec& spec : output_specs) static_cast<void>(spec.bytes());  // Refuses impossible sizes.
  LoadBudget::spend_on_op(op, input_specs, output_specs, all_have_values);

  const Modes& current = modes();
  NodeInfoPointer info;
  TensorList outputs;
  if (current.tracer != nullptr &&
      (!all_have_values || op.traits().stateful || !current.tracer->folds_constants || sized.resize != nullptr ||
       (sizes != nullptr && !sizes->may_fold(inputs, output_specs)))) {
    const std::shared_ptr<NodeInfo> traced = current.namer->describe(op, input_specs, output_specs, site);
    outputs = current.tracer->trace(op, inputs, traced, sized.resize);
    if (sizes != nullptr) sizes->add_op(op, sized, input_specs, output_specs);
    info = traced;
  } else if (!all_have_values) {
    throw TraceError("{}: an input is a traced tensor that was kept after its function returned", op.name());
  } else if (current.recording != nullptr) {
    NodeSite& described = op_site(op, input_specs, output_specs, site);
    if (current.tape != nullptr) info = described.logged->info;
    outputs = current.recording->run_op(described, op, inputs, input_specs, output_specs);
  } else {
    // Under tracing, this folds an op on constants.
    outputs = execute(op, inputs, input_specs, output_specs);
    if (sizes != nullptr) sizes->add_folded(op, inputs, outputs);
  }

  if (from_variable && current.tracer == nullptr) pass_on_origin(op, inputs, outputs, site);
  for (TapeHook* tape = current.tape; tape != nullptr; tape = tape->outer) tape->record(op, inputs, outputs, info);
  return outputs;
}

}  // namespace tinyml::detail
