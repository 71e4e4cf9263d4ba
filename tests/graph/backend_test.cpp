// A back end plugs in through one interface, and the one executor treats its steps alike wherever they run.
#include "core/backend.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "support/check_op.hpp"
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/ops/convolution.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

/// It has one kernel, for `exp`, and is the active back end while it lives.
class ExpBackend final : public detail::Backend {
 public:
  ExpBackend() { detail::set_backend(this); }
  ExpBackend(const ExpBackend&) = delete;
  ExpBackend& operator=(const ExpBackend&) = delete;
  ~ExpBackend() { detail::set_backend(nullptr); }

  [[nodiscard]] detail::Kernel kernel_for(const detail::Op& op, SpecSpan inputs, Workers /*workers*/) const override {
    if (op.name() != "Exp" || inputs[0].dtype != DType::float32) return detail::reference_kernel(op);
    ++choices;
    return {.name = "test_exp", .overwrites = 1, .run = [this](const KernelCall& call) {
              ++runs;
              for (std::int64_t i = 0; i < call.output().size(); ++i)
                call.output().data<float>()[i] = std::exp(call.input().data<float>()[i]);
            }};
  }

  mutable int choices = 0;
  mutable int runs = 0;
};

/// An op with only a reference, which calls `visit`.
struct VisitingReference {
  static constexpr std::string_view name = "VisitingReference";
  const std::function<void()>* visit;

  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  void reference(const KernelCall& call) const {
    (*visit)();
    std::copy_n(call.input().data<std::byte>(), call.input().spec.bytes(), call.output().data<std::byte>());
  }
};

/// Runs `step` three times: inside a loop, and there inside a branch.
Tensor in_loop_and_branch(const Tensor& x, const std::function<Tensor(const Tensor&)>& step) {
  const auto body = [&](const Tensor& i, const Tensor& y) {
    return std::tuple(i + 1, cond(i >= 0, [&] { return step(y); }, [&] { return y; }));
  };
  return std::get<1>(
      while_loop([](const Tensor& i, const Tensor& /*y*/) { return i < 3; }, body, std::tuple(scalar(0), x)));
}

}  // namespace

TEST_CASE("a back end with one kernel runs eager ops, graphs, loops and Runners", "[graph][backend]") {
  const Tensor x = uniform_data({4, 3});
  const Tensor weights = uniform_data({3, 3}, 2);
  const auto formula = [&](const Tensor& input) {
    return in_loop_and_branch(exp(matmul(input, weights) + 1), [](const Tensor& y) { return exp(-y); });
  };
  const auto compiled = function(formula);
  const Tensor expected = compiled(x);

  const ExpBackend backend;
  CHECK_THAT(formula(x), AllClose(expected));
  CHECK(backend.runs == 4);
  CHECK_THAT(compiled(x), AllClose(expected));
  CHECK(backend.runs == 8);

  // A plan keeps the kernels that it has chosen.
  const int choices = backend.choices;
  CHECK_THAT(compiled(x), AllClose(expected));
  CHECK(backend.runs == 12);
  CHECK(backend.choices == choices);

  const Tensor input = Input({.shape = {3}});
  Runner runner(Model(input, exp(input)), Shape{4, 3});
  std::vector<float> y(12);
  const int runs = backend.runs;
  REQUIRE(runner.run(x.values<float>(), y) == RunStatus::ok);
  CHECK(backend.runs == runs + 1);
  CHECK(y[5] == std::exp(x.values<float>()[5]));
  CHECK_ERROR(Runner(Model(input, tanh(input)), Shape{4, 3}), ValueError, "no tuned kernel");
}

TEST_CASE("a reference inside a loop and a branch keeps denormal numbers, and the kernels there flush them",
          "[graph][backend]") {
  const RuntimeGuard guard;
  set_num_threads(GENERATE(1, 2));
  // A float64 convolution has no tuned kernel.
  const Tensor half = tensor<double>({0.5}, {1, 1, 1});
  const auto halve =
      function([&](const Tensor& x) { return in_loop_and_branch(x, [&](const Tensor& y) { return conv(y, half); }); });
  CHECK(halve(tensor<double>({0x1p-1022}, {1, 1, 1})).item<double>() == 0x1p-1025);

  const std::function<void()> nothing = [] {};
  const auto after_reference = function([&](const Tensor& x) {
    return in_loop_and_branch(x, [&](const Tensor& y) { return apply(VisitingReference{&nothing}, y) * 0.5; });
  });
  CHECK(after_reference(scalar(0x1p-124f)).item<float>() == 0);
}

TEST_CASE("a fork waits for a reference inside a loop", "[graph][backend]") {
  std::atomic<int> started = 0;
  std::atomic<int> ended = 0;
  const std::function<void()> linger = [&] {
    ++started;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++ended;
  };
  const auto compiled = function([&](const Tensor& x) {
    return in_loop_and_branch(x, [&](const Tensor& y) { return apply(VisitingReference{&linger}, y); });
  });
  std::thread worker([&] { static_cast<void>(compiled(ones({2}))); });
  while (started == 0) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) _exit(started == ended ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  worker.join();
  CHECK(status == 0);
}

}  // namespace tinyml::testing
