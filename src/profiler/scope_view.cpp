// The scope view: nodes nested by the slash-separated parts of their names.
#include <algorithm>
#include <iterator>
#include <string_view>

#include "profiler/profile_data.hpp"

namespace tinyml::detail {

ProfileNode scope_view(const ProfileRecords& records, std::int64_t step) {
  const auto parent_of = [](std::string_view name) {
    const std::size_t slash = name.rfind('/');
    return name.substr(0, slash == std::string_view::npos ? 0 : slash);
  };

  // The keys point into the records.
  std::map<std::string_view, ProfileNode> by_name;
  for (const auto& [name, node] : records.nodes()) {
    by_name[name] = records.describe(node, step);
    for (std::string_view scope = parent_of(name); !scope.empty() && !by_name.contains(scope);
         scope = parent_of(scope)) {
      by_name[scope].name = scope;
    }
  }

  // A name sorts after its prefixes, so going backwards finishes each node before its parent.
  ProfileNode root{.name = "_ProfRoot"};
  for (auto entry = by_name.rbegin(); entry != by_name.rend(); ++entry) {
    ProfileNode& node = entry->second;
    node.total += node.self;
    std::reverse(node.children.begin(), node.children.end());
    const std::string_view scope = parent_of(entry->first);
    ProfileNode& parent = scope.empty() ? root : by_name.at(scope);
    parent.total += node.total;
    parent.children.push_back(std::move(node));
  }
  std::reverse(root.children.begin(), root.children.end());
  return root;
}

}  // namespace tinyml::detail
