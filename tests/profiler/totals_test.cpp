// Totals are those of the work: rounded once, averaged over all steps, and right for models that share names.
#include <sstream>
#include <thread>

#include "profiler/profiles.hpp"
#include "support/json.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::profiler_test {
namespace {

/// 1000 products of 10 ns each, and one convolution of 990 us, all made at one line.
Profiler many_short_ops() {
  const auto run = [](const std::string& name, const char* type, nanoseconds duration) {
    return detail::Execution{.node = info_of({.name = name, .op_type = type, .frames = {{"f.cpp", "f", 1}}}),
                             .duration = duration};
  };
  Trace trace{.executions = {run("Conv2D", "Conv2D", microseconds(990))}};
  for (int i = 0; i < 1000; ++i)
    trace.executions.push_back(run(fmt::format("small/Mul_{}", i), "Mul", nanoseconds(10)));
  Profiler profiler;
  profiler.add_step(0, trace);
  return profiler;
}

Model model_with_fc(std::int64_t units) {
  const Tensor in = Input({.shape = {32}});
  return {in, layers::Dense({.units = units, .activation = Activation::tanh, .name = "fc"})(in)};
}

template <typename Unused>
ProfileTree query_in_template(const Profiler& profiler) {
  const ProfileOptions built = ProfileOptionsBuilder().with_node_names().build();
  static_cast<void>(profiler.profile(View::scope, built));
  return profiler.profile(View::op, {.max_depth = 1});
}

TEST_CASE("times are rounded once, after summing, in every view", "[profiler]") {
  const Profiler profiler = many_short_ops();
  for (const View view : {View::scope, View::graph, View::op, View::code}) {
    CHECK(profiler.profile(view).root.total.exec_micros == 1000);
  }
  CHECK(profiler.profile().at("small").total.exec_micros == 10);
  CHECK(profiler.profile().at("small/Mul_7").self.exec_micros == 1);
  CHECK(profiler.profile(View::code).at("f.cpp:1:f").self.cpu_exec_micros == 1000);
  CHECK(outline_of(profiler.profile(View::scope, {.min_micros = 11}).root) == "Conv2D");
  CHECK_THAT(table_of(profiler.profile(View::op, {.order_by = ProfileColumn::micros})),
             Contains("990us (100.00%, 99.00%)") && Contains(" 10us (1.00%, 1.00%)"));
  CHECK(profiler.advise().at("ExpensiveOperationChecker").at(0) ==
        "top 1 operation type: Conv2D, cpu: 990us, accelerator: 0us, total: 990us (99.00%)");

  std::istringstream folded(to_folded_stacks(profiler.profile()));
  std::int64_t sum = 0;
  for (std::string stack, micros; folded >> stack >> micros;) sum += std::stoll(micros);
  CHECK(sum == 1000);
}

TEST_CASE("orders and shares use the unrounded times", "[profiler]") {
  const auto run = [](const char* name, int nanos) {
    return detail::Execution{.node = info_of({.name = name, .op_type = name}), .duration = nanoseconds(nanos)};
  };
  Profiler profiler;
  profiler.add_step(0, {.executions = {run("A", 100), run("B", 900)}});
  const ProfileOptions by_time{.order_by = ProfileColumn::micros};
  CHECK(outline_of(profiler.profile(View::scope, by_time).root) == "B A");
  CHECK_THAT(table_of(profiler.profile(View::op, by_time)), Contains("1us (100.00%, 90.00%)"));
}

TEST_CASE("an op in one step of 100 adds a hundredth to every total", "[profiler]") {
  Profiler profiler = GENERATE(Profiler(), Profiler::aggregate());
  const auto run = [](const char* name, const char* type, std::int64_t float_ops, int micros) {
    return detail::Execution{.node = info_of({.name = name, .op_type = type, .float_ops = float_ops}),
                             .duration = microseconds(micros)};
  };
  for (int step = 0; step < 100; ++step) {
    Trace trace{.executions = {run("block/often", "Add", 1000, 50)}};
    if (step == 50) trace.executions.push_back(run("block/rare", "MatMul", 50'050, 1000));
    if (step == 60) trace.executions.push_back(run("block/small", "MatMul", 50, 0));
    profiler.add_step(step, trace);
  }
  for (const View view : {View::scope, View::graph, View::op, View::code}) {
    CHECK(profiler.profile(view).root.total.float_ops == 1501);
    CHECK(profiler.profile(view).root.total.exec_micros == 60);
  }
  CHECK(profiler.profile(View::scope, ProfileOptions::float_operation()).root.total.float_ops == 1501);
  const ProfileTree tree = profiler.profile(View::scope, {.select = {ProfileColumn::float_ops}});
  CHECK(tree.at("block").total.float_ops == 1501);
  CHECK(Numbers{tree.at("block/rare").self.float_ops, tree.at("block/rare").total.float_ops} == Numbers{50'050, 500});
  CHECK(to_folded_stacks(tree) == "block;often 1000\nblock;rare 501\n");
  CHECK(profiler.profile(View::op).at("MatMul").self.float_ops == 501);
  CHECK_THAT(profiler.advise().at("ExpensiveOperationChecker").at(0), Contains("type: Add") && Contains("(83.33%)"));
  CHECK(Profiler::deserialize(profiler.serialize()).profile() == profiler.profile());

  profiler.set_machine({1e9, 1e9, 1});
  const std::string page = profiler.html_report();
  const std::size_t start = page.find(R"({"title")");
  const Config data = detail::parse_json(page.substr(start, page.find("</script", start) - start));
  double float_ops = 0;
  for (const Config& row : data.at("scopes").as_list()) {
    float_ops += row.as_list()[2].as_list()[1].as_real() * row.as_list()[4].as_real();
  }
  CHECK(float_ops == Approx(1501));
}

TEST_CASE("a partial run says nothing of the ops that it leaves out", "[profiler]") {
  Profiler profiler;
  const Trace left{.executions = {{.node = op_info("left", 10)}}, .partial = true};
  profiler.add_step(0, left);
  profiler.add_step(1, left);
  profiler.add_step(2, {.executions = {{.node = op_info("right", 6)}}, .partial = true});
  CHECK(profiler.profile().root.total.float_ops == 16);
  profiler.add_step(3, {.executions = {{.node = op_info("left", 10)}}});
  CHECK(profiler.profile().root.total.float_ops == 13);
  CHECK(Profiler::deserialize(profiler.serialize()).profile() == profiler.profile());
}

TEST_CASE("two models with a layer of one name both count", "[profiler]") {
  const std::int64_t units = GENERATE(8, 16);
  const std::vector models{model_with_fc(16), model_with_fc(units)};
  const std::int64_t parameters = 33 * (16 + units);
  const std::int64_t float_ops = (2 * 32 + 2) * (16 + units);
  const bool eagerly = GENERATE(false, true);
  CAPTURE(units, eagerly);
  for (const Model& model : models) model.set_run_eagerly(eagerly);
  const auto run = [&](std::size_t which) { return models[which].predict_on_batch(ones({1, 32})); };

  Profiler together;
  for (int step = 0; step < 2; ++step) record_step(together, [&] { return Tensors{run(0), run(1)}; });
  const ProfileTree tree = together.profile();
  CHECK(Numbers{tree.root.total.parameters, tree.root.total.float_ops} == Numbers{parameters, float_ops});
  CHECK(tree.at("fc/MatMul").shapes == std::vector<Shape>{{1, 16}});
  CHECK(tree.at("fc/MatMul_1").shapes == std::vector<Shape>{{1, units}});
  CHECK(tree.at("fc/MatMul_1").variables == std::vector<std::string>{"fc/kernel_1"});
  CHECK(tree.at("fc/Tanh_1").self.run_count == 1);
  CHECK(std::ranges::count(tree.memory_peak.tensors, MemoryPeak::Holder{"fc/kernel_1", 128 * units}) == 1);

  Profiler loaded = Profiler::deserialize(together.serialize());
  record_step(loaded, [&] { return Tensors{run(0), run(1)}; });
  CHECK(loaded.profile().root.total.definition_count == tree.root.total.definition_count);

  Profiler in_turn;
  for (const std::size_t which : {0U, 1U, 1U, 0U}) record_step(in_turn, [&] { return run(which); });
  CHECK(in_turn.profile().root.total.parameters == parameters);
  CHECK(in_turn.profile().root.total.float_ops == float_ops / 2);

  Profiler fixed(models[0]);
  fixed.add_nodes(models[1].nodes());
  fixed.add_nodes(models[0].nodes());
  const ProfileValues total = fixed.profile().root.total;
  CHECK(Numbers{total.parameters, total.float_ops} == Numbers{parameters, float_ops});
}

TEST_CASE("a variable counts once, under whatever names it is read", "[profiler]") {
  const Model inner = model_with_fc(8);
  const Sequential outer(Input({.shape = {32}}), inner);
  const Tensor x = ones({1, 32});
  CHECK(profile_of([&] { return Tensors{inner.predict(x), outer.predict(x)}; }).root.total.parameters == 264);

  // One that is made anew in each step takes the place of the last.
  Profiler profiler = Profiler::aggregate();
  for (int step = 0; step < 5; ++step) record_step(profiler, [&] { return x * Variable(x, {.name = "gain"}); });
  CHECK(profiler.profile().root.total.parameters == 32);
}

TEST_CASE("a step has its own shapes, in a file too", "[profiler]") {
  const Model model = model_with_fc(8);
  model.set_run_eagerly(GENERATE(false, true));
  Profiler profiler;
  for (const std::int64_t rows : {1, 2, 3}) record_step(profiler, [&] { return model.predict(ones({rows, 32})); });
  for (const Profiler& each : {profiler, Profiler::deserialize(profiler.serialize())}) {
    for (const std::int64_t step : {0, 1, 2}) {
      const ProfileNode product = each.profile(View::scope, {.step = step}).at("fc/MatMul");
      CHECK(product.shapes == std::vector<Shape>{{step + 1, 8}});
      CHECK(product.input_shapes.at(0) == Shape{step + 1, 32});
      CHECK(product.self.static_float_ops == 512 * (step + 1));
      CHECK(each.trace(step).executions.back().node->output_specs.at(0).shape == Shape{step + 1, 8});
    }
  }
  const ProfileTree of_rank = merge_ranks(std::vector{profiler, profiler}).profile(View::scope, {.step = 0});
  CHECK(of_rank.at("rank_1/fc/MatMul").self.float_ops == 512);
  CHECK(of_rank.root.total.parameters == 2 * 264);
}

TEST_CASE("a step's time is its wall time", "[profiler]") {
  Profiler profiler;
  const auto start = std::chrono::steady_clock::now();
  record_step(profiler, [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return ones({4}) * 2;
  });
  const nanoseconds wall = std::chrono::steady_clock::now() - start;
  const nanoseconds time = profiler.profile().step_time.median;
  CHECK((time >= std::chrono::milliseconds(2) && time <= wall));
  CHECK(Profiler::deserialize(profiler.serialize()).profile().step_time.median == time);
  CHECK(merge_ranks(std::vector{profiler, profiler}).profile().step_time.median == time);
  profiler.add_step(0, {.executions = {{.node = op_info("more"), .duration = microseconds(5)}}});
  CHECK(profiler.profile().step_time.median == time + microseconds(5));
}

TEST_CASE("without a run, a loop's float ops are those of all its turns", "[profiler]") {
  const Sequential recurrent(Input({.shape = {20, 32}}), layers::LSTM({.units = 64, .activation = Activation::elu}));
  const std::int64_t counted = Profiler(recurrent).profile().root.total.float_ops;
  CHECK(counted > 20 * 2 * (32 + 64) * 4 * 64);
  CHECK(counted == profile_of([&] { return recurrent.predict(ones({1, 20, 32})); }).root.total.float_ops);

  const auto without_run = [](bool breaks) {
    const GraphFunction nested([=](TensorSpan inputs) {
      Tensor x = inputs[0];
      for ([[maybe_unused]] const Tensor& outer : loop(3, x)) {
        for ([[maybe_unused]] const Tensor& inner : loop(5, x)) x = tanh(x);
        if (breaks) break_if(sum(x) < 1);
      }
      return Tensors{x};
    });
    return Profiler(nested.nodes(std::vector<TensorSpec>{{.shape = {7}}})).profile();
  };
  const ProfileNode fixed = without_run(false).at("Tanh");
  CHECK(Numbers{fixed.self.float_ops, fixed.self.static_float_ops} == Numbers{3 * 5 * 7, 7});
  CHECK_FALSE(fixed.float_ops_unknown);
  CHECK(without_run(true).at("Tanh").float_ops_unknown);
}

TEST_CASE("an aggregate that version 1.0 saved has all its steps", "[profiler]") {
  // Four steps of an op with 10 float ops, 2 us and 64 bytes. The second also has one with 400 and 8 us.
  const ProfileTree tree =
      Profiler::from_file(TINYML_SOURCE_DIR "/tests/profiler/files/aggregate-1.0.profile").profile();
  CHECK(tree.step_time.steps == 4);
  CHECK(tree.step_time.max == microseconds(10));
  CHECK(Numbers{tree.at("once").self.float_ops, tree.root.total.float_ops} == Numbers{400, 110});
  CHECK(tree.memory_peak.tensors == std::vector<MemoryPeak::Holder>{{"often", 64}});
  CHECK_FALSE(tree.root.high_water_bytes.has_value());
}

TEST_CASE("options can be given inside a template", "[profiler]") {
  CHECK(outline_of(query_in_template<int>(sample_profiler()).root) == "Mul");
}

}  // namespace
}  // namespace tinyml::profiler_test
