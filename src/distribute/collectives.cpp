#include "distribute/collectives.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "ops/random/random_stream.hpp"
#include "support/lists.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml::detail {
namespace {

struct Collective {
  /// Being stateful keeps them in one order on every replica. They can throw, so no variable changes before the last.
  static constexpr OpTraits traits{.stateful = true, .checks_values = true};

  std::shared_ptr<Channel> channel;

  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
};

/// Values of one dtype -> their sums.
struct AllReduce : Collective {
  static constexpr std::string_view name = "AllReduce";

  bool has_rows = true;

  static SpecList infer(SpecSpan inputs) { return {inputs.begin(), inputs.end()}; }
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const {
    channel->finish_sum(channel->start_sum(call.inputs, !has_rows, false), call.outputs);
  }
  [[nodiscard]] Tensors vjp(const Backward& backward) const { return tinyml::apply(*this, backward.gradients); }
};

/// Values of one dtype -> a ticket. They are copied, so their memory is free at once.
struct AllReduceStart : Collective {
  static constexpr std::string_view name = "AllReduceStart";

  bool has_rows = true;

  static TensorSpec infer(SpecSpan /*inputs*/) { return {DType::int32, {}}; }
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const {
    *call.output().data<std::int32_t>() = channel->start_sum(call.inputs, !has_rows, true);
  }
};

/// The ticket -> the sums.
struct AllReduceWait : Collective {
  static constexpr std::string_view name = "AllReduceWait";

  std::vector<TensorSpec> sums;

  [[nodiscard]] SpecList infer(SpecSpan /*inputs*/) const { return {sums.begin(), sums.end()}; }
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const { channel->finish_sum(*call.input().data<std::int32_t>(), call.outputs); }
};

/// Indices into a list of tensors.
using Bucket = std::vector<std::size_t>;

/// Those that have elements, from the last.
std::map<DType, Bucket> summable_by_dtype(std::string_view who, TensorSpan values) {
  std::map<DType, Bucket> buckets;
  for (std::size_t i = values.size(); i-- > 0;) {
    if (!values[i].defined() || values[i].size() == 0) continue;
    if (detail::widens_to_int32(values[i].dtype()))
      throw TypeError("{}: cannot sum {}; cast it first", who, values[i].spec());
    buckets[values[i].dtype()].push_back(i);
  }
  return buckets;
}

std::vector<Bucket> gradient_buckets(TensorSpan gradients, std::optional<int> packs) {
  // Large enough that a network's latency hardly counts, and small enough to leave early.
  constexpr std::int64_t usual_bytes = 1 << 20;
  std::vector<Bucket> buckets;
  for (const auto& [dtype, indices] : summable_by_dtype("reduce_gradients", gradients)) {
    std::int64_t bytes_left = 0;
    for (const std::size_t index : indices) bytes_left += gradients[index].spec().bytes();
    int packs_left = packs.value_or(0);
    std::int64_t room = 0;
    for (const std::size_t index : indices) {
      if (room <= 0) {
        buckets.emplace_back();
        room = packs ? bytes_left / packs_left-- : usual_bytes;
      }
      buckets.back().push_back(index);
      room -= gradients[index].spec().bytes();
      bytes_left -= gradients[index].spec().bytes();
    }
  }
  return buckets;
}

}  // namespace

ActiveReplica::ActiveReplica(int number, int replicas, BatchShare part, std::shared_ptr<Channel> channel,
                             std::optional<int> packs)
    : Replica(number, replicas, part),
      channel_(std::move(channel)),
      packs_(packs),
      outer_(std::exchange(current, this)),
      outer_stream_(std::exchange(random_stream, number)) {}

ActiveReplica::~ActiveReplica() {
  current = outer_;
  random_stream = outer_stream_;
}

Tensors ActiveReplica::all_reduce(TensorSpan values) const {
  const std::map<DType, Bucket> buckets = summable_by_dtype("all_reduce", values);
  Tensors results = values.to_vector();
  if (count == 1) return results;
  for (const auto& [dtype, bucket] : buckets) {
    const Tensors sums = tinyml::apply(AllReduce{{channel_}, share.rows > 0}, elements_at(values, bucket));
    for (std::size_t i = 0; i < bucket.size(); ++i) results[bucket[i]] = sums[i];
  }
  return results;
}

Tensors ActiveReplica::reduce_gradients(TensorSpan gradients) const {
  Tensors results = gradients.to_vector();
  if (count == 1) return results;
  const NameScope scope("reduce_gradients");
  const std::vector<Bucket> buckets = gradient_buckets(gradients, packs_);
  Tensors tickets;
  for (const Bucket& bucket : buckets) {
    tickets.push_back(tinyml::apply(AllReduceStart{{channel_}, share.rows > 0}, elements_at(gradients, bucket)));
  }
  for (std::size_t at = 0; at < buckets.size(); ++at) {
    AllReduceWait wait{{channel_}, {}};
    for (const std::size_t member : buckets[at]) wait.sums.push_back(gradients[member].spec());
    const Tensors sums = tinyml::apply(std::move(wait), tickets[at]);
    for (std::size_t i = 0; i < sums.size(); ++i) results[buckets[at][i]] = sums[i];
  }
  return results;
}

Tensor all_reduce_on(const std::shared_ptr<Channel>& channel, const Tensor& value) {
  return tinyml::apply(AllReduce{{channel}, true}, value).front();
}

void start_sums_early(Graph& graph) {
  const ValueUses uses(graph);
  // Each node goes behind the one at this index. A sort that is stable then keeps the starts in order.
  std::vector<std::size_t> behind(graph.nodes.size());
  std::iota(behind.begin(), behind.end(), 0);
  std::vector<std::size_t> order = behind;
  std::size_t earliest = 0;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const GraphNode& node = graph.nodes[index];
    if (node.as<AllReduceStart>() == nullptr) continue;
    for (const ValueId input : node.inputs) earliest = std::max(earliest, uses.producer[input]);
    behind[index] = earliest;
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return behind[index]; });
  graph.nodes = transformed(order, [&](std::size_t index) { return std::move(graph.nodes[index]); });
}

}  // namespace tinyml::detail
