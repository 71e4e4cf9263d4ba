// Rows of text in aligned columns.
#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace tinyml::detail {

/// The last column is not padded, and the others are aligned right. One whose cells are all empty is left out.
class TextTable {
 public:
  explicit TextTable(std::vector<std::string> headings) : widths_(headings.size()), rows_{std::move(headings)} {}

  void add(std::vector<std::string> cells) {
    for (std::size_t at = 0; at < cells.size(); ++at) {
      if (!cells[at].empty()) widths_[at] = std::max({widths_[at], cells[at].size(), rows_.front()[at].size()});
    }
    rows_.push_back(std::move(cells));
  }

  [[nodiscard]] bool shows(std::size_t column) const { return widths_[column] > 0; }

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const std::vector<std::string>& row : rows_) {
      for (std::size_t at = 0; at + 1 < row.size(); ++at) {
        if (shows(at)) text.append(widths_[at] - row[at].size(), ' ').append(row[at]).append("  ");
      }
      text.append(row.back()).append("\n");
    }
    return text;
  }

 private:
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tinyml::detail
