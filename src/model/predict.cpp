// Inference, in one run or batch by batch.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/variables/transactions.hpp"
#include "layers/base/layer_state.hpp"
#include "model/batch_feed.hpp"
#include "model/callback_calls.hpp"
#include "model/model_runtime.hpp"
#include "model/training/progress.hpp"
#include "model/training/rank_sync.hpp"
#include "model/training/trainer.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

/// The size of the batches in which `predict` takes `x`; none if it is one run that nobody watches.
std::optional<std::int64_t> batch_size_for(const detail::ModelRuntime& runtime, TensorSpan x,
                                           const PredictOptions& options) {
  const auto is_like_first = [&](const Tensor& input) {
    return input.defined() && input.rank() > 0 && input.dim(0) > 0 && input.dim(0) == x.front().dim(0);
  };
  if (runtime.op_network != nullptr && (x.empty() || !std::ranges::all_of(x, is_like_first))) return std::nullopt;
  const std::int64_t samples = detail::sample_count("predict", x);
  if (options.batch_size < 1) return options.batch_size;  // Which is refused.

  const bool replicated = runtime.replicated_inference() != nullptr;
  const auto may_cut = [&](std::int64_t size) {
    return runtime.may_cut(detail::batch_specs(x, size),
                           replicated ? std::max(detail::many_samples, size + 1) : samples);
  };
  // Who counts batches means there to be some.
  if (options.steps && runtime.op_network == nullptr) return options.batch_size;
  if (options.batch_size == 1 && samples > 1 && may_cut(1)) return 1;
  if ((replicated || samples > options.batch_size) && may_cut(std::max<std::int64_t>(options.batch_size, 2))) {
    // Code may treat an axis of size 1 in its own way, as `squeeze` does. Then no batch gets a lone sample.
    std::int64_t size = options.batch_size;
    const auto leaves_one = [&] { return size == 1 || samples % size == 1; };
    if (replicated || !leaves_one() || may_cut(1)) return size;
    while (size < samples && leaves_one()) ++size;
    return size;
  }
  const bool watched = options.verbose != 0 || options.steps || !options.callbacks.empty();
  return watched && !replicated ? std::optional(samples) : std::nullopt;
}

/// The rows of all ranks, in their order. Where `share` has no rows, `own` only gives their shape.
Tensor gather_output(detail::ReplicaGroup& ranks, const Tensor& own, detail::BatchShare share) {
  const Tensor rows = own.contiguous();
  const auto own_bytes = static_cast<std::size_t>(share.rows == 0 ? 0 : rows.spec().bytes());
  TensorBuilder whole(own.shape().with(0, share.global_rows), own.dtype());
  std::string bytes;
  for (const std::string& part : ranks.gather({rows.view().data<char>(), own_bytes})) bytes += part;
  if (bytes.size() != whole.bytes().size()) throw DistributedError("predict: the ranks' outputs differ in shape");
  if (!bytes.empty()) std::memcpy(whole.bytes().data(), bytes.data(), bytes.size());
  return std::move(whole).build();
}

/// The outputs for a whole batch, or for this rank's own if the data are not sharded.
GraphFunction::Results predict_on_replicas(detail::ReplicatedFunction& function, const Strategy& strategy,
                                           const detail::BatchFeed::Batch& batch) {
  const detail::ReplicatedFunction::Results replicas = function.run(batch.example->inputs, batch.share);
  detail::ReplicaGroup* const ranks = detail::StrategyAccess::ranks(strategy);
  const detail::EagerScope unrecorded;
  const auto count = static_cast<int>(replicas.size());
  GraphFunction::Results outputs;
  for (std::size_t i = 0; i < replicas.front().size(); ++i) {
    Tensors parts;
    for (int replica = 0; replica < count; ++replica) {
      const Tensor& part = replicas[static_cast<std::size_t>(replica)][i];
      const std::int64_t rows = detail::shard_range(batch.share.rows, replica, count).size();
      if (part.rank() == 0 || part.dim(0) != std::max<std::int64_t>(rows, 1)) {
        throw ShapeError("predict: under a strategy, output {} needs a row for each of {} samples, got the shape {}", i,
                         std::max<std::int64_t>(rows, 1), part.shape());
      }
      if (rows > 0 || count == 1) parts.push_back(part);
    }
    const Tensor own = parts.size() == 1 ? parts.front() : concatenate(parts);
    outputs.push_back(ranks != nullptr && ranks->options.shard_data ? gather_output(*ranks, own, batch.share) : own);
  }
  return outputs;
}

Tensors predict_batches(Model model, const detail::ModelRuntime& runtime, const Dataset& batches,
                        const PredictOptions& options) {
  detail::BatchStream stream("predict", batches, options.steps, "steps", detail::BatchStream::Epochs::restart);
  stream.start(0);
  RunContext context{.model = &model, .steps = stream.steps(), .strategy = model.strategy()};
  if (!options.callbacks.empty() || context.strategy.num_ranks() > 1) {
    if (!model.built()) model.build_all(detail::specs_of_tensors(stream.peek().inputs));
    context.weights = model.weights();
    if (model.compiled()) {
      context.optimizer = model.compile_options().optimizer;
      context.layer_optimizers = detail::layer_optimizers_of(model.compile_options());
    }
    detail::require_same_model("predict", model, false);
    context.strategy.broadcast(context.weights);
  }
  const CallbackList callbacks(options.callbacks, context);
  detail::Progress progress(options.verbose, stream.steps(), context.strategy.is_chief());
  detail::BatchFeed feed("predict", context.strategy, options.stop);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a callback may make the runtime drop its own.
  const std::shared_ptr<detail::ReplicatedFunction> replicated = runtime.replicated_inference();

  detail::call_hooks(callbacks, &Callback::on_predict_begin);
  const detail::VariableSnapshot snapshot(detail::all_variables_of(*model));  // Another thread may be training.
  std::vector<Tensors> parts;
  std::int64_t step = 0;
  while (const detail::BatchFeed::Batch* const batch = feed.next(stream)) {
    detail::call_hooks(callbacks, &Callback::on_predict_batch_begin, step);
    GraphFunction::Results outputs = replicated == nullptr ? runtime.predict(batch->example->inputs)
                                                           : predict_on_replicas(*replicated, context.strategy, *batch);
    if (batch->share.rows == 0 && !detail::StrategyAccess::ranks(context.strategy)->options.shard_data) {
      for (Tensor& output : outputs) output = zeros(output.shape().with(0, 0), output.dtype());
    }
    parts.resize(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) parts[i].push_back(outputs[i]);
    detail::call_hooks(callbacks, &Callback::on_predict_batch_end, step, outputs);
    ++step;
    if (progress.due()) progress.draw(step, {});
  }
  progress.finish(step, {});
  detail::call_hooks(callbacks, &Callback::on_predict_end);

  const detail::EagerScope unrecorded;
  Tensors results;
  for (Tensors& part : parts) {
    results.push_back(part.size() == 1 ? part.front() : concatenate(part));
    part.clear();
  }
  return results;
}

Tensors in_order_of(const std::vector<std::string>& names, const std::map<std::string, Tensor>& given) {
  std::vector<std::string> problems;
  for (const auto& [name, tensor] : given) {
    if (std::ranges::find(names, name) == names.end()) problems.push_back(fmt::format("there is no input '{}'", name));
  }
  Tensors tensors;
  for (const std::string& name : names) {
    if (const auto found = given.find(name); found != given.end() && found->second.defined()) {
      tensors.push_back(found->second);
    } else {
      problems.push_back(fmt::format("the input '{}' is missing", name));
    }
  }
  if (problems.empty()) return tensors;
  throw ValueError("predict_by_name: {}; the model takes {}", fmt::join(problems, ", and "),
                   names.empty() ? "nothing" : fmt::format("'{}'", fmt::join(names, "', '")));
}

}  // namespace

GraphFunction::Results Model::predict_all_on_batch(TensorSpan x) const {
  const detail::DispatchPhase dispatch;
  if (runtime().op_network == nullptr) static_cast<void>(detail::sample_count("predict_on_batch", x));
  return runtime().predict(x);
}

Tensor Model::predict_on_batch(TensorSpan x) const {
  const detail::DispatchPhase dispatch;
  return detail::only_tensor(predict_all_on_batch(x), **this, "outputs", "predict_all_on_batch");
}

Tensor Model::predict(TensorSpan x, const PredictOptions& options) const {
  const detail::DispatchPhase dispatch;
  if (batch_size_for(runtime(), x, options))
    return detail::only_tensor(predict_all(x, options), **this, "outputs", "predict_all");
  detail::throw_if_cancelled("predict", options.stop);
  return detail::only_tensor(runtime().predict(x), **this, "outputs", "predict_all");
}

Tensor Model::predict(const Dataset& batches, const PredictOptions& options) const {
  const detail::DispatchPhase dispatch;
  return detail::only_tensor(predict_all(batches, options), **this, "outputs", "predict_all");
}

Tensors Model::predict_all(TensorSpan x, const PredictOptions& options) const {
  const detail::DispatchPhase dispatch;
  const std::optional<std::int64_t> batch_size = batch_size_for(runtime(), x, options);
  if (!batch_size) {
    detail::throw_if_cancelled("predict", options.stop);
    return TensorSpan(runtime().predict(x)).to_vector();
  }
  return detail::together(strategy(), [&] {
    return predict_batches(*this, runtime(), detail::batches_of("predict", {x.to_vector()}, *batch_size), options);
  });
}

Tensors Model::predict_all(const Dataset& batches, const PredictOptions& options) const {
  const detail::DispatchPhase dispatch;
  return detail::together(strategy(), [&] { return predict_batches(*this, runtime(), batches, options); });
}

std::map<std::string, Tensor> Model::predict_by_name(const std::map<std::string, Tensor>& x,
                                                     const PredictOptions& options) const {
  const Tensors outputs = predict_all(in_order_of(input_names(), x), options);
  const std::vector<std::string> names = detail::ModelRuntime::output_names(network(), outputs.size());
  std::map<std::string, Tensor> named;
  for (std::size_t i = 0; i < outputs.size(); ++i) named.emplace(names[i], outputs[i]);
  return named;
}

}  // namespace tinyml
