// Tensors that passes compute from weights ahead of a run: packed or folded copies.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "graph/graph.hpp"

namespace tinyml::detail {

/// How to compute a tensor from variables and constants alone.
struct WeightRecipe {
  std::string key;  ///< Equal for recipes that give equal results.
  Variables variables;
  std::function<Tensor()> compute;
  /// Set if the recipe only rearranges one variable: it gives that variable's elements back from the result. The
  /// variable may then free its own.
  std::function<Tensor(const Tensor&)> undo{};
};

/// The recipe that applies `combine`, whose behaviour `label` identifies, to the results of `parts`.
[[nodiscard]] WeightRecipe combine_recipes(const std::string& label, const std::vector<WeightRecipe>& parts,
                                           std::function<Tensor(TensorSpan)> combine);

/// The recipe that rearranges the result of `part` by `forward`. `backward` gives a new tensor with the same bits as
/// that result; it is empty if there is no way back.
[[nodiscard]] WeightRecipe rearranged_recipe(const std::string& label, const WeightRecipe& part,
                                             std::function<Tensor(TensorSpan)> forward,
                                             std::function<Tensor(const Tensor&)> backward);

/// The result of a recipe, computed again whenever one of its variables has been assigned.
class DerivedWeight {
 public:
  explicit DerivedWeight(WeightRecipe recipe) : recipe_(std::move(recipe)) {}

  /// One object for each key in use, so that the graphs for all batch sizes share their packed weights.
  [[nodiscard]] static std::shared_ptr<DerivedWeight> shared(WeightRecipe recipe);

  [[nodiscard]] const WeightRecipe& recipe() const { return recipe_; }
  /// Row-major.
  [[nodiscard]] Tensor current();

 private:
  WeightRecipe recipe_;
  std::mutex mutex_;
  std::uint64_t version_sum_ = 0;  ///< Versions only rise, so their sum changes whenever one does.
  Tensor value_;
};

/// Finds the values of a graph that no run changes, and adds nodes derived from them.
class WeightDeriver {
 public:
  WeightDeriver(Graph& graph, const ValueUses& uses);

  /// For a constant, a derived weight, a variable that the graph does not assign, or a view of one of those.
  [[nodiscard]] std::optional<WeightRecipe> recipe_of(ValueId value) const;
  /// `sources` are the values that the recipe stands in for.
  [[nodiscard]] ValueId add(WeightRecipe recipe, const TensorSpec& spec, const std::vector<ValueId>& sources);
  /// Adds any node with one output.
  [[nodiscard]] ValueId add(GraphNode node, const TensorSpec& spec);
  /// Puts the added nodes into the graph, which makes `uses` stale.
  void finish();

 private:
  Graph& graph_;
  const ValueUses& uses_;
  std::unordered_set<const void*> assigned_;  ///< The ids of the variables that the graph assigns.
  std::vector<GraphNode> added_;
};

}  // namespace tinyml::detail
