#include "model/model_runtime.hpp"

#include <fmt/ranges.h>

#include "core/sizes/open_sizes.hpp"
#include "core/variables/origin.hpp"
#include "layers/base/layer_state.hpp"
#include "model/training/trainer.hpp"
#include "train/replica_group.hpp"
#include "train/stand_ins.hpp"

namespace tinyml {

Network::Network(std::string_view kind, std::string_view name, bool trainable)
    : Layer(kind, name, trainable), runtime_(std::make_unique<detail::ModelRuntime>(*this)) {}

Network::~Network() = default;

void Network::forget_graphs() {
  retrace();
  runtime_->forget_graphs();
}

namespace detail {

OpNetwork::OpNetwork(std::string_view name) : Network("model", name) { ModelRuntime::of(*this).op_network = this; }

ModelRuntime::ModelRuntime(Network& network) : network_(network) { forget_graphs(); }
ModelRuntime::~ModelRuntime() = default;

void ModelRuntime::compile(const CompileOptions& options) {
  trainer_ = std::make_shared<Trainer>(network_, options);
  strategy_ = options.strategy;
  set_execution(options.run_eagerly, options.passes);
}

const std::shared_ptr<Trainer>& ModelRuntime::trainer(std::string_view action) const {
  if (!compiled())
    throw StateError("{}: the model '{}' is not compiled; call `compile` first", action, network_.name());
  return trainer_;
}

ModelRuntime::TrainerUse ModelRuntime::use_trainer(std::string_view action, StepKind kind) {
  const auto usable = [&]() -> const std::shared_ptr<Trainer>& {
    refuse_stand_ins(action, trainer(action)->options(), kind == StepKind::train);
    return trainer_;
  };
  std::unique_lock own(trainer_mutex_, std::defer_lock);
  const bool may_go_first = kind == StepKind::train || waiting_to_train_ == 0;
  if (may_go_first && own.try_lock()) return {usable(), std::move(own)};
  // A user's step holds its trackers itself, so there are no copies of them to evaluate with.
  if (kind == StepKind::train || !trainer(action)->options().trackers.empty()) {
    ++waiting_to_train_;
    own.lock();
    --waiting_to_train_;
    return {usable(), std::move(own)};
  }
  std::unique_lock spare(evaluator_mutex_);
  if (evaluator_ == nullptr) {
    evaluator_ = std::make_shared<Trainer>(network_, usable()->options(), Trainer::MetricStates::own);
  }
  return {evaluator_, std::move(spare)};
}

void ModelRuntime::set_execution(bool run_eagerly, const Passes& passes) {
  run_eagerly_ = run_eagerly;
  passes_ = passes;
  forget_graphs();
}

void ModelRuntime::set_strategy(const Strategy& strategy) {
  if (compiled()) trainer_->require_strategy_fits(strategy);
  strategy_ = strategy;
  forget_graphs();
}

bool ModelRuntime::is_traced() const { return !run_eagerly_ && (op_network == nullptr || !op_network->needs_values()); }

void ModelRuntime::forget_graphs() {
  if (op_network != nullptr) op_network->forget_segments();
  cuts_.forget();
  const auto body = [this](TensorSpan x) { return infer(x); };
  const auto for_any_sizes = [this](TensorSpan x) {
    open_input_sizes(x);
    return infer(x);
  };
  inference_ = GraphFunction(for_any_sizes, {.passes = passes_});
  ReplicaGroup* const replicas = StrategyAccess::replicas(strategy_);
  replicated_ = replicas == nullptr ? nullptr : replicas->replicate(body, {.passes = passes_}, !is_traced());
  evaluator_ = nullptr;
  if (compiled()) trainer_->forget_graphs(!is_traced(), passes_, strategy_);
}

Tensors ModelRuntime::infer(TensorSpan x) const {
  return LayerAccess::run(network_, x, {.training = false}, LayerAccess::state(network_).location);
}

GraphFunction::Results ModelRuntime::predict(TensorSpan x) const {
  if (is_traced()) return inference_.run(x);
  GraphFunction::Results outputs;
  for (const Tensor& output : infer(x)) outputs.push_back(without_origin(output));
  return outputs;
}

bool ModelRuntime::may_cut(const TensorSpecs& batch, std::int64_t samples) const {
  if (op_network != nullptr && (op_network->needs_values() || op_network->fixes_first_axis()))
    return op_network->is_batched();
  const Shapes& declared = LayerAccess::state(network_).build_shapes;
  const bool is_declared = op_network == nullptr && network_.built() && !declared.empty() &&
                           !declared.front().empty() && declared.front().front() == batch.front().shape.front();
  if (always_cuts || (is_declared && network_.topology({}) != nullptr)) return true;
  const FirstAxis axis = cuts_.ask([this](TensorSpan x) { return infer(x); }, batch, samples);
  return axis == FirstAxis::apart || axis == FirstAxis::one_size;
}

bool ModelRuntime::takes_time_first(TensorSpan x) const {
  if (op_network == nullptr || op_network->needs_values() || x.front().dim(0) < 2) return false;
  const std::int64_t steps = x.front().dim(0);
  const TensorSpecs part = batch_specs(x, op_network->fixes_first_axis() ? steps : std::min<std::int64_t>(steps, 8));
  return cuts_.ask([this](TensorSpan inputs) { return infer(inputs); }, part, steps) == FirstAxis::sequence;
}

std::vector<std::string> ModelRuntime::output_names(const Network& network, std::size_t count) {
  std::vector<std::string> names = network.output_names();
  while (names.size() < count) names.push_back(fmt::format("output_{}", names.size() + 1));
  names.resize(count);
  return names;
}

TensorSpecs batch_specs(TensorSpan x, std::int64_t batch_size) {
  TensorSpecs batch = specs_of_tensors(x);
  for (TensorSpec& spec : batch) spec.shape[0] = batch_size;
  return batch;
}

std::int64_t sample_count(std::string_view action, TensorSpan x, TensorSpan y, TensorSpan sample_weight) {
  if (x.empty()) throw ValueError("{}: there are no inputs", action);
  for (const Tensor& input : x) {
    if (!input.defined()) throw StateError("{}: an input is an undefined tensor", action);
  }
  const std::int64_t count = x.front().rank() == 0 ? -1 : x.front().shape()[0];
  bool agree = true;
  for (const TensorSpan& group : {x, y, sample_weight}) {
    for (const Tensor& tensor : group)
      agree = agree && (!tensor.defined() || (tensor.rank() > 0 && tensor.shape()[0] == count));
  }
  if (!agree) {
    const auto listed = [](std::string_view role, TensorSpan group) {
      std::vector<std::string> shapes;
      for (const Tensor& tensor : group) shapes.push_back(tensor.defined() ? to_string(tensor.shape()) : "none");
      return group.empty() ? std::string() : fmt::format("{} {}", role, fmt::join(shapes, " and "));
    };
    throw ShapeError("{}: all data must have the same number of samples on the first axis, got {}{}{}", action,
                     listed("inputs", x), listed(", targets", y), listed(", sample weights", sample_weight));
  }
  if (count == 0) throw ValueError("{}: the data set is empty: the input has the shape {}", action, x.front().shape());
  return count;
}

}  // namespace detail
}  // namespace tinyml
