// NumPy's .npy format: a magic string, a version, a Python dictionary as text, and the elements.
#include <array>
#include <bit>
#include <charconv>

#include "io/arrays/stored_array.hpp"
#include "recording/phase.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/arrays.hpp"

namespace tinyml::detail {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// Parses `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class NpyDictionary {
 public:
  NpyDictionary(const ByteStream& stream, std::string_view text) : stream_(stream), rest_(text) {}

  ArrayHeader parse() {
    std::optional<StoredType> type;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[")) stream_.fail("arrays with named fields are not supported; save each field as its own array");
        type = parse_type(quoted());
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape = parse_shape();
      } else {
        stream_.fail("the .npy header has the unknown key '{}'", excerpt(key));
      }
      accept(",");
    }
    if (!type || !fortran_order || !shape) stream_.fail("the .npy header lacks 'descr', 'fortran_order' or 'shape'");
    return {.type = *type, .shape = *shape, .column_major = *fortran_order};
  }

 private:
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) malformed(token);
  }
  [[noreturn]] void malformed(std::string_view expected) const {
    stream_.fail("the .npy header is malformed: expected {}, got \"{}\"", expected, excerpt(rest_));
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) malformed("a closing quote");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  Shape parse_shape() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      std::int64_t size = 0;
      const std::from_chars_result parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (parsed.ec != std::errc() || size < 0) malformed("a size");
      if (shape.rank() == max_rank) stream_.fail("the array has more than {} axes", max_rank);
      shape.push_back(size);
      rest_.remove_prefix(static_cast<std::size_t>(parsed.ptr - rest_.data()));
      accept("L");  // Python 2's long integers.
      accept(",");
    }
    return shape;
  }

  [[nodiscard]] StoredType parse_type(std::string_view descr) const {
    const bool has_order = descr.find_first_of("<>|=") == 0;
    const std::string_view code = descr.substr(has_order ? 1 : 0);
    const bool big_endian =
        descr.starts_with('>') || (!descr.starts_with('<') && std::endian::native == std::endian::big);
    for (const std::string_view known : {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}) {
      if (code == known) return {code[0], code[1] - '0', big_endian};
    }
    stream_.fail("the element type '{}' is not supported: expected bool, integers, or floats of up to 64 bits",
                 excerpt(descr));
  }

  const ByteStream& stream_;
  std::string_view rest_;
};

std::string npy_header(const TensorSpec& spec) {
  const std::int64_t bytes = size_of(spec.dtype);
  const char order = bytes == 1 ? '|' : std::endian::native == std::endian::big ? '>' : '<';
  const char kind = StoredType::of(spec.dtype).kind;
  std::string sizes;
  for (const std::int64_t size : spec.shape) sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", size);
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", order, kind, bytes,
                                 sizes, spec.rank() == 1 ? "," : "");
  // The magic string, the version and the length take 10 bytes, and the elements start at a multiple of 64.
  text.append(63 - (10 + text.size()) % 64, ' ') += '\n';
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(text.size() & 0xFFU) +
         static_cast<char>(text.size() >> 8U) + text;
}

}  // namespace

ArrayHeader read_npy_header(ByteStream& stream) {
  std::array<char, 8> start{};
  stream.read(start.data(), start.size(), "the .npy header");
  if (!std::string_view(start.data(), start.size()).starts_with(npy_magic)) {
    stream.fail("it is not a .npy file: it does not start with \\x93NUMPY");
  }
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) stream.fail("expected .npy version 1, 2 or 3, got {}", version);

  std::array<unsigned char, 4> digits{};
  stream.read(digits.data(), version == 1 ? 2 : 4, "the .npy header");
  std::size_t length = 0;
  for (std::size_t i = digits.size(); i-- > 0;) length = length << 8U | digits[i];
  if (length > 1U << 20U) stream.fail("the .npy header claims {} bytes, far more than any array needs", length);
  std::string text(length, ' ');
  stream.read(text.data(), length, "the .npy header");
  return NpyDictionary(stream, text).parse();
}

}  // namespace tinyml::detail

namespace tinyml::io {

Tensor read_npy(const std::filesystem::path& path) {
  const detail::WholePhase phase(detail::phases::load);
  return detail::read_stored_array(*detail::open_byte_stream(path), detail::read_npy_header);
}

Dataset stream_npy(const std::filesystem::path& path) {
  return detail::stream_stored_array([path] { return detail::open_byte_stream(path); }, detail::read_npy_header);
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const detail::WholePhase phase(detail::phases::save);
  const Tensor packed = tensor.contiguous();
  detail::AtomicFile file(path.string());
  file.write(detail::npy_header(packed.spec()));
  file.write({packed.view().data<char>(), static_cast<std::size_t>(packed.spec().bytes())});
  file.commit();
}

}  // namespace tinyml::io
