// Writes zip archives with libzip, in large blocks that go to the disk while the rest is still being summed.
#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "io/containers/zip.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

// What libzip calls a source, for an archive that does not exist yet. Its own writes 4 KiB at a time.
class ZipSink {
 public:
  explicit ZipSink(const std::filesystem::path& path) {
    pending_.reserve(block_bytes);
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) throw FileError("cannot write: {}", std::generic_category().message(errno));
    zip_error_init(&error_);
  }
  ZipSink(const ZipSink&) = delete;
  ZipSink& operator=(const ZipSink&) = delete;
  ~ZipSink() {
    zip_error_fini(&error_);
    ::close(descriptor_);
  }

  static zip_int64_t serve(void* sink, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    ZipSink& self = *static_cast<ZipSink*>(sink);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return self.fail(ZIP_ER_READ, ENOENT);
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&self.error_, data, size);
      case ZIP_SOURCE_WRITE: return self.append({static_cast<const char*>(data), size});
      case ZIP_SOURCE_TELL_WRITE: return self.start_ + std::ssize(self.pending_);
      case ZIP_SOURCE_SEEK_WRITE: return self.seek(data, size);
      case ZIP_SOURCE_COMMIT_WRITE:
        if (self.flush() < 0) return -1;
        return ::ftruncate(self.descriptor_, self.end_) == 0 ? 0 : self.fail(ZIP_ER_WRITE, errno);
      default: return 0;
    }
  }

 private:
  static constexpr std::size_t block_bytes = std::size_t{1} << 20;

  zip_int64_t fail(int code, int system_code) {
    zip_error_set(&error_, code, system_code);
    return -1;
  }

  zip_int64_t append(std::string_view bytes) {
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view piece = rest.substr(0, block_bytes - pending_.size());
      pending_ += piece;
      rest.remove_prefix(piece.size());
      if (pending_.size() == block_bytes && flush() < 0) return -1;
    }
    return std::ssize(bytes);
  }

  zip_int64_t flush() {
    const std::int64_t first = start_;
    for (std::string_view rest = pending_; !rest.empty();) {
      const ssize_t written = ::pwrite(descriptor_, rest.data(), rest.size(), start_);
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) return fail(ZIP_ER_WRITE, errno);
      rest.remove_prefix(static_cast<std::size_t>(written));
      start_ += written;
    }
    pending_.clear();
    end_ = std::max(end_, start_);
#ifdef __linux__
    // Whole pages only, since the next block would have to wait for one that is on its way.
    constexpr std::int64_t page = 1 << 16;
    if (const std::int64_t from = first / page * page, to = start_ / page * page; from < to)
      ::sync_file_range(descriptor_, from, to - from, SYNC_FILE_RANGE_WRITE);
#endif
    return start_ - first;
  }

  zip_int64_t seek(void* data, zip_uint64_t size) {
    if (flush() < 0) return -1;
    const zip_int64_t place = zip_source_seek_compute_offset(static_cast<zip_uint64_t>(start_),
                                                             static_cast<zip_uint64_t>(end_), data, size, &error_);
    if (place < 0) return -1;
    start_ = place;
    return 0;
  }

  int descriptor_ = -1;
  std::string pending_;
  std::int64_t start_ = 0;  // Where `pending_` goes.
  std::int64_t end_ = 0;
  zip_error_t error_{};
};

zip_source_t* source_of_entry(zip_t* archive, const ZipEntry& entry) {
  if (entry.pieces.empty()) return zip_source_buffer(archive, entry.text.data(), entry.text.size(), 0);
  std::vector<zip_buffer_fragment_t> fragments;
  fragments.reserve(entry.pieces.size());
  for (const std::string_view piece : entry.pieces)
    fragments.push_back({reinterpret_cast<zip_uint8_t*>(const_cast<char*>(piece.data())), piece.size()});
  return zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0);
}

}  // namespace

void write_zip(const std::filesystem::path& path, std::span<const ZipEntry> entries) {
  ZipSink sink(path);
  zip_source_t* target = zip_source_function_create(ZipSink::serve, &sink, nullptr);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      target != nullptr ? zip_open_from_source(target, ZIP_CREATE, nullptr) : nullptr, zip_discard);
  if (!archive) {
    zip_source_free(target);
    throw FileError("cannot start a zip archive");
  }
  const auto require = [&](bool done) {
    if (!done) throw FileError("cannot write ({})", zip_strerror(archive.get()));
  };
  for (const ZipEntry& entry : entries) {
    zip_source_t* source = source_of_entry(archive.get(), entry);
    require(source != nullptr);
    const zip_int64_t index = zip_file_add(archive.get(), entry.name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    require(index >= 0);
    require(zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  [[maybe_unused]] const zip_t* freed = archive.release();
}

}  // namespace tinyml::detail
