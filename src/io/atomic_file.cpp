// AtomicFile, on POSIX calls.
#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

/// Returns 0 or the error number.
int flush_to_disk(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return errno;
  const int error = ::fsync(descriptor) == 0 ? 0 : errno;
  ::close(descriptor);
  return error;
}

}  // namespace

AtomicFile::AtomicFile(const std::filesystem::path& destination) : destination_(destination) {
  std::error_code ignored;
  if (std::filesystem::is_symlink(destination, ignored) && std::filesystem::exists(destination, ignored)) {
    const std::filesystem::path target = std::filesystem::canonical(destination, ignored);
    if (!target.empty()) destination_ = target;
  }
  if (!destination_.has_filename()) fail(destination_.empty() ? ENOENT : EISDIR);
  if (struct stat old{}; ::stat(destination_.c_str(), &old) == 0 && !S_ISREG(old.st_mode)) {
    throw FileError("{}: cannot write: it exists, and is not a regular file", destination.string());
  }

  static std::atomic<unsigned> counter{0};
  while (descriptor_ < 0) {
    // The name does not contain the destination's, which may be as long as a name can be.
    temporary_ = destination_.parent_path() / fmt::format(".tinyml-{}-{}.tmp", ::getpid(), counter++);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST && errno != EINTR) fail(errno);
  }
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!committed_) ::unlink(temporary_.c_str());
}

void AtomicFile::write(const void* bytes, std::size_t count) {
  const char* next = static_cast<const char*>(bytes);
  while (count > 0) {
    const ssize_t written = ::write(descriptor_, next, count);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail(errno);
    next += written;
    count -= static_cast<std::size_t>(written);
  }
}

void AtomicFile::commit() {
  const int closed = ::close(descriptor_);
  descriptor_ = -1;
  if (closed != 0) fail(errno);
  // By name, since a library may have put a new file in the place of ours.
  if (const int error = flush_to_disk(temporary_); error != 0) fail(error);
  if (struct stat old{}; ::stat(destination_.c_str(), &old) == 0) ::chmod(temporary_.c_str(), old.st_mode & 0777U);
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail(errno);
  committed_ = true;
  // Some file systems cannot flush a folder; the file is whole either way.
  flush_to_disk(destination_.has_parent_path() ? destination_.parent_path() : ".");
}

void AtomicFile::fail(int error) const {
  throw FileError("{}: cannot write: {}", destination_.string(), std::generic_category().message(error));
}

}  // namespace tinyml::detail
