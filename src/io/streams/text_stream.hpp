// The text of a file as UTF-8, for CSV and JSON.
#pragma once
#include <memory>
#include <string>

#include "io/streams/byte_stream.hpp"

namespace tinyml::detail {

/// Decodes UTF-16 if the file has its byte order mark, as Excel writes it. Any other bytes pass unchanged, less UTF-8's
/// mark.
class TextStream {
 public:
  explicit TextStream(std::unique_ptr<ByteStream> bytes);

  /// Replaces `piece` with the next part of the text. Returns false at the end.
  bool read(std::string& piece);
  [[nodiscard]] const ByteStream& bytes() const { return *bytes_; }

 private:
  std::unique_ptr<ByteStream> bytes_;
  char16_t mark_ = 0;  ///< The first two bytes, in this machine's order.
};

}  // namespace tinyml::detail
