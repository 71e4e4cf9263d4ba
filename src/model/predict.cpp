// Inference, in one run or batch by batch.
#include <optional>

#include "layers/layer_state.hpp"
#include "model/batch_stream.hpp"
#include "model/model_runtime.hpp"
#include "model/progress.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

bool is_single_run(const detail::OpNetwork* graph, TensorSpan x, const PredictOptions& options) {
  if (graph != nullptr) {
    // Asking whether it is batched can cost a trial run, so a small input does not.
    const bool small = x.empty() || x.front().rank() == 0 || x.front().dim(0) <= options.batch_size;
    if ((small && options.callbacks.empty()) || !graph->is_batched()) return true;
  }
  return detail::sample_count("predict", x) <= options.batch_size && options.verbose == 0 && !options.steps &&
         options.callbacks.empty();
}

}  // namespace

GraphFunction::Results Model::predict_all_on_batch(TensorSpan x) const {
  if (runtime().op_network == nullptr) static_cast<void>(detail::sample_count("predict_on_batch", x));
  return runtime().predict(x);
}

Tensor Model::predict_on_batch(TensorSpan x) const {
  return detail::only_tensor(predict_all_on_batch(x), **this, "outputs", "predict_all_on_batch");
}

Tensor Model::predict(TensorSpan x, const PredictOptions& options) const {
  if (is_single_run(runtime().op_network, x, options))
    return detail::only_tensor(runtime().predict(x), **this, "outputs", "predict_all");
  return detail::only_tensor(predict_all(x, options), **this, "outputs", "predict_all");
}

Tensor Model::predict(const Dataset& batches, const PredictOptions& options) const {
  return detail::only_tensor(predict_all(batches, options), **this, "outputs", "predict_all");
}

Tensors Model::predict_all(TensorSpan x, const PredictOptions& options) const {
  if (is_single_run(runtime().op_network, x, options)) return TensorSpan(runtime().predict(x)).to_vector();
  return predict_all(detail::batches_of("predict", {x.to_vector()}, options.batch_size), options);
}

Tensors Model::predict_all(const Dataset& batches, const PredictOptions& options) const {
  detail::BatchStream stream("predict", batches, options.steps, "steps", detail::BatchStream::Epochs::restart);
  stream.start(0);
  Model model = *this;
  RunContext context{.model = &model, .steps = stream.steps()};
  if (!options.callbacks.empty()) {
    if (!built()) build_many(detail::specs_of_tensors(stream.peek().inputs));
    context.weights = weights();
    if (compiled()) context.optimizer = compile_options().optimizer;
  }
  const CallbackList callbacks(options.callbacks, context);
  detail::Progress progress(options.verbose, stream.steps());

  for (const CallbackHandle& callback : callbacks) callback->on_predict_begin();
  std::vector<Tensors> parts;
  std::int64_t step = 0;
  while (const Example* batch = stream.next()) {
    static_cast<void>(detail::sample_count("predict", batch->inputs));
    for (const CallbackHandle& callback : callbacks) callback->on_predict_batch_begin(step);
    const GraphFunction::Results outputs = runtime().predict(batch->inputs);
    parts.resize(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) parts[i].push_back(outputs[i]);
    for (const CallbackHandle& callback : callbacks) callback->on_predict_batch_end(step, outputs);
    ++step;
    if (progress.due()) progress.draw(step, {});
  }
  progress.finish(step, {});
  for (const CallbackHandle& callback : callbacks) callback->on_predict_end();

  const detail::EagerScope unrecorded;
  Tensors results;
  for (Tensors& part : parts) {
    results.push_back(part.size() == 1 ? part.front() : concatenate(part));
    part.clear();
  }
  return results;
}

}  // namespace tinyml
