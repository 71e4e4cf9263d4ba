// What ran, what the advisor makes of it, and the texts for people.
#include <fmt/ranges.h>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "profiler/profiles.hpp"
#include "support/data.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/testing.hpp"

namespace tinyml::profiler_test {
namespace {

using namespace testing;
using namespace std::chrono_literals;

std::string report_of(const Profiler& profiler, const std::string& checker) {
  const Advice advice = profiler.advise({checker});
  return fmt::format("{}", fmt::join(advice.at(checker), "\n"));
}

/// One step of 10 ms on four threads, in which this execution takes 8.
Profiler step_with(NodeInfo node, const detail::KernelInfo& kernel, nanoseconds worker_time,
                   nanoseconds copy_time = {}) {
  Profiler profiler;
  profiler.set_machine({100e9, 10e9, 4, "made up"});
  profiler.add_step(0, {.executions = {{.node = info_of(std::move(node)),
                                        .duration = 8ms,
                                        .kernel = std::make_shared<const detail::KernelInfo>(kernel),
                                        .worker_time = worker_time,
                                        .copy_time = copy_time},
                                       {.node = op_info("rest"), .duration = 2ms, .worker_time = 6ms}},
                        .threads = 4});
  return profiler;
}

TEST_CASE("the advisor names what loses time, and how much", "[profiler]") {
  const auto product = [](std::int64_t float_ops) {
    return NodeInfo{.name = "product",
                    .op_type = "MatMul",
                    .input_specs = {{.shape = {100, 100}}},
                    .frames = {{"/app/model.cpp", "build", 12}},
                    .float_ops = float_ops};
  };
  const Profiler healthy = step_with(product(700'000'000), {"gemm"}, 24ms);
  for (const char* checker : {"ReferenceCodeChecker", "RetracingChecker", "InputPipelineChecker", "IdleWorkersChecker",
                              "LayoutCopyChecker", "RooflineChecker"})
    CHECK(report_of(healthy, checker).empty());
  CHECK_THAT(report_of(step_with(product(1), {"reference"}, 0ms), "ReferenceCodeChecker"),
             Contains("8.00ms (80.0% of a step)") && Contains("'product' at model.cpp:12:build"));
  CHECK_THAT(report_of(step_with(product(1), {"gemm"}, 0ms), "IdleWorkersChecker"),
             Contains("6.00ms (60.0% of a step)") && Contains("all 4 threads"));
  CHECK_THAT(report_of(step_with(product(1), {"gemm"}, 24ms, 3ms), "LayoutCopyChecker"),
             Contains("3.00ms (30.0% of a step)"));
  CHECK_THAT(report_of(step_with(product(80'000'000), {"gemm"}, 24ms), "RooflineChecker"),
             Contains("7.20ms") && Contains("10% of what the machine's arithmetic allows"));

  const ProfileTree fast = step_with(product(2'000'000'000), {"winograd", "squares of 4x4", 0.25}, 24ms).profile();
  CHECK(share_of_peak(fast.at("product").self, fast.machine) == Approx(0.625));
  CHECK(share_of_peak(step_with(product(2'000'000'000), {"gemm"}, 24ms).profile().at("product").self, fast.machine) ==
        1);
}

TEST_CASE("the advisor finds repeated traces, reference code and copies in real runs", "[profiler]") {
  const auto square = function([](const Tensor& x) { return matmul(x, transpose(x), "square"); });
  Profiler once;
  Profiler again;
  Profiler anew;
  for (std::int64_t step = 0; step < 3; ++step) record_step(once, [&] { return square(ones({2, 2})); });
  for (std::int64_t step = 0; step < 3; ++step)
    record_step(again, [&] { return square(ones({3 + step, 2}, DType::int64)); });
  for (std::int64_t step = 0; step < 3; ++step)
    record_step(anew, [] { return function([](const Tensor& x) { return -x; })(ones({2})); });
  CHECK(report_of(once, "RetracingChecker").empty());
  CHECK_THAT(report_of(again, "RetracingChecker"), Contains("traced again in 3 of 3 steps") && Contains("5x2"));
  CHECK_THAT(report_of(anew, "RetracingChecker"), Contains("A new function was traced in 3 of 3"));
  CHECK(once.profile().at("square").kernel == "gemm");
  CHECK_THAT(report_of(again, "ReferenceCodeChecker"), Contains("'square' at advice_test.cpp"));

  const auto turned = [](const Tensor& x) { return softmax(transpose(x, {1, 0}, "turn"), -1, "soft"); };
  const auto compiled = function(turned);
  const Tensor x = ones({64, 64});
  CHECK(testing::profile_of([&] { return turned(x); }).at("soft").self.copy_time > 0ns);
  CHECK(testing::profile_of([&] { return turned(x); }).at("turn").kernel == "view");
  CHECK(testing::profile_of([&] { return compiled(x); }).at("turn").kernel == "Copy");
}

TEST_CASE("the default text is a table in the order of time, without columns of zeros", "[profiler]") {
  Profiler profiler;
  const Info product = op_info("dense/MatMul");
  profiler.add_step(
      0, {.executions = {
              {.node = op_info("add"), .duration = 250ns},
              {.node = variable_info("dense/kernel", {2, 3})},
              {.node = product,
               .duration = 2250ns,
               .kernel = std::make_shared<const detail::KernelInfo>(detail::KernelInfo{"gemm", "packed weights"})},
              {.node = op_info("dense/Relu"), .fused_into = product}}});
  using enum ProfileColumn;
  CHECK(table_of(profiler.profile(View::scope, {.select = {micros, params, float_ops}}), ProfileStyle::table) ==
        "  time   share  parameters  node\n"
        "2.50us  100.0%           6  _ProfRoot\n"
        "2.25us   90.0%           6    dense\n"
        "2.25us   89.9%                  dense/MatMul  [gemm, packed weights]\n"
        "                                dense/Relu  [fused into dense/MatMul]\n"
        "                         6      dense/kernel  [2x3]\n"
        " 250ns   10.0%                add\n");
  CHECK(profiler.profile().root.children.front().name == "add");
  const std::string by_name = to_string(profiler.profile(View::scope, {.order_by = node_name}));
  CHECK(by_name.find(" add\n") < by_name.find(" dense\n"));
  CHECK_THAT(to_string(profiler.profile(View::scope, ProfileOptions::tfprof())),
             Contains("\n  add (1us/1us, 0us/0us, 1us/1us)\n"));
}

TEST_CASE("the op view keeps the types with most time, and counts the others", "[profiler]") {
  const ProfileTree tree = sample_profiler().profile(View::op, {.max_depth = 2});
  CHECK(outline_of(tree.root) == "Add(Mul)");
  CHECK(outline_of(sample_profiler().profile(View::op, {.max_depth = 1}).root) == "Mul");
  CHECK_THAT(to_string(tree), Contains("Op types that the options leave out: 2."));
}

TEST_CASE("results print with fmt and with streams", "[profiler]") {
  const Profiler profiler = sample_profiler();
  const ProfileTree tree = profiler.profile();
  const auto check = [](const auto& result, const char* part) {
    std::ostringstream stream;
    stream << result;
    CHECK(stream.str() == fmt::format("{}", result));
    CHECK_THAT(stream.str(), Contains(part));
  };
  check(tree, "Profile:");
  check(profiler.advise(), "ExpensiveOperationChecker:\ntop 1");
  check(diff(Profiler().profile(), tree), "a/mul (new");
  check(tree.step_time, "median");
  check(tree.memory_peak, "in step 0");
  check(tree.machine, "not measured");
  check(has_node(tree, "a"), "has a node");
}

TEST_CASE("a baseline is a text file that is written on request, and names what grew", "[profiler]") {
  const auto tree_of = [](std::int64_t width, bool more) {
    const Tensor x = ones({width});
    return testing::profile_of([&] {
      const NameScope scope("block");
      const Tensor y = negative(x, "first op");
      return more ? exp(y, "second") : y;
    });
  };
  const TempDirectory folder;
  const std::string path = folder.file("block.baseline");
  const ProfileTree tree = tree_of(100, false);
  CHECK_THAT(matches_baseline(tree, path).message, Contains("cannot be read") && Contains("TINYML_UPDATE_BASELINES=1"));
  setenv("TINYML_UPDATE_BASELINES", "1", 1);
  const bool written = matches_baseline(tree, path).passed;
  const bool empty_written = matches_baseline(Profiler().profile(), path).passed;
  unsetenv("TINYML_UPDATE_BASELINES");
  CHECK((written && !empty_written));
  const std::string text = read_file(path);
  CHECK(text ==
        "tinyml baseline 1\n"
        "       bytes      float_ops   parameters  node\n"
        "         400            100            0  _ProfRoot\n"
        "         400            100            0  block\n"
        "         400            100            0  block/first op\n");
  CHECK_THAT(tree, MatchesBaseline(path) && !MatchesBaseline(path, {.time = 1}));
  CHECK_THAT(matches_baseline(tree_of(200, false), path).message, Contains("of 'block/first op' went from 400 to 800"));
  CHECK_THAT(matches_baseline(tree_of(100, true), path).message, Contains("'block/second' is new"));
  CHECK_THAT(tree_of(105, false), MatchesBaseline(path, {.bytes = 0.1, .float_ops = 0.1}));

  folder.write("block.baseline",
               "\xef\xbb\xbf# reviewed\r\n\r\ntinyml baseline 1\r\nbytes float_ops parameters "
               "node\r\n400\t100\t0\t_ProfRoot \r\n");
  CHECK_THAT(tree, MatchesBaseline(path));
  folder.write("block.baseline", text + "4x 1 0 name\n");
  CHECK_THAT(matches_baseline(tree, path).message, Contains("line 6"));
  folder.write("block.baseline", "tinyml baseline 1\n");
  CHECK_THAT(tree, !MatchesBaseline(path));
}

}  // namespace
}  // namespace tinyml::profiler_test
