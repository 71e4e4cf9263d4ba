// Reading or assigning several variables as one, so that no thread sees a part of another's training step.
#pragma once
#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>

#include "core/variables/variable_data.hpp"
#include "platform/fork.hpp"

namespace tinyml::detail {

/// Variables get their new values only while one lives, and the process has one at a time. It is held for a few
/// instructions for each variable, and never while a kernel runs.
class Commit {
 public:
  using Count = std::uint32_t;

  Commit();
  Commit(const Commit&) = delete;
  Commit& operator=(const Commit&) = delete;
  ~Commit();

  /// It rises as each begins, and as each ends.
  [[nodiscard]] static Count count();
  /// Whether none was under way at that count, and none has begun since: then all that was read meanwhile fits
  /// together.
  [[nodiscard]] static bool none_since(Count seen) { return seen % 2 == 0 && count() == seen; }
  static void wait_for_next(Count seen);

 private:
  ForkGuard fork_guard_;
};

/// Values that stand in for those of variables, on the thread that made them and while they live. They nest.
class ThreadValues {
 public:
  ThreadValues(const ThreadValues&) = delete;
  ThreadValues& operator=(const ThreadValues&) = delete;

  /// Lets a thread that works for another see the values of that one, which waits meanwhile or works on other
  /// variables.
  class Share {
   public:
    explicit Share(ThreadValues* values);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

   private:
    ThreadValues* own_;
  };
  /// For a `Share`.
  [[nodiscard]] static ThreadValues* innermost();

  /// Null if nothing stands in for the variable.
  [[nodiscard]] static const VariableData::State* find(const VariableData& variable);
  /// Hears of an assignment. Returns whether a JointAssignment has swapped it for what it held.
  [[nodiscard]] static bool take(VariableData& variable, VariableData::State& state);
  /// Puts another form of one version of the variable into this thread's snapshots. Returns false and does nothing if
  /// the thread holds back assignments, or shares its values.
  [[nodiscard]] static bool replace(const VariableData& variable, const VariableData::State& state);

 protected:
  struct Entry {
    Variable variable;
    VariableData::State state{};
  };
  using Key = const VariableData*;

  explicit ThreadValues(bool takes_assignments);
  ~ThreadValues();

  std::unordered_map<Key, Entry, std::hash<Key>, std::equal_to<>, PoolAllocator<std::pair<const Key, Entry>>> entries_;

 private:
  bool takes_assignments_;
  std::atomic<bool> shared_ = false;
  ThreadValues* outer_;
};

/// While it lives, this thread reads the variables as they were at one moment, apart from those that it assigns itself.
/// It copies no elements. Making it may wait for the end of one step that another thread has begun in place.
class VariableSnapshot : public ThreadValues {
 public:
  explicit VariableSnapshot(std::span<const Variable> variables);

 private:
  [[nodiscard]] bool try_to_fill();
};

/// Other threads see all that this thread assigns while it lives at once, when the outermost one ends.
class JointAssignment : public ThreadValues {
 public:
  JointAssignment() : ThreadValues(true) {}
  JointAssignment(const JointAssignment&) = delete;
  JointAssignment& operator=(const JointAssignment&) = delete;
  ~JointAssignment();
};

}  // namespace tinyml::detail
