// A trace together with what it knows of its sizes.
#pragma once
#include "core/sizes/size_log.hpp"
#include "graph/trace/tracing.hpp"

namespace tinyml::detail {

struct OpenTrace {
  Signature signature;
  Graph graph;
  SizeFacts sizes;

  /// Nothing unless it holds for these inputs.
  [[nodiscard]] std::optional<SizeMap> sizes_for(const Signature& inputs) const;
  /// Whether it must be bound before it is planned, even for its own sizes.
  [[nodiscard]] bool needs_binding() const;
};

/// If `may_open` is true, the body may open the sizes of its inputs. Should that trace fail, as when the body needs a
/// value that open sizes leave unknown, it is traced again without them. If that succeeds, `may_open` becomes false.
[[nodiscard]] OpenTrace trace_with_sizes(FunctionRef<Tensors(TensorSpan)> body, const Signature& signature,
                                         bool& may_open);

}  // namespace tinyml::detail
