#include "tinyml/graph/function.hpp"

#include "graph/graph_cache.hpp"
#include "graph/trace/traced_nodes.hpp"

namespace tinyml {
namespace {

constexpr detail::Overloads::Form flat_form{&typeid(TensorSpan), {}};

auto flat_body_of(const detail::GraphCache& cache) {
  return [&cache](TensorSpan inputs, detail::Lengths& /*lengths*/) { return cache.flat_body()(inputs); };
}

}  // namespace

detail::Overloads::Overloads(const FunctionOptions& options) : cache_(std::make_shared<GraphCache>(options)) {}

detail::Overloads::Results detail::Overloads::run(const Form& form, Body body, TensorSpan inputs,
                                                  const std::vector<int>* outputs) const {
  return cache_->run(form, body, inputs,
                     outputs == nullptr ? GraphCache::Selection() : GraphCache::Selection(*outputs));
}

std::int64_t detail::Overloads::trace_count() const { return cache_->trace_count(); }

GraphFunction::GraphFunction(Body body, const FunctionOptions& options) {
  if (body == nullptr) throw ValueError("GraphFunction: the body is empty");
  cache_ = std::make_shared<detail::GraphCache>(options, std::move(body));
}

detail::GraphCache& GraphFunction::cache() const {
  if (!defined()) throw StateError("the GraphFunction is undefined: it was never given a body");
  return *cache_;
}

GraphFunction::Results GraphFunction::run(TensorSpan inputs) const {
  return cache().run(flat_form, flat_body_of(cache()), inputs, std::nullopt).tensors;
}

GraphFunction::Results GraphFunction::run(TensorSpan inputs, std::span<const int> outputs) const {
  return cache().run(flat_form, flat_body_of(cache()), inputs, outputs).tensors;
}

std::vector<std::shared_ptr<const NodeInfo>> GraphFunction::nodes(std::span<const TensorSpec> inputs) const {
  const std::shared_ptr<const detail::GraphCache::Traced> traced =
      cache().traced(flat_form, flat_body_of(cache()), detail::Signature(inputs.begin(), inputs.end()));
  return detail::traced_nodes(traced->graph);
}

std::int64_t GraphFunction::trace_count() const { return cache().trace_count(); }

}  // namespace tinyml
