// Atomic replacement of files, by a rename within their folder.
#include "tinyml/core/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

/// False, with `errno` set, if the disk failed. Some folders cannot be opened, and some file systems cannot sync them.
bool sync_folder(const std::filesystem::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return true;
  const int error = ::fsync(descriptor) == 0 ? 0 : errno;
  ::close(descriptor);
  errno = error;
  return error != EIO && error != ENOSPC && error != EDQUOT;
}

/// As far as the user and the file system allow.
void copy_access(const std::string& from, int descriptor) {
  struct stat old{};
  if (::stat(from.c_str(), &old) != 0) return;
  const bool has_group = ::fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                         ::fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  // Another group gets no more than everyone has.
  ::fchmod(descriptor, old.st_mode & (has_group ? 0777U : 0707U | (old.st_mode & 07U) << 3U));
#ifdef __linux__
  constexpr const char* access_list = "system.posix_acl_access";
  std::string list(std::size_t{1} << 16U, '\0');
  const ssize_t size = ::getxattr(from.c_str(), access_list, list.data(), list.size());
  if (size > 0 && has_group) ::fsetxattr(descriptor, access_list, list.data(), static_cast<std::size_t>(size), 0);
#endif
}

}  // namespace

std::string real_path(const std::string& path) {
  constexpr int most_links = 40;
  std::error_code error;
  std::filesystem::path place = std::filesystem::absolute(path, error);
  for (int links = 0; links < most_links && std::filesystem::is_symlink(place, error); ++links)
    place = place.parent_path() / std::filesystem::read_symlink(place, error);
  std::filesystem::path real = std::filesystem::weakly_canonical(place, error);
  if (error) real = place;
  return real.has_filename() ? real : real.parent_path();
}

void make_folders(const std::string& path) {
  std::error_code error;
  std::filesystem::path folder = real_path(path);
  std::filesystem::path known = folder;
  while (known.has_relative_path() && !std::filesystem::exists(known, error)) known = known.parent_path();
  std::filesystem::create_directories(path, error);
  while (!error && folder != known) {
    folder = folder.parent_path();
    if (!sync_folder(folder)) error.assign(errno, std::generic_category());
  }
  if (error) throw FileError("cannot make the folder '{}': {}", path, error.message());
}

AtomicFile::AtomicFile(std::string path) : AtomicFile(std::move(path), {}) {}

AtomicFile::AtomicFile(std::string path, std::string like)
    : path_(std::move(path)), like_(std::move(like)), target_(path_), temporary_(path_) {
  // These may stand for a regular file, to which the program prints as well.
  if (path_ == "/dev/stdout" || path_ == "/dev/stderr") {
    std::FILE* const stream = path_ == "/dev/stdout" ? stdout : stderr;
    std::fflush(stream);
    descriptor_ = ::fcntl(::fileno(stream), F_DUPFD_CLOEXEC, 0);
    if (descriptor_ < 0) fail();
    return;
  }
  struct stat old{};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail();
  // A file that is only open, as /dev/fd/3 may be, has no name to take.
  if (path_.empty() || path_.ends_with('/') || (exists && (!S_ISREG(old.st_mode) || old.st_nlink == 0))) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    return;
  }
  // A rename asks only the folder, and the system lets root write to anything.
  if (exists && (old.st_mode & 0222) == 0) throw FileError("cannot write '{}': it is read-only", path_);
  if (exists && ::faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) fail();
  target_ = real_path(path_);
  if (exists) like_ = target_;
  const mode_t mode = ::access(like_.c_str(), F_OK) == 0 ? 0600 : 0666;

  static std::atomic<unsigned> serial{0};
  const std::string folder = target_.substr(0, target_.rfind('/') + 1);
  do {
    temporary_ = fmt::format("{}.tinyml-{}-{}.tmp", folder, ::getpid(), serial++);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) {
    temporary_ = target_;
    fail();
  }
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
  copy_access(like_, descriptor_);
  if (::fsync(descriptor_) != 0 || ::close(std::exchange(descriptor_, -1)) != 0) fail();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_ = target_;
  if (!sync_folder(std::filesystem::path(target_).parent_path())) fail();
}

void AtomicFile::fail() const {
  throw FileError("cannot write '{}': {}", path_, std::generic_category().message(errno));
}

}  // namespace tinyml::detail
