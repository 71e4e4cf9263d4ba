// The bytes of a data file, whether it is plain, gzipped or an entry of a zip archive.
#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/limit_checks.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

/// Every failure is a FileError that starts with the file's name.
class ByteStream {
 public:
  /// Deflate cannot shrink data by more than this factor.
  static constexpr std::int64_t max_deflate_ratio = 1032;

  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Fills `destination`, unless the end comes first. Returns how many bytes it read.
  std::size_t read_up_to(void* destination, std::size_t count);
  /// Throws if the end comes first; `what` names the part that is being read.
  void read(void* destination, std::size_t count, std::string_view what);
  /// In a compressed stream, going back means reading again from the start.
  void seek(std::int64_t position);
  /// Reads to the end, which is where a compressed stream's checksum is tested. Returns how many bytes were left.
  std::int64_t finish();

  [[nodiscard]] std::int64_t position() const { return position_; }
  /// The size, or for a compressed stream a bound on it. What a header claims is checked against it before allocating.
  [[nodiscard]] std::int64_t max_size() const { return max_size_; }
  [[nodiscard]] bool compressed() const { return compressed_; }

  /// Fails if `count` is past the limit; `what` is as for `past_limit_text`.
  void require_within(Limit limit, std::int64_t count, std::string_view what) const;

  template <typename... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> text, Arguments&&... arguments) const {
    throw FileError("{}: {}", name_, fmt::format(text, std::forward<Arguments>(arguments)...));
  }

 protected:
  ByteStream(std::string name, std::int64_t max_size, bool compressed)
      : name_(std::move(name)), max_size_(max_size), compressed_(compressed) {}

 private:
  /// Reads at `position()`. Returns 0 only at the end.
  virtual std::size_t read_some(std::byte* destination, std::size_t count) = 0;
  /// Takes a compressed stream back to its start.
  virtual void rewind() {}
  std::int64_t discard(std::int64_t count);

  std::string name_;
  std::int64_t max_size_;
  bool compressed_;
  std::int64_t position_ = 0;
};

/// Opens a regular file, and unpacks it if it starts as gzip does.
[[nodiscard]] std::unique_ptr<ByteStream> open_byte_stream(const std::filesystem::path& path);

/// The bytes of regular files, one after another and as they are. `name` starts the errors of reading.
[[nodiscard]] std::unique_ptr<ByteStream> open_joined_files(const std::vector<std::filesystem::path>& paths,
                                                            std::string name);

/// Lets the load that is under way spend in proportion to this file. `open_joined_files` does so itself.
void credit_file(const std::filesystem::path& path);

/// The file that `model` refers to by a relative name. If `model` is a link and has no such file beside it, it is
/// looked for beside the link's target. Throws FileError if the name, or a link, leads out of the folder.
[[nodiscard]] std::filesystem::path file_beside(const std::filesystem::path& model, const std::string& name);

/// The bytes of a contiguous tensor.
[[nodiscard]] inline std::string_view bytes_of(const Tensor& contiguous) {
  static_assert(std::endian::native == std::endian::little, "files hold numbers with the lowest byte first");
  return {static_cast<const char*>(contiguous.view().pointer), static_cast<std::size_t>(contiguous.spec().bytes())};
}

/// Text from a file, made fit for a message: shortened, and with control characters as '?'.
[[nodiscard]] std::string excerpt(std::string_view text);

}  // namespace tinyml::detail
