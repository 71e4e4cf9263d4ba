#include "model/training/rank_sync.hpp"

#include "model/model_runtime.hpp"
#include "model/training/trainer.hpp"
#include "support/json.hpp"
#include "tinyml/core/creation.hpp"
#include "train/replica_group.hpp"

namespace tinyml::detail {
namespace {

/// Names and starting values may differ among ranks, since the weights are broadcast.
void describe_options_for_ranks(std::vector<std::string>& lines, const std::string& owner,
                                FunctionRef<Config()> config) {
  Config options;
  try {
    options = config();
  } catch (const ValueError&) {
    return;  // A user's class need not describe its options.
  }
  for (const auto& [key, value] : options.as_object()) {
    if (key == "name" || key == "seed" || key == "learning_rate" || key.ends_with("initializer")) continue;
    lines.push_back(fmt::format("{} with {} = {}", owner, key, value));
  }
}

void describe_training_for_ranks(std::vector<std::string>& lines, const Trainer& trainer) {
  const CompileOptions& options = trainer.options();
  const std::string optimizer = fmt::format("the optimizer '{}'", options.optimizer->class_name());
  lines.push_back(optimizer);
  describe_options_for_ranks(lines, optimizer, [&] { return options.optimizer->config(); });
  for (const LossHandle& loss : options.loss) {
    lines.push_back(loss.defined() ? fmt::format("the loss '{}'", loss->name()) : "no loss");
    if (loss.defined()) describe_options_for_ranks(lines, std::string(lines.back()), [&] { return loss->config(); });
  }
  for (const double weight : options.loss_weights) lines.push_back(fmt::format("the loss weight {}", weight));
  lines.push_back(fmt::format("{} losses and metrics to log", trainer.logged().size()));
}

}  // namespace

void require_same_model(std::string_view action, const Model& model, bool uses_losses, std::string_view settings) {
  ReplicaGroup* const ranks = StrategyAccess::ranks(model.strategy());
  if (ranks == nullptr) return;
  std::vector<std::string> lines;
  std::size_t index = 0;
  for (const LayerHandle& layer : model->nested_layers()) {
    const std::string owner = fmt::format("layer {} as {}", index++, layer->class_name());
    lines.push_back(owner);
    if (layer->sublayers().empty()) describe_options_for_ranks(lines, owner, [&] { return layer->config(); });
  }
  index = 0;
  for (const Variable& weight : model.weights()) {
    lines.push_back(fmt::format("weight {} as {}{}", index++, weight.spec(), weight.trainable() ? "" : ", frozen"));
  }
  if (uses_losses) describe_training_for_ranks(lines, *ModelRuntime::of(model).trainer(action));
  lines.push_back(fmt::format("shard_data = {}", ranks->options.shard_data));
  lines.push_back(fmt::format("num_packs = {}", ranks->options.num_packs.value_or(0)));
  lines.push_back(fmt::format("all_reduce_alg = '{}'", ranks->options.all_reduce_alg));
  if (!settings.empty()) lines.emplace_back(settings);
  ranks->require_same(action, lines);
}

void share_restored_run(RunContext& context, std::int64_t first_epoch) {
  ReplicaGroup* const ranks = StrategyAccess::ranks(context.strategy);
  if (ranks == nullptr) return;
  std::vector<Callback*> shared;
  for (const CallbackHandle& callback : context.callbacks) {
    if (callback->runs_on_every_rank()) shared.push_back(&*callback);
  }

  const bool chief = context.strategy.is_chief();
  std::vector<CallbackState> states;
  std::vector<Config> records;
  for (std::size_t i = 0; chief && context.initial_epoch != first_epoch && i < shared.size(); ++i) {
    std::vector<Config> specs;
    for (const Tensor& tensor : states.emplace_back(shared[i]->save_state()).tensors) {
      specs.push_back(Config::object({{"dtype", tensor.dtype()}, {"shape", tensor.shape()}}));
    }
    records.push_back(Config::object({{"values", states.back().values}, {"tensors", specs}}));
  }
  const Config own = Config::object({{"epoch", context.initial_epoch}, {"callbacks", records}});
  const Config run = parse_json(ranks->gather(chief ? to_string(own) : "").front());
  context.initial_epoch = run.at("epoch").as_integer();

  const std::vector<Config>& restored = run.at("callbacks").as_list();
  if (!restored.empty() && restored.size() != shared.size()) {
    throw DistributedError("fit: rank 0 has restored {} callbacks that run on every rank, and rank {} has {}",
                           restored.size(), ranks->rank, shared.size());
  }
  for (std::size_t i = 0; i < restored.size(); ++i) {
    CallbackState state{restored[i].at("values")};
    for (const Config& spec : restored[i].at("tensors").as_list()) {
      state.tensors.push_back(
          ranks->broadcast(chief ? states[i].tensors[state.tensors.size()]
                                 : zeros(spec.at("shape").as_shape(), parse_dtype(spec.at("dtype").as_string()))));
    }
    if (!chief) shared[i]->restore_state(state);
  }
}

}  // namespace tinyml::detail
