#include "platform/per_thread.hpp"

#include <pthread.h>

#include <atomic>
#include <utility>

namespace tinyml::detail {
namespace {

constinit pthread_key_t thread_objects_key{};
constinit std::atomic<bool> has_thread_objects_key = false;
constinit std::atomic<void (*)()> unloading_step = nullptr;

void delete_thread_objects(void* first) {
  for (auto* object = static_cast<ThreadObject*>(first); object != nullptr;) delete std::exchange(object, object->next);
}

/// Runs after the static destructors. A thread that ends later must not call into a plug-in that is gone.
[[gnu::destructor(101)]] void unload() {
  if (has_thread_objects_key.exchange(false)) {
    delete_thread_objects(pthread_getspecific(thread_objects_key));
    pthread_key_delete(thread_objects_key);
  }
  if (void (*const last_step)() = unloading_step) last_step();
}

}  // namespace

void at_unloading(void (*last_step)()) { unloading_step = last_step; }

void ThreadObject::adopt() noexcept {
  [[maybe_unused]] static const bool tried = has_thread_objects_key =
      pthread_key_create(&thread_objects_key, delete_thread_objects) == 0;
  if (!has_thread_objects_key) return;  // The object then stays for good.
  next = static_cast<ThreadObject*>(pthread_getspecific(thread_objects_key));
  pthread_setspecific(thread_objects_key, this);
}

}  // namespace tinyml::detail
