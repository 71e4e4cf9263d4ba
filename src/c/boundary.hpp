// What the functions of the C interface share: statuses in place of exceptions, and the C forms of our types.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/c_api.h"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/model/model.hpp"

struct tinyml_model {  // NOLINT(readability-identifier-naming)
  struct Ports {
    tinyml::TensorSpecs specs;
    std::vector<std::string> names;
  };

  tinyml::Model model;
  Ports inputs;
  Ports outputs;
  tinyml::ModelMetadata metadata;  ///< Each property is a string.
};

namespace tinyml::c {

/// Sets this thread's last error, and returns `status`.
tinyml_status fail(tinyml_status status, std::string_view message) noexcept;

/// The status for whatever `work` throws.
[[nodiscard]] tinyml_status guarded(FunctionRef<void()> work) noexcept;

/// Throws ValueError, naming the argument, for null.
template <typename T>
[[nodiscard]] T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw ValueError("the argument '{}' is null", name);
  return *pointer;
}

/// Sets `*handle` to a new object that `make` returns, or to null.
template <typename T, typename Make>
[[nodiscard]] tinyml_status create(T** handle, const Make& make) noexcept {
  return guarded([&] {
    required(handle, "handle") = nullptr;
    *handle = new T(make());  // NOLINT(bugprone-unhandled-exception-at-new): `guarded` catches it.
  });
}

/// Throws IndexError unless there is such an entry.
[[nodiscard]] tinyml_spec spec_at(const TensorSpecs& specs, std::size_t index);
/// Throws TypeError or ShapeError for a dtype or a rank that there is not.
[[nodiscard]] TensorSpecs from_c(const tinyml_spec* specs, std::size_t count);
/// Views of the caller's memory. Throws ValueError for a buffer that does not fit its spec.
[[nodiscard]] Tensors borrowed_inputs(const TensorSpecs& specs, const tinyml_input* inputs);

}  // namespace tinyml::c
