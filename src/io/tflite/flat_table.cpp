#include "io/tflite/flat_table.hpp"

#include <flatbuffers/flatbuffers.h>

#include "tinyml/core/error.hpp"

namespace tinyml::detail::tflite {
namespace {

using flatbuffers::uoffset_t, flatbuffers::voffset_t;

/// About what a table takes once it is decoded.
constexpr std::int64_t bytes_per_table = 256;

const std::uint8_t* start_of(std::string_view file) { return reinterpret_cast<const std::uint8_t*>(file.data()); }

flatbuffers::Verifier verifier_of(std::string_view file) { return flatbuffers::Verifier(start_of(file), file.size()); }

void require_verified(bool verified, std::string_view what) {
  if (!verified) throw FileError("the file is cut off or damaged: {} does not lie within it", what);
}

/// Where the offset at `place` points.
const std::uint8_t* follow_offset(std::string_view file, const std::uint8_t* place) {
  const std::size_t offset = verifier_of(file).VerifyOffset(static_cast<std::size_t>(place - start_of(file)));
  require_verified(offset != 0, "the target of an offset");
  return place + offset;
}

const flatbuffers::Table& as_flat_table(const std::uint8_t* table) {
  return *reinterpret_cast<const flatbuffers::Table*>(table);
}

voffset_t slot_of_field(int field) { return flatbuffers::FieldIndexToOffset(static_cast<voffset_t>(field)); }

}  // namespace

FlatTable::FlatTable(std::string_view file, const std::uint8_t* table) : file_(file), table_(table) {
  LoadBudget::spend(bytes_per_table);
  require_verified(verifier_of(file).VerifyTableStart(table), "a table");
}

FlatTable FlatTable::root_of(std::string_view file) {
  file = file.substr(0, FLATBUFFERS_MAX_BUFFER_SIZE - 1);  // A larger file has its buffers after the tables.
  return {file, follow_offset(file, start_of(file))};
}

std::optional<int> FlatTable::field_from(int first) const {
  if (!defined()) return std::nullopt;
  const int slots = flatbuffers::ReadScalar<voffset_t>(as_flat_table(table_).GetVTable()) / 2 - 2;
  LoadBudget::spend(std::max(slots, 0));
  for (int field = first; field < slots; ++field) {
    if (as_flat_table(table_).CheckField(slot_of_field(field))) return field;
  }
  return std::nullopt;
}

const std::uint8_t* FlatTable::inline_field(int field, std::size_t size) const {
  const voffset_t offset = defined() ? as_flat_table(table_).GetOptionalFieldOffset(slot_of_field(field)) : 0;
  if (offset == 0) return nullptr;
  require_verified(verifier_of(file_).VerifyFieldStruct(table_, offset, size, 1), "a field");
  return table_ + offset;
}

const std::uint8_t* FlatTable::pointed_to(int field) const {
  const std::uint8_t* const place = inline_field(field, sizeof(uoffset_t));
  return place == nullptr ? nullptr : follow_offset(file_, place);
}

std::string_view FlatTable::bytes(int field, std::size_t element_bytes) const {
  const std::uint8_t* const vector = pointed_to(field);
  if (vector == nullptr) return {};
  require_verified(verifier_of(file_).VerifyVectorOrString(vector, element_bytes), "a vector");
  return {reinterpret_cast<const char*>(vector + sizeof(uoffset_t)),
          flatbuffers::ReadScalar<uoffset_t>(vector) * element_bytes};
}

std::string FlatTable::text(int field) const {
  const auto* const string = reinterpret_cast<const flatbuffers::String*>(pointed_to(field));
  if (string == nullptr) return {};
  require_verified(verifier_of(file_).VerifyString(string), "a string");
  LoadBudget::spend(string->size());
  return string->str();
}

FlatTable FlatTable::table(int field) const {
  const std::uint8_t* const start = pointed_to(field);
  return start == nullptr ? FlatTable() : FlatTable(file_, start);
}

std::vector<FlatTable> FlatTable::tables(int field) const {
  const std::string_view offsets = bytes(field, sizeof(uoffset_t));
  std::vector<FlatTable> result;
  for (std::size_t at = 0; at < offsets.size(); at += sizeof(uoffset_t))
    result.push_back(FlatTable(file_, follow_offset(file_, start_of(offsets) + at)));
  return result;
}

}  // namespace tinyml::detail::tflite
