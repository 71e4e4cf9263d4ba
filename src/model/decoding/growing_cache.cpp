#include "model/decoding/growing_cache.hpp"

#include <algorithm>
#include <utility>

#include "core/tensor_data.hpp"
#include "graph/trace/builder.hpp"
#include "ops/shape/sized.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml::detail {
namespace {

constinit thread_local std::span<GrowingCache> offered_caches;

}  // namespace

GrowingCache::GrowingCache(Variable variable, int axis, std::int64_t length)
    : variable_(std::move(variable)), axis_(axis), past_(sized_slice(variable_.value(), axis, {.stop = length})) {}

Tensor GrowingCache::append(const Tensor& entries) {
  const Shape& room = variable_.shape();
  if (entries.shape().with(axis_, 0) != room.with(axis_, 0))
    throw ShapeError("Decoder: cannot append {} to a cache of the shape {}", entries.shape(), past_.shape());
  const auto sum = [](std::span<const std::int64_t> sizes) { return sizes[0] + sizes[1]; };
  const std::int64_t length = computed_size(sum, Shape{past_.dim(axis_), entries.dim(axis_)});
  if (length > room[axis_])
    throw IndexError("Decoder: {} positions do not fit into a capacity of {}", length, room[axis_]);
  const Tensor positions = sized_range(entries.dim(axis_)) + size_scalar(past_.dim(axis_));
  const Tensor all = scatter_update(variable_.value(), positions, entries, axis_);
  variable_.assign(all);
  return grown_ = sized_slice(all, axis_, {.stop = length});
}

bool GrowingCache::has_grown_into(const Tensor& x) const {
  if (!grown_.defined() || x.spec() != grown_.spec()) return false;
  GraphBuilder& builder = *GraphBuilder::current();
  const ValueId start = builder.value_of(grown_);
  ValueId value = builder.value_of(x);
  std::vector<const GraphNode*> views;
  const Graph& graph = builder.graph();
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend() && value != start; ++node) {
    if (std::ranges::find(node->outputs, value) == node->outputs.end()) continue;
    if (!graph.as_view(*node)) return x.size() == 0;
    views.push_back(&*node);
    value = node->inputs.front();
  }
  TensorView view{grown_.spec(), contiguous_strides(grown_.shape()), nullptr};
  for (auto node = views.rbegin(); node != views.rend(); ++node) {
    const std::optional<Layout> layout = (*node)->op->view(view);
    if (!layout || layout->offset != 0) return false;
    view = {graph.specs[(*node)->outputs.front()], layout->strides, nullptr};
  }
  return value == start && view.is_contiguous();
}

GrowingCache::Offer::Offer(std::span<GrowingCache> caches) : outer_(std::exchange(offered_caches, caches)) {}
GrowingCache::Offer::~Offer() { offered_caches = outer_; }

GrowingCache* GrowingCache::of(const Tensor& x) {
  const auto found = std::ranges::find_if(offered_caches, [&](const GrowingCache& cache) {
    return id_of(cache.past_) == id_of(x) && !cache.grown_.defined();
  });
  return found == offered_caches.end() ? nullptr : &*found;
}

}  // namespace tinyml::detail
