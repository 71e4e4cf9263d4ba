#include "c/boundary.hpp"

#include <algorithm>
#include <array>
#include <new>

#include "tinyml/core/creation.hpp"
#include "tinyml/core/host.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/version.hpp"

namespace tinyml::c {
namespace {

static_assert(TINYML_MAX_RANK == max_rank);

/// The numbers of the C interface never change, whatever becomes of the enum.
tinyml_dtype number_in_c(DType dtype) {
  switch (dtype) {
    case DType::boolean: return TINYML_BOOL;
    case DType::uint8: return TINYML_UINT8;
    case DType::int32: return TINYML_INT32;
    case DType::int64: return TINYML_INT64;
    case DType::float32: return TINYML_FLOAT32;
    case DType::float64: return TINYML_FLOAT64;
  }
  detail::refuse_unknown_dtype(dtype);
}

constinit thread_local std::array<char, 2048> last_error{};

template <typename Kind>
bool is_a(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

tinyml_status status_of(const std::exception& error) {
  if (is_a<ValueError>(error)) return TINYML_VALUE_ERROR;
  if (is_a<ShapeError>(error)) return TINYML_SHAPE_ERROR;
  if (is_a<TypeError>(error)) return TINYML_TYPE_ERROR;
  if (is_a<IndexError>(error)) return TINYML_INDEX_ERROR;
  if (is_a<StateError>(error)) return TINYML_STATE_ERROR;
  if (is_a<TraceError>(error)) return TINYML_TRACE_ERROR;
  if (is_a<FileError>(error)) return TINYML_FILE_ERROR;
  return is_a<MemoryError>(error) || is_a<std::bad_alloc>(error) ? TINYML_MEMORY_ERROR : TINYML_OTHER_ERROR;
}

}  // namespace

tinyml_status fail(tinyml_status status, std::string_view message) noexcept {
  *std::copy_n(message.begin(), std::min(message.size(), last_error.size() - 1), last_error.begin()) = '\0';
  return status;
}

tinyml_status guarded(FunctionRef<void()> work) noexcept {
  try {
    work();
    return TINYML_OK;
  } catch (const std::exception& error) {
    return fail(status_of(error), error.what());
  } catch (...) {
    return fail(TINYML_OTHER_ERROR, "an exception of unknown type");
  }
}

tinyml_spec spec_at(const TensorSpecs& specs, std::size_t index) {
  if (index >= specs.size()) throw IndexError("expected an index below {}, got {}", specs.size(), index);
  tinyml_spec result{number_in_c(specs[index].dtype), specs[index].rank(), {}};
  std::ranges::copy(specs[index].shape, result.shape);
  return result;
}

TensorSpecs from_c(const tinyml_spec* specs, std::size_t count) {
  TensorSpecs result;
  if (count == 0) return result;
  for (const tinyml_spec& spec : std::span(&required(specs, "specs"), count)) {
    const auto row = std::ranges::find(detail::dtype_table, spec.dtype,
                                       [](const detail::DTypeTraits& each) { return number_in_c(each.dtype); });
    if (row == detail::dtype_table.end())
      throw TypeError("input {}: expected a tinyml_dtype, got {}", result.size(), spec.dtype);
    if (spec.rank < 0 || spec.rank > max_rank)
      throw ShapeError("input {}: expected a rank from 0 to {}, got {}", result.size(), max_rank, spec.rank);
    result.push_back({row->dtype, Shape(std::span(spec.shape, static_cast<std::size_t>(spec.rank)))});
  }
  return result;
}

Tensors borrowed_inputs(const TensorSpecs& specs, const tinyml_input* inputs) {
  Tensors tensors;
  for (const TensorSpec& spec : specs) {
    const tinyml_input& input = (&required(inputs, "inputs"))[tensors.size()];
    if (input.bytes != static_cast<std::size_t>(spec.bytes()))
      throw ValueError("inputs[{}]: expected {} bytes, got {}", tensors.size(), spec.bytes(), input.bytes);
    tensors.push_back(borrow({spec, detail::contiguous_strides(spec.shape), input.data}));
  }
  return tensors;
}

}  // namespace tinyml::c

int32_t tinyml_c_api_version() { return TINYML_C_API_VERSION; }
// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal.
const char* tinyml_version() { return tinyml::library_version.data(); }
const char* tinyml_last_error() { return tinyml::c::last_error.data(); }

tinyml_status tinyml_set_num_threads(int32_t count) {
  return tinyml::c::guarded([&] { tinyml::set_num_threads(count); });
}

void tinyml_stop_blas_threads() { tinyml::stop_blas_threads(); }
void tinyml_release_cached_memory() { tinyml::release_cached_memory(); }
