// Keeps what a load allocates and computes in proportion to the size of its files.
//
// A model's file is a program: a few bytes can declare a huge layer, tile a constant or unroll a loop without end. So
// the places that all of that passes through charge one budget, and no layer or op needs a check of its own.
#pragma once
#include <cstdint>
#include <set>
#include <string>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// In force on its thread while it lives. Without one, the static functions do nothing; with one, those that spend
/// throw FileError if too little is left.
class LoadBudget {
 public:
  /// About the memory of one traced node.
  static constexpr std::int64_t bytes_per_step = 1024;

  LoadBudget();
  LoadBudget(const LoadBudget&) = delete;
  LoadBudget& operator=(const LoadBudget&) = delete;
  ~LoadBudget();

  /// Adds the allowance for a file of this size. Each name counts once.
  static void credit(const std::string& name, std::int64_t file_bytes);

  /// Call it before allocating.
  static void spend(std::int64_t count, std::int64_t bytes_each = 1) {
    if (current != nullptr) current->take(count, bytes_each);
  }
  /// For nodes, and for turns of a loop whose length a file decides.
  static void spend_steps(std::int64_t count = 1) { spend(count, bytes_per_step); }
  /// One step, and the work if the op `runs` now. Its outputs are charged where they are allocated.
  static void spend_on_op(const Op& op, SpecSpan inputs, SpecSpan outputs, bool runs) {
    if (current != nullptr) current->take_for_op(op, inputs, outputs, runs);
  }

  /// Throws if the budget ran out, also if a reader that tries several ways has caught that error.
  void require_kept() const;

 private:
  void take(std::int64_t count, std::int64_t bytes_each);
  void take_for_op(const Op& op, SpecSpan inputs, SpecSpan outputs, bool runs);
  [[noreturn]] void refuse() const;

  static inline constinit thread_local LoadBudget* current = nullptr;

  LoadBudget* outer_;
  std::int64_t allowed_;
  std::int64_t spent_ = 0;
  bool ran_out_ = false;
  std::set<std::string> credited_;
};

}  // namespace tinyml::detail
