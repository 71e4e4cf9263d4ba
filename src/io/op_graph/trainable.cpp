#include "io/op_graph/trainable.hpp"

#include <algorithm>
#include <unordered_set>

#include "io/op_graph/node_call.hpp"
#include "support/ascii.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::op_graph {
namespace {

// The types of nodes, in ONNX, TensorFlow and TensorFlow Lite.
constexpr std::string_view rearrangements =
    "BroadcastTo Cast Expand ExpandDims Flatten Identity Reshape Slice Split Squeeze StridedSlice Tile Transpose "
    "Unsqueeze DEQUANTIZE RESHAPE TRANSPOSE";
constexpr std::string_view comparisons =
    "Equal Greater GreaterEqual GreaterOrEqual Less LessEqual LessOrEqual NotEqual "
    "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL";
constexpr std::string_view products =
    "BatchMatMul BatchMatMulV2 Conv Conv2D Conv2DBackpropInput Conv3D ConvTranspose DepthwiseConv2dNative Einsum "
    "FusedDepthwiseConv2dNative GRU Gemm LSTM MatMul RNN _FusedConv2D _FusedMatMul "
    "com.microsoft.Attention com.microsoft.FusedConv com.microsoft.FusedGemm com.microsoft.FusedMatMul "
    "BATCH_MATMUL CONV_2D CONV_3D CONV_3D_TRANSPOSE Convolution2DTransposeBias DEPTHWISE_CONV_2D FULLY_CONNECTED "
    "TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN";
constexpr std::string_view lookups = "Gather GatherV2 EMBEDDING_LOOKUP GATHER";
constexpr std::string_view other_layers =
    "BatchNormalization BiasAdd FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 GroupNormalization "
    "InstanceNormalization LayerNormalization PRELU PRelu Prelu RMSNormalization SimplifiedLayerNormalization "
    "com.microsoft.BiasGelu com.microsoft.EmbedLayerNormalization com.microsoft.FastGelu "
    "com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization";

// The words of names.
constexpr std::string_view buffer_words =
    "adj adjacency anchor anchors buf buffer cached eps epsilon fixed freq freqs frozen grid lifted mask masks mean "
    "means moving running std stddev stdev stds stride strides var variance window";
constexpr std::string_view parameter_words =
    "alpha beta bias biases gain gamma learnable learned param parameter temperature token tokens w weight weights";
constexpr std::string_view literal_words = "const constant x y";

/// The words of the last part of a name, in lower case: "a.b/RunningMean_2:0" has "running" and "mean".
Names words_of_name(std::string_view name) {
  name = name.substr(name.find_last_of("./") + 1);
  Names words(1);
  for (const char c : name) {
    if (!is_lower(c) && words.back().size() > (is_upper(c) ? 1U : 0U)) words.emplace_back();
    if (is_letter(c)) words.back() += to_lower(c);
  }
  std::erase(words, "");
  return words;
}

/// Whether its values differ, but neither a random start nor training can have made them: they are short decimals, as
/// in a mask, a stencil or a list of statistics, or each row is made of sines and their cosines.
bool is_written_out(const Tensor& x) {
  constexpr std::int64_t sample_size = 1024;  // Enough to pass over a large kernel quickly.
  const auto are_short_decimals = [](const Tensor& some) {
    const Tensor scaled = cast(some, DType::float64) * 1e4;
    return all(isinf(scaled) || abs(scaled - round(scaled)) <= 1e-7 * abs(scaled)).item<bool>();
  };
  if (x.size() < 2) return false;
  const Tensor sample = slice(flatten(x), 0, {0, sample_size});
  if (are_short_decimals(sample) && !is_uniform(x) && are_short_decimals(x)) return true;
  if (x.size() == x.dim(-1) || max(abs(sample)).item<double>() > 1) return false;
  const auto have_half_power = [](const Tensor& rows) {
    return all(abs(mean(square(rows), -1) - 0.5) < 1e-4).item<bool>();
  };
  const Tensor rows = reshape(x, {-1, x.dim(-1)});
  return have_half_power(rows[0]) && have_half_power(rows);
}

class TrainableGuess {
 public:
  explicit TrainableGuess(OpGraph& graph) : wiring_(graph) {
    for (const Port& input : graph.inputs) from_input_.insert(input.name);
    for (const OpNode& node : graph.nodes) {
      if (std::ranges::any_of(node.inputs, [&](const std::string& name) { return from_input_.contains(name); }))
        from_input_.insert(node.outputs.begin(), node.outputs.end());
      const auto is_after_layer = [&](const std::string& name) { return after_layer_.contains(name); };
      if (is_of_type(&node, products) || !node.graphs.empty() || std::ranges::any_of(node.inputs, is_after_layer))
        after_layer_.insert(node.outputs.begin(), node.outputs.end());
    }
  }

  [[nodiscard]] bool operator()(const Initializer& initializer, bool is_attribute) const {
    const Tensor& x = initializer.value;
    const std::vector<Reading> uses = differentiable_uses(initializer.name);
    if (uses.empty() || x.size() == 0 || (x.rank() == 0 && !is_attribute)) return false;
    const Names words = words_of_name(initializer.name);
    const auto is_named = [&](std::string_view list) {
      return std::ranges::any_of(words, [&](const std::string& word) { return is_listed(word, list); });
    };
    // The last word counts most, as in "mask_head_weight". But a stencil is a kernel too, and an attention mask a bias.
    if (!words.empty() && is_listed(words.back(), "kernel weight bias") && !is_named("fixed frozen"))
      return words.back() == "weight" || (words.back() == "bias" && is_per_channel(x)) || !is_written_out(x);
    if (std::ranges::any_of(uses, [&](const Reading& use) { return is_surely_learned(use); })) return true;
    const bool ends_as_parameter = !words.empty() && is_listed(words.back(), "token tokens param parameter");
    if ((ends_as_parameter || is_named("log learnable learned")) && !is_named("fixed frozen")) return true;
    if (is_named(buffer_words)) return false;
    if (is_named(parameter_words)) return true;
    const auto is_initial_state = [](const Reading& use) {
      return is_of_type(use.node, "GRU LSTM RNN") && (use.input == 5 || use.input == 6);
    };
    if (std::ranges::all_of(uses, is_initial_state)) return is_attribute;
    // A kernel that is filled with one number takes a mean.
    if (x.rank() > 1 && x.size() > 1 && is_of_type(uses.front().node, products) && is_uniform(x) && any(x).item<bool>())
      return false;
    const bool in_layer = std::ranges::any_of(uses, [&](const Reading& use) { return is_of_layer(use, x); });
    if (is_written_out(x)) return in_layer && is_named("b");
    if (in_layer) return true;

    const auto is_standardizing = [&](const Reading& use) {
      return use.input == 1 && is_of_type(use.node, "Div RealDiv Sub");
    };
    const auto is_on_raw_input = [&](const Reading& use) {
      return !after_layer_.empty() && is_of_type(use.node, "Add AddV2 Mul") &&
             from_input_.contains(use.node->outputs.at(0)) && !after_layer_.contains(use.node->outputs.at(0));
    };
    if (is_named(literal_words) || max(abs(x)).item<double>() >= 1e4) return false;
    if (x.size() == 1) return is_attribute;
    if (!is_per_channel(x)) return true;
    return !std::ranges::all_of(uses, is_standardizing) &&
           (is_uniform(x) || !std::ranges::all_of(uses, is_on_raw_input));
  }

 private:
  static bool is_per_channel(const Tensor& x) { return x.rank() > 0 && std::ranges::max(x.shape()) == x.size(); }

  /// Where its elements end up, after any nodes that only rearrange them.
  [[nodiscard]] std::vector<Reading> differentiable_uses(const std::string& name) const {
    constexpr std::size_t most_followed = 64;  // So that the time stays linear in the size of the graph.
    std::vector<Reading> uses;
    Names values{name};
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (const Reading& reading : wiring_.readings(values[i])) {
        if (reading.node->rule->role(reading.input) != Role::data || is_of_type(reading.node, comparisons)) continue;
        if (is_of_type(reading.node, rearrangements) && values.size() < most_followed) {
          values.insert(values.end(), reading.node->outputs.begin(), reading.node->outputs.end());
        } else {
          uses.push_back(reading);
        }
      }
    }
    return uses;
  }

  /// Whether it is a recurrence's weight, or the kernel of a product that a named bias follows, whatever its values.
  [[nodiscard]] bool is_surely_learned(const Reading& use) const {
    if (is_of_type(use.node, "GRU LSTM RNN")) return use.input >= 1 && use.input <= 3;
    if (!is_of_type(use.node, "MatMul") || use.input != 1) return false;
    return std::ranges::any_of(wiring_.readings(use.node->outputs.at(0)), [](const Reading& sum) {
      return is_of_type(sum.node, "Add") && sum.node->inputs.size() == 2 &&
             sum.node->inputs[1 - sum.input].ends_with("bias");
    });
  }

  /// Whether it is where a built-in layer has its kernel, table, scale or bias.
  [[nodiscard]] bool is_of_layer(const Reading& use, const Tensor& x) const {
    if (is_of_type(use.node, "Add AddV2"))
      return is_per_channel(x) && is_of_type(wiring_.beside(use), "BatchMatMulV2 Conv Conv2D Einsum MatMul");
    return is_of_type(use.node, products) || is_of_type(use.node, lookups) || is_of_type(use.node, other_layers);
  }

  Wiring wiring_;
  std::unordered_set<std::string> from_input_;   ///< The values that an input has gone into.
  std::unordered_set<std::string> after_layer_;  ///< The values that a product has gone into.
};

/// An exporter keeps one copy of equal tensors. Where a scale and a running variance share theirs, the variance gets
/// its own.
void part_fixed_readings(OpGraph& graph) {
  const Wiring wiring(graph);
  std::vector<Initializer> copies;
  for (const Initializer& initializer : graph.initializers) {
    const auto is_fixed = [](const Reading& each) { return each.node->rule->role(each.input) == Role::fixed; };
    const std::vector<Reading>& readings = wiring.readings(initializer.name);
    if (initializer.trainable || !is_floating(initializer.value.dtype()) || initializer.value.rank() == 0 ||
        std::ranges::none_of(readings, is_fixed) || std::ranges::all_of(readings, is_fixed) ||
        !is_uniform(initializer.value))
      continue;
    copies.push_back({initializer.name + "/fixed", initializer.value, false});
    for (const Reading& reading : readings) {
      if (is_fixed(reading)) reading.node->inputs[reading.input] = copies.back().name;
    }
  }
  graph.initializers.insert(graph.initializers.end(), copies.begin(), copies.end());
  if (!copies.empty()) link(graph);
}

}  // namespace

void Wiring::add(OpGraph& graph) {
  for (OpNode& node : graph.nodes) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.inputs[i].empty()) readings_[node.inputs[i]].push_back({&node, i});
    }
    for (const auto& [name, inner] : node.graphs) add(*inner);
    for (const std::string& output : node.outputs) producers_.emplace(output, &node);
  }
}

const std::vector<Reading>& Wiring::readings(const std::string& value) const {
  static const std::vector<Reading> none;
  const auto found = readings_.find(value);
  return found == readings_.end() ? none : found->second;
}

const OpNode* Wiring::beside(const Reading& reading) const {
  if (reading.node->inputs.size() != 2) return nullptr;
  const auto found = producers_.find(reading.node->inputs[1 - reading.input]);
  return found == producers_.end() ? nullptr : found->second;
}

bool is_of_type(const OpNode* node, std::string_view types) { return node != nullptr && is_listed(node->type, types); }

bool is_product(const OpNode& node) { return is_of_type(&node, products); }

bool is_uniform(const Tensor& x) {
  if (x.size() == 0) return true;
  const Tensor flat = flatten(x);
  return flat[0].item<double>() == flat[-1].item<double>() && all(flat == flat[0]).item<bool>();
}

void infer_trainable(OpGraph& graph, bool (*is_attribute)(std::string_view name)) {
  const auto is_open = [](const Initializer& each) { return !each.trainable && is_floating(each.value.dtype()); };
  if (std::ranges::none_of(graph.initializers, is_open)) return;
  part_fixed_readings(graph);
  const TrainableGuess guess(graph);
  for (Initializer& each : graph.initializers) {
    if (is_open(each)) each.trainable = guess(each, is_attribute != nullptr && is_attribute(each.name));
  }
}

}  // namespace tinyml::detail::op_graph
