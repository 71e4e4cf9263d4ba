// The layers whose `adapt` sets a table that is no variable.
#pragma once

namespace tinyml::detail {

class TableHolder {
 public:
  /// For `clone`: takes the table of a layer of the same class.
  virtual void copy_table(const TableHolder& original) = 0;

 protected:
  TableHolder() = default;
  TableHolder(const TableHolder&) = default;
  TableHolder& operator=(const TableHolder&) = default;
  ~TableHolder() = default;
};

}  // namespace tinyml::detail
