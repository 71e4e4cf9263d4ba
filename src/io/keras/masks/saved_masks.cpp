#include "io/keras/masks/saved_masks.hpp"

#include "io/keras/masks/mask_flow.hpp"
#include "layers/base/layer_state.hpp"
#include "tinyml/layers/multi_head_attention.hpp"
#include "tinyml/layers/wrappers.hpp"
#include "train/metric_masks.hpp"

namespace tinyml::detail::keras {
namespace {

using DialectCodec = OptionCodec<MaskDialect>;

/// Whether it stands for the mask of one input, rather than holding several.
bool is_one_mask(const Config& value) { return is_reference(value) || !(value.is_list() || value.is_object()); }

void forget_mask_rules(Config& entry) {
  if (Config* extras = entry.find(extras_key); extras != nullptr && extras->find("config") != nullptr)
    mutable_at(*extras, "config").erase("mask_rules");
}

void warn_of_metrics(const Model& model, const Dialect& dialect, const Warn& warn) {
  const bool keras3 = dialect.major >= 3;
  if (!model.compiled() || (mask_dialect_of(*model) == MaskDialect::keras3) == keras3) return;
  const CompileOptions& options = model.compile_options();
  std::vector<Metrics> lists{options.metrics, options.weighted_metrics};
  lists.insert(lists.end(), options.output_metrics.begin(), options.output_metrics.end());
  lists.insert(lists.end(), options.output_weighted_metrics.begin(), options.output_weighted_metrics.end());
  for (const Metrics& metrics : lists) {
    for (const MetricHandle& metric : metrics) {
      if (!counts_masked_steps_in_keras3(*metric)) continue;
      warn(fmt::format("Keras {} {} masked steps in the metric '{}'", dialect.major,
                       keras3 ? "counts" : "does not count", metric->name()));
    }
  }
}

}  // namespace

MaskDialect saved_mask_dialect(const Config& model, const Dialect& dialect) {
  if (const Config& named = extra_of(model, "usual_mask_dialect"); !named.is_null()) return DialectCodec::read(named);
  return dialect.by_tinyml ? MaskDialect::own : dialect.tool_masks();
}

void read_mask_dialect(const Config& entry, const LayerHandle& layer, MaskDialect usual) {
  const Config& named = extra_of(entry, "mask_dialect");
  const MaskDialect dialect = named.is_null() ? usual : DialectCodec::read(named);
  LayerAccess::state(*layer).mask_dialect = dialect;
  // Its layers are copies of the one that the file describes.
  if (!layer.is<layers::Bidirectional>()) return;
  for (const Sublayer& inner : layer->sublayers()) LayerAccess::state(*inner.layer).mask_dialect = dialect;
}

Config with_plain_masks(Config node, const LayerHandle& layer, const Dialect& file) {
  const MaskDialect dialect = file.tool_masks();
  Config& kwargs = mutable_at(node, "kwargs");
  std::vector<Config>& args = mutable_at(node, "args").as_list();
  if (args.size() == 2 && is_among(layer->class_name(), "AdditiveAttention Attention GlobalAveragePooling1D Softmax")) {
    kwargs.set("mask", args.back());
    args.pop_back();
  }
  // Keras 3 records this one, and then takes the query's own mask instead.
  if (mask_dialect_of(*layer) == MaskDialect::keras3 && layer.is<layers::MultiHeadAttention>())
    kwargs.erase("query_mask");
  if (kwargs.find("mask") == nullptr) return node;
  const Config saved = take_key(kwargs, "mask");
  // Keras 2 takes a null for "no mask", and Keras 3 for "the input's".
  if (saved.is_null() && dialect != MaskDialect::keras2) return node;

  const std::vector<Config> flat = found_in(saved, is_one_mask);
  std::vector<Config> masks;
  std::vector<Config> inputs;
  for (std::size_t i = 0; i < flat.size(); ++i) {
    if (flat[i].is_null()) continue;
    if (!is_reference(flat[i])) throw ValueError("a mask that is a constant is not supported");
    masks.push_back(flat[i]);
    inputs.emplace_back(i);
  }
  if (!masks.empty()) kwargs.set("mask", masks);
  const bool changes_nothing = masks.empty() && layer.is<Model>() && dialect != MaskDialect::keras2;
  if (masks.size() < flat.size() && !changes_nothing) kwargs.set(mask_inputs_key, inputs);
  return node;
}

MaskWriter::MaskWriter(const Model& model, const Dialect& dialect, Problems& problems, const Warn& warn)
    : model_(&*model),
      dialect_(dialect),
      plan_(plan_masks(model, dialect, problems)),
      usual_(plan_.graphs.empty() ? mask_dialect_of(*model) : dialect.tool_masks()) {
  if (plan_.masks_outputs && !dialect.tfjs) warn_of_metrics(model, dialect, warn);
  for (const std::string& name : plan_.trained_otherwise) {
    warn(fmt::format("in training, Keras {} {} the scores of a query that sees no key a gradient, in layer '{}'",
                     dialect.major, dialect.major < 3 ? "gives" : "does not give", name));
  }
}

const Topology& MaskWriter::graph_of(const Model& model) const {
  return changes(model) ? plan_.graphs.at(&*model) : model.topology();
}

void MaskWriter::describe_rules(Config& entry, const LayerHandle& layer) const {
  const bool outermost = &*layer == model_;
  const MaskDialect own = mask_dialect_of(*layer);
  if (outermost && (usual_ != MaskDialect::own || dialect_.tfjs))
    set_extra(entry, "usual_mask_dialect", DialectCodec::write(usual_));
  // The nodes that a plan adds are made for the tool's rules. The dialect of the outermost model says only how its
  // metrics count, and that of attention only how it trains.
  const bool has_heads = layer.is<layers::MultiHeadAttention>();
  if (!plan_.graphs.empty() && !outermost && !has_heads) return forget_mask_rules(entry);
  if (own != usual_) set_extra(entry, "mask_dialect", DialectCodec::write(own));
  if (!plan_.has_masks || !has_heads || !plan_.graphs.empty()) return;
  const bool consumes = layer.as<layers::MultiHeadAttention>()->options().consumes_masks;
  if (consumes != (dialect_.major >= 3)) set_extra_option(entry, "consumes_masks", consumes);
}

void MaskWriter::describe_argument(Config& kwargs, const Topology::Node& node) const {
  const bool is_model = node.layer.is<Model>();
  std::vector<Config> masks(node.inputs.size());
  if (const Config listed = take_key(kwargs, mask_inputs_key); !listed.is_null()) {
    const std::vector<Config> given = references_in(value_of(kwargs, "mask"));
    for (std::size_t i = 0; i < given.size(); ++i)
      masks.at(static_cast<std::size_t>(listed.as_list().at(i).as_integer())) = given[i];
    kwargs.set("mask", masks.size() == 1 || is_recurrent(*node.layer) ? masks.front() : Config(masks));
  }
  // When Keras 3 loads a call that names no mask, it wires one in by other rules than those by which masks travel. For
  // a model it does so even in place of a null, but not of a list.
  if (dialect_.major >= 3 && plan_.has_masks && value_of(kwargs, "mask").is_null() &&
      takes_mask_argument(node.layer, MaskDialect::keras3) && !is_foreign_layer(node.layer))
    kwargs.set("mask", is_model ? Config(masks) : Config());
}

}  // namespace tinyml::detail::keras
