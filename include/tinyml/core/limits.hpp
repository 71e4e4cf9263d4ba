// What a file may ask of the process that reads it. docs/limits.md says where each limit applies.
#pragma once
#include <cstdint>

namespace tinyml {

/// The defaults are above what real files need. A reader checks a limit before it allocates, and throws a FileError
/// that names the member.
struct FileLimits {
  /// Levels of lists and objects in JSON, and of groups in HDF5.
  std::int64_t json_depth = 200;
  /// Levels of models, branches, loops and functions inside one another.
  std::int64_t graph_depth = 48;
  /// Layers or nodes in a model, with what is shared or inlined counted at each use.
  std::int64_t nodes = 2'000'000;
  /// Values in one JSON text, fields in one row of CSV, and entries in one archive or HDF5 file.
  std::int64_t entries = 10'000'000;
  /// One JSON text, HDF5 attribute, or line or field of CSV.
  std::int64_t text_bytes = std::int64_t{256} << 20;
  /// What a compressed data file unpacks to at once, a file of an image or a sound, and one input that a model
  /// declares.
  std::int64_t array_bytes = std::int64_t{16} << 30;
  /// Loading a model, weights or a profile may spend `load_bytes`, and `load_ratio` more for each byte of its files.
  /// All that is allocated or unzipped counts, even if it is freed again, and so does work.
  std::int64_t load_bytes = std::int64_t{1} << 30;
  std::int64_t load_ratio = 32;
  /// The height of an image times its width. Pillow refuses more than this too.
  std::int64_t image_pixels = 178'956'970;

  friend bool operator==(const FileLimits&, const FileLimits&) = default;
};

/// Those of the whole process.
[[nodiscard]] FileLimits file_limits();
/// Any thread may call it at any time; a load that is under way may see either values. Throws ValueError, and changes
/// nothing, if a member is negative.
///
///     set_file_limits({.load_bytes = 64 << 20});   // and the defaults for the rest
void set_file_limits(const FileLimits& limits);

}  // namespace tinyml
