// The ops that sum over replicas, and the Replica that calls them.
#pragma once
#include <memory>
#include <optional>

#include "distribute/channel.hpp"
#include "graph/graph.hpp"
#include "layers/base/replica.hpp"

namespace tinyml::detail {

/// While it lives, it is the thread's `Replica::current`, and the thread draws from its random stream.
class ActiveReplica final : public Replica {
 public:
  /// A single replica needs no channel. Without a number of `packs`, they are cut by size.
  ActiveReplica(int number, int replicas, BatchShare part, std::shared_ptr<Channel> channel = nullptr,
                std::optional<int> packs = {});
  ~ActiveReplica() override;

  [[nodiscard]] Tensors all_reduce(TensorSpan values) const override;
  [[nodiscard]] Tensors reduce_gradients(TensorSpan gradients) const override;

 private:
  std::shared_ptr<Channel> channel_;
  std::optional<int> packs_;
  const Replica* outer_;
  int outer_stream_;
};

/// One blocking sum as an op, so that profiles show it.
[[nodiscard]] Tensor all_reduce_on(const std::shared_ptr<Channel>& channel, const Tensor& value);

/// Moves the start of each gradient's sum up to where its inputs are made, so that the rest of the backward pass
/// overlaps it. The graph must be as it was traced, which is alike on every replica; the starts keep their order.
void start_sums_early(Graph& graph);

}  // namespace tinyml::detail
