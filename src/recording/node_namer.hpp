// Names and describes the nodes of one run or one trace.
#pragma once
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "tinyml/core/op.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

/// An op called at `site` under the current name scopes. Its name may not be unique, and its inputs have none.
[[nodiscard]] std::shared_ptr<NodeInfo> describe_op(const Op& op, SpecSpan inputs, SpecSpan outputs,
                                                    const CallSite& site);
[[nodiscard]] std::shared_ptr<NodeInfo> describe_variable(const Variable& variable);

class NodeNamer {
 public:
  /// As the two functions above, with a unique name.
  [[nodiscard]] std::shared_ptr<NodeInfo> describe(const Op& op, SpecSpan inputs, SpecSpan outputs,
                                                   const CallSite& site);
  [[nodiscard]] std::shared_ptr<NodeInfo> describe(const Variable& variable);
  /// A constant or an input.
  [[nodiscard]] std::shared_ptr<NodeInfo> describe(NodeKind kind, const TensorSpec& spec);

  /// `path`, or `path` with the first suffix among "_1", "_2", ... that makes it new.
  [[nodiscard]] std::string unique(const std::string& path);

  /// Between these, `repeat` frees the names given since `begin_loop`, so that the next iteration gets them again.
  void begin_loop() { loops_.emplace_back(); }
  void repeat();
  void end_loop();

 private:
  struct Loop {
    std::unordered_map<std::string, int> before;  ///< The uses, before the loop, of each name that it took.
    std::unordered_map<std::string, int> most;    ///< After any iteration.
  };

  /// For changing.
  [[nodiscard]] int& uses_of(const std::string& path);

  std::vector<Loop> loops_;
  std::unordered_map<std::string, int> uses_;
};

}  // namespace tinyml::detail
