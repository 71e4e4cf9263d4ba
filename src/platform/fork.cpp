#include "platform/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <utility>

#include "platform/spin_lock.hpp"

namespace tinyml::detail {
namespace {

constinit std::atomic<int> guarded_threads = 0;
constinit std::atomic<int> pending_forks = 0;
constinit thread_local int guard_depth = 0;
constinit SpinLock* lock_across_fork = nullptr;
void (*in_forked_child)() = nullptr;

int own_guards() { return guard_depth == 0 ? 0 : 1; }

void before_fork() {
  // A guard can cover a user's layer, which may be waiting for this very thread, so the wait has an end.
  constexpr std::chrono::seconds longest_wait{2};
  const std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::now() + longest_wait;
  ++pending_forks;
  spin_until([&] { return guarded_threads == own_guards() || std::chrono::steady_clock::now() > deadline; });
  lock_across_fork->lock();
}

void after_fork_in_parent() {
  lock_across_fork->unlock();
  --pending_forks;
}

void after_fork_in_child() {
  lock_across_fork->unlock();
  pending_forks = 0;
  guarded_threads = own_guards();
  in_forked_child();
}

}  // namespace

void handle_forks(SpinLock& lock, void (*in_child)()) {
  lock_across_fork = &lock;
  in_forked_child = in_child;
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

ForkGuard::ForkGuard() {
  if (guard_depth++ != 0) return;
  for (++guarded_threads; pending_forks != 0; ++guarded_threads) {
    --guarded_threads;
    spin_until([] { return pending_forks == 0; });
  }
}

void ForkGuard::release() {
  if (std::exchange(held_, false) && --guard_depth == 0) --guarded_threads;
}

}  // namespace tinyml::detail
