// For each type of op, the function that chooses its kernel. The files beside this one fill the table.
#pragma once
#include <array>

#include "core/kernel.hpp"

namespace tinyml::detail::cpu {

/// The inputs that a kernel is for.
struct Takes {
  static bool anything(SpecSpan /*inputs*/) { return true; }
  static bool float32(SpecSpan inputs) { return inputs[0].dtype == DType::float32; }
  static bool some_float32(SpecSpan inputs) { return float32(inputs) && inputs[0].size() != 0; }
};

class KernelTable {
 public:
  /// Each of `Choose` is a `Kernel(const SomeOp&, SpecSpan inputs, Workers)`. `Fits` is one of `Takes`.
  template <auto Fits, auto... Choose>
  void add() {
    (add_one<Fits, Choose>(Choose), ...);
  }

  /// An op that has no row, such as a user's, gets its own `run`.
  [[nodiscard]] Kernel kernel_for(const Op& op, SpecSpan inputs, Workers workers) const {
    return rows_[place_of(op.type_hash())].choose(op, inputs, workers);
  }

 private:
  struct Row {
    std::size_t type_hash = 0;
    Kernel (*choose)(const Op&, SpecSpan, Workers) = own_kernel;
  };

  /// The row with this hash, or else an empty one.
  [[nodiscard]] std::size_t place_of(std::size_t hash) const {
    std::size_t at = hash % rows_.size();
    while (rows_[at].type_hash != hash && rows_[at].type_hash != 0) at = (at + 1) % rows_.size();
    return at;
  }

  template <auto Fits, auto Choose, typename Definition>
  void add_one(Kernel (* /*choose*/)(const Definition&, SpecSpan, Workers)) {
    const std::size_t hash = typeid(Definition).hash_code();
    const auto choose = [](const Op& op, SpecSpan inputs, Workers workers) {
      const auto* const definition = op.as<Definition>();
      if (definition == nullptr || !Fits(inputs)) return own_kernel(op, inputs, workers);
      return Choose(*definition, inputs, workers);
    };
    rows_[place_of(hash)] = {hash, choose};
  }

  std::array<Row, 128> rows_{};  ///< A hash table, with several times the rows that are used.
};

void add_array_kernels(KernelTable& table);
void add_elementwise_kernels(KernelTable& table);
void add_normalization_kernels(KernelTable& table);
void add_product_kernels(KernelTable& table);
void add_reduction_kernels(KernelTable& table);
void add_sequence_kernels(KernelTable& table);

[[nodiscard]] inline const float* input_floats(const KernelCall& call, std::size_t index = 0) {
  return call.input(index).data<float>();
}
[[nodiscard]] inline float* output_floats(const KernelCall& call, std::size_t index = 0) {
  return call.output(index).data<float>();
}
[[nodiscard]] inline float* scratch_floats(const KernelCall& call) { return reinterpret_cast<float*>(call.scratch); }
[[nodiscard]] constexpr std::int64_t bytes_of_floats(std::int64_t count) { return count * size_of(DType::float32); }

}  // namespace tinyml::detail::cpu
