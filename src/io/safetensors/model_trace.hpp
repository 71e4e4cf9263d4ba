// A model's inference as ops, which shows where its weights are used, inside a user's own layers too.
#pragma once
#include <unordered_map>
#include <vector>

#include "graph/graph.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::torch {

class ModelTrace {
 public:
  explicit ModelTrace(const Model& model);

  /// It has no nodes if the model cannot be traced.
  [[nodiscard]] const Graph& graph() const { return graph_; }
  /// `no_index` if the variable is not read.
  [[nodiscard]] ValueId value_of(const Variable& variable) const;
  /// How many ops read the variable.
  [[nodiscard]] std::size_t reads(const Variable& variable) const;
  /// The first node in which the variable meets what comes from an input, or `no_index`.
  [[nodiscard]] std::size_t first_use(const Variable& variable) const;
  /// Whether the second node depends on the first.
  [[nodiscard]] bool feeds(std::size_t from, std::size_t to) const;

 private:
  Graph graph_;
  ValueUses uses_;
  std::unordered_map<const void*, ValueId> variables_;
  std::vector<std::size_t> first_uses_;  // For each value that depends on no input.
};

}  // namespace tinyml::detail::torch
