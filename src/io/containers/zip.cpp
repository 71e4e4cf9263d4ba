// Zip archives on libzip.
#include "io/containers/zip.hpp"

#include <zip.h>

#include <algorithm>

#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

// It owns the source if it opens.
zip_t* open_archive(zip_source_t* source, zip_error_t& error) {
  zip_t* archive = source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, &error);
  if (archive != nullptr) return archive;
  zip_source_free(source);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw FileError("the zip archive is cut off or damaged, and has no list of entries ({})", reason);
}

}  // namespace

ZipReader::ZipReader(zip_t* archive) : archive_(archive, zip_discard) {
  require_within(&FileLimits::entries, zip_get_num_entries(archive_.get(), 0), "the number of its entries");
}

ZipReader ZipReader::open(const std::filesystem::path& path) {
  zip_error_t error;
  zip_error_init(&error);
  return ZipReader(open_archive(zip_source_file_create(path.c_str(), 0, -1, &error), error));
}

ZipReader ZipReader::open_bytes(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  return ZipReader(open_archive(zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error), error));
}

std::vector<std::string> ZipReader::entries() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), static_cast<zip_uint64_t>(i), 0)) names.emplace_back(name);
  }
  return names;
}

std::uint64_t ZipReader::size(const std::string& entry) const {
  zip_stat_t status;
  if (zip_stat(archive_.get(), entry.c_str(), 0, &status) != 0) throw FileError("entry '{}' is missing", entry);
  return status.size;
}

void ZipReader::read(const std::string& entry, FunctionRef<void(std::string_view)> take) const {
  std::uint64_t left = size(entry);
  try {
    LoadBudget::spend(static_cast<std::int64_t>(std::min<std::uint64_t>(left, INT64_MAX)));
  } catch (const FileError& error) {
    throw FileError("entry '{}' unzips to {} bytes: {}", entry, left, error.message());
  }
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(archive_.get(), entry.c_str(), 0), zip_fclose);
  if (!file) throw FileError("entry '{}' cannot be read ({})", entry, zip_strerror(archive_.get()));
  std::string buffer(std::size_t{1} << 18, '\0');
  while (const zip_int64_t count = zip_fread(file.get(), buffer.data(), buffer.size())) {
    if (count < 0) throw FileError("entry '{}' is damaged ({})", entry, zip_file_strerror(file.get()));
    const auto bytes = static_cast<std::size_t>(count);
    if (bytes > left) throw FileError("entry '{}' is longer than the archive states", entry);
    left -= bytes;
    take({buffer.data(), bytes});
  }
  if (left != 0) throw FileError("entry '{}' is cut off, {} bytes short", entry, left);
}

}  // namespace tinyml::detail
