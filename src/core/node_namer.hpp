// Names and describes the nodes of one run or one trace.
#pragma once
#include <memory>
#include <string>
#include <unordered_map>

#include "tinyml/core/op.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

class NodeNamer {
 public:
  /// An op called at `site` under the current name scopes. The names of its inputs are left empty.
  [[nodiscard]] std::shared_ptr<NodeInfo> describe(const Op& op, Specs inputs, Specs outputs, const CallSite& site);
  [[nodiscard]] std::shared_ptr<NodeInfo> describe(const Variable& variable);
  /// A constant or an input.
  [[nodiscard]] std::shared_ptr<NodeInfo> describe(NodeKind kind, const TensorSpec& spec);

 private:
  /// `path`, or `path` with the first suffix among "_1", "_2", ... that makes it new.
  [[nodiscard]] std::string unique(const std::string& path);

  std::unordered_map<std::string, int> uses_;
};

}  // namespace tinyml::detail
