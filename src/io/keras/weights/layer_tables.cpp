#include "io/keras/weights/layer_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "layers/features/quantile_summary.hpp"
#include "support/load_budget.hpp"
#include "tinyml/layers/categorical.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail::keras {
namespace {

using layers::Discretization, layers::IntegerLookup;

bool learns_boundaries(const LayerHandle& layer) {
  return layer.is<Discretization>() && layer.as<Discretization>()->options().num_bins.has_value();
}

bool has_idf_weights(const LayerHandle& layer) {
  return layer.is<IntegerLookup>() && layer.as<IntegerLookup>()->idf_weights().defined();
}

Tensor saved_idf_weights(const LayerHandle& layer) {
  return cast(layer.as<IntegerLookup>()->idf_weights(), layer->dtype());
}

bool is_table_layer(const LayerHandle& layer) { return layer.is<Discretization>() || layer.is<IntegerLookup>(); }

bool is_summary(const std::string& dataset) { return dataset.ends_with("/summary:0"); }

/// Each once.
std::vector<LayerHandle> layers_within(const LayerTree& tree, bool (*wanted)(const LayerHandle&)) {
  std::vector<LayerHandle> found;
  std::set<const Layer*> seen;
  for_each_layer(tree, [&](const LayerTree& node) {
    if (wanted(node.layer) && seen.insert(&*node.layer).second) found.push_back(node.layer);
  });
  return found;
}

std::vector<std::string> listed_datasets(const SavedFile& file) {
  std::vector<std::string> datasets;
  for (const std::string& layer : read_name_list(file.weights, file.weights_root, "layer_names")) {
    const std::string group = joined(file.weights_root, layer);
    for (const std::string& name : read_name_list(file.weights, group, "weight_names"))
      datasets.push_back(joined(group, name));
  }
  return datasets;
}

/// As "layers/integer_lookup_2/vars" is.
bool is_table_path(std::string_view path) {
  path = path.substr(0, path.rfind('/'));
  path = path.substr(0, path.find_last_not_of("_0123456789") + 1);
  return path.ends_with("/integer_lookup") || path.ends_with("/discretization");
}

std::string asset_of(const std::string& group) {
  return fmt::format("assets/{}/vocabulary.txt", group.substr(0, group.rfind('/')));
}

/// One on each line.
std::vector<std::int64_t> parse_tokens(std::string_view text) {
  std::vector<std::int64_t> tokens;
  while (text.find_first_not_of("\r\n") != std::string_view::npos) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    LoadBudget::spend(sizeof(std::int64_t) * 8);  // Its copies in the layer's tables and options.
    const std::from_chars_result read = std::from_chars(line.data(), line.data() + line.size(), tokens.emplace_back());
    if (read.ec != std::errc() || read.ptr != line.data() + line.size())
      throw FileError("line {} is no integer of 64 bits", tokens.size());
  }
  return tokens;
}

class TableFinder {
 public:
  explicit TableFinder(const SavedFile& file) : file_(file) {}

  void find_in_group(const LayerHandle& layer, const std::string& path, const std::string& usual_path) {
    if (learns_boundaries(layer) && file_.weights.contains(joined(path, "0"))) take_summary(layer, joined(path, "0"));
    if (!layer.is<IntegerLookup>()) return;
    std::string asset = asset_of(usual_path);
    if (!file_.vocabularies.contains(asset)) asset = asset_of(path);
    const std::string weights = joined(path, "idf_weights");
    take_vocabulary(layer.as<IntegerLookup>(), asset, file_.weights.contains(weights) ? weights : "");
  }

  /// Keras 2 lists them among the weights, under names of their own.
  void find_listed(const LayerTree& model, const std::vector<std::string>& datasets) {
    const std::vector<LayerHandle> learners = layers_within(model, learns_boundaries);
    const std::vector<LayerHandle> weighers = layers_within(model, has_idf_weights);
    std::vector<std::string> summaries;
    std::vector<std::string> idf_weights;
    for (const std::string& dataset : datasets) {
      if (is_summary(dataset)) summaries.push_back(dataset);
      // Any variable without a name has this one.
      if (dataset.find("/Variable:") == std::string::npos) continue;
      const auto fits = [&](const LayerHandle& each) {
        return file_.weights.shape(dataset) == each.as<IntegerLookup>()->idf_weights().shape();
      };
      if (std::ranges::any_of(weighers, fits)) idf_weights.push_back(dataset);
    }
    // Otherwise they count as weights, and the file does not fit the model.
    for (std::size_t i = 0; summaries.size() == learners.size() && i < learners.size(); ++i)
      take_summary(learners[i], summaries[i]);
    for (std::size_t i = 0; idf_weights.size() == weighers.size() && i < weighers.size(); ++i)
      take_vocabulary(weighers[i].as<IntegerLookup>(), "", idf_weights[i]);
  }

  SavedTables take() { return std::move(tables_); }

 private:
  /// A copy of the layer shows whether it takes the change, before anything has changed.
  template <typename Change>
  void place(const LayerHandle& layer, const std::string& entry, Change change) {
    const LayerHandle copy = layer.clone();
    try {
      change(copy);
    } catch (const Error& error) {
      tables_.misfits.emplace_back(layer->name(), fmt::format("entry '{}': {}", entry, error.message()));
      return;
    }
    tables_.placement.push_back({.set_table = [layer, change = std::move(change)] { change(layer); }});
  }

  /// Keras 2 saves what `adapt` has gathered, and not the boundaries.
  void take_summary(const LayerHandle& layer, const std::string& dataset) {
    tables_.datasets.insert(dataset);
    const Shape shape = file_.weights.shape(dataset);
    if (shape.rank() != 2 || shape[0] != 2)
      throw FileError("entry '{}' has shape {}, but layer '{}' needs [2, points]", dataset, shape, layer->name());
    if (shape[1] == 0) return;
    const std::vector<float> rows = file_.weights.read(dataset, DType::float32).to_vector<float>();
    QuantileSummary summary;
    for (std::size_t i = 0; i < rows.size() / 2; ++i) summary.points.push_back({rows[i], rows[rows.size() / 2 + i]});
    const std::int64_t bins = layer.as<Discretization>()->options().num_bins.value_or(1);
    place(layer, dataset, [boundaries = summary.boundaries(bins)](const LayerHandle& target) {
      target.as<Discretization>()->set_bin_boundaries(boundaries);
    });
  }

  void take_vocabulary(const IntegerLookup& layer, const std::string& asset, const std::string& dataset) {
    if (!dataset.empty()) tables_.datasets.insert(dataset);
    const auto text = file_.vocabularies.find(asset);
    const bool has_asset = text != file_.vocabularies.end();
    if (!has_asset && (dataset.empty() || !has_idf_weights(layer))) return;
    std::vector<std::int64_t> tokens =
        has_asset ? within(fmt::format("entry '{}'", asset), [&] { return parse_tokens(text->second); })
                  : layer->get_vocabulary();
    // A layer that was saved before `adapt` has only its special tokens.
    if (std::ssize(tokens) <= layer->vocabulary_size() - std::ssize(layer->get_vocabulary(false))) return;
    std::vector<double> weights;
    if (!dataset.empty()) weights = file_.weights.read(dataset, DType::float64).to_vector<double>();
    if (layer->options().pad_to_max_tokens && weights.size() > tokens.size()) weights.resize(tokens.size());
    place(layer, has_asset ? asset : dataset,
          [tokens = std::move(tokens), weights = std::move(weights)](const LayerHandle& target) {
            target.as<IntegerLookup>()->set_vocabulary(tokens, weights);
          });
  }

  const SavedFile& file_;
  SavedTables tables_;
};

}  // namespace

SavedTables find_saved_tables(const SavedFile& file, const LayerTree& model,
                              FunctionRef<std::string(const std::string&)> path_in_file) {
  TableFinder finder(file);
  if (!file.by_class) {
    if (file.dialect.major < 3 && !layers_within(model, is_table_layer).empty())
      finder.find_listed(model, listed_datasets(file));
    return finder.take();
  }
  for (const WeightGroup& group : groups_by_class(model, file.dialect)) {
    if (is_table_layer(group.layer)) finder.find_in_group(group.layer, path_in_file(group.path), group.path);
  }
  return finder.take();
}

void mark_tables(const SavedFile& file, std::vector<SavedGroup>& saved, std::vector<WeightGroup>& groups) {
  if (!file.by_class) {
    if (file.dialect.major >= 3) return;
    const bool has_summaries = std::ranges::any_of(listed_datasets(file), is_summary);
    for (WeightGroup& group : groups) {
      const LayerTree tree = tree_of(group.layer);
      group.has_table = !layers_within(tree, has_idf_weights).empty() ||
                        (has_summaries && !layers_within(tree, learns_boundaries).empty());
    }
    return;
  }
  const auto holds_table = [&](const SavedGroup& group) {
    return file.vocabularies.contains(asset_of(group.path)) ||
           file.weights.contains(joined(group.path, "idf_weights")) ||
           (is_table_path(group.path) && !group.datasets.empty());
  };
  if (std::ranges::none_of(saved, holds_table)) return;
  // Those that the file has no table for count too, since layers without names are paired in order.
  for (SavedGroup& group : saved) group.has_table = holds_table(group) || is_table_path(group.path);
  for (WeightGroup& group : groups) group.has_table = is_table_layer(group.layer);
}

SavedTables find_tables_in(const SavedFile& file, const SavedGroup& saved, const LayerHandle& layer) {
  TableFinder finder(file);
  file.by_class ? finder.find_in_group(layer, saved.path, saved.path)
                : finder.find_listed(tree_of(layer), saved.datasets);
  return finder.take();
}

std::vector<ZipEntry> move_vocabularies_to_assets(Config& entry, const LayerTree& model) {
  std::vector<ZipEntry> assets;
  std::set<std::string> moved;
  for (const WeightGroup& group : groups_by_class(model, {3})) {
    if (!group.layer.is<IntegerLookup>()) continue;
    const IntegerLookup lookup = group.layer.as<IntegerLookup>();
    // Once there are assets, Keras needs one with tokens for each layer that has none in its config.
    if (lookup->options().vocabulary.empty()) return {};
    assets.push_back({asset_of(group.path), fmt::format("{}", fmt::join(lookup->get_vocabulary(), "\n"))});
    // Keras cannot read padded weights with an asset.
    const bool padded = has_idf_weights(lookup) && lookup->options().pad_to_max_tokens;
    if (!padded && !lookup->get_vocabulary(false).empty()) moved.insert(lookup->name());
  }
  if (moved.empty()) return assets;
  entry = rewritten(entry, [&](Config& value) {
    if (text_of(value, "class_name") != "IntegerLookup" || text_of(value, "module") != "keras.layers") return false;
    Config& config = mutable_at(value, "config");
    if (moved.contains(text_of(config, "name"))) config.set("vocabulary", {}).set("idf_weights", {});
    return true;
  });
  return assets;
}

void add_tables_by_class(Hdf5Contents& contents, const WeightGroup& group) {
  if (has_idf_weights(group.layer))
    contents.datasets.emplace_back(joined(group.path, "idf_weights"), saved_idf_weights(group.layer));
}

void add_tables_by_name(WeightGroup& group) {
  // Each has its layer's place among the weights that are not trainable.
  std::ptrdiff_t next = std::ranges::count_if(group.weights, &Variable::trainable);
  std::set<const Layer*> seen;
  for_each_layer(tree_of(group.layer), [&](const LayerTree& node) {
    if (!seen.insert(&*node.layer).second) return;
    for (const Variable& weight : node.layer->own_weights()) {
      if (weight.trainable()) continue;
      next = std::max(next, std::ranges::find(group.weights, weight.id(), &Variable::id) - group.weights.begin() + 1);
    }
    if (has_idf_weights(node.layer))
      group.weights.insert(group.weights.begin() + next++,
                           Variable(saved_idf_weights(node.layer), {.trainable = false}));
  });
}

}  // namespace tinyml::detail::keras
