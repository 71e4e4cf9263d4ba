#include "io/op_graph/imported_model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "core/sizes/open_sizes.hpp"
#include "graph/axes/batch_axis.hpp"
#include "io/op_graph/interpreter.hpp"
#include "io/op_graph/segmented_run.hpp"
#include "io/op_graph/trainable.hpp"
#include "io/op_graph/value_flow.hpp"
#include "layers/base/keeps_state.hpp"
#include "layers/base/layer_state.hpp"
#include "model/model_runtime.hpp"
#include "platform/fork.hpp"
#include "support/limit_checks.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/io/axis_names.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::op_graph {
namespace {

/// Sizes that stand in for the open ones of the first axis and of the others, when only shapes are wanted.
struct TrialSizes {
  std::int64_t first = 0;
  std::int64_t other = 0;
};
using TrialPair = std::array<TrialSizes, 2>;

// What differs between the two trials of a pair is open.
constexpr std::array<TrialPair, 5> trial_pairs{
    {{{{2, 32}, {3, 64}}}, {{{2, 224}, {3, 448}}}, {{{2, 2}, {3, 3}}}, {{{1, 256}, {1, 512}}}, {{{2, 3}, {4, 3}}}}};

TensorSpecs with_trial_sizes(TensorSpecs specs, const TrialSizes& sizes) {
  for (TensorSpec& spec : specs) {
    for (int axis = 0; axis < spec.rank(); ++axis) {
      if (spec.shape[axis] == open_dim) spec.shape[axis] = axis == 0 ? sizes.first : sizes.other;
    }
  }
  return specs;
}

void open_differences(Shape& shape, const Shape& other) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (other.rank() != shape.rank() || other[axis] != shape[axis]) shape[axis] = open_dim;
  }
}

/// A port of unknown rank counts as a vector.
TensorSpec spec_of_port(const Port& port) {
  return {port.dtype.value_or(DType::float32), port.shape.value_or(Shape{open_dim})};
}

class ImportedNetwork final : public OpNetwork, public KeepsState {
 public:
  explicit ImportedNetwork(ImportedGraph source) : OpNetwork(source.graph.name), source_(std::move(source)) {
    const EagerScope eager;
    set_autocast(false);
    infer_trainable(source_.graph);
    const std::set<std::string> needed = static_values(source_.graph);
    for (const Port& input : source_.graph.inputs) needs_values_ = needs_values_ || needed.contains(input.name);
    make_weights(needs_values_ ? ValueFlow(source_.graph).options() : needed);
    graph_ = source_.graph;
    if (source_.fuse != nullptr) source_.fuse(graph_);
    for (const Initializer& state : source_.states) states_.push_back(add_state(state.name, state.value));
    for (const Port& input : shown(graph_.inputs))
      require_declarable(input.name, inputs_.emplace_back(spec_of_port(input)));
    for (const Port& output : shown(graph_.outputs)) outputs_.push_back(spec_of_port(output));
    if (!needs_values_) find_shapes();
    LayerAccess::mark_built(*this, inputs_);
    ModelRuntime::of(*this).set_execution(false, {});
  }

  [[nodiscard]] ImportedGraph current() const {
    ImportedGraph copy = source_;
    for (Initializer& initializer : copy.graph.initializers) {
      if (weights_.contains(initializer.name)) initializer.value = weights_.at(initializer.name);
    }
    return copy;
  }

  [[nodiscard]] const std::vector<Port>& input_ports() const { return graph_.inputs; }

  std::string class_name() const override { return source_.format + " graph"; }
  Names input_names() const override { return transformed(shown(graph_.inputs), &Port::name); }
  bool needs_values() const override { return needs_values_; }

  bool is_stateful() const override { return !states_.empty(); }

  void reset_state() const override {
    for (std::size_t i = 0; i < states_.size(); ++i) states_[i].assign(source_.states[i].value);
  }

  void forget_segments() const override {
    const ForkGuard fork_guard;
    const std::lock_guard guard(segments_mutex_);
    segments_ = nullptr;
  }

  bool fixes_first_axis() const override {
    return !inputs_.empty() && graph_.inputs.front().shape && inputs_.front().rank() > 0 && fixed_batch() != open_dim;
  }

  bool is_batched() const override {
    std::call_once(batching_known_,
                   [&] { batched_ = shares_first_axis() && (fixed_batch() == 1 || keeps_samples_apart()); });
    return batched_;
  }

  std::vector<Row> rows() const override {
    std::vector<Row> rows;
    std::map<std::string, std::string> producers;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      rows.push_back({graph_.inputs[i].name, "Input", {inputs_[i].shape}});
      producers.emplace(rows.back().name, rows.back().name);
    }
    std::map<std::string, Variable> uncounted = weights_;
    for (const OpNode& node : graph_.nodes) {
      Row row{std::string(scope_name(node)), node.type};
      for (const std::string& name : node.reads()) {
        if (const auto weight = uncounted.extract(name)) row.weights.push_back(weight.mapped());
        if (const auto found = producers.find(name); found != producers.end()) row.producers.push_back(found->second);
      }
      if (row.producers.empty() && row.weights.empty() && !node.tensors.empty()) continue;  // A constant.
      if (const auto found = node_shapes_.find(&node); found != node_shapes_.end()) row.outputs = found->second;
      for (const std::string& name : node.outputs) producers.emplace(name, row.name);
      rows.push_back(std::move(row));
    }
    return rows;
  }

 private:
  using Observer = std::function<void(const OpNode&, const Values&)>;

  Names output_names() const override { return transformed(shown(graph_.outputs), &Port::name); }
  LayerHandle remake(detail::Internal /*only*/) const override { return make_imported_model(current()); }

  /// Without those of the states.
  [[nodiscard]] std::span<const Port> shown(std::span<const Port> ports) const {
    return ports.first(ports.size() - states_.size());
  }

  void make_weights(const std::set<std::string>& needed) {
    std::set<std::string> read;
    for (const OpNode& node : source_.graph.nodes) {
      for (const std::string& name : node.reads()) read.insert(name);
    }
    for (auto& [name, value, stated, padding_row, is_quantized] : source_.graph.initializers) {
      const bool trainable = stated.value_or(false);
      const bool is_number = value.size() == 1 && !trainable;
      const bool is_real = is_quantized || is_floating(value.dtype());
      if (!is_real || is_number || needed.contains(name) || !read.contains(name)) continue;
      WeightOptions options;
      if (padding_row && value.rank() == 2) {
        const Tensor is_padding = expand_dims(arange(value.dim(0)) == *padding_row, 1);
        options.constraint = [is_padding](const Tensor& table) { return where(is_padding, 0, table); };
      }
      const Variable weight(value, {.name = name, .trainable = trainable, .owner = this});
      weights_.emplace(name, add_weight(weight, options));
      value = {};
    }
  }

  /// Traces the graph for the shapes of its values.
  void find_shapes() {
    if (std::ranges::any_of(graph_.inputs, [](const Port& input) { return !input.shape; })) return;
    const bool concrete = std::ranges::all_of(inputs_, &Shape::is_concrete, &TensorSpec::shape);
    for (const TrialPair& pair : trial_pairs) {
      try {
        node_shapes_.clear();
        TensorSpecs outputs = trial(with_trial_sizes(inputs_, pair[0]));
        const TensorSpecs others = concrete ? outputs : trial(with_trial_sizes(inputs_, pair[1]));
        for (std::size_t i = 0; i < outputs.size(); ++i) open_differences(outputs[i].shape, others[i].shape);
        outputs_ = std::move(outputs);
        fitting_ = pair[0];
        return;
      } catch (const TraceError&) {
        needs_values_ = true;
        break;
      } catch (const Error&) {
        if (concrete) throw;  // Otherwise the trial's sizes may be to blame.
      }
    }
    node_shapes_.clear();
  }

  TensorSpecs trial(const TensorSpecs& inputs) {
    const Observer note_shapes = [&](const OpNode& node, const Values& outputs) {
      Shapes shapes;
      for (const Value& output : outputs) {
        if (output.defined() && !output.is_sequence()) shapes.push_back(output.shape());
      }
      Shapes& noted = node_shapes_.try_emplace(&node, shapes).first->second;
      for (std::size_t i = 0; i < std::min(noted.size(), shapes.size()); ++i) open_differences(noted[i], shapes[i]);
    };
    return specs_of_tensors(trace_shapes([&](TensorSpan x) { return run_graph(x, note_shapes); }, inputs));
  }

  Tensors run_graph(TensorSpan inputs, const Observer& observer = {}) const {
    Values arguments;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Shape& wanted = inputs_[i].shape;
      const auto fits = [](std::int64_t size, std::int64_t want) { return want == open_dim || size == want; };
      if (graph_.inputs[i].shape && !std::ranges::equal(inputs[i].shape(), wanted, fits)) {
        throw ShapeError("the input '{}' must have the shape {}, got {}", graph_.inputs[i].name, wanted,
                         inputs[i].shape());
      }
      arguments.emplace_back(cast(inputs[i], inputs_[i].dtype));
    }
    for (const Variable& state : states_) arguments.emplace_back(state.value());
    Tensors results = transformed(run_nodes(arguments, observer), &Value::tensor);
    const std::size_t count = results.size() - states_.size();
    for (std::size_t i = 0; i < states_.size(); ++i) {
      if (results[count + i].spec() == states_[i].spec()) continue;
      throw ShapeError("the variable '{}' is {}, and cannot become {}", source_.states[i].name, states_[i].spec(),
                       results[count + i].spec());
    }
    for (std::size_t i = 0; i < states_.size(); ++i) states_[i].assign(results[count + i]);
    results.resize(count);
    return results;
  }

  Values run_nodes(const Values& arguments, const Observer& observer) const {
    if (runs_in_segments()) return (*segments())(arguments);
    Scope scope;
    scope.observer = observer;
    for (const auto& [name, weight] : weights_) scope.bind(name, weight.value());
    return scope.run(graph_, arguments);
  }

  /// A tape or a trace must see each op.
  [[nodiscard]] bool runs_in_segments() const {
    return needs_values_ && modes().tape == nullptr && modes().tracer == nullptr &&
           !ModelRuntime::of(*this).run_eagerly();
  }

  [[nodiscard]] std::shared_ptr<const SegmentedRun> segments() const {
    const ForkGuard fork_guard;
    const std::lock_guard guard(segments_mutex_);
    if (segments_ == nullptr)
      segments_ = std::make_shared<const SegmentedRun>(graph_, weights_, ModelRuntime::of(*this).passes());
    return segments_;
  }

  /// Runs the graph on each `size` samples in turn.
  Tensors run_in_pieces(TensorSpan inputs, std::int64_t size) const {
    std::vector<Tensors> results(outputs_.size());
    for (std::int64_t first = 0; first < inputs.front().dim(0); first += size) {
      const auto piece_of = [&](const Tensor& input) { return slice(input, 0, {first, first + size}); };
      const Tensors outputs = run_graph(transformed(inputs, piece_of));
      for (std::size_t i = 0; i < outputs.size(); ++i) results[i].push_back(outputs[i]);
    }
    return transformed(results, [](const Tensors& parts) { return concatenate(parts); });
  }

  Tensors call_all(TensorSpan inputs, const CallContext& /*context*/) const override {
    if (inputs.size() != inputs_.size()) {
      throw ValueError("expected {} inputs ({}), got {}", inputs_.size(), fmt::join(input_names(), ", "),
                       inputs.size());
    }
    keep_sizes_open();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (graph_.inputs[i].shape) pin_declared_sizes(inputs[i].shape(), inputs_[i].shape);
    }
    // A file may fix its batch size, most often at 1. If its samples stay apart, it serves any multiple of that.
    const std::int64_t batch = shares_first_axis() ? fixed_batch() : 0;
    const auto is_multiple = [&](const Tensor& x) {
      return x.rank() > 1 && x.dim(0) > batch && x.dim(0) % batch == 0 && x.dim(0) == inputs.front().dim(0);
    };
    const bool in_pieces = batch > 0 && std::ranges::all_of(inputs, is_multiple) && is_batched();
    return in_pieces ? run_in_pieces(inputs, batch) : run_graph(inputs);
  }

  TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override {
    if (inputs == inputs_) return outputs_;
    const bool open_batch =
        shares_first_axis() && !std::ranges::all_of(inputs, &Shape::is_concrete, &TensorSpec::shape);
    if (!needs_values_ && !(open_batch && fixed_batch() > 0)) return Network::infer_outputs(inputs, options);
    TensorSpecs outputs = outputs_;
    for (TensorSpec& output : outputs) {
      if (shares_first_axis() && !inputs.empty() && inputs.front().rank() > 0)
        output.shape[0] = inputs.front().shape[0];
    }
    return outputs;
  }

  [[nodiscard]] std::int64_t fixed_batch() const { return inputs_.front().shape[0]; }

  [[nodiscard]] bool shares_first_axis() const {
    if (inputs_.empty() || inputs_.front().rank() == 0) return false;
    const auto shares = [&](const TensorSpec& spec) { return spec.rank() > 0 && spec.shape[0] == fixed_batch(); };
    return std::ranges::all_of(inputs_, shares) && std::ranges::all_of(outputs_, shares);
  }

  /// The first axis may as well be time, and a file does not say.
  [[nodiscard]] bool keeps_samples_apart() const {
    return fitting_ && first_axis_of([&](TensorSpan x) { return run_graph(x); }, with_trial_sizes(inputs_, *fitting_),
                                     fixed_batch() == open_dim ? many_samples : fixed_batch()) == FirstAxis::apart;
  }

  ImportedGraph source_;  ///< Without the values of the weights.
  OpGraph graph_;         ///< What runs.
  std::map<std::string, Variable> weights_;
  Variables states_;
  TensorSpecs inputs_;
  TensorSpecs outputs_;
  std::map<const OpNode*, Shapes> node_shapes_;
  std::optional<TrialSizes> fitting_;
  bool needs_values_ = false;
  mutable std::mutex segments_mutex_;
  mutable std::shared_ptr<const SegmentedRun> segments_;
  mutable std::once_flag batching_known_;
  mutable bool batched_ = false;
};

}  // namespace

Model make_imported_model(ImportedGraph source) { return Model(std::make_shared<ImportedNetwork>(std::move(source))); }

bool is_imported(const Model& model) { return dynamic_cast<const ImportedNetwork*>(&*model) != nullptr; }

std::optional<ImportedGraph> imported_graph_of(const Model& model) {
  const auto* network = dynamic_cast<const ImportedNetwork*>(&*model);
  if (network == nullptr) return std::nullopt;
  const EagerScope eager;
  return network->current();
}

}  // namespace tinyml::detail::op_graph

std::vector<std::vector<std::string>> tinyml::detail::stated_axis_names(const Model& model) {
  const auto* network = dynamic_cast<const op_graph::ImportedNetwork*>(&*model);
  std::vector<op_graph::Names> names;
  for (const TensorSpec& input : model.input_specs()) {
    names.push_back(network != nullptr ? network->input_ports()[names.size()].size_names : op_graph::Names());
    names.back().resize(static_cast<std::size_t>(input.rank()));
  }
  return names;
}
