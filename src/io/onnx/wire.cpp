#include "io/onnx/wire.hpp"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "support/load_budget.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail::onnx {
namespace {

[[noreturn]] void throw_damaged(const protozero::exception& error) {
  throw FileError("it is cut off, damaged or no ONNX file (protobuf: {})", error.what());
}

}  // namespace

Message::Message(std::string_view bytes) try {
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  while (reader.next()) {
    Field field{.number = reader.tag(), .is_varint = reader.wire_type() == protozero::pbf_wire_type::varint};
    if (field.is_varint) {
      field.varint = reader.get_int64();
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      const std::size_t left = reader.length();
      reader.skip();
      field.bytes = bytes.substr(bytes.size() - left, left - reader.length());
    }
    LoadBudget::spend(sizeof(Field));
    fields_.push_back(field);
  }
} catch (const protozero::exception& error) {
  throw_damaged(error);
}

bool Message::has(Number number) const {
  return std::ranges::find(fields_, number.value, &Field::number) != fields_.end();
}

std::string_view Message::bytes(Number number) const {
  const auto last = std::ranges::find(fields_.rbegin(), fields_.rend(), number.value, &Field::number);
  return last == fields_.rend() ? std::string_view() : last->bytes;
}

std::string Message::text(Number number) const {
  const std::string_view found = bytes(number);
  LoadBudget::spend(std::ssize(found));  // A function's body is read again for each call of it.
  return std::string(found);
}

std::int64_t Message::integer(Number number) const {
  const auto last = std::ranges::find(fields_.rbegin(), fields_.rend(), number.value, &Field::number);
  return last == fields_.rend() ? 0 : last->varint;
}

std::vector<std::string> Message::texts(Number number) const {
  std::vector<std::string> all;
  for (const Field& field : fields_) {
    if (field.number != number.value) continue;
    LoadBudget::spend(std::ssize(field.bytes));
    all.emplace_back(field.bytes);
  }
  return all;
}

std::vector<Message> Message::messages(Number number) const {
  std::vector<Message> all;
  for (const Field& field : fields_) {
    if (field.number == number.value) all.emplace_back(field.bytes);
  }
  return all;
}

std::vector<std::int64_t> Message::integers(Number number) const try {
  std::vector<std::int64_t> all;
  for (const Field& field : fields_) {
    if (field.number != number.value) continue;
    LoadBudget::spend(std::ssize(field.bytes), sizeof(std::int64_t));
    if (field.is_varint) all.push_back(field.varint);
    const char* const end = field.bytes.data() + field.bytes.size();
    for (const char* next = field.bytes.data(); next != end;)
      all.push_back(static_cast<std::int64_t>(protozero::decode_varint(&next, end)));
  }
  return all;
} catch (const protozero::exception& error) {
  throw_damaged(error);
}

std::string Message::fixed(Number number) const {
  std::string all;
  for (const Field& field : fields_) {
    if (field.number != number.value) continue;
    LoadBudget::spend(std::ssize(field.bytes));
    all += field.bytes;
  }
  return all;
}

}  // namespace tinyml::detail::onnx
