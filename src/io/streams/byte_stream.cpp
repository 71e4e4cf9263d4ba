// Plain and gzipped files as ByteStreams. They use ordinary reads: mapped pages would count as the process's memory.
#include "io/streams/byte_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <limits>
#include <system_error>

#include "platform/file.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail {
namespace {

class PlainStream final : public ByteStream {
 public:
  PlainStream(std::string name, std::unique_ptr<File> file, std::int64_t size)
      : ByteStream(std::move(name), size, false), file_(std::move(file)) {}

 private:
  std::size_t read_some(std::byte* destination, std::size_t count) override {
    return file_->read_at(position(), destination, count);
  }

  std::unique_ptr<File> file_;
};

class GzipStream final : public ByteStream {
 public:
  GzipStream(std::string name, File& file, std::int64_t size)
      : ByteStream(std::move(name), size * max_deflate_ratio, true), file_(gzdopen(file.descriptor(), "rb")) {
    if (file_ == nullptr) fail("cannot open: out of memory");
    file.release();
    gzbuffer(file_, 1U << 16U);
  }
  ~GzipStream() override { gzclose(file_); }

 private:
  std::size_t read_some(std::byte* destination, std::size_t count) override {
    const int done = gzread(file_, destination, static_cast<unsigned>(count));
    int error = Z_OK;
    gzerror(file_, &error);
    cut_off_ = cut_off_ || error == Z_BUF_ERROR;
    if (done > 0 && gzdirect(file_) != 0) fail("the file is truncated: its gzip header is not whole");
    if (done > 0) return static_cast<std::size_t>(done);
    if (cut_off_) fail("the file is truncated: its gzip data stops after {} unpacked bytes", position());
    if (error == Z_ERRNO) fail("cannot read: {}", std::generic_category().message(errno));
    if (error != Z_OK) fail("its gzip data is corrupt");
    return 0;
  }
  void rewind() override {
    if (gzrewind(file_) != 0) fail("cannot go back to the start");
  }

  gzFile file_;
  bool cut_off_ = false;  // From 1.3.2 on, zlib says so only once, which may be before the last bytes are handed out.
};

class JoinedStream final : public ByteStream {
 public:
  // `starts` has the position of each file, and then the end.
  JoinedStream(std::string name, std::vector<std::filesystem::path> paths, std::vector<std::int64_t> starts)
      : ByteStream(std::move(name), starts.back(), false), paths_(std::move(paths)), starts_(std::move(starts)) {}

 private:
  std::size_t read_some(std::byte* destination, std::size_t count) override {
    const auto index =
        static_cast<std::size_t>(std::upper_bound(starts_.begin(), starts_.end(), position()) - starts_.begin() - 1);
    if (index >= paths_.size()) return 0;
    if (!file_.is_open() || index != open_index_) file_ = std::ifstream(paths_[index], std::ios::binary);
    open_index_ = index;
    const std::int64_t wanted = std::min(static_cast<std::int64_t>(count), starts_[index + 1] - position());
    if (!file_.seekg(position() - starts_[index]).read(reinterpret_cast<char*>(destination), wanted)) {
      fail("cannot read '{}'", paths_[index].filename().string());
    }
    return static_cast<std::size_t>(wanted);
  }

  std::vector<std::filesystem::path> paths_;
  std::vector<std::int64_t> starts_;
  std::ifstream file_;
  std::size_t open_index_ = 0;
};

bool is_within_folder(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

std::size_t ByteStream::read_up_to(void* destination, std::size_t count) {
  constexpr std::size_t largest_read = std::size_t{1} << 30U;  // zlib counts in an int.
  std::size_t total = 0;
  while (total < count) {
    const std::size_t done =
        read_some(static_cast<std::byte*>(destination) + total, std::min(count - total, largest_read));
    if (done == 0) break;
    total += done;
    position_ += static_cast<std::int64_t>(done);
  }
  return total;
}

void ByteStream::read(void* destination, std::size_t count, std::string_view what) {
  if (read_up_to(destination, count) != count) {
    fail("the file is truncated: it ends after {} bytes, within {}", position_, what);
  }
}

void ByteStream::seek(std::int64_t position) {
  if (!compressed_) {
    position_ = position;
    return;
  }
  if (position < position_) {
    rewind();
    position_ = 0;
  }
  discard(position - position_);
}

std::int64_t ByteStream::finish() {
  return compressed_ ? discard(std::numeric_limits<std::int64_t>::max()) : max_size_ - position_;
}

void ByteStream::require_within(Limit limit, std::int64_t count, std::string_view what) const {
  if (count > value_of_limit(limit)) fail("{}", past_limit_text(limit, what));
}

std::int64_t ByteStream::discard(std::int64_t count) {
  std::array<std::byte, 1U << 14U> unused;
  const std::int64_t start = position_;
  while (position_ - start < count) {
    const auto wanted = std::min(unused.size(), static_cast<std::size_t>(count - (position_ - start)));
    if (read_up_to(unused.data(), wanted) < wanted) break;
  }
  return position_ - start;
}

std::unique_ptr<ByteStream> open_byte_stream(const std::filesystem::path& path) {
  auto file = std::make_unique<File>(path, File::Mode::read, path.string() + ": cannot open");
  const std::optional<std::int64_t> size = file->size();
  if (!size) throw FileError("{}: cannot open: it is not a regular file", path.string());
  file->set_failure(path.string() + ": cannot read");
  std::string magic(2, '\0');
  magic.resize(file->read_at(0, magic.data(), magic.size()));
  if (magic == "\x1F\x8B") return std::make_unique<GzipStream>(path.string(), *file, *size);
  if (magic == "\x1F") throw FileError("{}: the file is truncated: it ends within its gzip header", path.string());
  return std::make_unique<PlainStream>(path.string(), std::move(file), *size);
}

std::unique_ptr<ByteStream> open_joined_files(const std::vector<std::filesystem::path>& paths, std::string name) {
  std::vector<std::int64_t> starts{0};
  for (const std::filesystem::path& path : paths) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error) throw FileError("cannot open '{}': {}", path.filename().string(), error.message());
    credit_file(path);
    starts.push_back(starts.back() + static_cast<std::int64_t>(size));
  }
  return std::make_unique<JoinedStream>(std::move(name), paths, std::move(starts));
}

void credit_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  // By its identity, since one file can go by many names.
  if (!error) LoadBudget::credit(file_identity(path), static_cast<std::int64_t>(size));
}

std::filesystem::path file_beside(const std::filesystem::path& model, const std::string& name) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::absolute(model, error).parent_path();
  std::filesystem::path path = folder / name;
  if (std::filesystem::is_symlink(model, error) && !std::filesystem::exists(path, error)) {
    const std::filesystem::path real = std::filesystem::canonical(model, error);
    if (!error) return file_beside(real, name);
  }
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  const std::filesystem::path plain = std::filesystem::path(name).lexically_normal();
  // Caches of downloads keep each file as a link into one other folder.
  const bool inside =
      is_within_folder(target, std::filesystem::weakly_canonical(folder, error)) ||
      target.parent_path() == std::filesystem::weakly_canonical(folder / model.filename(), error).parent_path();
  if (plain.empty() || plain.is_absolute() || *plain.begin() == ".." || name.find("://") != std::string::npos ||
      name.find('\0') != std::string::npos || !inside) {
    throw FileError("the path '{}' leads out of the model's folder", excerpt(name));
  }
  return path;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string result(text.substr(0, longest));
  std::replace_if(result.begin(), result.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F; }, '?');
  return text.size() > longest ? result + "..." : result;
}

}  // namespace tinyml::detail
