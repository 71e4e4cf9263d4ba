#include "io/json_files.hpp"

#include "io/streams/text_stream.hpp"
#include "support/limit_checks.hpp"

namespace tinyml::detail {

std::string read_json_text(const std::filesystem::path& path) {
  TextStream stream(open_joined_files({path}, "the JSON"));
  require_within(&FileLimits::text_bytes, stream.bytes().max_size(), "the size of the JSON");
  std::string text;
  for (std::string piece; stream.read(piece);) text += piece;
  return text;
}

}  // namespace tinyml::detail
