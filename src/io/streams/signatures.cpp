#include "io/streams/signatures.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "support/ascii.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {

constexpr std::size_t sniffed_bytes = 256;

std::string bytes_at(const std::filesystem::path& path, std::size_t offset) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(sniffed_bytes, '\0');
  file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  return bytes.substr(0, static_cast<std::size_t>(file.gcount()));
}

std::string bytes_at(std::string_view bytes, std::size_t offset) {
  return std::string(bytes.substr(std::min(offset, bytes.size()), sniffed_bytes));
}

bool holds_hdf5(BytesAt file) {
  if (is_zip_signature(file(0))) return false;  // An entry of it may be HDF5.
  for (std::size_t offset = 0;; offset = std::max<std::size_t>(2 * offset, 512)) {
    const std::string bytes = file(offset);
    if (bytes.empty() || is_hdf5_signature(bytes)) return !bytes.empty();
  }
}

bool has_ending(const std::filesystem::path& path, std::string_view ending) {
  return lower_cased(path.filename().string()).ends_with(ending);
}

std::string start_of_file(const std::filesystem::path& path, std::uint64_t most) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  if (error) throw FileError("cannot read: {}", error.message());
  std::string bytes(std::min(size, most), '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw FileError("cannot read: {}", std::generic_category().message(errno));
  }
  return bytes;
}

void refuse_pytorch_file() {
  throw FileError(
      "this is a PyTorch file or another pickle, which only Python can read; use torch.onnx.export, or "
      "safetensors.torch.save_file and then load_torch_weights");
}

void refuse_unknown_content(std::string_view start) {
  if (start.empty()) throw FileError("the file is empty");
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) refuse_pytorch_file();
  if (start.starts_with("version https://git-lfs"))
    throw FileError("this is a Git LFS pointer; fetch the file with `git lfs pull`");
  throw FileError("this is not a .keras, HDF5, ONNX, .tflite or TensorFlow.js file");
}

}  // namespace tinyml::detail
