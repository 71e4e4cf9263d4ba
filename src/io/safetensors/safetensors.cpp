// safetensors: the length of a JSON header in eight bytes, the header, and the tensors' bytes.
#include <algorithm>
#include <array>
#include <bit>

#include "io/arrays/stored_array.hpp"
#include "io/keras/saved_form.hpp"
#include "io/model_formats.hpp"
#include "io/safetensors/safetensors_file.hpp"
#include "io/streams/limited_read.hpp"
#include "recording/phase.hpp"
#include "support/config_entries.hpp"
#include "support/json.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/safetensors.hpp"

extern "C" void tinyml_link_safetensors() {}  // The linker is asked for this symbol, and so takes this file.

namespace tinyml {
namespace {

constexpr std::string_view safetensors_metadata = "__metadata__";
constexpr std::int64_t longest_safetensors_header = 100'000'000;  // The format's own limit.

struct SafetensorsType {
  std::string_view name;
  detail::StoredType type;
};

constexpr std::array<SafetensorsType, 13> safetensors_types{{{"BOOL", {'b', 1}},
                                                             {"U8", {'u', 1}},
                                                             {"I32", {'i', 4}},
                                                             {"I64", {'i', 8}},
                                                             {"F32", {'f', 4}},
                                                             {"F64", {'f', 8}},
                                                             {"I8", {'i', 1}},
                                                             {"I16", {'i', 2}},
                                                             {"U16", {'u', 2}},
                                                             {"U32", {'u', 4}},
                                                             {"U64", {'u', 8}},
                                                             {"F16", {'f', 2}},
                                                             {"BF16", {'B', 2}}}};

detail::StoredWeight safetensors_entry(const std::string& name, const Config& entry,
                                       const std::shared_ptr<detail::ByteStream>& stream, std::int64_t data_start) {
  const auto named = [&](const SafetensorsType& each) { return entry.at("dtype") == each.name; };
  const auto* found = std::find_if(safetensors_types.begin(), safetensors_types.end(), named);
  if (found == safetensors_types.end()) throw FileError("the dtype {} is not supported", entry.at("dtype"));
  const detail::ArrayHeader header{.type = found->type, .shape = entry.at("shape").as_shape()};
  const Shape offsets = entry.at("data_offsets").as_shape();
  if (offsets.rank() != 2 || offsets[0] < 0 || offsets[1] < offsets[0] ||
      (offsets[1] - offsets[0]) % header.type.bytes != 0 ||
      (offsets[1] - offsets[0]) / header.type.bytes != header.shape.elements()) {
    throw FileError("the offsets {} do not fit {} values of shape {}", entry.at("data_offsets"), found->name,
                    header.shape);
  }
  if (const std::int64_t size = stream->max_size() - data_start; offsets[1] > size) {
    throw FileError("the file is cut off: the entry ends at byte {} of the data, and there are {}", offsets[1], size);
  }
  return {name, header.shape, [stream, header, start = data_start + offsets[0]] {
            stream->seek(start);
            return detail::read_raw_array(*stream, header);
          }};
}

void write_named_weights(const detail::keras::LayerTree& model, const std::filesystem::path& path) {
  std::map<std::string, Tensor> tensors;
  for (const detail::WeightPath& weight : detail::weight_paths(model)) {
    if (!tensors.emplace(weight.name(), weight.variable.value()).second)
      throw ValueError("{}: two weights are named '{}'", path.string(), weight.name());
  }
  io::write_safetensors(path, tensors);
}

constexpr detail::ModelCodec safetensors_codec{
    .read_weights = [](const auto& model, const auto& path, const auto& options) {
      detail::assign_named_weights(model, detail::open_safetensors(path).weights, options);
    }};
constexpr detail::ModelWriter safetensors_writer{.write_weights = write_named_weights};

}  // namespace

detail::SafetensorsFile detail::open_safetensors(const std::filesystem::path& path) {
  const std::shared_ptr<ByteStream> stream = open_joined_files({path}, "its data");
  std::int64_t length = 0;
  if (stream->read_up_to(&length, sizeof(length)) != sizeof(length) || length < 2 ||
      length > longest_safetensors_header) {
    throw FileError("this is no safetensors file");
  }
  if (length > stream->max_size() - stream->position()) throw FileError("the file is cut off within its header");
  require_within(&FileLimits::text_bytes, length, "the size of its header");
  std::string text(static_cast<std::size_t>(length), '\0');
  stream->read(text.data(), text.size(), "the header");
  const Config header = parse_json(text);
  SafetensorsFile file;
  for (const Config::Entry& entry : header.as_object()) {
    if (entry.key == safetensors_metadata) {
      file.metadata = entry.value;
      continue;
    }
    keras::within(fmt::format("entry '{}'", entry.key), [&] {
      file.weights.push_back(safetensors_entry(entry.key, entry.value, stream, stream->position()));
    });
  }
  return file;
}

const detail::ModelCodec* detail::linked_safetensors() { return &safetensors_codec; }
const detail::ModelWriter* detail::linked_safetensors_writer() { return &safetensors_writer; }

std::map<std::string, Tensor> io::read_safetensors(const std::filesystem::path& path) {
  const detail::WholePhase phase(detail::phases::load);
  std::map<std::string, Tensor> tensors;
  detail::read_file_within_limits(path, [&] {
    for (const detail::StoredWeight& weight : detail::open_safetensors(path).weights)
      tensors.emplace(weight.name, weight.read());
  });
  return tensors;
}

void io::write_safetensors(const std::filesystem::path& path, const std::map<std::string, Tensor>& tensors) {
  const detail::WholePhase phase(detail::phases::save);
  // With the widest first, each tensor is aligned for a reader that maps the file.
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  std::stable_sort(ordered.begin(), ordered.end(),
                   [](const auto& a, const auto& b) { return size_of(a.second.dtype()) > size_of(b.second.dtype()); });
  std::vector<Config::Entry> header;
  std::int64_t end = 0;
  for (const auto& [name, value] : ordered) {
    if (name == safetensors_metadata) throw ValueError("{}: safetensors reserves the name '{}'", path.string(), name);
    const auto type =
        std::ranges::find(safetensors_types, detail::StoredType::of(value.dtype()), &SafetensorsType::type);
    if (type == safetensors_types.end()) throw TypeError("{}: safetensors has no {}", path.string(), value.dtype());
    const std::int64_t start = std::exchange(end, end + value.spec().bytes());
    header.push_back(
        {name, Config::object({{"dtype", type->name}, {"shape", value.shape()}, {"data_offsets", Shape{start, end}}})});
  }
  std::string text = to_string(detail::object_of(std::move(header)));
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
  detail::AtomicFile file(path.string());
  file.write({length.data(), length.size()});
  file.write(text);
  for (const auto& [name, value] : ordered) file.write(detail::bytes_of(value.contiguous()));
  file.commit();
}

}  // namespace tinyml
