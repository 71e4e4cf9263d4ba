// Where an HDF5 file starts: at byte 0, or after a user block of 512, 1,024, 2,048 or more bytes.
#include <algorithm>
#include <fstream>

#include "io/containers/hdf5.hpp"
#include "io/containers/zip.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {
namespace {

constexpr std::size_t hdf5_signature_bytes = 8;

bool find_hdf5_signature(FunctionRef<std::string(std::size_t offset)> bytes_at) {
  if (is_zip_signature(bytes_at(0))) return false;  // An entry of it may be HDF5.
  for (std::size_t offset = 0;; offset = std::max<std::size_t>(2 * offset, 512)) {
    const std::string bytes = bytes_at(offset);
    if (bytes.size() < hdf5_signature_bytes) return false;
    if (is_hdf5_signature(bytes)) return true;
  }
}

}  // namespace

bool holds_hdf5(std::string_view bytes) {
  return find_hdf5_signature([&](std::size_t offset) {
    return std::string(bytes.substr(std::min(offset, bytes.size()), hdf5_signature_bytes));
  });
}

bool is_hdf5_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return find_hdf5_signature([&](std::size_t offset) {
    std::string bytes(hdf5_signature_bytes, '\0');
    return file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)) ? bytes : "";
  });
}

}  // namespace tinyml::detail
