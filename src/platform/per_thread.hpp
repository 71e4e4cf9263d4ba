// An object for each thread. A `thread_local` with a destructor would be gone before the static destructors that may
// use it, and would keep a plug-in from being unloaded.
#pragma once

namespace tinyml::detail {

/// It is deleted when the thread that made it ends; on the last thread, after the static destructors.
class ThreadObject {
 public:
  ThreadObject() = default;
  ThreadObject(const ThreadObject&) = delete;
  ThreadObject& operator=(const ThreadObject&) = delete;
  virtual ~ThreadObject() = default;

  /// Hands this to the calling thread.
  void adopt() noexcept;

  ThreadObject* next = nullptr;
};

/// Has `last_step` called when the library is unloaded or the process ends, after the static destructors and after that
/// thread's objects are deleted. It replaces an earlier one.
void at_unloading(void (*last_step)());

/// The calling thread's one `T`, made on first use.
template <typename T>
[[nodiscard]] T& per_thread() {
  static constinit thread_local T* current = nullptr;
  struct Holder final : ThreadObject {
    ~Holder() override { current = nullptr; }
    T value{};
  };
  if (current == nullptr) {
    Holder* const holder = new Holder();
    holder->adopt();
    current = &holder->value;
  }
  return *current;
}

}  // namespace tinyml::detail
