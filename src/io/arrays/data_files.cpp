// Tells the formats of data files apart.
#include "tinyml/io/data_files.hpp"

#include "io/arrays/shuffled_rows.hpp"
#include "io/arrays/stored_array.hpp"
#include "io/streams/signatures.hpp"
#include "recording/phase.hpp"

namespace tinyml::io {
namespace {

struct ArrayFormat {
  std::unique_ptr<detail::ByteStream> (*open)(const std::filesystem::path& path);
  detail::ArrayHeaderReader read_header;
};

constexpr ArrayFormat npy_format{detail::open_byte_stream, detail::read_npy_header};
constexpr ArrayFormat npz_format{detail::open_only_npz_array, detail::read_npy_header};
constexpr ArrayFormat idx_format{detail::open_byte_stream, detail::read_idx_header};

/// Null for text, which is read as CSV.
const ArrayFormat* array_format_of(const std::filesystem::path& path) {
  const std::unique_ptr<detail::ByteStream> stream = detail::open_byte_stream(path);
  std::string start(256, '\0');
  start.resize(stream->read_up_to(start.data(), start.size()));
  if (start.empty()) stream->fail("the file is empty");
  if (start.starts_with("\x93NUMPY")) return &npy_format;
  if (detail::is_zip_signature(start) || start.starts_with("PK\5\6")) return &npz_format;
  // These readers say best what is wrong with a file that claims to be theirs.
  if (detail::has_ending(path, ".npy")) return &npy_format;
  if (detail::has_ending(path, ".npz")) return &npz_format;
  if (start.starts_with(std::string_view("\0\0", 2))) return &idx_format;
  const bool utf16 = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
  if (!utf16 && start.find('\0') != std::string::npos) stream->fail("it is not a .npy, .npz, IDX or CSV file");
  return nullptr;
}

}  // namespace

Tensor read_data(const std::filesystem::path& path, const CsvOptions& csv) {
  const detail::WholePhase phase(detail::phases::load);
  const ArrayFormat* const format = array_format_of(path);
  return format == nullptr ? read_csv(path, csv) : detail::read_stored_array(*format->open(path), format->read_header);
}

Dataset stream_data(const std::filesystem::path& path, const CsvOptions& csv) {
  const ArrayFormat* const format = array_format_of(path);
  if (format == nullptr) return stream_csv(path, csv);
  return detail::stream_stored_array([=] { return format->open(path); }, format->read_header);
}

Dataset stream_shuffled(const std::filesystem::path& path, std::int64_t seed, const CsvOptions& csv) {
  const Dataset rows = stream_data(path, csv);
  const ArrayFormat* const format = array_format_of(path);
  std::unique_ptr<detail::ByteStream> stream = format == nullptr ? nullptr : format->open(path);
  if (stream != nullptr && !stream->compressed()) {
    const detail::ArrayHeader header = format->read_header(*stream);
    // Reading in order finds what is wrong with a file that goes on after its array.
    const bool exact = stream->finish() == header.shape.elements() * header.type.bytes;
    if (!header.column_major && (exact || !header.ends_file))
      return detail::shuffled_stored_rows(std::move(stream), header, seed);
  }
  return detail::shuffled_copy(rows, path.string(), seed);
}

}  // namespace tinyml::io

bool tinyml::detail::is_csv_file(const std::filesystem::path& path) { return io::array_format_of(path) == nullptr; }
