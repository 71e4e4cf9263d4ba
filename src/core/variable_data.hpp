// What a Variable handle points to.
#pragma once
#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "core/blocks.hpp"
#include "core/spin_lock.hpp"
#include "core/tensor_data.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

struct VariableData {
  explicit VariableData(const Tensor& initial) : spec(initial.spec()), value_(owned_alias(initial)) {
    serial = id_of(value_);
  }

  /// The value, unseen by tapes, traces and recordings. It is row-major.
  [[nodiscard]] Tensor load() const {
    const std::lock_guard guard(lock_);
    return value_;
  }
  /// The same, and whether nothing else but this variable could reach its elements.
  [[nodiscard]] Tensor load(bool& sole_owner) const {
    const std::lock_guard guard(lock_);
    sole_owner = TensorAccess::is_sole_owner(value_);
    return value_;
  }
  /// Takes a row-major tensor that no tape has seen.
  void store(Tensor value) {
    label_tensor(value, name);
    const std::lock_guard guard(lock_);
    std::swap(value_, value);
    mark_assigned();
  }
  /// For an update in place.
  void mark_assigned() { version.fetch_add(1, std::memory_order_release); }

  TensorSpec spec;
  std::uint64_t serial = 0;  ///< Unlike its address, it is never used again.
  std::string name;
  std::string leaf_name;
  const void* owner = nullptr;
  std::vector<SourceFrame> frames;
  std::atomic<bool> trainable = false;
  std::atomic<std::uint64_t> version = 0;

 private:
  mutable SpinLock lock_;
  Tensor value_;
};

struct VariableAccess {
  /// Throws StateError for an undefined variable.
  [[nodiscard]] static VariableData& data(const Variable& variable) {
    if (!variable.defined()) throw StateError("the variable is undefined: it was never given a value");
    return *variable.data_;
  }
  [[nodiscard]] static std::weak_ptr<const void> weak(const Variable& variable) { return variable.data_; }
  /// The variable that gave `tensor` in one of this thread's last few reads outside a trace, or an undefined one. It is
  /// how an op on symbolic tensors tells a variable among its operands from a constant.
  [[nodiscard]] static Variable recently_read_as(const Tensor& tensor);
};

}  // namespace tinyml::detail
