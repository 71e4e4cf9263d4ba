// Tells the formats of data files apart.
#include "tinyml/io/data_files.hpp"

#include "io/arrays/shuffled_rows.hpp"
#include "io/arrays/stored_array.hpp"
#include "io/model_formats.hpp"

namespace tinyml::io {
namespace {

enum class DataFormat : std::uint8_t { npy, npz, idx, csv };

DataFormat detect_data_format(const std::filesystem::path& path) {
  const std::unique_ptr<detail::ByteStream> stream = detail::open_byte_stream(path);
  std::string start(256, '\0');
  start.resize(stream->read_up_to(start.data(), start.size()));
  if (start.empty()) stream->fail("the file is empty");
  if (start.starts_with("\x93NUMPY")) return DataFormat::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return DataFormat::npz;
  // These readers say best what is wrong with a file that claims to be theirs.
  if (detail::has_ending(path, ".npy")) return DataFormat::npy;
  if (detail::has_ending(path, ".npz")) return DataFormat::npz;
  if (start.starts_with(std::string_view("\0\0", 2))) return DataFormat::idx;
  const bool utf16 = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
  if (!utf16 && start.find('\0') != std::string::npos) stream->fail("it is not a .npy, .npz, IDX or CSV file");
  return DataFormat::csv;
}

}  // namespace

Tensor read_data(const std::filesystem::path& path, const CsvOptions& csv) {
  switch (detect_data_format(path)) {
    case DataFormat::npy: return read_npy(path);
    case DataFormat::npz: return detail::read_stored_array(*detail::open_only_npz_array(path), detail::read_npy_header);
    case DataFormat::idx: return read_idx(path);
    case DataFormat::csv: break;
  }
  return read_csv(path, csv);
}

Dataset stream_data(const std::filesystem::path& path, const CsvOptions& csv) {
  switch (detect_data_format(path)) {
    case DataFormat::npy: return stream_npy(path);
    case DataFormat::npz:
      return detail::stream_stored_array([path] { return detail::open_only_npz_array(path); }, detail::read_npy_header);
    case DataFormat::idx: return stream_idx(path);
    case DataFormat::csv: break;
  }
  return stream_csv(path, csv);
}

Dataset stream_shuffled(const std::filesystem::path& path, std::int64_t seed, const CsvOptions& csv) {
  const Dataset rows = stream_data(path, csv);
  const DataFormat format = detect_data_format(path);
  std::unique_ptr<detail::ByteStream> stream = detail::open_byte_stream(path);
  if ((format == DataFormat::npy || format == DataFormat::idx) && !stream->compressed()) {
    const detail::ArrayHeader header =
        (format == DataFormat::npy ? detail::read_npy_header : detail::read_idx_header)(*stream);
    // Reading in order finds what is wrong with a file that goes on after its array.
    const bool exact = stream->finish() == header.shape.elements() * header.type.bytes;
    if (!header.column_major && (exact || !header.ends_file))
      return detail::shuffled_stored_rows(std::move(stream), header, seed);
  }
  return detail::shuffled_copy(rows, path.string(), seed);
}

}  // namespace tinyml::io
