#include "io/keras/weights/inner_tables.hpp"

#include <algorithm>
#include <map>

#include "io/keras/weights/weight_layout.hpp"
#include "layers/base/layer_state.hpp"
#include "tinyml/layers/categorical.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view inner_tables_key = "tables";

/// By their places among the sublayers, as in "0/2".
using InnerTables = std::map<std::string, LayerHandle>;

void gather_inner_tables(const LayerHandle& layer, const std::string& path, const std::vector<LayerHandle>& given,
                         InnerTables& found) {
  if (layer.is<layers::Discretization>() || layer.is<layers::IntegerLookup>()) found.emplace(path, layer);
  for (std::size_t i = 0; i < layer->sublayers().size(); ++i) {
    const LayerHandle& inner = layer->sublayers()[i].layer;
    if (std::ranges::count(given, inner) == 0)
      gather_inner_tables(inner, joined(path, std::to_string(i)), given, found);
  }
}

InnerTables inner_tables_of(const LayerHandle& layer, const std::vector<LayerHandle>& given = {}) {
  InnerTables found;
  gather_inner_tables(layer, "", given, found);
  return found;
}

Config table_in(const Config& config) {
  Config table = Config::object();
  for (const char* key : {"bin_boundaries", "vocabulary", "idf_weights"}) {
    if (const Config& value = value_of(config, key); !value.is_null()) table.set(key, value);
  }
  return table;
}

template <typename T>
std::vector<T> table_column(const Config& table, std::string_view key) {
  const Config& values = value_of(table, key);
  return values.is_null() ? std::vector<T>() : OptionCodec<std::vector<T>>::read(values);
}

}  // namespace

void describe_inner_tables(Config& entry, const LayerHandle& layer) {
  if (inner_tables_of(layer).empty()) return;
  std::optional<InnerTables> remade;
  Config tables = Config::object();
  for (const auto& [path, inner] : inner_tables_of(layer, layers_in_options(layer))) {
    Config table = table_in(inner->config());
    if (table == table_in(inner->Layer::config())) continue;  // That has the options which it was made with.
    if (!remade) remade = inner_tables_of(LayerAccess::remake(*layer));
    if (!remade->contains(path)) {
      throw ValueError("the table of its layer '{}' would be lost; `track` that layer in the constructor",
                       inner->name());
    }
    tables.set(path, std::move(table));
  }
  if (remade) set_extra(entry, inner_tables_key, std::move(tables));
}

void restore_inner_tables(const Config& entry, const LayerHandle& layer) {
  const Config& tables = extra_of(entry, inner_tables_key);
  if (tables.is_null()) return;
  const InnerTables inner = inner_tables_of(layer);
  for (const auto& [path, table] : tables.as_object()) {
    const auto found = inner.find(path);
    const bool of_bins = table.find("bin_boundaries") != nullptr;
    if (found == inner.end() || found->second.is<layers::Discretization>() != of_bins)
      throw ValueError("the file has a table for its sublayer {}, but its class makes no such layer there", path);
    if (of_bins) {
      found->second.as<layers::Discretization>()->set_bin_boundaries(table_column<double>(table, "bin_boundaries"));
    } else {
      found->second.as<layers::IntegerLookup>()->set_vocabulary(table_column<std::int64_t>(table, "vocabulary"),
                                                                table_column<double>(table, "idf_weights"));
    }
  }
}

}  // namespace tinyml::detail::keras
