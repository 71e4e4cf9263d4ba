#include "core/backend.hpp"

#include <atomic>

#include "runtime/settings.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {
namespace {

struct ReferenceBackend final : Backend {
  [[nodiscard]] Kernel kernel_for(const Op& op, SpecSpan /*inputs*/, Workers /*workers*/) const override {
    return reference_kernel(op);
  }
};

constinit std::atomic<const Backend*> chosen_backend = nullptr;

}  // namespace

const Backend& reference_backend() {
  static constexpr ReferenceBackend backend;
  return backend;
}

const Backend& active_backend() {
  if (const Backend* const chosen = chosen_backend.load(std::memory_order_acquire)) return *chosen;
  return active_kernels() == Kernels::tuned ? cpu_backend() : reference_backend();
}

void set_backend(const Backend* backend) {
  if (chosen_backend.exchange(backend) != backend) advance_settings_epoch();
}

}  // namespace tinyml::detail
