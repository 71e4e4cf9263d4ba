// Seeded changes to an input: to its bytes, or to one value of its JSON or protobuf, which leaves the rest readable.
#pragma once
#include <array>
#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>
#include <vector>

#include "support/config_entries.hpp"
#include "support/json.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::fuzz {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : generator_(seed) {}

  /// In [0, count), or 0 if that is empty.
  std::size_t below(std::size_t count) { return count == 0 ? 0 : generator_() % count; }
  template <typename List>
  auto& among(List& list) {
    return list[below(list.size())];
  }

  /// A small number, or one beside a power of two, where counts and sizes overflow.
  std::int64_t edge() {
    if (below(2) == 0) return static_cast<std::int64_t>(below(13)) - 3;
    constexpr std::array<unsigned, 9> powers{8, 16, 20, 24, 31, 32, 40, 62, 63};
    const std::uint64_t power = std::uint64_t{1} << among(powers);
    const std::uint64_t near = power - below(2);
    return static_cast<std::int64_t>(below(4) == 0 ? 0 - near : near);
  }

 private:
  std::mt19937_64 generator_;
};

using Mutation = std::string (*)(std::string bytes, Dice& dice);

inline std::string mutate_bytes(std::string bytes, Dice& dice) {
  constexpr std::string_view marks = "\"',;\t\r\n ()[]{}\\|*+?^-.:e";
  const std::size_t at = dice.below(bytes.size() + 1);
  const std::size_t count = 1 + dice.below(8);
  const std::int64_t edge = dice.edge();
  std::string varint;
  protozero::add_varint_to_buffer(&varint, protozero::encode_zigzag64(edge));
  switch (dice.below(9)) {
    case 0: return bytes.erase(at, count);
    case 1: return bytes.insert(at, bytes.substr(dice.below(bytes.size()), 4 * count));
    case 2: return bytes.insert(at, 1, dice.among(marks));
    case 3: return bytes.replace(at, 1, std::to_string(edge));
    case 4: return bytes.replace(at, count, std::bit_cast<std::array<char, 8>>(edge).data(), count);
    case 5: return bytes.replace(at, 1, varint);
    case 6: return bytes.replace(at, 1, 1, static_cast<char>(dice.below(256)));
    default:
      if (at < bytes.size()) bytes[at] = static_cast<char>(bytes[at] ^ 1 << (count - 1));
      return bytes;
  }
}

/// Changes a byte or an aligned number in place, since moving any would break each offset that leads past it.
inline std::string mutate_flatbuffer(std::string bytes, Dice& dice) {
  const std::size_t width = std::size_t{1} << dice.below(3);
  if (bytes.size() < width) return bytes;
  const std::size_t at = dice.below(bytes.size() / width) * width;
  return bytes.replace(at, width, std::bit_cast<std::array<char, 8>>(dice.edge()).data(), width);
}

/// Each value of a JSON tree, with the key that it or its list has.
inline void list_values(Config& value, std::string_view key, std::vector<std::pair<std::string_view, Config*>>& found) {
  found.emplace_back(key, &value);
  if (value.is_list()) {
    for (Config& inner : value.as_list()) list_values(inner, key, found);
  } else if (value.is_object()) {
    for (Config::Entry& entry : detail::mutable_entries(value)) list_values(entry.value, entry.key, found);
  }
}

inline void mutate_tree(Config& root, Dice& dice) {
  std::vector<std::pair<std::string_view, Config*>> values;
  list_values(root, "", values);
  std::size_t chosen = dice.below(values.size());
  // Most faults hang on numbers, and most values are none.
  for (std::size_t tries = dice.below(2) * 30; tries > 0 && !values[chosen].second->is_number(); --tries)
    chosen = dice.below(values.size());
  Config& value = *values[chosen].second;
  const std::size_t way = dice.below(8);
  if (way == 0) {
    std::array<Config, 7> others{
        Config(), true, 0.5, "", Config::list(), Config::object(), Config::list({value, value})};
    value = dice.below(3) == 0 ? Config(dice.edge()) : dice.among(others);
  } else if (value.is_number()) {
    value = way == 1 ? Config(static_cast<double>(dice.edge()) * 1e-3) : Config(dice.edge());
  } else if (value.kind() == Config::Kind::boolean) {
    value = !value.as_bool();
  } else if (value.is_string() && !value.as_string().empty() && value.as_string().back() <= '9' &&
             value.as_string().size() < 4) {
    value = std::to_string(dice.edge());  // As protobuf's JSON holds integers.
  } else if (value.is_list() && !value.as_list().empty() && way < 6) {
    std::vector<Config>& list = value.as_list();
    const auto place = list.begin() + static_cast<std::ptrdiff_t>(dice.below(list.size()));
    way < 4 ? list.erase(place) : list.insert(place, Config(dice.among(list)));
  } else if (value.is_object() && !value.as_object().empty() && way < 5) {
    value.erase(std::string(dice.among(value.as_object()).key));
  } else {
    if (way != 7) std::erase_if(values, [key = values[chosen].first](const auto& each) { return each.first != key; });
    value = Config(*dice.among(values).second);
  }
}

/// What follows a null byte is not JSON.
inline std::string mutate_json(std::string bytes, Dice& dice) try {
  const std::size_t end = std::min(bytes.find('\0'), bytes.size());
  if (end < bytes.size() && dice.below(4) == 0) {
    const std::size_t at =
        (bytes.size() - end - 1) < 4 ? bytes.size() : end + 1 + dice.below((bytes.size() - end - 1) / 4) * 4;
    return bytes.replace(at, 4, std::bit_cast<std::array<char, 8>>(dice.edge()).data(), 4);
  }
  Config root = detail::parse_json(std::string_view(bytes).substr(0, end));
  mutate_tree(root, dice);
  return to_string(root) + bytes.substr(end);
} catch (const Error&) {
  return mutate_bytes(bytes, dice);
}

inline std::string mutate_safetensors(std::string bytes, Dice& dice) {
  std::uint64_t length = 0;
  if (bytes.size() < sizeof(length) || dice.below(4) == 0) return mutate_bytes(bytes, dice);
  std::memcpy(&length, bytes.data(), sizeof(length));
  const std::string header = mutate_json(bytes.substr(sizeof(length), length), dice);
  bytes.replace(sizeof(length), length, header);
  return bytes.replace(0, 8, std::bit_cast<std::array<char, 8>>(std::uint64_t{header.size()}).data(), 8);
}

/// A field of a protobuf message. Those of a fixed width are kept as they are.
struct WireField {
  std::uint32_t number = 0;
  protozero::pbf_wire_type type{};
  std::uint64_t integer = 0;
  std::string bytes{};
};

/// None if the bytes are no message.
inline std::vector<WireField> wire_fields(const std::string& bytes) try {
  using Type = protozero::pbf_wire_type;
  std::vector<WireField> fields;
  for (protozero::pbf_reader reader(bytes); reader.next();) {
    WireField& field = fields.emplace_back(WireField{reader.tag(), reader.wire_type()});
    if (field.type == Type::varint) field.integer = reader.get_uint64();
    if (field.type == Type::fixed32) field.integer = reader.get_fixed32();
    if (field.type == Type::fixed64) field.integer = reader.get_fixed64();
    if (field.type == Type::length_delimited) field.bytes = reader.get_bytes();
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

/// `cousin` is a message of the same kind, from which a field may be taken: another node's type, say, or its input.
inline std::string mutate_message(const std::string& bytes, const std::string& cousin, Dice& dice, int depth) {
  using Type = protozero::pbf_wire_type;
  std::vector<WireField> fields = wire_fields(bytes);
  if (fields.empty() || depth > 16) {
    if (bytes.empty() || bytes.size() % 8 != 0) return mutate_bytes(bytes, dice);
    const std::size_t at = dice.below(bytes.size() / 8) * 8;
    return std::string(bytes).replace(at, 8, std::bit_cast<std::array<char, 8>>(dice.edge()).data(), 8);
  }
  std::size_t chosen = dice.below(fields.size());
  if (depth == 0 && dice.below(20) != 0) {
    chosen =
        std::ranges::max_element(fields, {}, [](const WireField& each) { return each.bytes.size(); }) - fields.begin();
  }
  const WireField original = fields[chosen];
  std::vector<WireField> alike = wire_fields(cousin);
  std::erase_if(alike, [&](const WireField& each) { return each.number != original.number; });
  const WireField other = alike.empty() ? original : dice.among(alike);
  const auto place = fields.begin() + static_cast<std::ptrdiff_t>(chosen);
  const std::size_t way = dice.below(depth < 2 ? 40 : 10);
  if (way == 0) {
    fields.erase(place);
  } else if (way == 1) {
    fields.insert(place, other);
  } else if (original.type != Type::length_delimited) {
    const std::int64_t edge = dice.edge();
    place->integer = original.type == Type::fixed32 ? std::bit_cast<std::uint32_t>(static_cast<float>(edge)) : edge;
  } else if (way == 2 || std::ranges::all_of(original.bytes, [](char c) { return c >= ' '; })) {
    *place = other;
  } else {
    place->bytes = mutate_message(original.bytes, other.bytes, dice, depth + 1);
  }
  std::string result;
  protozero::pbf_writer writer(result);
  for (const WireField& field : fields) {
    if (field.type == Type::varint) writer.add_uint64(field.number, field.integer);
    if (field.type == Type::fixed32) writer.add_fixed32(field.number, static_cast<std::uint32_t>(field.integer));
    if (field.type == Type::fixed64) writer.add_fixed64(field.number, field.integer);
    if (field.type == Type::length_delimited) writer.add_bytes(field.number, field.bytes);
  }
  return result;
}

inline std::string mutate_protobuf(std::string bytes, Dice& dice) {
  return dice.below(8) == 0 ? mutate_bytes(std::move(bytes), dice) : mutate_message(bytes, bytes, dice, 0);
}

}  // namespace tinyml::fuzz
