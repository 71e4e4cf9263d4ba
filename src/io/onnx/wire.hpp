// The fields of one protobuf message, by number. Every failure is a FileError.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tinyml::detail::onnx {

/// It points into the bytes that it is made from.
class Message {
 public:
  /// Any of the enums of `schema.hpp`.
  struct Number {
    template <typename Enum>
    Number(Enum field) : value(static_cast<std::uint32_t>(field)) {}
    std::uint32_t value;
  };

  explicit Message(std::string_view bytes = {});

  [[nodiscard]] bool has(Number number) const;
  /// These give the last occurrence, and zero or nothing if there is none.
  [[nodiscard]] std::string_view bytes(Number number) const;
  [[nodiscard]] std::string text(Number number) const;
  [[nodiscard]] Message message(Number number) const { return Message(bytes(number)); }
  [[nodiscard]] std::int64_t integer(Number number) const;

  [[nodiscard]] std::vector<std::string> texts(Number number) const;
  [[nodiscard]] std::vector<Message> messages(Number number) const;
  /// Packed or not.
  [[nodiscard]] std::vector<std::int64_t> integers(Number number) const;
  /// The bytes of all floats or doubles, packed or not.
  [[nodiscard]] std::string fixed(Number number) const;

 private:
  struct Field {
    std::uint32_t number = 0;
    bool is_varint = false;
    std::int64_t varint = 0;
    std::string_view bytes{};
  };

  std::vector<Field> fields_;
};

}  // namespace tinyml::detail::onnx
