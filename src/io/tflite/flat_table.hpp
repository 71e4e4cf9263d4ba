// A table of a FlatBuffers file, whose fields are verified as they are read.
#pragma once
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/load_budget.hpp"

namespace tinyml::detail::tflite {

/// It points into the file. What lies outside the file is a FileError, and each copy is charged to the load, since any
/// number of fields may point to the same bytes.
class FlatTable {
 public:
  /// One that is left out. It has no fields.
  FlatTable() = default;
  /// `file` must start at a multiple of 8.
  [[nodiscard]] static FlatTable root_of(std::string_view file);

  [[nodiscard]] bool defined() const { return table_ != nullptr; }
  /// The first field that it has of those numbered `first` or higher.
  [[nodiscard]] std::optional<int> field_from(int first) const;

  template <typename T>
  [[nodiscard]] T scalar(int field, T otherwise = {}) const {
    if (const std::uint8_t* const at = inline_field(field, sizeof(T))) std::memcpy(&otherwise, at, sizeof(T));
    return otherwise;
  }
  [[nodiscard]] bool flag(int field) const { return scalar<std::uint8_t>(field) != 0; }

  /// The bytes of a vector.
  [[nodiscard]] std::string_view bytes(int field, std::size_t element_bytes = 1) const;
  template <typename T>
  [[nodiscard]] std::vector<T> numbers(int field) const {
    const std::string_view stored = bytes(field, sizeof(T));
    LoadBudget::spend(std::ssize(stored), 2);
    std::vector<T> result(stored.size() / sizeof(T));
    stored.copy(reinterpret_cast<char*>(result.data()), stored.size());
    return result;
  }
  [[nodiscard]] std::string text(int field) const;
  [[nodiscard]] FlatTable table(int field) const;
  [[nodiscard]] std::vector<FlatTable> tables(int field) const;

 private:
  FlatTable(std::string_view file, const std::uint8_t* table);

  /// These give null for a field that is left out.
  [[nodiscard]] const std::uint8_t* inline_field(int field, std::size_t size) const;
  [[nodiscard]] const std::uint8_t* pointed_to(int field) const;

  std::string_view file_;
  const std::uint8_t* table_ = nullptr;
};

}  // namespace tinyml::detail::tflite
