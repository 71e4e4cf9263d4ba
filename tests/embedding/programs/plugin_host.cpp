// Loads and unloads a plug-in that uses the library. Usage: plugin_host PLUGIN
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "embedding/programs/expect.hpp"
#include "embedding/threads.hpp"

using namespace tinyml::testing;

namespace {

std::size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

void load_use_and_unload(const char* path) {
  void* const plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) expect(false, dlerror());
  const auto work = reinterpret_cast<bool (*)()>(dlsym(plugin, "plugin_work"));
  expect(work != nullptr && work(), "the plug-in to work");
  expect(thread_activity("tinyml").size() == 1, "the plug-in to have started a worker");

  std::latch worked(1);
  std::latch unloaded(1);
  std::thread outliving([&] {
    expect(work(), "the plug-in to work on another thread");
    worked.count_down();
    unloaded.wait();
  });
  worked.wait();
  expect(dlclose(plugin) == 0 && dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the plug-in to be unloaded");
  unloaded.count_down();
  outliving.join();
  expect(eventually([] { return thread_activity("tinyml").empty(); }), "its workers to have ended");
}

}  // namespace

int main(int argc, char** argv) {
  expect(argc == 2, "the path of a plug-in");
  load_use_and_unload(argv[1]);
  const std::size_t before = heap_bytes();
  load_use_and_unload(argv[1]);
  const std::size_t left = heap_bytes() - std::min(before, heap_bytes());
  std::printf("One loading leaves %zu bytes behind\n", left);
  expect(left < std::size_t{64} * 1024, "no cache of memory to be left behind");

  const pid_t child = fork();
  if (child == 0) _exit(0);
  int status = -1;
  expect(waitpid(child, &status, 0) == child && status == 0, "a fork to call no handler of the plug-in");
}
