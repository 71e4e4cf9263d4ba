// 100,000 calls of a Runner make no allocation, lock or system call, profiled or not. They run in a child process, in
// which the heap and the mutexes are counted, the library's own cache of memory is locked, and a system call is fatal.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <optional>

#include "embedding/models.hpp"
#include "embedding/programs/expect.hpp"
#include "runtime/blocks.hpp"
#include "support/ops_layer.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/model/runner_profiler.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/ops/attention.hpp"

using namespace tinyml;
using testing::expect;

namespace {

struct Watched {
  long heap_calls = 0;
  long lock_calls = 0;
  bool finished = false;
  bool filtered = false;  ///< Whether the system let us forbid its calls.
};

constinit thread_local Watched unwatched;
constinit thread_local Watched* counts = nullptr;

Watched& counted() { return counts == nullptr ? unwatched : *counts; }

template <typename Lock>
int count_and_forward(const char* name, Lock* lock) {
  ++counted().lock_calls;
  return reinterpret_cast<int (*)(Lock*)>(dlsym(RTLD_NEXT, name))(lock);
}

bool forbid_system_calls() {
  std::array<sock_filter, 4> only_exit{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                                        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)}};
  const sock_fprog program{only_exit.size(), only_exit.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

Watched watch(FunctionRef<void()> work) {
  void* const page = mmap(nullptr, sizeof(Watched), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  expect(page != MAP_FAILED, "a page to share with the child");
  auto* const shared = new (page) Watched();
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    shared->filtered = forbid_system_calls();
    if (shared->filtered) detail::lock_blocks();  // Whoever waits for it soon yields, which is a system call.
    counts = shared;
    work();
    shared->finished = true;
    _exit(0);
  }
  expect(waitpid(child, nullptr, 0) == child, "the child to end");
  return *shared;
}

void check_the_watch() {
  expect(watch([] {
           void* volatile block = std::malloc(1);
           std::free(block);
         }).heap_calls == 2,
         "malloc to be seen");
  std::mutex mutex;
  expect(watch([&] { const std::lock_guard guard(mutex); }).lock_calls > 0, "a mutex to be seen");
  if (!watch([] {}).filtered) return static_cast<void>(std::puts("There is no seccomp here: system calls go unseen."));
  expect(!watch([] { static_cast<void>(getppid()); }).finished, "a system call to be seen");
  expect(!watch([] { static_cast<void>(ones({1})); }).finished, "a use of the library's cache to be seen");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): glibc's own names for its allocator.
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* block, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* block);
// NOLINTEND(readability-identifier-naming)

void* malloc(std::size_t bytes) noexcept { return ++counted().heap_calls, __libc_malloc(bytes); }
void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return ++counted().heap_calls, __libc_calloc(count, bytes);
}
void* realloc(void* block, std::size_t bytes) noexcept { return ++counted().heap_calls, __libc_realloc(block, bytes); }
void free(void* block) noexcept { ++counted().heap_calls, __libc_free(block); }
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return ++counted().heap_calls, __libc_memalign(alignment, bytes);
}
int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  *block = aligned_alloc(alignment, bytes);
  return *block == nullptr ? ENOMEM : 0;
}

int pthread_mutex_lock(pthread_mutex_t* lock) noexcept { return count_and_forward(__func__, lock); }
int pthread_mutex_trylock(pthread_mutex_t* lock) noexcept { return count_and_forward(__func__, lock); }
int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept { return count_and_forward(__func__, lock); }
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept { return count_and_forward(__func__, lock); }
}

namespace {

/// It has each kind of state that a stream keeps, behind a delay. The default capacity lasts for 2,048 of its runs.
Model lagging_model() {
  const auto frames = [](const Tensor& samples) {
    const Tensor spectrum = flatten(stft(samples, {.frame_length = 14, .frame_step = 4, .center = true}), 2);
    const Tensor heads = unflatten(cumsum(average_pool1d(spectrum, {3, 1, Padding::same}), 1), 2, {2, 8});
    const Tensor near = dot_product_attention(heads, heads, heads, {.sliding_window = 3});
    return flatten(dot_product_attention(near, near, near, {.is_causal = true}), 2);
  };
  return Sequential(Input({.shape = {open_dim}}), make<testing::OpsLayer>({frames}),
                    layers::LSTM({.units = 4, .return_sequences = true}),
                    layers::GRU({.units = 4, .activation = Activation::elu, .return_sequences = true}));
}

void check_resizing() {
  const Sequential model(Input({.shape = {open_dim, 8}}),
                         layers::Conv1D({.filters = 8, .kernel_size = 3, .padding = Padding::same}),
                         layers::GRU({.units = 8, .return_sequences = true}), layers::Dense({.units = 2}));
  Runner runner(model, {3, 40, 8}, {.smallest = {{1, 1, 8}}});
  const std::vector<float> x(std::size_t{3} * 40 * 8, 1);
  std::vector<float> y(x.size());
  const Watched seen = watch([&] {
    for (std::int64_t call = 0; call < 1000; ++call) {
      const Shape shape{1 + call % 3, 1 + call % 40, 8};
      const auto count = static_cast<std::size_t>(shape.elements());
      expect(runner.resize(shape) == RunStatus::ok, "each size to be taken");
      expect(runner.run(std::span(x).first(count), std::span(y).first(count / 4)) == RunStatus::ok,
             "each run to succeed");
    }
    expect(runner.resize({3, 41, 8}) == RunStatus::wrong_buffers, "a larger size to be refused");
  });
  expect(seen.finished && seen.heap_calls == 0 && seen.lock_calls == 0,
         "resizing without an allocation, lock or system call");
}

}  // namespace

int main() {
  check_the_watch();
  check_resizing();
  std::vector<testing::SampleModel> samples = testing::sample_models();
  samples.push_back({"lagging", lagging_model(), {1, 8}, true, 2000});
  const std::size_t unprofiled = samples.size();
  for (const testing::SampleModel& sample : testing::sample_models())
    samples.push_back({sample.name + ", profiled", sample.model, sample.input, sample.streams});
  samples.push_back({"in tiles, profiled", testing::sample_tiled_model(), testing::sample_tiled_input, false, 100});
  for (const testing::SampleModel& sample : samples) {
    Runner runner(sample.model, sample.input, {.streaming = sample.streams});
    std::optional<RunnerProfiler> profiler;
    if (&sample >= &samples[unprofiled]) profiler.emplace(runner, RunnerProfilerOptions{std::chrono::microseconds(1)});
    const Tensor x = ones(sample.input, runner.input_specs().front().dtype);
    const InputBuffer input(x.view().pointer, static_cast<std::size_t>(x.size()), x.dtype());
    std::vector<float> y(static_cast<std::size_t>(runner.output_specs().front().size()));
    const Watched seen = watch([&] {
      for (int call = 0; call < sample.calls; ++call)
        expect(runner.run(input, y) == RunStatus::ok, "each run to succeed");
      runner.reset_state();
      expect(runner.run({}, y) == RunStatus::wrong_buffers, "a wrong buffer to be refused");
    });
    fmt::print("{}: {} calls of the heap, {} of a lock, and {}\n", sample.name, seen.heap_calls, seen.lock_calls,
               seen.finished ? "it finished" : "it was stopped");
    std::fflush(stdout);
    expect(seen.finished && seen.heap_calls == 0 && seen.lock_calls == 0, "no allocation, lock or system call");
  }
}
