// How one op is computed for inputs of certain specs, and the one function that runs it.
#pragma once
#include <array>
#include <new>
#include <optional>
#include <span>

#include "platform/float_mode.hpp"
#include "tinyml/core/op.hpp"
#include "tinyml/core/record.hpp"

namespace tinyml::detail {

class Recording;
class RunMeter;

/// What the steps that one thread runs in a row have in common. A loop passes its own on to the steps of its body.
struct StepContext {
  Recording* recording = nullptr;
  bool records_values = false;
  RunMeter* meter = nullptr;
  /// Unless it is empty, a step that does the work of several adds the ticks of each of those parts here.
  std::span<std::uint64_t> part_ticks{};
  std::optional<FlushDenormals> flush{};  ///< Stays set from one tuned step to the next, since setting it takes time.
};

/// Holds a lambda of `(call)` or of `(call, context)`, with what it captures, and never allocates.
class KernelFunction {
 public:
  KernelFunction() : KernelFunction([](const KernelCall& /*call*/) {}) {}
  template <typename Body>
  KernelFunction(const Body& body) : invoke_(&invoke<Body>) {  // NOLINT(*-explicit-*,*-member-init)
    static_assert(std::is_trivially_copy_constructible_v<Body> && sizeof(Body) <= sizeof captures_);
    new (captures_.data()) Body(body);
  }

  void operator()(const KernelCall& call, StepContext& context) const { invoke_(captures_.data(), call, context); }

 private:
  template <typename Body>
  static void invoke(const std::byte* captures, const KernelCall& call, [[maybe_unused]] StepContext& context) {
    const Body& body = *std::launder(reinterpret_cast<const Body*>(captures));
    if constexpr (std::is_invocable_v<Body, const KernelCall&>) {
      body(call);
    } else {
      body(call, context);
    }
  }

  void (*invoke_)(const std::byte*, const KernelCall&, StepContext&);
  alignas(std::int64_t) std::array<std::byte, 216> captures_;  ///< Room for a convolution's geometry.
};

/// What a profile says of a kernel. See KernelInfo.
struct KernelLabel {
  std::string_view name{};
  std::string_view method{};
  double work = 1;
};

/// It may refer to the op that it was chosen for, so that must outlive it.
struct Kernel {
  static constexpr std::uint64_t any_input = ~std::uint64_t{0};

  std::string_view name{};
  std::int64_t scratch_bytes = 0;
  std::uint64_t overwrites = 0;  ///< Bit `i` is set if an output may have the memory of input `i`.
  bool strided_inputs = false;
  /// False for a reference, which may allocate, lock and fail, and keeps the caller's floating-point mode.
  bool tuned = true;
  KernelFunction run{};
  std::string_view method{};
  double work = 1;
  /// If it is set, the kernel fails before it writes or not at all. If it wrote over input 0, this brings that back
  /// from what it left in its scratch memory.
  void (*undo)(const std::byte* scratch, void* output) noexcept = nullptr;

  [[nodiscard]] KernelLabel label() const { return {name, method, work}; }
  [[nodiscard]] bool can_overwrite(std::size_t input) const {
    return overwrites == any_input || (input < 64 && (overwrites >> input & 1U) != 0);
  }
};

/// The names of the kernel that runs an op's reference, and of none, for an op that only gives a view.
inline constexpr std::string_view reference_name = "reference";
inline constexpr std::string_view view_name = "view";

[[nodiscard]] Kernel reference_kernel(const Op& op);
/// The op's own `run` if it has one for these inputs, and otherwise its reference.
[[nodiscard]] Kernel own_kernel(const Op& op, SpecSpan inputs, Workers workers);

/// Sets the floating-point mode and the fork guard that the kernel needs, and runs it. Its errors name the scope that
/// `node` was traced in; `node` may be null.
void run_step(const Kernel& kernel, const KernelCall& call, const NodeInfo* node, StepContext& context);

}  // namespace tinyml::detail
