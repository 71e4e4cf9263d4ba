#include "io/keras/weights/saved_groups.hpp"

#include <map>

#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::size_t no_group = SIZE_MAX;

/// How groups lie within each other, by their paths.
struct GroupNesting {
  template <typename Group, typename Weights>
  GroupNesting(const std::vector<Group>& groups, bool nested, Weights Group::* weights)
      : parents(groups.size(), no_group), weighted(groups.size()) {
    for (std::size_t i = 0; i < groups.size(); ++i) by_path.emplace(groups[i].path, i);
    for (std::size_t i = 0; nested && i < groups.size(); ++i) {
      // From "layers/lstm/cell/vars" to "layers/lstm/vars", and so on up to "vars".
      for (std::string base = base_of(groups[i].path); !base.empty() && parents[i] == no_group;) {
        base = base_of(base.substr(0, base.size() - 1));
        if (const auto found = by_path.find(base + "vars"); found != by_path.end()) parents[i] = found->second;
      }
    }
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if ((groups[i].*weights).empty() && !groups[i].has_table) continue;
      for (std::size_t at = i; at != no_group; at = parents[at]) weighted[at] = true;
    }
  }

  [[nodiscard]] static std::string base_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

  std::map<std::string, std::size_t> by_path;
  std::vector<std::size_t> parents;
  std::vector<bool> weighted;  // Whether it, or a group within it, has weights or a table.
};

class GroupMatcher {
 public:
  GroupMatcher(const std::vector<WeightGroup>& groups, const std::vector<SavedGroup>& saved, bool nested)
      : groups_(groups),
        saved_(saved),
        nested_(nested),
        own_(groups, nested, &WeightGroup::weights),
        file_(saved, nested, &SavedGroup::datasets) {
    for (std::size_t i = 0; i < saved.size(); ++i) {
      if (!file_.weighted[i] || (nested && saved[i].path == "vars")) continue;
      by_name_.emplace(saved[i].layer_name, i);
      by_parent_.emplace(std::pair(file_.parents[i], saved[i].layer_name), i);
    }
  }

  [[nodiscard]] std::vector<NamedLayer> layers() const {
    std::vector<NamedLayer> layers;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      if (own_.weighted[i] && !is_root(i)) layers.push_back({&*groups_[i].layer, !is_part(i)});
    }
    return layers;
  }

  [[nodiscard]] std::vector<std::string> names_in_file() const {
    return transformed(by_name_, [](const auto& each) { return each.first; });
  }

  GroupMatches match(const SavedNames& names) {
    found_.assign(groups_.size(), no_group);
    taken_.assign(saved_.size(), false);
    for (const bool anywhere : {false, true}) {
      for (std::size_t i = 0; i < groups_.size(); ++i) {
        if (found_[i] != no_group || !own_.weighted[i]) continue;
        const std::string& name = names.of(*groups_[i].layer);
        found_[i] = find_within_parent(i, name);
        if (found_[i] == no_group && anywhere && !is_root(i) && !is_part(i)) found_[i] = find_anywhere(name);
        if (found_[i] != no_group) taken_[found_[i]] = true;
      }
    }
    GroupMatches matches(groups_.size());
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      if (found_[i] != no_group) {
        if (!is_root(i) || !saved_[found_[i]].datasets.empty()) matches[i] = saved_[found_[i]];
      } else if (own_.weighted[i] && is_part(i) && matches[own_.parents[i]]) {
        matches[i] = SavedGroup{.path = groups_[i].path};  // The file has the layer, and lacks this part of it.
      }
    }
    return matches;
  }

 private:
  [[nodiscard]] bool is_root(std::size_t i) const { return nested_ && own_.parents[i] == no_group; }
  [[nodiscard]] bool is_part(std::size_t i) const {
    return own_.parents[i] != no_group && !groups_[own_.parents[i]].layer.is<Model>();
  }

  [[nodiscard]] std::size_t find_within_parent(std::size_t i, const std::string& name) const {
    const std::size_t parent = nested_ && !is_root(i) ? found_[own_.parents[i]] : no_group;
    if (is_root(i) || (is_part(i) && parent != no_group)) {
      const std::string path =
          is_root(i) ? "vars"
                     : GroupNesting::base_of(saved_[parent].path) +
                           groups_[i].path.substr(GroupNesting::base_of(groups_[own_.parents[i]].path).size());
      if (const auto found = file_.by_path.find(path); found != file_.by_path.end()) return found->second;
    }
    const auto found = by_parent_.find({parent, name});
    return found == by_parent_.end() || (nested_ && parent == no_group) || taken_[found->second] ? no_group
                                                                                                 : found->second;
  }

  [[nodiscard]] std::size_t find_anywhere(const std::string& name) const {
    std::size_t only = no_group;
    for (auto [each, end] = by_name_.equal_range(name); each != end; ++each) {
      if (taken_[each->second]) continue;
      if (only != no_group)
        throw FileError("layer '{}' may be entry '{}' or '{}'", name, saved_[only].path, saved_[each->second].path);
      only = each->second;
    }
    return only;
  }

  const std::vector<WeightGroup>& groups_;
  const std::vector<SavedGroup>& saved_;
  bool nested_;
  GroupNesting own_;
  GroupNesting file_;
  std::multimap<std::string, std::size_t> by_name_;
  std::map<std::pair<std::size_t, std::string>, std::size_t> by_parent_;
  std::vector<std::size_t> found_;
  std::vector<bool> taken_;
};

}  // namespace

void match_groups_by_name(const std::vector<WeightGroup>& groups, const std::vector<SavedGroup>& saved, bool nested,
                          const LoadWeightsOptions& options, FunctionRef<void(const GroupMatches&)> place) {
  GroupMatcher matcher(groups, saved, nested);
  match_by_name(matcher.layers(), matcher.names_in_file(), options,
                [&](const SavedNames& names) { place(matcher.match(names)); });
}

}  // namespace tinyml::detail::keras
