#include "io/media/media_formats.hpp"

#include <algorithm>
#include <array>

#include "io/streams/signatures.hpp"
#include "support/ascii.hpp"
#include "support/limit_checks.hpp"

namespace tinyml {
namespace detail {
namespace {

using namespace std::string_view_literals;
using io::MediaKind;

bool has_bytes_at(std::string_view bytes, std::size_t offset, std::initializer_list<std::string_view> choices) {
  const std::string_view rest = bytes.substr(std::min(offset, bytes.size()));
  return std::ranges::any_of(choices, [&](std::string_view choice) { return rest.starts_with(choice); });
}

// No signature may be the plausible start of a CSV file, as "BM" or "ID3" alone would be.
constexpr auto media_formats = std::to_array<MediaFormat>({
    {"PNG", MediaKind::image, true, ".png ", [](std::string_view b) { return b.starts_with("\x89PNG"); }},
    {"JPEG", MediaKind::image, true, ".jpg .jpeg .jpe .jfif ",
     [](std::string_view b) { return b.starts_with("\xFF\xD8"); }},
    {"WAV", MediaKind::audio, true, ".wav .wave ",
     [](std::string_view b) { return has_bytes_at(b, 0, {"RIFF", "RIFX", "RF64"}) && has_bytes_at(b, 8, {"WAVE"}); }},
    {"GIF", MediaKind::image, false, ".gif ",
     [](std::string_view b) { return has_bytes_at(b, 0, {"GIF87a", "GIF89a"}); }},
    {"WebP", MediaKind::image, false, ".webp ",
     [](std::string_view b) { return b.starts_with("RIFF") && has_bytes_at(b, 8, {"WEBP"}); }},
    {"BMP", MediaKind::image, false, ".bmp ",
     [](std::string_view b) { return b.starts_with("BM") && has_bytes_at(b, 15, {"\0\0\0"sv}); }},
    {"TIFF", MediaKind::image, false, ".tif .tiff ",
     [](std::string_view b) { return has_bytes_at(b, 0, {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}); }},
    {"AVIF", MediaKind::image, false, ".avif ", [](std::string_view b) { return has_bytes_at(b, 4, {"ftypavi"}); }},
    {"HEIC", MediaKind::image, false, ".heic .heif ",
     [](std::string_view b) { return has_bytes_at(b, 4, {"ftyphei", "ftyphev", "ftypmif1", "ftypmsf1"}); }},
    {"JPEG 2000", MediaKind::image, false, ".jp2 .j2k ",
     [](std::string_view b) { return has_bytes_at(b, 0, {"\0\0\0\fjP  "sv, "\xFF\x4F\xFF\x51"}); }},
    {"JPEG XL", MediaKind::image, false, ".jxl ",
     [](std::string_view b) { return has_bytes_at(b, 0, {"\0\0\0\fJXL "sv, "\xFF\n"}); }},
    {"Photoshop", MediaKind::image, false, ".psd ", [](std::string_view b) { return b.starts_with("8BPS\0"sv); }},
    {"FLAC", MediaKind::audio, false, ".flac ", [](std::string_view b) { return b.starts_with("fLaC"); }},
    {"Ogg", MediaKind::audio, false, ".ogg .oga .opus ", [](std::string_view b) { return b.starts_with("OggS\0"sv); }},
    {"MP3", MediaKind::audio, false, ".mp3 ",
     [](std::string_view b) {
       return has_bytes_at(b, 0,
                           {"ID3\2", "ID3\3", "ID3\4", "\xFF\xFB", "\xFF\xFA", "\xFF\xF3", "\xFF\xF2", "\xFF\xE3"});
     }},
    {"AIFF", MediaKind::audio, false, ".aif .aiff ",
     [](std::string_view b) { return b.starts_with("FORM") && has_bytes_at(b, 8, {"AIFF", "AIFC"}); }},
    {"MP4", MediaKind::audio, false, ".m4a ",
     [](std::string_view b) { return b.starts_with('\0') && has_bytes_at(b, 4, {"ftyp"}); }},
    {"WebM", MediaKind::audio, false, ".webm ", [](std::string_view b) { return b.starts_with("\x1A\x45\xDF\xA3"); }},
    {"NIST SPHERE", MediaKind::audio, false, ".sph ", [](std::string_view b) { return b.starts_with("NIST_1A\n"); }},
});

const MediaFormat* media_format_starting(std::string_view bytes) {
  const auto found = std::ranges::find_if(media_formats, [&](const MediaFormat& each) { return each.starts(bytes); });
  return found == media_formats.end() ? nullptr : &*found;
}

}  // namespace

const MediaFormat* media_format_named(const std::filesystem::path& path) {
  if (!path.has_extension()) return nullptr;
  const std::string ending = lower_cased(path.extension().string()) + ' ';
  const auto found = std::ranges::find_if(
      media_formats, [&](const MediaFormat& each) { return each.endings.find(ending) != std::string_view::npos; });
  return found == media_formats.end() ? nullptr : &*found;
}

const MediaFormat& require_media_format(std::string_view bytes, MediaKind kind) {
  const std::string_view wanted = kind == MediaKind::image ? "PNG or JPEG" : "WAV";
  if (const MediaFormat* const format = media_format_starting(bytes)) {
    if (format->kind != kind) throw FileError("its format is {}, but {} was expected", format->name, wanted);
    if (!format->readable)
      throw FileError("its format is {}, which is not read; convert it to {}", format->name, wanted);
    return *format;
  }
  if (bytes.empty() || bytes.starts_with("version https://git-lfs")) refuse_unknown_content(bytes);
  if (bytes.starts_with('<')) throw FileError("it holds HTML, SVG or other XML, not {}", wanted);
  throw FileError("it is not a {} file, or its start is damaged", wanted);
}

std::string read_media_file(const std::filesystem::path& path, MediaKind kind) {
  require_media_format(start_of_file(path, 64), kind);
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (!error) require_within(&FileLimits::array_bytes, size, "its size in bytes");
  return start_of_file(path, size);
}

}  // namespace detail

std::optional<io::MediaKind> io::media_kind_of(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return std::nullopt;
  const detail::MediaFormat* format = detail::media_format_starting(detail::bytes_at(path, 0));
  if (format == nullptr) format = detail::media_format_named(path);
  return format == nullptr ? std::nullopt : std::optional(format->kind);
}

}  // namespace tinyml
