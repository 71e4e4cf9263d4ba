// The loops of `fit` and `evaluate`.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/variables/transactions.hpp"
#include "layers/base/keeps_state.hpp"
#include "layers/base/layer_state.hpp"
#include "model/batch_feed.hpp"
#include "model/callback_calls.hpp"
#include "model/model_runtime.hpp"
#include "model/training/progress.hpp"
#include "model/training/rank_sync.hpp"
#include "model/training/trainer.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/layers/recurrent.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"
#include "train/stand_ins.hpp"

namespace tinyml {
namespace {

using detail::BatchFeed;
using detail::BatchStream;
using detail::Progress;
using detail::StepKind;
using detail::StepLosses;
using detail::Trainer;

using ClassWeights = std::vector<std::pair<std::int64_t, double>>;

/// Gives each sample the weight of its class. The target holds class numbers, or one-hot rows.
Example weighted_by_class(Example example, const ClassWeights& class_weights) {
  if (example.targets.size() != 1) {
    throw ValueError("fit: class_weight needs exactly one target, got {}; use sample_weight", example.targets.size());
  }
  if (std::ranges::any_of(example.sample_weights, &Tensor::defined)) {
    throw ValueError("fit: class_weight and sample weights cannot be used together");
  }
  const detail::EagerScope unrecorded;
  Tensor labels = example.targets.front();
  if (labels.rank() >= 2) labels = labels.dim(-1) == 1 ? squeeze(labels, -1) : argmax(labels, -1);
  const std::map<std::int64_t, double> table(class_weights.begin(), class_weights.end());
  std::vector<float> weights;
  for (const double label : labels.to_vector<double>()) {
    const auto found = table.find(std::llround(label));
    weights.push_back(found == table.end() ? 1.0f : static_cast<float>(found->second));
  }
  example.sample_weights = {tensor(weights, labels.shape())};
  return example;
}

Example rows_of(Example samples, const Slice& rows) {
  const detail::EagerScope unrecorded;
  detail::change_tensors(samples, [&](const Tensor& tensor) { return slice(tensor, 0, rows); });
  return samples;
}

/// One call of `fit` or `evaluate`, with its callbacks joined to it.
class TrainingRun {
 public:
  TrainingRun(const Model& model, const std::shared_ptr<Trainer>& trainer, const std::vector<CallbackHandle>& callbacks,
              std::stop_token stop)
      : model_(model),
        trainer_(trainer),
        context_{.model = &model_,
                 .optimizer = trainer->options().optimizer,
                 .weights = model.weights(),
                 .metrics = trainer->logged(),
                 .strategy = model.strategy(),
                 .layer_optimizers = detail::layer_optimizers_of(trainer->options())},
        callbacks_(callbacks, context_),
        stop_(std::move(stop)) {}

  [[nodiscard]] RunContext& context() { return context_; }

  Logs evaluate(BatchStream& batches, Progress& progress) {
    detail::call_hooks(callbacks_, &Callback::on_test_begin);
    BatchFeed feed("evaluate", context_.strategy, stop_);
    Logs logs = run_epoch(StepKind::test, batches, feed, progress);
    detail::call_hooks(callbacks_, &Callback::on_test_end, logs);
    return logs;
  }

  /// Afterwards every rank has the state of rank 0, where a callback may have restored a backup.
  void begin_training() {
    const std::int64_t first_epoch = context_.initial_epoch;
    for (const Trainer::Share& share : trainer_->shares()) share.optimizer->resume_averaging(share.weights);
    detail::call_hooks(callbacks_, &Callback::on_train_begin);
    if (context_.strategy.num_ranks() == 1) return;
    context_.strategy.broadcast(model_.training_state());
    trainer_->ranks_in_step = true;
    detail::share_restored_run(context_, first_epoch);
  }

  /// With `samples`, the batches hold the numbers of their rows.
  History train(BatchStream& batches, const Example* samples, BatchStream* validation, const FitOptions& options) {
    BatchFeed feed("fit", context_.strategy, stop_);
    if (samples != nullptr) feed.look_up_in(*samples);
    feed.share_stop(context_);
    History history;
    Logs logs;
    for (std::int64_t epoch = context_.initial_epoch; epoch < options.epochs && !context_.stop_training; ++epoch) {
      Progress progress(options.verbose, batches.steps(), context_.strategy.is_chief());
      progress.announce_epoch(epoch, options.epochs);
      follow_compile();
      detail::call_hooks(callbacks_, &Callback::on_epoch_begin, epoch);
      follow_compile();
      batches.start(epoch);
      logs = run_epoch(StepKind::train, batches, feed, progress);
      const std::int64_t steps = steps_done_;
      if (validation != nullptr && (epoch + 1) % options.validation_freq == 0) {
        Progress silent(0, -1);
        validation->start(epoch);
        for (const Logs::Entry& entry : evaluate(*validation, silent)) logs.set("val_" + entry.name, entry.value);
      }
      progress.finish(steps, logs);
      end_epoch(epoch, logs, feed);
      history.append(epoch, logs);
    }
    for (const CallbackHandle& callback : callbacks_) callback->put_back_weights();
    if (options.epochs > 0) trainer_->finalize_weights();
    detail::call_hooks(callbacks_, &Callback::on_train_end, logs);
    return history;
  }

  [[nodiscard]] std::int64_t steps_done() const { return steps_done_; }

 private:
  /// A callback may have compiled the model again. Its new metrics count from here.
  void follow_compile() {
    const std::shared_ptr<Trainer>& latest = detail::ModelRuntime::of(model_).trainer("fit");
    if (model_.strategy().num_ranks() != context_.strategy.num_ranks()) {
      throw StateError("fit: the model '{}' went from {} ranks to {} during the run; change its strategy between runs",
                       model_.name(), context_.strategy.num_ranks(), model_.strategy().num_ranks());
    }
    if (latest == trainer_) return;
    latest->shuffle_seed().assign(trainer_->shuffle_seed());
    latest->ranks_in_step = trainer_->ranks_in_step;
    trainer_ = latest;
    trainer_->prepare({});
    trainer_->reset_metrics();
    context_.optimizer = trainer_->options().optimizer;
    context_.layer_optimizers = detail::layer_optimizers_of(trainer_->options());
    context_.metrics = trainer_->logged();
  }

  /// A backup goes last, and must know whether any rank has asked to stop.
  void end_epoch(std::int64_t epoch, Logs& logs, const BatchFeed& feed) {
    for (const bool last : {false, true}) {
      for (const CallbackHandle& callback : callbacks_) {
        if (callback->goes_last() == last) detail::call_hook(*callback, &Callback::on_epoch_end, epoch, logs);
      }
      feed.share_stop(context_);
    }
  }

  /// The losses in the logs are means over the samples, so a short last batch counts for less.
  Logs run_epoch(StepKind kind, BatchStream& batches, BatchFeed& feed, Progress& progress) {
    const bool training = kind == StepKind::train;
    trainer_->reset_metrics();
    StepLosses sums;
    double samples = 0;
    Logs logs;
    const auto update_logs = [&] {
      StepLosses means = sums;
      for (double& value : means) value /= samples;
      trainer_->log(kind, means, logs);
    };

    steps_done_ = 0;
    RunContext* const deciding = training ? &context_ : nullptr;
    const auto take_step = [&] {
      const detail::DispatchPhase dispatch;
      const BatchFeed::Batch* const part = feed.next(batches, deciding, training && steps_done_ > 0);
      if (part == nullptr) return false;
      const Example* const batch = part->example;
      const auto size = static_cast<double>(part->share.global_rows);
      detail::call_hooks(callbacks_, training ? &Callback::on_train_batch_begin : &Callback::on_test_batch_begin,
                         steps_done_);
      if (training) follow_compile();
      trainer_->prepare(batch->inputs);
      const StepLosses losses = trainer_->step(kind, batch->inputs, batch->targets, batch->sample_weights, part->share);
      sums.resize(losses.size());
      for (std::size_t i = 0; i < losses.size(); ++i) sums[i] += losses[i] * size;
      samples += size;

      const bool redraw = progress.due();
      if (redraw || !callbacks_.empty()) update_logs();
      if (redraw) progress.draw(steps_done_ + 1, logs);
      detail::call_hooks(callbacks_, training ? &Callback::on_train_batch_end : &Callback::on_test_batch_end,
                         steps_done_, logs);
      ++steps_done_;
      return true;
    };
    for (bool had_batch = true; had_batch;) {
      try {
        if (training) detail::call_hooks(callbacks_, &Callback::before_train_step);
        had_batch = take_step();
      } catch (...) {
        if (training) detail::call_hooks(callbacks_, &Callback::after_train_step, true);
        throw;
      }
      if (training) detail::call_hooks(callbacks_, &Callback::after_train_step, had_batch);
    }
    update_logs();
    return logs;
  }

  Model model_;
  std::shared_ptr<Trainer> trainer_;
  RunContext context_;
  CallbackList callbacks_;
  std::stop_token stop_;
  std::int64_t steps_done_ = 0;
};

/// Whether each row of a batch goes on from that of the batch before.
bool has_stateful_layer(const Model& model) {
  std::vector<LayerHandle> all = model->nested_layers();
  all.push_back(model);
  return std::ranges::any_of(all, [](const LayerHandle& layer) {
    if (const auto* const other = dynamic_cast<const detail::KeepsState*>(&*layer)) return other->is_stateful();
    const auto* const recurrent = dynamic_cast<const layers::RecurrentLayer*>(&*layer);
    return recurrent != nullptr && recurrent->sequence_options().stateful;
  });
}

void check_fit_options(const FitOptions& options) {
  const auto require = [](bool valid, std::string_view name, std::string_view expected, const auto& value) {
    if (!valid) throw ValueError("fit: {} must be {}, got {}", name, expected, value);
  };
  require(options.epochs >= 0, "epochs", "0 or more", options.epochs);
  require(options.initial_epoch >= 0, "initial_epoch", "0 or more", options.initial_epoch);
  require(options.validation_freq >= 1, "validation_freq", "positive", options.validation_freq);
  require(options.validation_split >= 0 && options.validation_split < 1, "validation_split", "from 0 to below 1",
          options.validation_split);
  for (const auto& [label, weight] : options.class_weight)
    require(std::isfinite(weight), "a class weight", "finite", weight);
}

/// `make_batches` gets the seed of the shuffles. It is called again if a callback restores another. With `samples`,
/// its batches hold the numbers of their rows.
History fit_batches(const Model& model, const std::shared_ptr<Trainer>& trainer,
                    FunctionRef<Dataset(std::uint64_t seed)> make_batches, const Example* samples,
                    const ValidationData& validation_data, const FitOptions& options) {
  std::optional<BatchStream> validation;
  if (validation_data.defined()) {
    trainer->require_test_step("fit");
    const std::int64_t batch_size = options.validation_batch_size.value_or(options.batch_size);
    validation.emplace("fit: validation_data",
                       validation_data.batches().defined()
                           ? validation_data.batches()
                           : detail::batches_of("fit: validation_data", validation_data.tensors(), batch_size),
                       options.validation_steps, "validation_steps", BatchStream::Epochs::restart);
  }

  const auto stored_seed = [&] { return trainer->shuffle_seed().value().item<std::int64_t>(); };
  const auto open_stream = [&](std::int64_t seed) {
    return BatchStream("fit", make_batches(static_cast<std::uint64_t>(seed)), options.steps_per_epoch,
                       "steps_per_epoch", BatchStream::Epochs::resume);
  };
  const std::int64_t seed = options.initial_epoch == 0 || stored_seed() < 0 ? random::make_seed() : stored_seed();
  BatchStream batches = open_stream(seed);
  trainer->shuffle_seed().assign(scalar(seed));
  if (!model.built()) {
    batches.start(options.initial_epoch);
    const Example& first = batches.peek();
    static_cast<void>(detail::sample_count("fit", first.inputs, first.targets, first.sample_weights));
    trainer->prepare(first.inputs);
  }
  trainer->prepare({});
  if (model.strategy().num_ranks() > 1) {
    detail::require_same_model(
        "fit", model, true,
        fmt::format("{} epochs and {}", options.epochs,
                    validation ? fmt::format("validation_freq = {}", options.validation_freq) : "no validation"));
  }

  TrainingRun run(model, trainer, options.callbacks, options.stop);
  run.context().epochs = options.epochs;
  run.context().steps = batches.steps();
  run.context().validates = validation.has_value();
  run.context().initial_epoch = options.initial_epoch;
  run.begin_training();
  if (stored_seed() != seed) batches = open_stream(stored_seed());
  return run.train(batches, samples, validation ? &*validation : nullptr, options);
}

History fit_tensors(const Model& model, const std::shared_ptr<Trainer>& trainer, TensorSpan x, TensorSpan y,
                    const FitOptions& options) {
  check_fit_options(options);
  const std::int64_t count = detail::sample_count("fit", x, y, options.sample_weight);
  const bool is_cut = options.shuffle || count > options.batch_size || options.validation_split > 0;
  // A model of layers declares its first axis to be samples, and a graph of ops does not say.
  if (is_cut && detail::ModelRuntime::of(model).takes_time_first(x)) {
    throw ValueError(
        "fit: the model '{}' takes its first axis for time, so that cannot be shuffled or cut; give a Dataset of your "
        "own batches, or call train_on_batch",
        model.name());
  }
  Example samples{x.to_vector(), y.to_vector(), options.sample_weight};
  ValidationData validation = options.validation_data;
  if (options.validation_split > 0 && !validation.defined()) {
    const auto kept =
        static_cast<std::int64_t>(std::floor(static_cast<double>(count) * (1 - options.validation_split)));
    if (kept == 0 || kept == count) {
      throw ValueError("fit: a validation_split of {} leaves none of the {} samples for {}", options.validation_split,
                       count, kept == 0 ? "training" : "validation");
    }
    const Example held_out = rows_of(samples, {.start = kept});
    validation = {held_out.inputs, held_out.targets, held_out.sample_weights};
    samples = rows_of(samples, {.stop = kept});
  }
  if (!options.class_weight.empty()) samples = weighted_by_class(std::move(samples), options.class_weight);

  // A shuffled batch is a copy, and a rank needs only its own rows of it.
  const detail::ReplicaGroup* const ranks = detail::StrategyAccess::ranks(model.strategy());
  const bool shuffles = options.shuffle && !has_stateful_layer(model);
  const bool by_number = shuffles && ranks != nullptr && ranks->options.shard_data;
  if (by_number && !model.built()) trainer->prepare(rows_of(samples, {.stop = 1}).inputs);
  const Example drawn = by_number ? Example{{arange(samples.input().dim(0), DType::int64)}} : samples;
  const auto make_batches = [&](std::uint64_t seed) {
    return detail::batches_of("fit", drawn, options.batch_size, shuffles ? std::optional(seed) : std::nullopt);
  };
  return fit_batches(model, trainer, make_batches, by_number ? &samples : nullptr, validation, options);
}

History fit_dataset(const Model& model, const std::shared_ptr<Trainer>& trainer, const Dataset& batches,
                    const FitOptions& options) {
  check_fit_options(options);
  if (options.validation_split > 0)
    throw ValueError("fit: validation_split needs tensors; give a dataset validation_data");
  if (!options.sample_weight.empty())
    throw ValueError("fit: a dataset holds its own sample weights; leave sample_weight out");
  Dataset weighted = batches;
  if (!options.class_weight.empty()) {
    weighted = batches.map(
        [weights = options.class_weight](Example batch) { return weighted_by_class(std::move(batch), weights); },
        "class_weight");
  }
  return fit_batches(
      model, trainer, [&](std::uint64_t /*seed*/) { return weighted; }, nullptr, options.validation_data, options);
}

Logs evaluate_batches(const Model& model, const std::shared_ptr<Trainer>& trainer, const Dataset& batches,
                      const EvaluateOptions& options) {
  BatchStream stream("evaluate", batches, options.steps, "steps", BatchStream::Epochs::restart);
  stream.start(0);
  const Example& first = stream.peek();
  static_cast<void>(detail::sample_count("evaluate", first.inputs, first.targets, first.sample_weights));
  trainer->prepare(first.inputs);
  detail::require_same_model("evaluate", model, true);
  model.strategy().broadcast(model.weights());

  const detail::VariableSnapshot snapshot(detail::all_variables_of(*model));
  TrainingRun run(model, trainer, options.callbacks, options.stop);
  run.context().steps = stream.steps();
  Progress progress(options.verbose, stream.steps(), model.strategy().is_chief());
  Logs logs = run.evaluate(stream, progress);
  progress.finish(run.steps_done(), logs);
  return logs;
}

BatchLogs run_one_batch(const Model& model, detail::ModelRuntime& runtime, StepKind kind, TensorSpan x, TensorSpan y,
                        TensorSpan sample_weight) {
  const std::string_view action = kind == StepKind::train ? "train_on_batch" : "test_on_batch";
  if (runtime.strategy().num_ranks() == 1) {
    const auto use = runtime.use_trainer(action, kind);
    const std::int64_t rows = detail::sample_count(action, x, y, sample_weight);
    return use.trainer->single_step(kind, x, y, sample_weight, {rows, rows});
  }
  return detail::together(runtime.strategy(), [&] {
    Trainer& trainer = *runtime.trainer(action);
    detail::refuse_stand_ins(action, trainer.options(), kind == StepKind::train);
    const Example whole{x.to_vector(), y.to_vector(), sample_weight.to_vector()};
    BatchFeed feed(action, runtime.strategy());
    const BatchFeed::Batch* const part = feed.take(&whole);
    if (part == nullptr) throw ValueError("{}: the batch is empty on every rank", action);
    const Example& own = *part->example;
    trainer.prepare(own.inputs);
    if (!std::exchange(trainer.ranks_in_step, true)) {
      detail::require_same_model(action, model, true);
      runtime.strategy().broadcast(model.training_state());
    }
    return trainer.single_step(kind, own.inputs, own.targets, own.sample_weights, part->share);
  });
}

}  // namespace

History Model::fit(TensorSpan x, TensorSpan y, const FitOptions& options) const {
  const detail::DispatchPhase dispatch;
  return detail::together(strategy(), [&] {
    const auto use = runtime().use_trainer("fit", StepKind::train);
    return fit_tensors(*this, use.trainer, x, y, options);
  });
}

History Model::fit(const Dataset& batches, const FitOptions& options) const {
  const detail::DispatchPhase dispatch;
  return detail::together(strategy(), [&] {
    const auto use = runtime().use_trainer("fit", StepKind::train);
    return fit_dataset(*this, use.trainer, batches, options);
  });
}

Logs Model::evaluate(TensorSpan x, TensorSpan y, const EvaluateOptions& options) const {
  const detail::DispatchPhase dispatch;
  return detail::together(strategy(), [&] {
    const auto use = runtime().use_trainer("evaluate", StepKind::test);
    const Example samples{x.to_vector(), y.to_vector(), options.sample_weight};
    const std::int64_t count = detail::sample_count("evaluate", x, y, options.sample_weight);
    const bool whole = count > options.batch_size && options.batch_size > 0 && runtime().takes_time_first(x);
    return evaluate_batches(*this, use.trainer,
                            detail::batches_of("evaluate", samples, whole ? count : options.batch_size), options);
  });
}

Logs Model::evaluate(const Dataset& batches, const EvaluateOptions& options) const {
  const detail::DispatchPhase dispatch;
  return detail::together(strategy(), [&] {
    const auto use = runtime().use_trainer("evaluate", StepKind::test);
    if (!options.sample_weight.empty()) {
      throw ValueError("evaluate: a dataset holds its own sample weights; leave sample_weight out");
    }
    return evaluate_batches(*this, use.trainer, batches, options);
  });
}

BatchLogs Model::train_on_batch(TensorSpan x, TensorSpan y, TensorSpan sample_weight) const {
  const detail::DispatchPhase dispatch;
  return run_one_batch(*this, runtime(), StepKind::train, x, y, sample_weight);
}

BatchLogs Model::test_on_batch(TensorSpan x, TensorSpan y, TensorSpan sample_weight) const {
  const detail::DispatchPhase dispatch;
  return run_one_batch(*this, runtime(), StepKind::test, x, y, sample_weight);
}

}  // namespace tinyml
