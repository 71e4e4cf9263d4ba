// What a Tensor handle points to, and the library's own ways to make one.
#pragma once
#include <cstdint>
#include <memory>

#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

struct Origin;

struct TensorData {
  TensorView view{};
  std::shared_ptr<const void> storage{};  ///< Keeps the elements alive.
  /// Identifies the value to tapes, traces and recordings. Unlike an address, it is never used again.
  std::uint64_t id = 0;
  bool has_value = true;
  bool borrowed = false;                   ///< The elements are the host's.
  bool is_variable_value = false;          ///< The variable of `origin` holds this very tensor, or once did.
  std::shared_ptr<const Origin> origin{};  ///< Null unless it comes from a variable.
  std::shared_ptr<const Symbol> symbol{};
  Annotations annotations{};
};

struct TensorAccess {
  /// Throws StateError for an undefined tensor.
  [[nodiscard]] static const TensorData& data(const Tensor& tensor) {
    if (!tensor.defined()) throw_undefined();
    return *tensor.data_;
  }
  [[nodiscard]] static Tensor wrap(std::shared_ptr<const TensorData> data) {
    Tensor tensor;
    tensor.data_ = std::move(data);
    return tensor;
  }
  /// For a new tensor that nothing else has seen.
  [[nodiscard]] static TensorData& unshared_data(const Tensor& tensor) { return const_cast<TensorData&>(data(tensor)); }
  /// Whether these are copies of one handle and the only ways to reach its elements, so that writing to them changes no
  /// other tensor.
  [[nodiscard]] static bool are_sole_owners(const Tensor& first, const Tensor& second);

 private:
  [[noreturn]] static void throw_undefined();
};

[[nodiscard]] inline std::uint64_t id_of(const Tensor& tensor) { return TensorAccess::data(tensor).id; }

/// Row-major and uninitialized. Fill it through `writable` before anyone else sees it.
[[nodiscard]] Tensor allocate_tensor(const TensorSpec& spec);
[[nodiscard]] inline void* writable(const Tensor& tensor) { return const_cast<void*>(tensor.view().pointer); }

/// A new tensor over the storage of `owner`.
[[nodiscard]] Tensor make_view(const Tensor& owner, const TensorView& view);

/// A tensor with no value, for tracing.
[[nodiscard]] Tensor make_placeholder(const TensorSpec& spec);

/// The same values under a new id and without annotations, row-major and in the library's own memory.
[[nodiscard]] Tensor owned_alias(const Tensor& tensor);

}  // namespace tinyml::detail
