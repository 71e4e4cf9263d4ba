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
  static bool some_float64(SpecSpan inputs) { return inputs[0].dtype == DType::float64 && inputs[0].size() != 0; }
  static bool some_int32(SpecSpan inputs) { return inputs[0].dtype == DType::int32 && inputs[0].size() != 0; }
};

class KernelTable {
 public:
  /// Each of `Choose` is a `Kernel(const SomeOp&, SpecSpan inputs, Workers)`. `Fits` is one of `Takes`, or a test
  /// of the op and its inputs. An op may have several rows, of which the first that fits counts.
  template <auto Fits, auto... Choose>
  void add() {
    (add_one<Fits, Choose>(Choose), ...);
  }

  /// An op that has no row, such as a user's, gets its own `run`.
  [[nodiscard]] Kernel kernel_for(const Op& op, SpecSpan inputs, Workers workers) const {
    const std::size_t hash = op.type_hash();
    for (std::size_t at = hash % rows_.size(); rows_[at].type_hash != 0; at = (at + 1) % rows_.size()) {
      if (rows_[at].type_hash == hash && rows_[at].fits(op, inputs)) return rows_[at].choose(op, inputs, workers);
    }
    return own_kernel(op, inputs, workers);
  }

 private:
  struct Row {
    std::size_t type_hash = 0;
    bool (*fits)(const Op&, SpecSpan) = nullptr;
    Kernel (*choose)(const Op&, SpecSpan, Workers) = nullptr;
  };

  template <auto Fits, auto Choose, typename Definition>
  void add_one(Kernel (* /*choose*/)(const Definition&, SpecSpan, Workers)) {
    const std::size_t hash = typeid(Definition).hash_code();
    const auto fits = [](const Op& op, SpecSpan inputs) {
      const auto* const definition = op.as<Definition>();
      if constexpr (std::is_invocable_v<decltype(Fits), SpecSpan>) {
        return definition != nullptr && Fits(inputs);
      } else {
        return definition != nullptr && Fits(*definition, inputs);
      }
    };
    const auto choose = [](const Op& op, SpecSpan inputs, Workers workers) {
      return Choose(*op.as<Definition>(), inputs, workers);
    };
    std::size_t at = hash % rows_.size();
    while (rows_[at].type_hash != 0) at = (at + 1) % rows_.size();
    rows_[at] = {hash, fits, choose};
  }

  std::array<Row, 256> rows_{};  ///< A hash table, with several times the rows that are used.
};

void add_array_kernels(KernelTable& table);
void add_elementwise_kernels(KernelTable& table);
void add_normalization_kernels(KernelTable& table);
void add_product_kernels(KernelTable& table);
void add_reduction_kernels(KernelTable& table);
void add_sequence_kernels(KernelTable& table);
void add_wide_normalization_kernels(KernelTable& table);
void add_wide_product_kernels(KernelTable& table);

[[nodiscard]] inline const float* input_floats(const KernelCall& call, std::size_t index = 0) {
  return call.input(index).data<float>();
}
[[nodiscard]] inline float* output_floats(const KernelCall& call, std::size_t index = 0) {
  return call.output(index).data<float>();
}
[[nodiscard]] inline const double* input_doubles(const KernelCall& call, std::size_t index = 0) {
  return call.input(index).data<double>();
}
[[nodiscard]] inline double* output_doubles(const KernelCall& call, std::size_t index = 0) {
  return call.output(index).data<double>();
}
[[nodiscard]] inline float* scratch_floats(const KernelCall& call) { return reinterpret_cast<float*>(call.scratch); }
[[nodiscard]] constexpr std::int64_t bytes_of_floats(std::int64_t count) { return count * size_of(DType::float32); }

}  // namespace tinyml::detail::cpu
