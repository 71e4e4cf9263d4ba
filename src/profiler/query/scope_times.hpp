// Adds up, step by step, the time of all that is in each scope, so that a layer has percentiles too.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "profiler/records/records.hpp"

namespace tinyml::detail {

class ScopeTimes {
 public:
  /// For the nodes that `records` has now. `times` must outlive this.
  ScopeTimes(const ProfileRecords& records, std::map<std::string, TimeHistogram>& times);

  void add(NodeIndex node, std::int64_t time);
  /// For `exact`, see TimeHistogram.
  void end_step(bool exact);

 private:
  struct Scope {
    std::string name;
    std::size_t parent = 0;
    std::int64_t time = 0;
    TimeHistogram* histogram = nullptr;
  };

  std::map<std::string, TimeHistogram>& times_;
  std::vector<Scope> scopes_;           ///< The first stands for none.
  std::vector<std::size_t> innermost_;  ///< For each node: itself, if it can have others below it.
  std::vector<std::size_t> touched_;
};

}  // namespace tinyml::detail
