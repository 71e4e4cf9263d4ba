#include "tinyml/model/sequential.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "layers/base/layer_state.hpp"
#include "layers/base/symbolic.hpp"
#include "model/graph_network.hpp"

namespace tinyml {

class detail::LayerStack final : public GraphNetwork {
 public:
  LayerStack(const std::string& name, bool trainable) : GraphNetwork("sequential", {name, trainable}) {}

  [[nodiscard]] std::string class_name() const override { return "Sequential"; }
  [[nodiscard]] const std::vector<LayerHandle>& stack() const { return stack_; }

  /// Calls every layer so far, starting from these symbolic tensors.
  void set_inputs(const Tensors& inputs) {
    if (built()) throw StateError("{}: it has an Input already", name());
    for (const Tensor& input : inputs) {
      if (!is_symbolic(input)) throw ValueError("{}: expected an Input, got a tensor with values", name());
    }
    std::vector<Tensors> stages{inputs};
    for (const LayerHandle& layer : stack_) stages.push_back(wire(layer, stages.back()));
    stages_ = std::move(stages);
    connect(stages_.front(), stages_.back());
  }

  void add(const LayerHandle& layer) {
    if (layer.is<Handle<layers::InputLayer>>()) {
      set_inputs({detail::input_of(layer.as<Handle<layers::InputLayer>>())});
      return;
    }
    require_changeable();
    if (&*layer == this) throw ValueError("{}: a model cannot be inside itself", name());
    const bool known = holds(layer);
    const auto namesake = by_name_.find(layer->name());
    if (!known && namesake != by_name_.end() && uses_.contains(namesake->second) &&
        namesake->second->name() == layer->name()) {
      throw ValueError("{}: two of its layers are named '{}'", name(), layer->name());
    }
    if (dtype() != DType::float32 && !layer->built()) layer->set_dtype(dtype());
    if (built()) stages_.push_back(wire(layer, stages_.back()));
    if (!known) track_in_list("layers", layer);
    stack_.push_back(layer);
    ++uses_[&*layer];
    by_name_[layer->name()] = &*layer;
    changed();
  }

  LayerHandle pop() {
    if (stack_.empty()) throw StateError("{}: it has no layer to remove", name());
    require_changeable();
    LayerHandle layer = std::move(stack_.back());
    stack_.pop_back();
    if (--uses_.at(&*layer) == 0) uses_.erase(&*layer);
    if (built()) stages_.pop_back();
    if (!holds(layer)) LayerAccess::state(*this).sublayers.pop_back();
    changed();
    return layer;
  }

 private:
  [[nodiscard]] bool holds(const LayerHandle& layer) const { return uses_.contains(&*layer); }

  static Tensors wire(const LayerHandle& layer, TensorSpan inputs) {
    return layer.call_all(inputs, {}, LayerAccess::state(*layer).location);
  }

  void require_changeable() const {
    if (!symbolic_calls_of(*this).empty())
      throw StateError("{}: cannot change, as it is part of another model", name());
  }

  void changed() {
    if (built()) connect(stages_.front(), stages_.back());
    forget_graphs();
  }

  void build_all(const Shapes& shapes) override {
    if (stack_.empty()) throw StateError("the model '{}' has no layers", name());
    Tensors inputs;
    for (const Shape& shape : shapes) {
      if (shape.empty()) throw ShapeError("the model '{}' expects an input with a batch axis, got a scalar", name());
      inputs.push_back(Input({.shape = shape.slice(1), .dtype = stack_.front()->dtype()}));
    }
    set_inputs(inputs);
  }

  Tensors call_all(TensorSpan inputs, const CallContext& context) const override {
    if (stack_.empty()) throw StateError("the model '{}' has no layers", name());
    return GraphNetwork::call_all(inputs, context);
  }

  LayerHandle remake(detail::Internal /*only*/) const override {
    const auto copy = std::make_shared<LayerStack>(name(), true);
    for (const LayerHandle& layer : stack_) copy->add(layer.clone());
    if (const Topology* graph = topology({})) {
      Tensors inputs;
      for (std::size_t i = 0; i < graph->input_count; ++i) {
        inputs.push_back(detail::input_of(graph->nodes[i].layer.clone().as<Handle<layers::InputLayer>>()));
      }
      copy->set_inputs(inputs);
    }
    return LayerHandle(copy);
  }

  std::vector<LayerHandle> stack_;
  std::unordered_map<const Layer*, std::size_t> uses_;
  // By the name that each had when it was added; it may have been renamed or removed since.
  std::unordered_map<std::string, const Layer*> by_name_;
  std::vector<Tensors> stages_;  // Once built: the inputs, then the outputs of each layer.
};

namespace {

/// A kind of handle that any layer fits, and that tells whether the one it was made from is the layer's only one.
struct SoleHandle {
  explicit SoleHandle(const std::shared_ptr<Layer>& layer) : is_sole(layer.use_count() == 1) {}
  [[nodiscard]] static bool holds(const Layer& /*layer*/) { return true; }

  bool is_sole;
};

}  // namespace

void detail::number_from_first(const std::vector<LayerHandle>& layers) {
  std::map<std::string, std::vector<LayerState*>> by_kind;
  for (const LayerHandle& layer : layers) {
    LayerState& state = LayerAccess::state(*layer);
    if (!state.automatic_kind.empty() && !layer->built() && layer.as<SoleHandle>().is_sole) {
      by_kind[state.automatic_kind].push_back(&state);
    }
  }
  for (const auto& [kind, states] : by_kind) {
    std::vector<std::string> names;
    for (const LayerState* state : states) names.push_back(state->name);
    std::ranges::sort(names, [](const std::string& a, const std::string& b) {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    });
    for (std::size_t i = 0; i < states.size(); ++i) states[i]->name = std::move(names[i]);
  }
}

Sequential::Sequential(const SequentialOptions& options)
    : Model(std::make_shared<detail::LayerStack>(options.name, options.trainable)) {
  if (options.input.defined()) add(options.input);
  for (const LayerHandle& layer : options.layers) add(layer);
}

Sequential::Sequential(std::shared_ptr<Layer> network) : Model(std::move(network)) {
  if (!holds(**this)) throw TypeError("'{}' is a {}, not a Sequential", name(), (*this)->class_name());
}

bool Sequential::holds(const Layer& layer) { return dynamic_cast<const detail::LayerStack*>(&layer) != nullptr; }

detail::LayerStack& Sequential::layer_stack() const { return static_cast<detail::LayerStack&>(**this); }

void Sequential::add(const LayerHandle& layer) const { layer_stack().add(layer); }
void Sequential::add(const Tensor& input) const { layer_stack().set_inputs({input}); }
LayerHandle Sequential::pop() const { return layer_stack().pop(); }
const std::vector<LayerHandle>& Sequential::stack() const { return layer_stack().stack(); }

}  // namespace tinyml
