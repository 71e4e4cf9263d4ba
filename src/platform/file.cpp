#include "platform/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {

File::File(std::filesystem::path path, Mode mode, std::string failure)
    : path_(std::move(path)), mode_(mode), failure_(std::move(failure)) {
  if (mode == Mode::temporary || mode == Mode::nameless) {
    std::string name = path_ / "tinyml-XXXXXX";
    descriptor_ = ::mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail(errno);
    path_ = name;
    if (mode == Mode::nameless) ::unlink(name.c_str());
    return;
  }
  // Without O_NONBLOCK, opening a pipe would wait for a writer. It means nothing for a regular file.
  const int flags = mode == Mode::read ? O_RDONLY | O_NONBLOCK : O_WRONLY | O_CREAT;
  descriptor_ = ::open(path_.c_str(), flags | O_CLOEXEC | (mode == Mode::append ? O_APPEND : 0), 0666);
  if (descriptor_ < 0) fail(errno);
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (mode_ == Mode::temporary) ::unlink(path_.c_str());
}

std::optional<std::int64_t> File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

std::size_t File::read_at(std::int64_t position, void* destination, std::size_t count) const {
  std::int64_t total = 0;
  while (std::cmp_less(total, count)) {
    const ssize_t done = ::pread(descriptor_, static_cast<char*>(destination) + total,
                                 count - static_cast<std::size_t>(total), position + total);
    if (done == 0) break;
    if (done < 0 && errno != EINTR) fail(errno);
    if (done > 0) total += done;
  }
  return static_cast<std::size_t>(total);
}

void File::write(std::string_view bytes, std::optional<std::int64_t> position) const {
  while (!bytes.empty()) {
    const ssize_t done = position ? ::pwrite(descriptor_, bytes.data(), bytes.size(), *position)
                                  : ::write(descriptor_, bytes.data(), bytes.size());
    if (done < 0 && errno != EINTR) fail(errno);
    if (done < 0) continue;
    bytes.remove_prefix(static_cast<std::size_t>(done));
    if (position) *position += done;
  }
}

void File::resize(std::int64_t bytes) const {
  if (::ftruncate(descriptor_, bytes) != 0) fail(errno);
}

#ifdef __linux__
void File::allocate(std::int64_t bytes) const {
  const int error = ::posix_fallocate(descriptor_, 0, bytes);
  if (error != 0 && error != EOPNOTSUPP && error != EINVAL) fail(error);
}

void File::reserve(std::int64_t bytes) const {
  if (::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, bytes) != 0 && (errno == ENOSPC || errno == EDQUOT)) fail(errno);
}

void File::start_flushing(std::int64_t begin, std::int64_t end) const {
  // Whole pages only, since the next write would have to wait for one that is on its way.
  constexpr std::int64_t page = 1 << 16;
  if (const std::int64_t from = begin / page * page, to = end / page * page; from < to)
    ::sync_file_range(descriptor_, from, to - from, SYNC_FILE_RANGE_WRITE);
}
#else
void File::allocate(std::int64_t bytes) const { resize(bytes); }
void File::reserve(std::int64_t /*bytes*/) const {}
void File::start_flushing(std::int64_t /*begin*/, std::int64_t /*end*/) const {}
#endif

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void File::fail(int error) const { throw FileError("{}: {}", failure_, std::generic_category().message(error)); }

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "tinyml-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw FileError("cannot make the temporary folder '{}'", name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path spill_folder() {
  const char* const chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != 0) return chosen;
  return ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

std::string file_identity(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino) : "";
}

}  // namespace tinyml::detail
