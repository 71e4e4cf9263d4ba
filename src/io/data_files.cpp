// Tells the formats of data files apart.
#include "tinyml/io/data_files.hpp"

#include "io/stored_array.hpp"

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
  if (path.extension() == ".npy") return DataFormat::npy;
  if (path.extension() == ".npz") return DataFormat::npz;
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

}  // namespace tinyml::io
