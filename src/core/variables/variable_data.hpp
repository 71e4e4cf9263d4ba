// What a Variable handle points to. `transactions.hpp` has the ways to read or assign several at once.
#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/tensor_data.hpp"
#include "core/variables/origin.hpp"
#include "platform/spin_lock.hpp"
#include "runtime/blocks.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

class Commit;
class PackedValue;

using WeightProjection = std::function<Tensor(const Tensor&)>;

struct VariableData {
  struct State {
    Tensor value;  ///< Row-major.
    std::uint64_t version = 0;
    std::shared_ptr<PackedValue> packed{};  ///< If set, it stands in for the value.

    [[nodiscard]] bool defined() const { return value.defined() || packed != nullptr; }
  };

  [[nodiscard]] static std::shared_ptr<VariableData> make(const Tensor& initial, std::string name, bool trainable);

  /// The value as this thread sees it, unseen by tapes, traces and recordings. It waits for the end of another thread's
  /// update in place.
  [[nodiscard]] Tensor load() const;
  /// The same for a plan, which reads it in every run, but undefined where that would wait.
  [[nodiscard]] Tensor try_load() const;
  [[nodiscard]] std::uint64_t version() const;

  /// Takes a new row-major tensor that nothing else has seen. Returns the old one, to be freed after the commit.
  Tensor store(Tensor value, const Commit& commit);

  /// Whether the caller may write over `held`: it is the value, and nothing else can reach its elements. If so, other
  /// threads cannot read the variable until one of the next two.
  [[nodiscard]] bool begin_update(const Tensor& held);
  void end_update(const Commit& commit);
  void abandon_update();

  /// Whether it is large, and so far seldom read other than to be packed.
  [[nodiscard]] bool may_free_elements() const;
  /// Says that `unpack` gives the elements of this version, bit for bit and in new row-major memory, from a copy that
  /// is there anyway. The variable then frees its own, if it may and nothing else holds them.
  void offer_packed(std::uint64_t version, std::function<Tensor()> unpack);

  TensorSpec spec;
  std::uint64_t serial = 0;  ///< Unlike its address, it is never used again.
  std::string leaf_name;
  const void* owner = nullptr;
  bool is_state = false;  ///< See NodeInfo.
  std::vector<SourceFrame> frames;
  std::shared_ptr<const Origin> origin;  ///< It has the name, and whether the variable is trainable.
  /// That of the layer whose weight it is, for as long as that lives.
  std::weak_ptr<const WeightProjection> constraint;
  /// Of the last value that came out of it. An update in place keeps the id, and a traced assignment the version.
  std::atomic<std::uint64_t> constrained_id = 0;
  std::atomic<std::uint64_t> constrained_version = 0;

 private:
  friend class JointAssignment;
  friend class VariableSnapshot;

  /// What all threads share. The value is undefined during another thread's update in place.
  [[nodiscard]] State shared_state() const;
  [[nodiscard]] Tensor visible_value() const;
  [[nodiscard]] Tensor unpacked(const std::shared_ptr<PackedValue>& packed) const;
  /// Has the next updates go to new memory, so that a reader which had to wait gets its turn, and need not wait again.
  void expect_readers() const;
  void mark_as_value(const Tensor& value) const;
  /// Swaps in the value, with at least this version.
  void publish(State& state, const Commit& commit);

  mutable SpinLock lock_;
  mutable Tensor value_;  ///< Undefined while `packed_` stands in for it.
  mutable std::shared_ptr<PackedValue> packed_;
  mutable std::atomic<bool> keeps_elements_ = false;  ///< It is read too often to be unpacked each time.
  mutable std::atomic<int> unpackings_ = 0;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<const void*> updating_thread_ = nullptr;
  mutable int updates_out_of_place_ = 0;
};

/// Applies the variable's constraint, if it has one and its present value did not just come out of it.
void constrain(const Variable& variable);

struct VariableAccess {
  /// Throws StateError for an undefined variable.
  [[nodiscard]] static VariableData& data(const Variable& variable) {
    if (!variable.defined()) throw StateError("the variable is undefined: it was never given a value");
    return *variable.data_;
  }
  [[nodiscard]] static Variable wrap(std::shared_ptr<VariableData> data) {
    Variable variable;
    variable.data_ = std::move(data);
    return variable;
  }
  /// For a new variable that is no weight.
  [[nodiscard]] static Variable as_state(Variable variable) {
    data(variable).is_state = true;
    return variable;
  }
  [[nodiscard]] static std::weak_ptr<const void> weak(const Variable& variable) { return variable.data_; }
};

}  // namespace tinyml::detail
