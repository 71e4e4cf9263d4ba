// One query: checks its options, measures the nodes, arranges them in a view, and filters that.
#pragma once
#include <cstddef>
#include <string>
#include <vector>

#include "profiler/query/name_pattern.hpp"
#include "profiler/records/records.hpp"

namespace tinyml::detail {

/// A view as a list in which each node comes after its parent. The first is the root, and none has children yet.
struct FlatView {
  std::vector<ProfileNode> nodes;
  std::vector<std::size_t> parents;

  FlatView();
  std::size_t add(ProfileEntry entry, std::size_t parent);
};

/// A node of the code view with the frames above it that are shown, innermost first.
struct StackSample {
  std::string node;
  ProfileValues values;
  double weight;  ///< See `weight_of`.
  std::vector<std::string> frames;
};

struct Answer {
  ProfileTree tree;
  std::vector<StackSample> samples;  ///< Only for a pprof output.
};

/// Throws ValueError, naming the option. It leaves out the regular expressions, which NamePattern checks, and whether
/// the step exists.
void require_valid_options(const ProfileOptions& options);
void require_supported_output(View view, const ProfileOptions& options);

class Query {
 public:
  /// Throws ValueError for a bad option, or an output that the view cannot give. `options` must outlive this.
  Query(View view, const ProfileOptions& options);

  [[nodiscard]] Answer answer(const ProfileRecords& records) const;

 private:
  [[nodiscard]] ProfileEntry measure(const ProfileRecords& records, const NodeInfo& info, const StepSums& sums,
                                     std::size_t at) const;
  /// Whether the bounds and the names let it show.
  [[nodiscard]] bool passes(const ProfileNode& node) const;
  [[nodiscard]] std::vector<bool> choose_shown(const FlatView& flat, std::vector<bool>& started) const;
  [[nodiscard]] bool sorts_before(const ProfileNode& a, const ProfileNode& b) const;
  [[nodiscard]] ProfileNode filter_tree(FlatView flat, std::vector<StackSample>& samples) const;
  [[nodiscard]] ProfileNode filter_chain(std::vector<ProfileNode> groups) const;

  View view_;
  const ProfileOptions& options_;
  NamePattern account_, start_, trim_, show_, hide_;
};

// The views. `entries` and `infos` have one for each node of the records, and the own numbers of an unaccounted one are
// 0.
[[nodiscard]] FlatView scope_view(std::vector<ProfileEntry> entries, bool account_scopes);
[[nodiscard]] FlatView graph_view(std::vector<ProfileEntry> entries, NodeSpan infos, const ProfileRecords& records);
[[nodiscard]] FlatView code_view(std::vector<ProfileEntry> entries, NodeSpan infos, bool account_frames);
[[nodiscard]] std::vector<ProfileNode> op_groups(std::vector<ProfileEntry> entries);

/// "model.cpp:12:call", and " (gradient)" if it is one.
[[nodiscard]] std::string frame_name(const SourceFrame& frame);
/// What the node's variable holds now; undefined if it is none, or is gone.
[[nodiscard]] Tensor live_value(const NodeInfo& node);

}  // namespace tinyml::detail
