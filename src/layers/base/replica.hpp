// What the code of a step sees of a distributed strategy. `distribute`, a folder above this one, implements it.
#pragma once
#include <cstdint>

#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

/// A part of a global batch. Where `rows` is 0, the tensors have one row that stands in for them.
struct BatchShare {
  std::int64_t rows = 0;
  std::int64_t global_rows = 0;

  [[nodiscard]] double fraction() const { return static_cast<double>(rows) / static_cast<double>(global_rows); }
  friend bool operator==(const BatchShare&, const BatchShare&) = default;
};

class Replica {
 public:
  /// The one whose step this thread traces or runs eagerly, or null.
  static inline constinit thread_local const Replica* current = nullptr;

  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  virtual ~Replica() = default;

  /// The sums over the replicas that have rows, in one transfer for each dtype. They have gradients.
  [[nodiscard]] virtual Tensors all_reduce(TensorSpan values) const = 0;
  /// See `distribute::reduce_gradients`.
  [[nodiscard]] virtual Tensors reduce_gradients(TensorSpan gradients) const = 0;

  const int index;
  const int count;
  const BatchShare share;

 protected:
  Replica(int number, int replicas, BatchShare part) : index(number), count(replicas), share(part) {}
};

}  // namespace tinyml::detail
