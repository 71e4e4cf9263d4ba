// Hdf5File on the HDF5 C library, version 1.10 or later.
#include "io/containers/hdf5.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <utility>

#include "io/streams/signatures.hpp"
#include "platform/file.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

// Held around every use of the library.
class Hdf5Session {
 public:
  Hdf5Session() : lock_(mutex()) {
    H5Eget_auto2(H5E_DEFAULT, &handler_, &handler_data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Hdf5Session(const Hdf5Session&) = delete;
  Hdf5Session& operator=(const Hdf5Session&) = delete;
  ~Hdf5Session() { H5Eset_auto2(H5E_DEFAULT, handler_, handler_data_); }

 private:
  static std::recursive_mutex& mutex() {
    static std::recursive_mutex instance;
    return instance;
  }

  std::scoped_lock<std::recursive_mutex> lock_;
  H5E_auto2_t handler_ = nullptr;
  void* handler_data_ = nullptr;
};

// The innermost reason on the library's error stack.
std::string hdf5_reason() {
  std::array<char, 160> reason{};
  const auto first = [](unsigned depth, const H5E_error2_t* error, void* data) -> herr_t {
    auto& text = *static_cast<std::array<char, 160>*>(data);
    if (depth == 0 && error->desc != nullptr) std::string_view(error->desc).copy(text.data(), text.size() - 1);
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, first, &reason);
  const std::string text = reason.data();
  return text.substr(0, text.find('\n'));
}

template <typename Result>
Result hdf5_check(Result result, std::string_view entry) {
  if (result >= 0) return result;
  if (entry.empty()) throw FileError("HDF5 failed: {}", hdf5_reason());
  throw FileError("entry '{}': HDF5 failed: {}", entry, hdf5_reason());
}

// Owns an identifier of any kind.
class Hdf5Id {
 public:
  Hdf5Id(hid_t id, std::string_view entry) : id_(hdf5_check(id, entry)) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Hdf5Id& operator=(Hdf5Id&&) = delete;
  ~Hdf5Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

Hdf5Id file_access() {
  Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS), "");
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  H5Pset_file_locking(access, false, true);  // Files are replaced whole, and some file systems have no locks.
#endif
  return access;
}

hid_t opened_file(hid_t id) {
  if (id < 0) throw FileError("the HDF5 data is cut off or damaged ({})", hdf5_reason());
  return id;
}

struct OpenHdf5 {
  hid_t id;
  std::unordered_set<std::string>& checked;
};

// Checks each step of the path, since the library would follow a link to another file.
bool has_entry(const OpenHdf5& file, const std::string& entry) {
  require_within(&FileLimits::json_depth, std::ranges::count(entry, '/'), "the depth to which an entry is nested");
  LoadBudget::spend(std::ssize(entry) + 256);  // A file can list one group, or a cycle of them, any number of times.
  for (std::size_t end = 0; end < entry.size();) {
    end = std::min(entry.find('/', end + 1), entry.size());
    const std::string prefix = entry.substr(0, end);
    if (file.checked.contains(prefix)) continue;
    if (hdf5_check(H5Lexists(file.id, prefix.c_str(), H5P_DEFAULT), entry) == 0) return false;
    H5L_info_t link{};
    hdf5_check(H5Lget_info(file.id, prefix.c_str(), &link, H5P_DEFAULT), entry);
    if (link.type != H5L_TYPE_HARD) throw FileError("entry '{}' is a link, and links are not followed", prefix);
    LoadBudget::spend(std::ssize(prefix));
    file.checked.insert(prefix);
  }
  return true;
}

Hdf5Id open_entry(const OpenHdf5& file, const std::string& entry) {
  if (!has_entry(file, entry)) throw FileError("entry '{}' is missing", entry);
  return {H5Oopen(file.id, entry.empty() ? "/" : entry.c_str(), H5P_DEFAULT), entry};
}

// The library looks for a plug-in for any filter that it lacks, and its other filters trust their parameters.
bool is_plain_filter(H5Z_filter_t filter) {
  unsigned abilities = 0;
  return (filter == H5Z_FILTER_DEFLATE || filter == H5Z_FILTER_SHUFFLE || filter == H5Z_FILTER_FLETCHER32) &&
         H5Zget_filter_info(filter, &abilities) >= 0;
}

// The library allocates a whole chunk, which may be far larger than the array.
void spend_on_chunk(hid_t dataset, hid_t layout, const std::string& entry) {
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = hdf5_check(H5Pget_chunk(layout, H5S_MAX_RANK, sizes.data()), entry);
  std::int64_t elements = 1;
  for (const hsize_t size : std::span(sizes).first(static_cast<std::size_t>(std::min(rank, H5S_MAX_RANK)))) {
    elements = saturating_product(elements, static_cast<std::int64_t>(std::min<hsize_t>(size, INT64_MAX)));
  }
  LoadBudget::spend(elements, static_cast<std::int64_t>(H5Tget_size(Hdf5Id(H5Dget_type(dataset), entry))));
}

Hdf5Id open_dataset(const OpenHdf5& file, const std::string& entry) {
  Hdf5Id dataset = open_entry(file, entry);
  if (H5Iget_type(dataset) != H5I_DATASET) throw FileError("entry '{}' is not an array", entry);
  const Hdf5Id layout(H5Dget_create_plist(dataset), entry);
  if (H5Pget_layout(layout) == H5D_VIRTUAL || H5Pget_external_count(layout) != 0) {
    throw FileError("entry '{}' keeps its values in another file, which is not read", entry);
  }
  for (int i = 0; i < H5Pget_nfilters(layout); ++i) {
    unsigned flags = 0;
    std::size_t count = 0;
    const H5Z_filter_t filter =
        H5Pget_filter2(layout, static_cast<unsigned>(i), &flags, &count, nullptr, 0, nullptr, nullptr);
    if (!is_plain_filter(filter)) {
      throw FileError(
          "entry '{}' needs filter {}; only gzip, shuffle and Fletcher-32 are read, and no plug-in is loaded", entry,
          filter);
    }
  }
  if (H5Pget_layout(layout) == H5D_CHUNKED) spend_on_chunk(dataset, layout, entry);
  return dataset;
}

Shape dataset_shape(hid_t dataset, const std::string& entry) {
  const Hdf5Id space(H5Dget_space(dataset), entry);
  const int rank = hdf5_check(H5Sget_simple_extent_ndims(space), entry);
  if (rank > max_rank) throw FileError("entry '{}' has {} axes, and the most is {}", entry, rank, max_rank);
  if (H5Sget_simple_extent_type(space) == H5S_NULL) throw FileError("entry '{}' has no values", entry);
  std::array<hsize_t, max_rank> sizes{};
  hdf5_check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr), entry);
  Shape shape;
  for (const hsize_t size : std::span(sizes).first(static_cast<std::size_t>(rank))) {
    shape.push_back(static_cast<std::int64_t>(size));
  }
  return shape;
}

hid_t native_type(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return H5T_NATIVE_UINT8;
    case DType::int32: return H5T_NATIVE_INT32;
    case DType::int64: return H5T_NATIVE_INT64;
    case DType::float32: return H5T_NATIVE_FLOAT;
    case DType::float64: return H5T_NATIVE_DOUBLE;
  }
  refuse_unknown_dtype(dtype);
}

// The library's conversions trust a type's description of its bits.
bool is_sound_number(hid_t type) {
  const std::size_t bits = 8 * H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  if (bits == 0 || bits > 64) return false;
  if (kind == H5T_ENUM) return true;  // NumPy's bool.
  if ((kind != H5T_INTEGER && kind != H5T_FLOAT) || H5Tget_precision(type) != bits || H5Tget_offset(type) != 0) {
    return false;
  }
  if (kind == H5T_INTEGER) return true;
  std::size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
  H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits);
  return sign == bits - 1 && mantissa == 0 && exponent == mantissa_bits && exponent + exponent_bits == sign;
}

std::vector<std::string> attribute_texts(hid_t attribute, const std::string& entry) {
  const Hdf5Id type(H5Aget_type(attribute), entry);
  const Hdf5Id space(H5Aget_space(attribute), entry);
  const auto count = static_cast<std::size_t>(hdf5_check(H5Sget_simple_extent_npoints(space), entry));
  if (count == 0) return {};  // An empty list has NumPy's default type, float64.
  const std::size_t width = H5Tget_size(type);
  if (H5Tget_class(type) != H5T_STRING) throw FileError("entry '{}' is not text", entry);
  if (count > H5Aget_storage_size(attribute)) throw FileError("entry '{}' is damaged", entry);
  const std::int64_t bytes = saturating_product(static_cast<std::int64_t>(count), static_cast<std::int64_t>(width));
  require_within(&FileLimits::text_bytes, bytes, fmt::format("the size of entry '{}'", entry));
  LoadBudget::spend(bytes);
  LoadBudget::spend(static_cast<std::int64_t>(count), sizeof(std::string));
  std::vector<std::string> result;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    hdf5_check(H5Aread(attribute, type, static_cast<void*>(pointers.data())), entry);
    for (char* pointer : pointers) {
      result.emplace_back(pointer != nullptr ? pointer : "");
      H5free_memory(pointer);
    }
    for (const std::string& text : result) LoadBudget::spend(std::ssize(text));
    return result;
  }
  std::string buffer(count * width, '\0');
  hdf5_check(H5Aread(attribute, type, buffer.data()), entry);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view padded = std::string_view(buffer).substr(i * width, width);
    result.emplace_back(padded.substr(0, padded.find('\0')));
  }
  return result;
}

Hdf5Id link_creation() {
  Hdf5Id links(H5Pcreate(H5P_LINK_CREATE), "");
  H5Pset_create_intermediate_group(links, 1);
  H5Pset_char_encoding(links, H5T_CSET_UTF8);
  return links;
}

Hdf5Id create_dataset(hid_t file, const std::string& dataset, const TensorSpec& spec) {
  const std::vector<hsize_t> sizes(spec.shape.begin(), spec.shape.end());
  const Hdf5Id space(H5Screate_simple(spec.rank(), sizes.data(), nullptr), dataset);
  const Hdf5Id layout(H5Pcreate(H5P_DATASET_CREATE), dataset);
  H5Pset_obj_track_times(layout, false);
  H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
  return {H5Dcreate2(file, dataset.c_str(), native_type(spec.dtype), space, link_creation(), layout, H5P_DEFAULT),
          dataset};
}

void write_attribute(hid_t object, const std::string& name, hid_t space, const char* const* values) {
  const Hdf5Id type(H5Tcopy(H5T_C_S1), name);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  const Hdf5Id attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT), name);
  if (values != nullptr) hdf5_check(H5Awrite(attribute, type, static_cast<const void*>(values)), name);
}

}  // namespace

Hdf5File Hdf5File::open(const std::filesystem::path& path) {
  const Hdf5Session session;
  return Hdf5File(opened_file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access())));
}

Hdf5File Hdf5File::open_bytes(std::string_view bytes) {
  if (!holds_hdf5([&](std::size_t offset) { return bytes_at(bytes, offset); })) throw FileError("not HDF5 data");
  const Hdf5Session session;
  const Hdf5Id access = file_access();
  hdf5_check(H5Pset_fapl_core(access, 1 << 16, false), "");
  hdf5_check(H5Pset_file_image(access, const_cast<char*>(bytes.data()), bytes.size()), "");
  // Images with one name would be taken for one file, and no file on disk may have it.
  static std::uint64_t images = 0;
  const std::string name = fmt::format("/dev/null/tinyml-image-{}", images++);
  return Hdf5File(opened_file(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access)));
}

Hdf5File Hdf5File::create(const std::filesystem::path& path, std::int64_t room) {
  File(path, File::Mode::write, "cannot write").allocate(room);
  const Hdf5Session session;
  Hdf5File file(hdf5_check(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, file_access()), ""));
  // Creating the file gave back the room that was found.
  File(path, File::Mode::write, "cannot write").reserve(room);
  file.created_ = path;
  return file;
}

Hdf5File::Hdf5File(Hdf5File&& other) noexcept
    : id_(std::exchange(other.id_, -1)),
      shards_(std::move(other.shards_)),
      created_(std::move(other.created_)),
      checked_(std::move(other.checked_)) {}

Hdf5File::~Hdf5File() {
  if (id_ < 0) return;
  const Hdf5Session session;
  H5Fclose(id_);
}

void Hdf5File::close() {
  const Hdf5Session session;
  hdf5_check(H5Fclose(std::exchange(id_, -1)), "");
  // Setting the size that it has gives back the room that it did not need.
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(created_, error);
  if (!error) std::filesystem::resize_file(created_, size, error);
}

bool Hdf5File::has_own(const std::string& entry) const {
  const Hdf5Session session;
  return has_entry({id_, checked_}, entry);
}

const Hdf5File& Hdf5File::file_with(const std::string& entry) const {
  if (shards_.empty() || has_own(entry)) return *this;
  const auto found = std::ranges::find_if(shards_, [&](const Hdf5File& shard) { return shard.has_own(entry); });
  return found == shards_.end() ? *this : *found;
}

bool Hdf5File::contains(const std::string& entry) const { return file_with(entry).has_own(entry); }

bool Hdf5File::is_group(const std::string& entry) const {
  if (const Hdf5File& file = file_with(entry); &file != this) return file.is_group(entry);
  const Hdf5Session session;
  return has_entry({id_, checked_}, entry) && H5Iget_type(open_entry({id_, checked_}, entry)) == H5I_GROUP;
}

std::vector<std::string> Hdf5File::children(const std::string& group) const {
  std::vector<std::string> names;
  for (const Hdf5File& shard : shards_) {
    if (shard.has_own(group)) std::ranges::move(shard.children(group), std::back_inserter(names));
  }
  const bool in_shards_only = &file_with(group) != this;
  const Hdf5Session session;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* data) -> herr_t {
    std::vector<std::string>& found = *static_cast<std::vector<std::string>*>(data);
    found.emplace_back(name);
    return std::ssize(found) > value_of_limit(&FileLimits::entries) ? 1 : 0;
  };
  if (!in_shards_only)
    hdf5_check(H5Literate(open_entry({id_, checked_}, group), H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names), group);
  require_within(&FileLimits::entries, names.size(), fmt::format("the number of entries in '{}'", group));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::optional<std::vector<std::string>> Hdf5File::texts(const std::string& group, const std::string& name) const {
  if (const Hdf5File& file = file_with(group); &file != this) return file.texts(group, name);
  const Hdf5Session session;
  const Hdf5Id object = open_entry({id_, checked_}, group);
  const std::string entry = group.empty() ? name : group + "/" + name;
  if (hdf5_check(H5Aexists(object, name.c_str()), entry) == 0) return std::nullopt;
  return attribute_texts(Hdf5Id(H5Aopen(object, name.c_str(), H5P_DEFAULT), entry), entry);
}

std::optional<std::string> Hdf5File::text(const std::string& group, const std::string& name) const {
  std::optional<std::vector<std::string>> values = texts(group, name);
  if (!values) return std::nullopt;
  if (values->size() != 1) throw FileError("entry '{}' should be one string, but has {}", name, values->size());
  return std::move(values->front());
}

Shape Hdf5File::shape(const std::string& dataset) const {
  if (const Hdf5File& file = file_with(dataset); &file != this) return file.shape(dataset);
  const Hdf5Session session;
  return dataset_shape(open_dataset({id_, checked_}, dataset), dataset);
}

Tensor Hdf5File::read(const std::string& dataset, DType dtype) const {
  if (const Hdf5File& file = file_with(dataset); &file != this) return file.read(dataset, dtype);
  const Hdf5Session session;
  const Hdf5Id source = open_dataset({id_, checked_}, dataset);
  const Hdf5Id type(H5Dget_type(source), dataset);
  const Shape shape = dataset_shape(source, dataset);
  if (shape.elements() == 0) return zeros(shape, dtype);
  if (H5Dget_storage_size(source) == 0) throw FileError("entry '{}' was never written", dataset);
  TensorBuilder result(shape, dtype);
  if (H5Tget_class(type) == H5T_OPAQUE && H5Tget_size(type) == 2 && dtype == DType::float32) {
    // NumPy has no bfloat16, so Keras stores it as pairs of bytes.
    const std::span<float> values = result.values<float>();
    std::vector<std::uint16_t> halves(values.size());
    hdf5_check(H5Dread(source, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, halves.data()), dataset);
    std::transform(halves.begin(), halves.end(), values.begin(),
                   [](std::uint32_t half) { return std::bit_cast<float>(half << 16U); });
    return std::move(result).build();
  }
  if (!is_sound_number(type)) throw FileError("entry '{}' does not hold numbers", dataset);
  hdf5_check(H5Dread(source, native_type(dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT, result.bytes().data()), dataset);
  if (dtype == DType::boolean) {
    for (std::byte& flag : result.bytes()) flag = static_cast<std::byte>(flag != std::byte{0});
  }
  return std::move(result).build();
}

void Hdf5File::add_group(const std::string& group) {
  const Hdf5Session session;
  if (has_entry({id_, checked_}, group)) return;
  const Hdf5Id made(H5Gcreate2(id_, group.c_str(), link_creation(), H5P_DEFAULT, H5P_DEFAULT), group);
}

void Hdf5File::set_text(const std::string& group, const std::string& name, const std::string& value) {
  const Hdf5Session session;
  add_group(group);
  const char* pointer = value.c_str();
  write_attribute(open_entry({id_, checked_}, group), name, Hdf5Id(H5Screate(H5S_SCALAR), name), &pointer);
}

void Hdf5File::set_texts(const std::string& group, const std::string& name, std::span<const std::string> values) {
  const Hdf5Session session;
  add_group(group);
  std::vector<const char*> pointers;
  for (const std::string& value : values) pointers.push_back(value.c_str());
  const hsize_t count = values.size();
  write_attribute(open_entry({id_, checked_}, group), name, Hdf5Id(H5Screate_simple(1, &count, nullptr), name),
                  count == 0 ? nullptr : pointers.data());
}

void Hdf5File::write(const std::string& dataset, const Tensor& value) {
  const Tensor values = value.contiguous();
  const Hdf5Session session;
  const Hdf5Id made = create_dataset(id_, dataset, values.spec());
  if (values.size() > 0)
    hdf5_check(H5Dwrite(made, native_type(values.dtype()), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.view().pointer),
               dataset);
}

std::int64_t Hdf5File::reserve(const std::string& dataset, const TensorSpec& spec) {
  const Hdf5Session session;
  return hdf5_check(static_cast<std::int64_t>(H5Dget_offset(create_dataset(id_, dataset, spec))), dataset);
}

}  // namespace tinyml::detail
