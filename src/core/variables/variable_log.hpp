// Finds the variables that some code reads, so that none which ought to train is overlooked.
#pragma once
#include <unordered_set>

#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

/// Hears of this thread's reads and assignments while it lives, traced or not.
class VariableLog {
 public:
  VariableLog();
  VariableLog(const VariableLog&) = delete;
  VariableLog& operator=(const VariableLog&) = delete;
  ~VariableLog();

  static void add_read(const Variable& variable);
  static void add_assignment(const Variable& variable);

  /// The trainable variables that were read, are not among `known`, and are no state that the code itself assigns.
  [[nodiscard]] Variables trainable_apart_from(const Variables& known) const;

 private:
  Variables read_;
  std::unordered_set<const void*> read_ids_;
  std::unordered_set<const void*> assigned_ids_;
  VariableLog* outer_;
};

}  // namespace tinyml::detail
