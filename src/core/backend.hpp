// The seam between ops, which say what to compute, and the back ends, which know how.
#pragma once
#include "core/kernel.hpp"

namespace tinyml {
struct Passes;
}

namespace tinyml::detail {

struct Graph;
struct Plan;

/// A back end needs only `kernel_for`. It must outlive the plans that are made for it.
class Backend {
 public:
  /// For an op with at least one output that has elements. `reference_kernel` serves for any op.
  [[nodiscard]] virtual Kernel kernel_for(const Op& op, SpecSpan inputs, Workers workers) const = 0;
  /// Fits a simplified graph to the kernels. It may put ops of its own in it.
  virtual void lower(Graph& /*graph*/, const Passes& /*passes*/) const {}
  /// Whether `lower` would do the same to this graph for other sizes, of which the same ones are equal, 0 or 1.
  [[nodiscard]] virtual bool lowers_for_any_size(const Graph& /*graph*/) const { return false; }
  /// Joins and reorders the steps of a plan, before its memory is laid out.
  virtual void schedule(Plan& /*plan*/, const Passes& /*passes*/) const {}
  /// False only if `schedule` leaves the plan as it is, also for other sizes of which the same ones are 1.
  [[nodiscard]] virtual bool may_schedule(const Plan& /*plan*/) const { return true; }
  /// Names the layout of the weights that `lower` packs. Those packed under another number are of no use.
  [[nodiscard]] virtual std::size_t weight_layout() const { return 0; }

 protected:
  ~Backend() = default;
};

/// The one for eager ops and new plans: the CPU's, unless `set_kernels` or `set_backend` has chosen another.
[[nodiscard]] const Backend& active_backend();
/// Null goes back to what `set_kernels` chose.
void set_backend(const Backend* backend);

/// Runs each op as it was traced, on its reference.
[[nodiscard]] const Backend& reference_backend();

// These two are defined in backends/cpu, which every build has.

[[nodiscard]] const Backend& cpu_backend();
/// Copies an array in the host's memory to one that does not overlap it. Strides count elements, and 0 repeats one.
void copy_strided(const TensorView& view, void* destination, const Strides& destination_strides, Workers workers);

}  // namespace tinyml::detail
