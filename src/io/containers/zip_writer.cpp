// Writes zip archives with libzip, in large blocks that go to the disk while the rest is still being summed.
#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <exception>

#include "io/containers/zip.hpp"
#include "platform/file.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

// What libzip calls a source, for an archive that does not exist yet. Its own writes 4 KiB at a time.
class ZipSink {
 public:
  explicit ZipSink(const std::filesystem::path& path) : file_(path, File::Mode::write, "cannot write") {
    pending_.reserve(block_bytes);
    zip_error_init(&error_);
  }
  ZipSink(const ZipSink&) = delete;
  ZipSink& operator=(const ZipSink&) = delete;
  ~ZipSink() { zip_error_fini(&error_); }

  static zip_int64_t serve(void* sink, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    ZipSink& self = *static_cast<ZipSink*>(sink);
    try {
      return self.obey(command, data, size);
    } catch (...) {
      self.failure = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_WRITE, 0);
      return -1;
    }
  }

  std::exception_ptr failure;  // It must not be thrown through libzip.

 private:
  static constexpr std::size_t block_bytes = std::size_t{1} << 20;

  zip_int64_t obey(zip_source_cmd_t command, void* data, zip_uint64_t size) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: zip_error_set(&error_, ZIP_ER_READ, ENOENT); return -1;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, size);
      case ZIP_SOURCE_WRITE: return append({static_cast<const char*>(data), size});
      case ZIP_SOURCE_TELL_WRITE: return start_ + std::ssize(pending_);
      case ZIP_SOURCE_SEEK_WRITE: return seek(data, size);
      case ZIP_SOURCE_COMMIT_WRITE:
        flush();
        file_.resize(end_);
        return 0;
      default: return 0;
    }
  }

  zip_int64_t append(std::string_view bytes) {
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view piece = rest.substr(0, block_bytes - pending_.size());
      pending_ += piece;
      rest.remove_prefix(piece.size());
      if (pending_.size() == block_bytes) flush();
    }
    return std::ssize(bytes);
  }

  void flush() {
    file_.write(pending_, start_);
    file_.start_flushing(start_, start_ + std::ssize(pending_));
    start_ += std::ssize(pending_);
    pending_.clear();
    end_ = std::max(end_, start_);
  }

  zip_int64_t seek(void* data, zip_uint64_t size) {
    flush();
    const zip_int64_t place = zip_source_seek_compute_offset(static_cast<zip_uint64_t>(start_),
                                                             static_cast<zip_uint64_t>(end_), data, size, &error_);
    if (place < 0) return -1;
    start_ = place;
    return 0;
  }

  File file_;
  std::string pending_;
  std::int64_t start_ = 0;  // Where `pending_` goes.
  std::int64_t end_ = 0;
  zip_error_t error_{};
};

zip_source_t* source_of_entry(zip_t* archive, const ZipEntry& entry) {
  if (entry.pieces.empty()) return zip_source_buffer(archive, entry.text.data(), entry.text.size(), 0);
  std::vector<zip_buffer_fragment_t> fragments;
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
    if (!done && sink.failure) std::rethrow_exception(sink.failure);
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
