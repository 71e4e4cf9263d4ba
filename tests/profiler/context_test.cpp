// ProfileContext, the callback for `fit`, and the advisor.
#include <filesystem>
#include <thread>

#include "profiler/profiles.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::profiler_test {
namespace {

using Reports = std::vector<std::string>;

struct ContextFixture : testing::TempDirectory {
  ContextFixture() { model.compile({.optimizer = "sgd", .loss = "mse", .metrics = {"mae"}}); }

  void predict(int times) const {
    for (int i = 0; i < times; ++i) static_cast<void>(model.predict(x));
  }

  Sequential model{Input({.shape = {2}}), layers::Dense({.units = 1, .name = "line"})};
  Tensor x = ones({8, 2});
  Tensor y = ones({8, 1});
};

TEST_CASE_METHOD(ContextFixture, "a context traces, dumps and queries the steps that it is told to", "[profiler]") {
  model.set_run_eagerly(GENERATE(false, true));
  ProfileContext context(file("made/here"), {.trace_steps = {1}, .dump_steps = {2}});
  context.add_auto_profiling(View::op, ProfileOptions::float_operation(), {3});
  predict(2);
  CHECK_FALSE(std::filesystem::exists(file("made")));
  predict(1);
  model.train_on_batch(x, y);
  context.trace_next_step();
  context.dump_next_step();
  predict(3);

  CHECK(context.profiler().steps() == Numbers{1, 3, 4});
  CHECK(Profiler::from_file(file("made/here/profile_2")).steps() == Numbers{1});
  CHECK(Profiler::from_file(file("made/here/profile_4")).steps() == Numbers{1, 3, 4});
  CHECK_FALSE(std::filesystem::exists(file("made/here/profile_5")));
  const std::map<std::int64_t, ProfileTree> answers = context.get_profiles(View::op);
  REQUIRE(answers.size() == 1);
  CHECK(answers.at(3).find("ApplyGradientDescent") != nullptr);
  CHECK(context.get_profiles(View::scope).empty());
}

TEST_CASE_METHOD(ContextFixture, "by default a context warms up, samples while coverage is low, and dumps step 100",
                 "[profiler]") {
  const auto traced_steps = [&](int unseen_nodes) {
    const ProfileContext context(path().string());
    for (int i = 0; i < unseen_nodes; ++i) context.profiler().add_nodes(std::vector{op_info(std::to_string(i))});
    predict(110);
    model.train_on_batch(x, y);
    return context.profiler().steps();
  };
  CHECK(traced_steps(0) == Numbers{11, 110});
  CHECK(Profiler::from_file(file("profile_100")).steps() == Numbers{11});
  const Numbers sampled = traced_steps(50);
  CHECK((sampled.size() > 10 && sampled.size() < 30));
  CHECK(sampled.front() == 11);
  CHECK(sampled[sampled.size() - 2] < 100);
  CHECK(sampled == traced_steps(50));
}

TEST_CASE_METHOD(ContextFixture, "a step of a context holds its tracing", "[profiler]") {
  const ProfileContext context(file("traces"), {.trace_steps = {0, 1}, .dump_steps = {}});
  predict(2);
  CHECK(context.profiler().profile(View::scope, {.step = 0}).traces == 1);
  CHECK(context.profiler().profile(View::scope, {.step = 1}).traces == 0);
}

TEST_CASE_METHOD(ContextFixture, "a context keeps to its limits", "[profiler]") {
  CHECK_ERROR(ProfileContext("", {.trace_steps = {1, 2, 3}, .max_traced_steps = 2}), ValueError, "max_traced_steps");
  CHECK_ERROR(ProfileContext("", {.dump_steps = {-1}}), ValueError, "dump_steps");
  ProfileContext disabled(file("none"), {.trace_steps = {0}, .dump_steps = {0}, .enabled = false});
  ProfileContext context(file("none"), {.trace_steps = {}, .dump_steps = {}, .max_traced_steps = 2});
  CHECK_ERROR(ProfileContext(""), StateError, "nest");
  CHECK_ERROR(context.add_auto_profiling(View::scope, {.show_name_regexes = {"("}}, {0}), ValueError, "show_name");
  predict(101);
  for (int i = 0; i < 3; ++i) {
    context.trace_next_step();
    predict(1);
  }
  CHECK(context.profiler().steps() == Numbers{101, 102});
  disabled.trace_next_step();
  static_cast<void>(disabled.step());
  CHECK(disabled.profiler().steps().empty());
  CHECK(std::filesystem::is_empty(path()));
}

TEST_CASE_METHOD(ContextFixture, "eager steps are marked, and a run that overlaps one is not traced", "[profiler]") {
  ProfileContext context(path().string(), {.trace_steps = {0, 1, 2}, .debug = true});
  {
    const auto step = context.step();
    static_cast<void>(x + x);
    predict(1);
    std::thread([&] { predict(1); }).join();
  }
  std::thread([&] { predict(1); }).join();
  CHECK(context.profiler().steps() == Numbers{0, 2});
  const ProfileTree first = Profiler::from_file(file("trace_0")).profile();
  CHECK(Numbers{first.at("Add").self.run_count, first.at("line/MatMul").self.run_count} == Numbers{1, 1});
}

TEST_CASE_METHOD(ContextFixture, "a dump that fails is thrown by the next step", "[profiler]") {
  const ProfileContext context(write("taken", "a file") + "/below", {.dump_steps = {0}});
  predict(1);
  CHECK_ERROR(predict(1), FileError, "taken/below");
  CHECK_NOTHROW(predict(1));
}

TEST_CASE_METHOD(ContextFixture, "the callback profiles chosen batches across epochs", "[profiler]") {
  callbacks::ProfileSteps profiled({.steps = {5, 1}, .filepath = file("fit"), .html = file("fit.html")});
  model.fit(x, y, {.batch_size = 2, .epochs = 2, .verbose = 0, .callbacks = {profiled}});
  CHECK(profiled.profiler().steps() == Numbers{1, 5});
  CHECK(Profiler::from_file(file("fit")).profile().at("line/MatMul").self.float_ops == 2 * 2 * 2);
  CHECK_THAT(testing::read_file(file("fit.html")), Contains("line/MatMul"));
  CHECK_THROWS_AS(callbacks::ProfileSteps({.steps = {-1}}), ValueError);
  CHECK_THROWS_AS(model.fit(x, y, {.verbose = 0, .callbacks = {callbacks::ProfileSteps({.html = file("no/folder")})}}),
                  FileError);
}

TEST_CASE_METHOD(ContextFixture, "the one-shot calls equal a fresh profiler", "[profiler]") {
  CHECK(table_of(profile(model)) ==
        "node name | # parameters\n_ProfRoot (--/3 params)\n  line (--/3 params)\n    line/bias (1, 1/1 params)\n"
        "    line/kernel (2x1, 2/2 params)\n");
  TraceRecorder recorder;
  predict(1);
  const Trace trace = recorder.finish();
  Profiler fresh(model);
  fresh.add_step(0, trace);
  CHECK((profile(model, trace, View::op, {}) == fresh.profile(View::op)));
  CHECK(advise(model, trace) == fresh.advise());
  CHECK(advise(model).at("ExpensiveOperationChecker").empty());
}

TEST_CASE("the advisor names the costliest types, nodes and call paths", "[profiler]") {
  const auto run = [](const char* name, const char* type, int line, int micros) {
    const std::vector<SourceFrame> frames{{"main.cpp", "main", 1}, {"net.cpp", "call", line}};
    return detail::Execution{.node = info_of({.name = name, .op_type = type, .frames = frames}),
                             .duration = microseconds(micros)};
  };
  Profiler profiler;
  profiler.add_step(0, {.executions = {run("a/conv", "Conv2D", 10, 5200), run("b/c/conv", "Conv2D", 20, 1700),
                                       run("add", "Add", 30, 99), run("neg", "Neg", 40, 1)}});
  CHECK(to_string(profiler.advise({"ExpensiveOperationChecker", "AcceleratorUtilizationChecker"})) ==
        "\nExpensiveOperationChecker:\n"
        "top 1 operation type: Conv2D, cpu: 6.90ms, accelerator: 0us, total: 6.90ms (98.57%)\n"
        "top 2 operation type: Add, cpu: 99us, accelerator: 0us, total: 99us (1.41%)\n"
        "top 3 operation type: Neg, cpu: 1us, accelerator: 0us, total: 1us (0.01%)\n"
        "top 1 graph node: a/conv, cpu: 5.20ms, accelerator: 0us, total: 5.20ms\n"
        "top 2 graph node: b/c/conv, cpu: 1.70ms, accelerator: 0us, total: 1.70ms\n"
        "net.cpp:10:call, cpu: 5.20ms, accelerator: 0us, total: 5.20ms\n"
        "net.cpp:20:call, cpu: 1.70ms, accelerator: 0us, total: 1.70ms\n");
  CHECK_ERROR(profiler.advise({"JobChecker"}), ValueError, "JobChecker", "OperationChecker");
}

TEST_CASE("the advisor tells an accelerator's utilization, and runs the user's checkers", "[profiler]") {
  Profiler profiler = sample_profiler();
  const auto utilization = [&] { return profiler.advise().at("AcceleratorUtilizationChecker"); };
  CHECK(utilization() == Reports{"device: gpu:0 utilization: 0.57"});  // 4 us of 7.
  detail::Execution early{.node = op_info("kernel"), .gpu = 1, .accelerator_duration = microseconds(1)};
  detail::Execution late = early;
  late.accelerator_start = microseconds(9);
  profiler.add_step(1, {.executions = {early, late}});
  CHECK(utilization() == Reports{"device: gpu:1 low utilization: 0.20"});

  register_checker("StepCounter",
                   [](const Profiler& checked) { return Reports{std::to_string(checked.steps().size())}; });
  CHECK(profiler.advise().at("StepCounter") == Reports{"2"});
}

TEST_CASE("the advisor finds batch normalization made by hand, and channels first", "[profiler]") {
  const auto reports_on = [](const auto& work) {
    Profiler profiler;
    record_step(profiler, work);
    return profiler.advise().at("OperationChecker");
  };
  const Tensor x = ones({2, 4, 4, 3});
  const Tensor c = ones({3});
  const Reports by_hand = reports_on([&] { return multiply(x - c, rsqrt(c + 1e-3) * c, "scaled") + c; });
  REQUIRE(by_hand.size() == 1);
  CHECK_THAT(by_hand[0], Contains("'scaled'") && Contains("batch_norm"));
  CHECK(reports_on([&] { return (x - c) / sqrt(c + 1e-3); }).size() == 1);
  CHECK(reports_on([&] { return conv2d(batch_norm(x, c, c, c, c) * c, ones({1, 1, 3, 2})); }).empty());

  const layers::Conv2D first(
      {.filters = 2, .kernel_size = {1, 1}, .data_format = DataFormat::channels_first, .name = "first"});
  const Reports layouts = reports_on([&] { return first(x); });
  REQUIRE(layouts.size() == 1);
  CHECK_THAT(layouts[0], Contains("'first/Conv2D'") && Contains("channels_last"));
}

}  // namespace
}  // namespace tinyml::profiler_test
