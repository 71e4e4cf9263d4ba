#include "io/saved_names.hpp"

#include <algorithm>
#include <set>

#include "layers/base/layer_state.hpp"

namespace tinyml::detail {
namespace {

/// "dense", "dense_2", "dense_10".
struct ByNumber {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  }
};

/// The unnamed layers of one kind, and the names that the file has for such layers.
struct NumberedKind {
  std::map<std::string, std::vector<const Layer*>, ByNumber> all{};
  std::map<std::string, std::vector<const Layer*>, ByNumber> listed{};
  std::set<std::string, ByNumber> saved{};

  [[nodiscard]] const auto& paired() const { return all.size() == saved.size() ? all : listed; }
};

std::map<std::string, NumberedKind> numbered_kinds(const std::vector<NamedLayer>& layers,
                                                   const std::vector<std::string>& names_in_file) {
  std::map<std::string, NumberedKind> kinds;
  std::set<std::string> given;
  for (const auto& [layer, listed] : layers) {
    const std::string& kind = LayerAccess::state(*layer).automatic_kind;
    if (kind.empty()) {
      given.insert(layer->name());
      continue;
    }
    kinds[kind].all[layer->name()].push_back(layer);
    if (listed) kinds[kind].listed[layer->name()].push_back(layer);
  }
  for (const std::string& name : names_in_file) {
    const std::size_t last = name.find_last_not_of("0123456789");
    const bool numbered = last != std::string::npos && last + 1 < name.size() && name[last] == '_';
    const auto kind = kinds.find(numbered && !kinds.contains(name) ? name.substr(0, last) : name);
    if (kind != kinds.end() && !given.contains(name)) kind->second.saved.insert(name);
  }
  return kinds;
}

void require_no_chance_match(const std::map<std::string, NumberedKind>& kinds) {
  keras::Problems problems;
  for (const auto& [kind, numbered] : kinds) {
    const auto& own =
        std::ranges::all_of(numbered.all, [&](const auto& each) { return numbered.saved.contains(each.first); })
            ? numbered.all
            : numbered.paired();
    auto saved = numbered.saved.begin();
    for (const auto& [name, layers] : own) {
      const bool in_step = saved != numbered.saved.end() && *saved++ == name;
      if (!in_step && numbered.saved.contains(name))
        problems.add(fmt::format("layer '{}' was given no name, and the file's '{}' may be another layer", name, name));
    }
  }
  if (!problems.empty())
    throw FileError("the file is of another model, so give names to the layers that are to be loaded:{}",
                    problems.list());
}

}  // namespace

void match_by_name(const std::vector<NamedLayer>& layers, const std::vector<std::string>& names_in_file,
                   const LoadWeightsOptions& options, FunctionRef<void(const SavedNames&)> match) {
  const std::map<std::string, NumberedKind> kinds = numbered_kinds(layers, names_in_file);
  std::map<const Layer*, std::string> renamed;
  for (const auto& [kind, numbered] : kinds) {
    if (numbered.paired().size() != numbered.saved.size()) continue;
    auto saved = numbered.saved.begin();
    for (const auto& [name, alike] : numbered.paired()) {
      for (const Layer* layer : alike) renamed.emplace(layer, *saved);
      ++saved;
    }
  }
  const std::set<std::string> names(names_in_file.begin(), names_in_file.end());
  const bool same_model = std::ranges::all_of(layers, [&](const NamedLayer& each) {
    if (!each.listed || renamed.contains(each.layer)) return true;
    const std::string& name = each.layer->name();
    return LayerAccess::state(*each.layer).automatic_kind.empty() &&
           (names.contains(name) || names.contains(name.substr(0, name.find_first_of("./"))));
  });
  if (same_model) {
    try {
      return match(SavedNames(renamed));
    } catch (const FileError&) {
      // It may be another model after all, such as one with a new head, of which only the named layers are meant.
      const bool shares_a_name =
          std::ranges::any_of(renamed, [&](const auto& each) { return names.contains(each.first->name()); });
      const bool has_named = std::ranges::any_of(
          layers, [&](const NamedLayer& each) { return each.listed && !renamed.contains(each.layer); });
      if (!options.by_name || shares_a_name || !has_named) throw;
    }
  }
  if (options.by_name || options.skip_mismatch) require_no_chance_match(kinds);
  match(SavedNames());
}

void report_left_layers(const std::vector<std::string>& left, bool was_set, const LoadWeightsOptions& options) {
  if (!was_set && !left.empty()) {
    keras::Problems problems;
    for (const std::string& reason : left) problems.add(reason);
    throw FileError("no layer of the model gets its weights:{}", problems.list());
  }
  if (!options.warn) return;
  for (const std::string& reason : left) options.warn(reason);
}

}  // namespace tinyml::detail
