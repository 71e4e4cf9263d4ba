// The ops that make a tensor from open sizes. They run when a graph is bound, and never in its plan.
#include "ops/shape/sized.hpp"

#include "core/sizes/size_log.hpp"
#include "core/strided.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

struct SizedRange {
  static constexpr std::string_view name = "Range";
  std::int64_t count;
  DType dtype;

  void for_each_size(const auto& visit) { visit(count); }
  [[nodiscard]] Config attributes() const { return Config::object({{"count", count}}); }
  [[nodiscard]] TensorSpec infer(SpecSpan /*inputs*/) const { return {dtype, {count}}; }
  void reference(const KernelCall& call) const {
    copy_elements(arange(count, dtype).view(), dtype, call.output().pointer);
  }
};

}  // namespace

Tensor sized_range(std::int64_t count, DType dtype) {
  SizeLog* const log = SizeLog::current();
  return log != nullptr && log->stay_open({&count, 1}) ? apply_sized(SizedRange{count, dtype}, {})
                                                       : arange(count, dtype);
}

std::shared_ptr<const Op> SizeValues::resize(const Op& op, const SizeMap& sizes) {
  return OpAdapter(SizeValues{op.as<SizeValues>()->recipe(sizes)}).clone();
}

Config SizeValues::attributes() const {
  // Equal sizes stay equal, but equal reals need not, so no pass may merge those.
  if (is_floating(values.dtype())) return Config::object();
  const std::vector<std::int64_t> sizes = values.to_vector<std::int64_t>();
  return Config::object({{"values", std::vector<Config>(sizes.begin(), sizes.end())}});
}

void SizeValues::reference(const KernelCall& call) const {
  copy_elements(values.view(), values.dtype(), call.output().pointer);
}

}  // namespace tinyml::detail
