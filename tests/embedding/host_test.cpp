// The lines of docs/embedding.md that one process can test. Those that need their own are in `programs`.
#include "tinyml/core/host.hpp"

#include <sched.h>

#include <atomic>
#include <bit>
#include <catch2/catch.hpp>
#include <cfenv>
#include <filesystem>
#include <limits>
#include <map>
#include <thread>

#include "embedding/models.hpp"
#include "embedding/threads.hpp"
#include "platform/processors.hpp"
#include "runtime/thread_pool.hpp"
#include "support/check_op.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/model/runner.hpp"
#include "tinyml/train/callbacks.hpp"

namespace tinyml::testing {
namespace {

/// A thread for each task.
class SpawningExecutor final : public HostExecutor {
 public:
  SpawningExecutor() { set_executor(this); }
  ~SpawningExecutor() override { set_executor(nullptr); }

  void run(int count, FunctionRef<void(int)> task) noexcept override {
    ++calls;
    std::vector<std::thread> threads;
    for (int i = count - 1; i >= 0; --i) threads.emplace_back([task, i] { task(i); });
    for (std::thread& thread : threads) thread.join();
  }

  std::atomic<int> calls = 0;
};

class BudgetAllocator final : public HostAllocator {
 public:
  BudgetAllocator() { set_allocator(this); }
  ~BudgetAllocator() override { set_allocator(nullptr); }

  void* allocate(std::size_t bytes, std::size_t alignment) noexcept override {
    if (held + bytes > budget) return nullptr;
    held += bytes;
    return operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  }
  void deallocate(void* block, std::size_t bytes, std::size_t alignment) noexcept override {
    held -= bytes;
    operator delete(block, std::align_val_t{alignment});
  }

  std::atomic<std::size_t> held = 0;
  std::size_t budget = std::size_t{1} << 40U;
};

class LineSink final : public LogSink {
 public:
  LineSink() { set_log_sink(this); }
  ~LineSink() override { set_log_sink(nullptr); }

  void write(std::string_view line) override { text += std::string(line) + '|'; }

  std::string text;
};

/// Passes its input on, and calls `visit` in each of two shards, which wait a while for each other so as to overlap.
struct VisitShards {
  static constexpr std::string_view name = "VisitShards";
  std::function<void()> visit;

  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static Tensors vjp(const Backward& backward) { return {backward.gradient()}; }
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const {
    std::copy_n(call.input().data<float>(), call.input().size(), call.output().data<float>());
    std::atomic<int> arrived = 0;
    call.workers.run(2, [&](int /*shard*/) {
      ++arrived;
      if (call.workers.count() > 1) static_cast<void>(eventually([&] { return arrived == 2; }));
      visit();
    });
  }
};

class VisitingLayer final : public Layer {
 public:
  struct Options {
    std::function<void()> when_called = [] {};
    std::function<void()> in_shards = [] {};
  };
  explicit VisitingLayer(Options options) : Layer("visiting"), options_(std::move(options)) {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    options_.when_called();
    return apply(VisitShards{options_.in_shards}, x);
  }

  Options options_;
};

struct UsersOwn {};

struct ThrowingCallback final : Callback {
  void on_train_batch_end(std::int64_t /*batch*/, const Logs& /*logs*/) override { throw UsersOwn{}; }
};

Model trainable_copy(const Model& model) {
  Model copy = model.clone();
  copy.compile({.optimizer = "adam", .loss = "mse"});
  return copy;
}

bool flushes_denormals() {
  const volatile float tiny = std::numeric_limits<float>::min();
  const volatile float half = tiny / 2;
  return std::bit_cast<std::uint32_t>(static_cast<float>(half)) == 0;
}

void on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::thread> threads;
  for (std::size_t i = 0; i < count; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

TEST_CASE("a const model serves many threads at once, from its first call on", "[embedding]") {
  const Model model = sample_models().at(2).model;
  const auto input = [](std::size_t i) { return uniform_data({static_cast<std::int64_t>(1 + i % 2 * 40), 8, 4}, i); };
  Tensors predicted(4);
  Tensors ran(4);
  on_threads(4, [&](std::size_t i) {
    const Tensor x = input(i);
    for (int round = 0; round < 10; ++round) predicted[i] = model.predict(x);
    Runner runner(model, x.shape());
    TensorBuilder y(runner.output_specs().front().shape);
    if (runner.run(x.values<float>(), y.values<float>()) == RunStatus::ok) ran[i] = std::move(y).build();
  });
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK_THAT(predicted[i], AllClose(model(input(i))));
    CHECK_THAT(ran[i], AllClose(predicted[i]));
  }
}

TEST_CASE("different models train at once, to the same bits as alone", "[embedding]") {
  const Model start = sample_dense_model();
  const auto trained = [&] {
    const Model model = trainable_copy(start);
    model.fit(uniform_data({128, 100}), uniform_data({128, 1}, 2),
              {.batch_size = 64, .epochs = 3, .verbose = 0, .shuffle = false});
    return model.get_weights().front();
  };
  Tensors weights(3);
  on_threads(3, [&](std::size_t i) { weights[i] = trained(); });
  const Tensor alone = trained();
  for (const Tensor& each : weights) CHECK_THAT(each, AllClose(alone, 0));
}

TEST_CASE("all models share one pool, whose idle workers sleep, and one thread starts none", "[embedding]") {
  const RuntimeGuard guard;
  const auto predict_with_new_model = [] {
    static_cast<void>(sample_dense_model().predict_on_batch(ones({512, 100})));
  };
  set_num_threads(1);
  predict_with_new_model();
  CHECK(eventually([] { return thread_activity("tinyml").empty(); }));
  set_num_threads(3);
  for (int model = 0; model < 3; ++model) predict_with_new_model();
  CHECK(thread_activity("tinyml").size() == 2);
  // A thread that spins is not asleep, and one that polls is switched in again.
  CHECK(eventually([] {
    const std::vector<std::string> before = thread_activity("tinyml");
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return before == thread_activity("tinyml") &&
           std::ranges::all_of(before, [](const std::string& each) { return each.find("sleeping") != each.npos; });
  }));
}

TEST_CASE("on one processor: the default is one thread, and 0 goes back to it", "[.][on_one_processor]") {
  CHECK(num_threads() == 1);
  set_num_threads(3);
  set_num_threads(0);
  CHECK(num_threads() == 1);
}

TEST_CASE("the default number of threads honours the affinity mask and the cgroup quota", "[embedding]") {
  int allowed = 0;
  int status = -1;
  on_threads(1, [&](std::size_t /*index*/) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(detail::current_processor(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) return;
    allowed = detail::available_processors();
    // The default is worked out once, so it takes a new process, which inherits this thread's mask.
    const std::string self = std::filesystem::canonical("/proc/self/exe").string();
    status = std::system(fmt::format("'{}' --warn NoTests '[on_one_processor]' >/dev/null", self).c_str());
  });
  CHECK(allowed == 1);
  CHECK(status == 0);

  const auto quota_of = [](const std::map<std::string, std::string>& files) {
    const TempDirectory root;
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((root.path() / name).parent_path());
      root.write(name, text);
    }
    const int quota = detail::cgroup_processors(root.path().string());
    CHECK(detail::available_processors(root.path().string()) <= quota);
    return quota;
  };
  CHECK(quota_of({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}) == 1);
  CHECK(quota_of({}) == detail::max_threads);
  CHECK(quota_of({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}) == detail::max_threads);
  CHECK(quota_of({{"proc/self/cgroup", "0::/a/b\n"},
                  {"sys/fs/cgroup/a/cpu.max", "250000 100000\n"},
                  {"sys/fs/cgroup/a/b/cpu.max", "800000 100000\n"}}) == 3);
  CHECK(quota_of({{"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n"},
                  {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000\n"},
                  {"sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n"}}) == 2);
}

TEST_CASE("a host's executor takes the place of the pool, and a small predict wakes neither", "[embedding]") {
  const RuntimeGuard guard;
  set_num_threads(4);
  const Model dense = sample_dense_model();
  const Tensor many = uniform_data({512, 100});
  const Tensor expected = dense.predict_on_batch(many);
  const SpawningExecutor executor;
  CHECK_THAT(dense.predict_on_batch(many), AllClose(expected, 0));
  CHECK(executor.calls > 0);
  CHECK(eventually([] { return thread_activity("tinyml").empty(); }));

  for (const SampleModel& sample : sample_models()) {
    INFO(sample.name);
    const Tensor x = zeros(sample.input, sample.model.input_specs().front().dtype);
    static_cast<void>(sample.model.predict(x));  // It lays out the weights.
    const int before = executor.calls;
    static_cast<void>(sample.model.predict(x));
    CHECK(executor.calls == before);
  }
}

TEST_CASE("a host's allocator supplies the memory, and gets all of it back", "[embedding]") {
  Tensor older = ones({5000});
  BudgetAllocator allocator;
  older = {};
  CHECK(allocator.held == 0);
  Tensor outliving;
  {
    const Model model = trainable_copy(sample_dense_model());
    model.train_on_batch(ones({8, 100}), ones({8, 1}));
    CHECK(allocator.held > 3 * 100 * 200 * sizeof(float));  // The weights, and Adam's two moments.
    outliving = model.predict(ones({8, 100}));
  }
  set_allocator(nullptr);
  CHECK(allocator.held > 0);
  outliving = {};
  CHECK(allocator.held == 0);
}

TEST_CASE("running out of memory names the largest live tensors, and the model stays usable", "[embedding]") {
  BudgetAllocator allocator;
  const Sequential model(Input({.shape = {64}}), layers::Dense({.units = 8192, .name = "wide"}),
                         layers::Dense({.units = 1}));
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.set_passes({.batch_tiling = false});
  const Tensor x = uniform_data({2, 64});
  const Tensor expected = model(x);
  allocator.budget = allocator.held + (std::size_t{8} << 20U);
  CHECK_ERROR(model.predict_on_batch(ones({4096, 64})), MemoryError, "the host's allocator refused",
              "2097152 bytes of float32[64, 8192] in wide/kernel", "1048576 bytes of float32[4096, 64]");
  CHECK_THROWS_AS(model.train_on_batch(ones({4096, 64}), ones({4096, 1})), MemoryError);
  CHECK_THAT(model.predict_on_batch(x), AllClose(expected));
}

TEST_CASE("memory stays bounded when sizes vary, and can be given back", "[embedding]") {
  BudgetAllocator allocator;
  const Sequential model(Input({.shape = {open_dim, open_dim, 3}}), layers::Conv2D({.filters = 8, .kernel_size = 3}),
                         layers::GlobalAveragePooling2D());
  const auto held_after_new_sizes = [&](std::int64_t first) {
    for (std::int64_t i = first; i < first + 60; ++i)
      static_cast<void>(model.predict_on_batch(ones({1 + i % 4, 16 + i % 17, 16 + i % 13, 3})));
    return allocator.held.load();
  };
  const std::size_t early = held_after_new_sizes(0);
  static_cast<void>(held_after_new_sizes(60));
  CHECK(held_after_new_sizes(120) < early * 3 / 2);
  // Only the weights stay, in a few layouts that are padded to whole vectors: 17 KB with AVX-512.
  constexpr std::size_t weights = std::size_t{24} << 10U;
  REQUIRE(allocator.held > 4 * weights);
  release_cached_memory();
  CHECK(allocator.held < weights);

  // Tensors of ever new sizes fill the cache up to its limit, and no further. Their pages are never touched.
  for (std::int64_t mebibytes = 1; mebibytes < 100; mebibytes += 3) {
    static_cast<void>(TensorBuilder({mebibytes << 20}, DType::uint8));
    REQUIRE(memory_stats().cached_bytes <= std::int64_t{256} << 20);
  }
}

TEST_CASE("a log sink gets the lines that verbose asks for", "[embedding]") {
  const LineSink sink;
  const Model model = trainable_copy(sample_dense_model());
  callbacks::EarlyStopping stop({.monitor = "loss", .min_delta = 1e9, .verbose = true});
  model.fit(ones({4, 100}), ones({4, 1}), {.epochs = 9, .verbose = 1, .callbacks = {stop}});
  CHECK_THAT(sink.text, Catch::StartsWith("Epoch 1/9|1/1 - ") && Catch::EndsWith("early stopping|"));
}

TEST_CASE("kernels flush denormals on every thread, and leave the caller's floating-point mode", "[embedding]") {
  const RuntimeGuard guard;
  set_num_threads(2);
  std::optional<SpawningExecutor> executor;
  if (GENERATE(false, true)) executor.emplace();
  std::atomic<int> flushing = 0;
  const Sequential model(Input({.shape = {100}}),
                         make<VisitingLayer>({.in_shards = [&] { flushing += flushes_denormals(); }}),
                         layers::Dense({.units = 1, .kernel_initializer = initializers::Constant{1e-39}}));
  const Tensor x = uniform_data({1, 100}, 1, 1e30, 2e30);
  Runner runner(model, {1, 100});
  const Model dense = sample_dense_model();
  const Tensor to_nearest = dense.predict(x);

  flushing = 0;
  std::array<float, 1> y{1};
  std::fesetround(FE_UPWARD);
  const Tensors results{model(x), model.predict(x), dense.predict(x)};
  const RunStatus status = runner.run(x.values<float>(), y);
  const volatile float small = 1e-20f;
  const volatile float sum = 1 + small;
  const bool caller_flushes = flushes_denormals();
  std::fesetround(FE_TONEAREST);

  CHECK(sum > 1);
  CHECK_FALSE(caller_flushes);
  CHECK(flushing == 6);
  CHECK(status == RunStatus::ok);
  // Unflushed, the denormal weights would give about 1e-7.
  CHECK(y[0] == 0);
  CHECK(results[0].item<float>() == 0);
  CHECK(results[1].item<float>() == 0);
  CHECK_THAT(results[2], AllClose(to_nearest, 0));
}

TEST_CASE("an exception from a user's layer, op, callback or dataset reaches the caller", "[embedding]") {
  const RuntimeGuard guard;
  set_num_threads(2);
  std::optional<SpawningExecutor> executor;
  if (GENERATE(false, true)) executor.emplace();
  bool layer_throws = false;
  bool worker_throws = false;
  const std::thread::id caller = std::this_thread::get_id();
  const auto in_layer = [&] {
    if (layer_throws) throw UsersOwn{};
  };
  const auto on_worker = [&] {
    if (worker_throws && std::this_thread::get_id() != caller) throw UsersOwn{};
  };
  const Sequential model(Input({.shape = {2}}), make<VisitingLayer>({in_layer, on_worker}),
                         layers::Dense({.units = 1}));
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor x = ones({4, 2});
  const Tensor y = ones({4, 1});

  layer_throws = true;
  CHECK_THROWS_AS(model.fit(x, y, {.verbose = 0}), UsersOwn);
  layer_throws = false;
  worker_throws = true;
  CHECK_THROWS_AS(model.fit(x, y, {.verbose = 0}), UsersOwn);
  CHECK_THROWS_AS(model.predict(x), UsersOwn);
  worker_throws = false;
  CHECK_THROWS_AS(model.fit(x, y, {.verbose = 0, .callbacks = {ThrowingCallback()}}), UsersOwn);
  const Dataset failing = Dataset::from_function(3, [&](std::int64_t index) {
    if (index == 1) throw UsersOwn{};
    return Example{{x}, {y}};
  });
  CHECK_THROWS_AS(model.fit(failing.prefetch(), {.verbose = 0}), UsersOwn);
  CHECK_THAT(model.predict(x), AllClose(model(x)));
}

}  // namespace tinyml::testing
