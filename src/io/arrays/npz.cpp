// NumPy's .npz format: a zip archive of .npy files.
#include <zip.h>

#include <algorithm>
#include <utility>

#include "io/arrays/stored_array.hpp"
#include "recording/phase.hpp"
#include "tinyml/io/arrays.hpp"

namespace tinyml::detail {
namespace {

class NpzEntryStream final : public ByteStream {
 public:
  NpzEntryStream(std::string name, std::int64_t max_size, std::shared_ptr<zip_t> archive, zip_uint64_t index)
      : ByteStream(std::move(name), max_size, true), archive_(std::move(archive)), index_(index) {
    open();
  }

 private:
  void open() {
    entry_.reset(zip_fopen_index(archive_.get(), index_, 0));
    if (entry_ == nullptr) fail("cannot open: {}", zip_strerror(archive_.get()));
  }
  std::size_t read_some(std::byte* destination, std::size_t count) override {
    const zip_int64_t done = zip_fread(entry_.get(), destination, count);
    if (done < 0) fail("cannot read: {}", zip_file_strerror(entry_.get()));
    return static_cast<std::size_t>(done);
  }
  void rewind() override { open(); }

  std::shared_ptr<zip_t> archive_;
  zip_uint64_t index_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> entry_{nullptr, zip_fclose};
};

class NpzArchive {
 public:
  explicit NpzArchive(const std::filesystem::path& path)
      : path_(path.string()), file_bytes_(open_byte_stream(path)->max_size()) {
    int code = 0;
    zip_t* opened = zip_open(path.c_str(), ZIP_RDONLY, &code);
    if (opened == nullptr) {
      zip_error_t error;
      zip_error_init_with_code(&error, code);
      const std::string reason = zip_error_strerror(&error);
      zip_error_fini(&error);
      throw FileError("{}: it is truncated, or not a .npz file: {}", path_, reason);
    }
    archive_.reset(opened, zip_discard);
    const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(opened, 0));
    if (std::cmp_greater(count, value_of_limit(&FileLimits::entries)))
      throw FileError("{}: {}", path_, past_limit_text(&FileLimits::entries, "the number of its entries"));
    for (zip_uint64_t index = 0; index < count; ++index) {
      const char* entry = zip_get_name(opened, index, 0);
      const std::string_view name = entry == nullptr ? "" : entry;
      if (name.ends_with(".npy")) arrays_.emplace(name.substr(0, name.size() - 4), index);
    }
    if (arrays_.empty() && count > 0) throw FileError("{}: it is a zip archive, but holds no .npy file", path_);
  }

  [[nodiscard]] const std::map<std::string, zip_uint64_t>& arrays() const { return arrays_; }

  [[nodiscard]] std::string names() const {
    std::string text;
    for (const auto& [name, index] : arrays_) text += fmt::format("{}'{}'", text.empty() ? "" : ", ", excerpt(name));
    return text.empty() ? "none" : text;
  }

  [[nodiscard]] std::unique_ptr<ByteStream> open(const std::string& name) const {
    const auto found = arrays_.find(name);
    if (found == arrays_.end()) throw FileError("{}: it has no array '{}'; it has {}", path_, name, names());
    zip_stat_t status{};
    if (zip_stat_index(archive_.get(), found->second, 0, &status) != 0) {
      throw FileError("{}: {}: cannot open: {}", path_, excerpt(name), zip_strerror(archive_.get()));
    }
    // The archive's own record of the size is no more to be trusted than the array's header.
    const std::int64_t bound = file_bytes_ * (status.comp_method == ZIP_CM_STORE ? 1 : ByteStream::max_deflate_ratio);
    const auto max_size = static_cast<std::int64_t>(std::min(status.size, static_cast<zip_uint64_t>(bound)));
    return std::make_unique<NpzEntryStream>(fmt::format("{}: {}", path_, excerpt(name)), max_size, archive_,
                                            found->second);
  }

 private:
  std::string path_;
  std::int64_t file_bytes_;
  std::shared_ptr<zip_t> archive_;
  std::map<std::string, zip_uint64_t> arrays_;
};

}  // namespace

std::unique_ptr<ByteStream> open_only_npz_array(const std::filesystem::path& path) {
  const NpzArchive archive(path);
  if (archive.arrays().size() != 1) throw FileError("{}: expected one array, got {}", path.string(), archive.names());
  return archive.open(archive.arrays().begin()->first);
}

}  // namespace tinyml::detail

namespace tinyml::io {

std::map<std::string, Tensor> read_npz(const std::filesystem::path& path) {
  const detail::WholePhase phase(detail::phases::load);
  const detail::NpzArchive archive(path);
  std::map<std::string, Tensor> result;
  std::int64_t held_bytes = 0;  // Entries may overlap, so even stored ones can add up to more than the file.
  for (const auto& [name, index] : archive.arrays()) {
    const Tensor array = detail::read_stored_array(*archive.open(name), detail::read_npy_header, held_bytes);
    held_bytes += array.spec().bytes();
    result.emplace(name, array);
  }
  return result;
}

Tensor read_npz(const std::filesystem::path& path, const std::string& name) {
  const detail::WholePhase phase(detail::phases::load);
  return detail::read_stored_array(*detail::NpzArchive(path).open(name), detail::read_npy_header);
}

}  // namespace tinyml::io
