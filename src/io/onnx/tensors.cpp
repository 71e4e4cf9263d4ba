#include "io/onnx/tensors.hpp"

#include <array>
#include <bit>
#include <charconv>

#include "io/arrays/stored_array.hpp"
#include "io/onnx/schema.hpp"
#include "io/streams/byte_stream.hpp"
#include "platform/memory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's elements are copied as they are");

/// The elements of a tensor that its message holds.
class HeldBytes final : public ByteStream {
 public:
  HeldBytes(std::string_view bytes, ReadBytes read)
      : ByteStream("its data", std::ssize(bytes), false), bytes_(bytes), read_(read) {}

 private:
  std::size_t read_some(std::byte* destination, std::size_t count) override {
    constexpr std::size_t piece = std::size_t{1} << 20U;
    const std::string_view some = bytes_.substr(static_cast<std::size_t>(position()), std::min(count, piece));
    some.copy(reinterpret_cast<char*>(destination), some.size());
    if (read_ == ReadBytes::discarded) discard_pages(some.data(), some.size());
    return some.size();
  }

  std::string_view bytes_;
  ReadBytes read_;
};

std::unique_ptr<ByteStream> external_bytes(const Message& message, const std::filesystem::path& model_file,
                                           std::int64_t count) {
  std::string location;
  std::int64_t offset = 0;
  std::int64_t length = count;
  for (const Message& entry : message.messages(TensorField::external_data)) {
    const std::string_view key = entry.bytes(EntryField::key);
    const std::string_view text = entry.bytes(EntryField::value);
    if (key == "location") location = text;
    if (key != "offset" && key != "length") continue;
    std::int64_t& number = key == "offset" ? offset : length;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < 0) {
      throw FileError("expected a number of bytes for the {} of its data, got '{}'", key, excerpt(text));
    }
  }
  if (location.empty()) throw FileError("its data is external, but it names no file");
  if (length != count)
    throw FileError("its shape needs {} bytes, but it claims {} in '{}'", count, length, excerpt(location));
  if (model_file.empty()) throw FileError("its values are in a second file, so load the model by its path");
  const std::filesystem::path file = file_beside(model_file, location);
  std::error_code error;
  if (!std::filesystem::exists(file, error)) throw FileError("the weight file '{}' is missing", excerpt(location));
  std::unique_ptr<ByteStream> stream = open_joined_files({file}, location);
  if (stream->max_size() - offset < count) {
    throw FileError("the weight file '{}' is too short: it has {} bytes, and {} are needed from byte {} on",
                    excerpt(location), stream->max_size(), count, offset);
  }
  stream->seek(offset);
  return stream;
}

/// The elements of the typed fields, as `raw_data` would hold them.
std::string typed_bytes(const Message& message, std::size_t width) {
  std::string bytes = message.fixed(TensorField::float_data) + message.fixed(TensorField::double_data);
  for (const TensorField field : {TensorField::int32_data, TensorField::int64_data}) {
    for (const std::int64_t number : message.integers(field))
      bytes.append(reinterpret_cast<const char*>(&number), width);
  }
  return bytes;
}

Tensor decode_elements(const Message& message, const std::filesystem::path& model_file,
                       ReadBytes read = ReadBytes::kept) {
  const std::int64_t type = message.integer(TensorField::data_type);
  const std::optional<DType> dtype = dtype_of_type(type);
  if (!dtype) throw FileError("tinyml has no dtype for {}", type_name(type));
  const std::vector<std::int64_t> dims = message.integers(TensorField::dims);
  const TensorSpec spec{*dtype, Shape(std::span(dims))};
  const bool half = is_half_type(type);
  const std::int64_t count = half ? spec.bytes() / 2 : spec.bytes();
  const ArrayHeader header{half ? StoredType{type == bfloat16_type ? 'B' : 'f', 2} : StoredType::of(*dtype),
                           spec.shape};
  if (message.integer(TensorField::data_location) == 1)
    return read_raw_array(*external_bytes(message, model_file, count), header);

  const std::string typed = typed_bytes(message, static_cast<std::size_t>(header.type.bytes));
  HeldBytes held(typed.empty() ? message.bytes(TensorField::raw_data) : typed, read);
  if (held.max_size() != count) throw FileError("{} needs {} bytes, but it has {}", spec, count, held.max_size());
  return read_raw_array(held, header);
}

}  // namespace

std::string type_name(std::int64_t type) {
  constexpr std::array<std::string_view, 17> names{
      "undefined", "float",   "uint8",  "int8",   "uint16", "int16",     "int32",      "int64",   "string",
      "bool",      "float16", "double", "uint32", "uint64", "complex64", "complex128", "bfloat16"};
  return type >= 0 && type < std::ssize(names) ? std::string(names[static_cast<std::size_t>(type)])
                                               : fmt::format("type {}", type);
}

Tensor decode_tensor(const Message& message, const std::filesystem::path& model_file, ReadBytes read) try {
  return decode_elements(message, model_file, read);
} catch (const Error& error) {
  throw FileError("tensor '{}': {}", excerpt(message.bytes(TensorField::name)), error.message());
}

Tensor decode_sparse_tensor(const Message& message, const std::filesystem::path& model_file) try {
  const std::vector<std::int64_t> dims = message.integers(SparseField::dims);
  const Shape shape{std::span(dims)};
  const Tensor values = decode_elements(message.message(SparseField::values), model_file);
  Tensor places = decode_elements(message.message(SparseField::indices), model_file);
  const Tensor dense = zeros(shape, values.dtype());
  if (places.rank() == 2) {
    const Strides strides = contiguous_strides(shape);
    if (places.dim(1) != shape.rank() || any(places < 0 || places >= tensor(dims)).item<bool>())
      throw FileError("its indices do not fit the shape {}", shape);
    places = sum(places * tensor(std::vector<std::int64_t>(strides.begin(), strides.end())), 1);
  }
  return reshape(cast(scatter_add(flatten(dense), places, values), values.dtype()), shape);
} catch (const Error& error) {
  throw FileError("sparse tensor '{}': {}", excerpt(message.message(SparseField::values).bytes(TensorField::name)),
                  error.message());
}

std::string_view metadata_entry(const Message& message, Message::Number field, std::string_view key) {
  for (const Message& entry : message.messages(field)) {
    if (entry.bytes(EntryField::key) == key) return entry.bytes(EntryField::value);
  }
  return {};
}

std::string read_bytes(const std::filesystem::path& path) {
  const std::unique_ptr<ByteStream> stream = open_joined_files({path}, "the file");
  std::string bytes(static_cast<std::size_t>(stream->max_size()), '\0');
  stream->read(bytes.data(), bytes.size(), "the model");
  return bytes;
}

}  // namespace tinyml::detail::onnx
