// Atomic replacement of files, by a rename within their folder.
#include "tinyml/core/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "tinyml/core/error.hpp"

namespace tinyml {

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(path_), temporary_(path_) {
  struct stat old{};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  if (path_.empty() || (exists && !S_ISREG(old.st_mode))) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    return;
  }
  if (char resolved[PATH_MAX]; exists && ::realpath(path_.c_str(), resolved) != nullptr) target_ = resolved;

  static std::atomic<unsigned> serial{0};
  const std::string folder = target_.substr(0, target_.rfind('/') + 1);
  do {
    temporary_ = fmt::format("{}.tinyml-{}-{}.tmp", folder, ::getpid(), serial++);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail();
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (temporary_ != target_) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::commit() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
  if (temporary_ == target_) return;

  // Opened anew, since a library that was given the name may have put another file there.
  descriptor_ = ::open(temporary_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail();
  // Some file systems have no permissions, so this may fail.
  if (struct stat old{}; ::stat(target_.c_str(), &old) == 0) ::fchmod(descriptor_, old.st_mode & 0777);
  if (::fsync(descriptor_) != 0 || ::close(std::exchange(descriptor_, -1)) != 0) fail();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_ = target_;
}

void AtomicFile::fail() const {
  throw FileError("cannot write '{}': {}", path_, std::generic_category().message(errno));
}

}  // namespace tinyml
