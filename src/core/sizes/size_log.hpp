// Notes, during a trace, how each size follows from those of the inputs. `open_sizes.hpp` is its face to traced code.
#pragma once
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/sizes/size_map.hpp"

namespace tinyml::detail {

class SizeScope;

using SizeList = std::vector<std::int64_t>;

using SizedValue = std::function<Tensor(const SizeMap&)>;

/// One step of a trace that made sizes from sizes, or relied on them.
struct SizeFact {
  SizeList reads;
  SizeList gives;
  /// Takes the step again. False, or an Error, if the trace does not hold for these sizes.
  std::function<bool(SizeMap&)> redo;
};

/// The sizes among an op's attributes. Both are empty unless one of them is open.
struct SizedOp {
  ResizeOp resize = nullptr;
  SizeList sizes{};
};

/// All that a finished trace knows of its open sizes.
struct SizeFacts {
  SizeList open;  ///< Empty if the trace holds for its own sizes only.
  std::vector<SizeFact> steps;

  /// Completes a map that has learned the sizes of the inputs. False if the trace does not hold for those.
  [[nodiscard]] bool complete(SizeMap& sizes) const;
};

class SizeLog {
 public:
  /// That of this thread's trace, if it has opened its sizes.
  [[nodiscard]] static SizeLog* current();

  /// Opens the sizes of the trace's inputs, unless `stay_closed` came first.
  void open(TensorSpan inputs);
  void stay_closed() { may_open_ = false; }
  [[nodiscard]] bool was_opened() const { return !sizes_.empty(); }

  [[nodiscard]] bool is_open(std::int64_t size) const;
  /// Whether one of the sizes is open. It pins them all while code runs that does not keep sizes open.
  [[nodiscard]] bool stay_open(std::span<const std::int64_t> sizes);
  /// The trace holds only where these keep their values.
  void pin(std::span<const std::int64_t> sizes);
  void pin_all() { all_pinned_ = true; }
  [[nodiscard]] bool has_pinned_all() const { return all_pinned_; }

  /// Of several facts with the same `reads` and one key, it keeps the first. An empty key equals no other.
  void add(std::string key, SizeFact fact);
  /// Notes how a traced op's outputs follow from its inputs.
  void add_op(const Op& op, const SizedOp& sized, SpecSpan inputs, SpecSpan outputs);

  // A small tensor may come from sizes. Its value is known during the trace, and is another in each binding.

  void mark_as_sizes(const Tensor& x);
  /// None unless one of them is open: its elements if it has integers, and otherwise the sizes that it was made from.
  [[nodiscard]] SizeList sizes_in(const Tensor& x) const;
  /// How to get its value in another call.
  [[nodiscard]] SizedValue recipe_of(const Tensor& x) const;
  /// Whether an op on these tensors, which have values, may run during the trace. If not, it becomes a node.
  [[nodiscard]] bool may_fold(TensorSpan inputs, SpecSpan outputs);
  void add_folded(const Op& op, TensorSpan inputs, TensorSpan outputs);

  [[nodiscard]] SizeFacts finish() &&;

  /// Whether an op's output sizes are copies of its inputs', and it asks only which of those are equal or 1. Such an op
  /// needs no fact.
  bool (*only_copies_sizes)(const Op& op) = nullptr;
  SizeScope* scope = nullptr;  ///< The innermost.
  bool pinning = false;        ///< The code that runs now has not said that it keeps sizes open.
  SizedOp next_op;             ///< For the next call of `apply`.

 private:
  /// Real numbers are not known by their values, as sizes are, so each has a recipe.
  struct Real {
    SizeList reads;
    SizedValue recipe;
    std::int64_t ops = 0;  ///< That the recipe runs.
  };

  [[nodiscard]] std::int64_t ops_behind(TensorSpan tensors) const;

  std::unordered_map<std::int64_t, bool> sizes_;  ///< Each number that has been a size, and whether it is still open.
  std::vector<SizeFact> facts_;
  std::unordered_set<std::string> keys_;
  std::unordered_set<std::uint64_t> tensors_;
  std::unordered_map<std::uint64_t, Real> reals_;
  bool may_open_ = true;
  bool all_pinned_ = false;
};

}  // namespace tinyml::detail
