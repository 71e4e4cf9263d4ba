#include "profiler/records/gzip.hpp"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "support/load_budget.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

constexpr int gzip_window_bits = 16 + MAX_WBITS;

/// Feeds all of `input` to `step`, which is told whether the last of it has been given.
template <typename Step>
std::optional<std::string> pump_zlib(z_stream& stream, std::string_view input, const Step& step) {
  constexpr std::size_t piece = std::size_t{1} << 16U;
  std::string buffer(piece, '\0');
  std::string output;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
      stream.avail_in = static_cast<uInt>(std::min(input.size(), piece));
      input.remove_prefix(stream.avail_in);
    }
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = piece;
    status = step(input.empty());
    output.append(buffer, 0, piece - stream.avail_out);
    if (status != Z_OK && status != Z_STREAM_END) return std::nullopt;
  }
  if (stream.avail_in != 0 || !input.empty()) return std::nullopt;
  return output;
}

}  // namespace

std::string gzip_compress(std::string_view bytes) {
  z_stream stream{};
  std::optional<std::string> output;
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, 8, Z_DEFAULT_STRATEGY) == Z_OK) {
    const std::unique_ptr<z_stream, int (*)(z_stream*)> guard(&stream, deflateEnd);
    output = pump_zlib(stream, bytes, [&](bool last) { return deflate(&stream, last ? Z_FINISH : Z_NO_FLUSH); });
  }
  if (!output) throw MemoryError("zlib could not compress {} bytes", bytes.size());
  return std::move(*output);
}

std::optional<std::string> gzip_expand(std::string_view bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw MemoryError("zlib could not start");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> guard(&stream, inflateEnd);
  return pump_zlib(stream, bytes, [&](bool /*last*/) {
    const uInt room = stream.avail_out;
    const int status = inflate(&stream, Z_NO_FLUSH);
    LoadBudget::spend(room - stream.avail_out);
    return status;
  });
}

}  // namespace tinyml::detail
