// A model's structure and its compiled state. The loops are in `fit.cpp` and `predict.cpp`.
#include "tinyml/model/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "layers/base/layer_state.hpp"
#include "model/graph_network.hpp"
#include "model/model_runtime.hpp"
#include "model/training/trainer.hpp"
#include "recording/phase.hpp"

namespace tinyml {
namespace {

void require_built(const Model& model) {
  if (model.built()) return;
  throw StateError("the model '{}' is not built; give it an Input, call `build`, or run it on data first",
                   model.name());
}

const detail::GraphNetwork& graph_network_of(const Model& model) {
  static_cast<void>(model.topology());
  return static_cast<const detail::GraphNetwork&>(*model);
}

std::shared_ptr<Layer> make_network(TensorSpan inputs, TensorSpan outputs, const ModelOptions& options) {
  const detail::WholePhase phase(detail::phases::build);
  return std::make_shared<detail::FunctionalNetwork>(inputs, outputs, options);
}

}  // namespace

Model::Model(TensorSpan inputs, TensorSpan outputs, const ModelOptions& options)
    : LayerHandle(make_network(inputs, outputs, options)) {}

Model::Model(std::shared_ptr<Layer> network) : LayerHandle(std::move(network)) {
  if (!holds(**this)) throw TypeError("'{}' is a {}, not a model", name(), (*this)->class_name());
}

Model Model::clone() const {
  Model copy = LayerHandle::clone().as<Model>();
  copy.runtime().metadata = runtime().metadata;
  return copy;
}

ModelMetadata Model::metadata() const { return runtime().metadata; }

const std::vector<LayerHandle> Model::layers() const {
  std::vector<LayerHandle> result;
  for (const Sublayer& sublayer : (*this)->sublayers()) {
    // Only a subclassed model can list one twice.
    if (has_topology() || std::find(result.begin(), result.end(), sublayer.layer) == result.end()) {
      result.push_back(sublayer.layer);
    }
  }
  return result;
}

LayerHandle Model::get_layer(std::string_view layer_name) const {
  std::vector<std::string> names;
  for (const LayerHandle& layer : layers()) {
    if (layer->name() == layer_name) return layer;
    names.push_back(layer->name());
  }
  throw ValueError("the model '{}' has no layer '{}'; it has {}", name(), layer_name, fmt::join(names, ", "));
}

LayerHandle Model::get_layer(int index) const {
  const std::vector<LayerHandle> all = layers();
  const auto count = static_cast<std::int64_t>(all.size());
  if (index < -count || index >= count)
    throw IndexError("the model '{}' has {} layers, so none at {}", name(), count, index);
  return all[static_cast<std::size_t>(index < 0 ? index + count : index)];
}

bool Model::has_topology() const { return network().topology({}) != nullptr; }

const Topology& Model::topology() const {
  if (const Topology* graph = network().topology({})) return *graph;
  require_built(*this);
  throw StateError("the model '{}' is written as a class, so it has no graph of layers", name());
}

Tensors Model::inputs() const { return graph_network_of(*this).symbolic_inputs(); }
Tensors Model::outputs() const { return graph_network_of(*this).symbolic_outputs(); }
Tensor Model::input() const { return detail::only_tensor(inputs(), **this, "inputs", "inputs"); }
Tensor Model::output() const { return detail::only_tensor(outputs(), **this, "outputs", "outputs"); }

TensorSpecs Model::input_specs() const {
  require_built(*this);
  TensorSpecs specs = detail::LayerAccess::state(**this).build_specs;
  if (has_topology() || runtime().op_network != nullptr) return specs;
  for (TensorSpec& spec : specs) {
    if (spec.rank() > 0) spec.shape[0] = open_dim;
  }
  return specs;
}

TensorSpecs Model::output_specs() const { return (*this)->output_specs(input_specs()); }

bool Model::is_batched() const {
  if (runtime().op_network != nullptr) return runtime().op_network->is_batched();
  if (!built()) return true;
  TensorSpecs batch = input_specs();
  for (TensorSpec& spec : batch) {
    if (spec.rank() == 0) return false;
    std::replace(spec.shape.begin(), spec.shape.end(), open_dim, PredictOptions().batch_size);
  }
  return runtime().may_cut(batch, detail::many_samples);
}

std::vector<std::string> Model::input_names() const {
  if (runtime().op_network != nullptr) return runtime().op_network->input_names();
  std::vector<std::string> names = model_options().input_keys;
  for (const std::size_t count = input_specs().size(); names.size() < count;) {
    names.push_back(has_topology() ? topology().nodes[names.size()].name : fmt::format("input_{}", names.size() + 1));
  }
  return names;
}

std::vector<std::string> Model::output_names() const {
  return detail::ModelRuntime::output_names(network(), output_specs().size());
}

ModelOptions Model::model_options() const {
  const auto* graph = dynamic_cast<const detail::GraphNetwork*>(&**this);
  ModelOptions options = graph == nullptr ? ModelOptions() : graph->options();
  options.name = name();
  options.trainable = (*this)->trainable();
  return options;
}

std::vector<std::shared_ptr<const NodeInfo>> Model::nodes(std::int64_t batch_size) const {
  if (batch_size < 1) throw ValueError("nodes: batch_size must be positive, got {}", batch_size);
  TensorSpecs specs = input_specs();
  for (TensorSpec& spec : specs) {
    if (spec.rank() > 0 && (spec.shape[0] == open_dim || runtime().op_network == nullptr || is_batched()))
      spec.shape[0] = batch_size;
    std::replace(spec.shape.begin(), spec.shape.end(), open_dim, std::int64_t{1});
  }
  return runtime().inference().nodes(specs);
}

void Model::compile(const CompileOptions& options, SourceLocation location) const {
  runtime().compile(options);
  runtime().compiled_at = location;
}

void Model::set_strategy(const Strategy& strategy) const { runtime().set_strategy(strategy); }
const Strategy& Model::strategy() const { return runtime().strategy(); }
bool Model::compiled() const { return runtime().compiled(); }
const CompileOptions& Model::compile_options() const { return runtime().trainer("compile_options")->options(); }
void Model::set_run_eagerly(bool run_eagerly) const { runtime().set_execution(run_eagerly, runtime().passes()); }
void Model::set_passes(const Passes& passes) const { runtime().set_execution(runtime().run_eagerly(), passes); }

Variables Model::training_state() const {
  const detail::Trainer& trainer = *runtime().trainer("training_state");
  require_built(*this);
  Variables state = weights();
  for (const Variables& group : {(*this)->state_variables(), trainer.step_state()}) {
    state.insert(state.end(), group.begin(), group.end());
  }
  state.push_back(trainer.shuffle_seed());
  return state;
}

}  // namespace tinyml
