// The profiler's data model and text, on traces written by hand.
#include <thread>

#include "profiler/profiles.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::profiler_test {
namespace {

TEST_CASE("the scope view nests names and sums them upwards", "[profiler]") {
  const std::vector nodes{op_info("a/b/c", 5),
                          op_info("a-b", 7),
                          op_info("a/b", 11),
                          variable_info("a/w", {2, 3}),
                          variable_info("open", {open_dim, 3}),
                          variable_info("one", {})};
  const ProfileTree tree = Profiler(nodes).profile(View::scope, {.select = {ProfileColumn::occurrence}});
  CHECK(table_of(tree) ==
        "node name | op count (run|defined)\n"
        "_ProfRoot (--/0|--/6)\n"
        "  a (0/0|0/3)\n"
        "    a/b (0/0|1/2)\n"
        "      a/b/c (0/0|1/1)\n"
        "    a/w (0/0|1/1)\n"
        "  a-b (0/0|1/1)\n"
        "  one (0/0|1/1)\n"
        "  open (0/0|1/1)\n");
  CHECK(tree.at("a").self == ProfileValues{});
  CHECK(tree.at("a/b").self.float_ops == 11);
  CHECK(tree.at("a").total.float_ops == 16);
  CHECK(tree.root.total.float_ops == 23);
  CHECK(tree.root.total.parameters == 7);
  CHECK(tree.find("_ProfRoot") == &tree.root);
  CHECK(tree.find("c") == nullptr);
}

TEST_CASE("steps are averaged over those in which a node ran, and rounded down", "[profiler]") {
  const Info often = op_info("often", 10);
  const Info once = op_info("once", 3);
  Profiler profiler(std::vector{often, once, op_info("never", 100), op_info("nor_this")});
  CHECK(profiler.coverage() == 0);
  const detail::Execution run{.node = often,
                              .duration = nanoseconds(1001),
                              .requested_bytes = 9,
                              .peak_bytes = 7,
                              .residual_bytes = 5,
                              .output_bytes = 3,
                              .heap_allocations = 1};
  CHECK(profiler.add_step(4, {.executions = {run, run}, .arena_bytes = 640}) == 0.25);
  CHECK(profiler.add_step(9, {.executions = {run, {.node = once, .fused_into = often}}, .arena_bytes = 64}) == 0.5);
  CHECK(profiler.steps() == std::vector<std::int64_t>{4, 9});

  const ProfileTree mean = profiler.profile();
  CHECK(mean.at("often").self == ProfileValues{.exec_time = nanoseconds(1501),
                                               .cpu_exec_time = nanoseconds(1501),
                                               .exec_micros = 2,
                                               .cpu_exec_micros = 2,
                                               .run_count = 1,
                                               .definition_count = 1,
                                               .requested_bytes = 13,
                                               .peak_bytes = 10,
                                               .residual_bytes = 7,
                                               .output_bytes = 4,
                                               .heap_allocations = 2,
                                               .float_ops = 15,
                                               .static_float_ops = 10});
  CHECK(mean.at("once").self.float_ops == 3);
  CHECK(mean.at("once").self.exec_micros == 1);
  CHECK(mean.at("once").fused_into == "often");
  CHECK(mean.at("never").self == ProfileValues{.definition_count = 1, .static_float_ops = 100});
  CHECK(mean.at("never").devices.empty());
  CHECK(mean.arena_bytes == 640);

  CHECK(profiler.profile(View::scope, {.step = 9}).arena_bytes == 64);
  CHECK(profiler.profile(View::scope, {.step = 4}).at("once").self.exec_micros == 0);
  CHECK(profiler.record().number() == 10);
}

TEST_CASE("the text has tfprof's layout and units", "[profiler]") {
  const auto product =
      std::make_shared<const NodeInfo>(NodeInfo{.name = "dense/MatMul",
                                                .op_type = "MatMul",
                                                .input_specs = {{.shape = {2, 1000}}, {.shape = {open_dim, 4}}, {}},
                                                .float_ops = 2'500'000'000'000});
  Profiler profiler;
  profiler.add_step(0, {.executions = {{.node = variable_info("dense/kernel", {1000, 1250})},
                                       {.node = product, .duration = nanoseconds(1'500'000'000), .output_bytes = 999},
                                       {.node = op_info("Custom", std::nullopt), .duration = nanoseconds(5'200'000)}}});
  using enum ProfileColumn;
  const ProfileTree counts = profiler.profile(View::scope, {.select = {output_bytes, float_ops, params}});
  CHECK(table_of(counts) ==
        "node name | # parameters | # float_ops | output bytes\n"
        "_ProfRoot (--/1.25m params, --/2500.00b flops, --/5.00MB)\n"
        "  Custom (0/0 params, 0/0 flops, 0B/0B)\n"
        "  dense (0/1.25m params, 0/2500.00b flops, 0B/5.00MB)\n"
        "    dense/MatMul (0/0 params, 2500.00b/2500.00b flops, 999B/999B)\n"
        "    dense/kernel (1000x1250, 1.25m/1.25m params, 0/0 flops, 5.00MB/5.00MB)\n");
  CHECK_THAT(to_string(counts), Contains("count as 0: 1.\n"));
  CHECK_THAT(table_of(profiler.profile()),
             Catch::StartsWith("node name | total execution time | accelerator execution time | cpu execution time\n"
                               "_ProfRoot (--/1.51sec, --/0us, --/1.51sec)\n"
                               "  Custom (5.20ms/5.20ms, 0us/0us, 5.20ms/5.20ms)\n"));
  CHECK(table_of(profiler.profile(View::scope, {.select = {input_shapes, op_types, device}})) ==
        "node name | assigned devices | op types | input shapes\n"
        "_ProfRoot\n"
        "  Custom (cpu:0, Op|cpu:0)\n"
        "  dense\n"
        "    dense/MatMul (cpu:0, MatMul|cpu:0, 0:2x1000|1:unknown|2:1)\n"
        "    dense/kernel (cpu:0, Variable|_trainable_variables|cpu:0)\n");
}

TEST_CASE("profilers nest, copy and are shared between threads", "[profiler]") {
  const Tensor x = ones({4});
  Profiler outer;
  std::optional<Profiler> inner(std::in_place);
  {
    const auto outer_step = outer.record();
    const auto inner_step = inner->record();
    const Tensor sum = x + x;
    inner.reset();  // A step may outlive its profiler.
  }
  CHECK(outer.profile().at("Add").self.float_ops == 4);

  const Profiler copy = outer;
  const auto record_steps = [&] {
    for (int i = 0; i < 20; ++i) {
      const auto step = outer.record();
      const Tensor sum = x + x;
    }
  };
  std::thread other(record_steps);
  record_steps();
  other.join();
  CHECK(outer.steps().size() == 41);
  CHECK(outer.profile().at("Add").self.run_count == 1);
  CHECK(copy.steps().size() == 1);
}

TEST_CASE("bad steps are errors that change nothing", "[profiler]") {
  Profiler profiler;
  profiler.add_step(3, {});
  profiler.add_step(5, {});
  CHECK_THROWS_WITH(profiler.profile(View::scope, {.step = 4}), Contains("no step 4") && Contains("[3, 5]"));
  CHECK_THROWS_AS(profiler.profile(View::scope, {.step = -2}), ValueError);
  CHECK_THROWS_AS(profiler.add_step(-1, {}), ValueError);
  CHECK_THROWS_AS(profiler.record(-1), ValueError);
  CHECK_THROWS_AS(profiler.add_step(6, {.executions = {{.node = op_info("a")}, {}}}), ValueError);
  CHECK_THROWS_AS(profiler.add_nodes(std::vector<Info>{op_info("a"), nullptr}), ValueError);
  const detail::MemoryEvent half{.bytes = std::int64_t{1} << 60};
  CHECK_THROWS_WITH(profiler.add_step(6, {.memory = {half, half}}), Contains("2^61"));
  const detail::Execution late{.node = op_info("a"), .start = std::chrono::nanoseconds::max()};
  CHECK_THROWS_WITH(profiler.add_step(6, {.executions = {late}}), Contains("2^61"));
  CHECK(profiler.steps().size() == 2);
  CHECK(profiler.profile().root.children.empty());
}

TEST_CASE("statistics over steps show what a mean hides, exactly and in an aggregate", "[profiler]") {
  const bool aggregate = GENERATE(false, true);
  Profiler profiler = aggregate ? Profiler::aggregate() : Profiler();
  const Info node = op_info("op", 6);
  // 1 to 99 us in a scrambled order, after a first step of 50 ms.
  for (int step = 0; step < 100; ++step) {
    const detail::Execution half{.node = node, .duration = nanoseconds(step == 0 ? 25'000'000 : step * 37 % 100 * 500)};
    profiler.add_step(step, {.executions = {half}});
    profiler.add_step(step, {.executions = {half}});
  }
  const ProfileTree tree = profiler.profile(View::scope, {.select = {ProfileColumn::statistics}});
  const TimeStatistics time = tree.at("op").time_statistics;
  CHECK(tree.step_time == time);
  CHECK(time.steps == 100);
  CHECK(time.min == microseconds(1));
  CHECK(time.max == microseconds(50'000));
  CHECK(static_cast<double>(time.median.count()) == Approx(50'000).epsilon(aggregate ? 0.02 : 0));
  CHECK(static_cast<double>(time.p95.count()) == Approx(95'000).epsilon(aggregate ? 0.02 : 0));
  CHECK(tree.at("op").self.exec_time == nanoseconds((50'000 + 4950) * 10));
  CHECK(tree.at("op").self.float_ops == 12);
  CHECK(profiler.profile(View::scope, {.step = 99}).at("op").self.exec_micros == 63);
  CHECK(profiler.steps().size() == (aggregate ? 1 : 100));
  CHECK(Profiler::deserialize(profiler.serialize()).profile() == profiler.profile());
  if (aggregate) {
    CHECK_ERROR(profiler.profile(View::scope, {.step = 5}), ValueError, "[99]", "99 more are kept only as sums");
  } else {
    CHECK_THAT(table_of(tree), Contains("  op (1.00us|50.00us|95.00us|50.00ms)\n"));
  }
}

TEST_CASE("achieved rates stand beside the machine's peak", "[profiler]") {
  const Info product = info_of({.name = "product",
                                .op_type = "MatMul",
                                .input_specs = {{.shape = {10, 20}}, {.shape = {20, 10}}},
                                .output_specs = {{.shape = {10, 10}}},
                                .float_ops = 4000});
  Profiler profiler;
  profiler.add_step(0, {.executions = {{.node = product, .duration = nanoseconds(500)}}});
  profiler.set_machine({.float_ops_per_second = 32e9, .bytes_per_second = 10e9, .threads = 1});
  const ProfileTree tree = profiler.profile(View::scope, {.select = {ProfileColumn::throughput}});
  CHECK(tree.at("product").self.float_ops_per_second() == Approx(8e9));
  CHECK(tree.at("product").self.float_ops_per_byte() == 2);
  CHECK_THAT(to_string(tree),
             Contains("peak is 32.00 GFLOP/s and 10.00 GB/s") && Contains("    8.0    25.0%      2.0    product\n"));
  CHECK_THAT(table_of(tree), Contains("  product (8.00 GFLOP/s|25% of peak|2.00 flops/B)\n"));
  CHECK_THROWS_AS(profiler.set_machine({.float_ops_per_second = -1}), ValueError);
}

TEST_CASE("the op and code views have their own layouts", "[profiler]") {
  using enum ProfileColumn;
  const Profiler profiler = sample_profiler();
  CHECK(
      table_of(profiler.profile(
          View::op, {.max_depth = 2, .order_by = float_ops, .select = {occurrence, float_ops, input_shapes, bytes}})) ==
      "node name | requested bytes | # float_ops | op occurrence (run|defined) | input shapes\n"
      "Add                              800B (100.00%, 59.35%), 100 float_ops (100.00%, 52.36%),        2|1\n"
      "input_type: 0:2x5, 1:2x5 (run*2|defined*1) exec_time: 14us\n"
      "Mul                               500B (40.65%, 37.09%),  90 float_ops (47.64%, 47.12%),        2|2\n"
      "input_type: 0:2x5 (run*2|defined*2) exec_time: 50us\n");
  CHECK(table_of(profiler.profile(View::code,
                                  {.start_name_regexes = {".*:2:main"}, .select = {params, cpu_micros, occurrence}})) ==
        "node name | cpu execution time | # parameters | op occurrence (run|defined)\n"
        "_ProfRoot (--/66us, --/10 params, --/6|--/5)\n"
        "  main.cpp:2:main (20us/30us, 0/0 params, 1/3|1/2)\n"
        "    b.cpp:20:b (10us/10us, 0/0 params, 2/2|1/1)\n");
  const ProfileTree types = profiler.profile(View::op);
  REQUIRE(types.at("Mul").graph_nodes.size() == 2);
  CHECK(types.at("Mul").graph_nodes[1].name == "b/mul");
  CHECK(types.at("Add").self.exec_micros == 14);
  CHECK(types.at("Add").self.accelerator_exec_time == microseconds(4));
  CHECK(types.at("Add").devices == std::vector<std::string>{"gpu:0"});
}

TEST_CASE("the graph view counts shared nodes and cycles once, at any depth", "[profiler]") {
  CHECK(outline_of(sample_profiler().profile(View::graph).root) == "out(b/c/add b/mul(a/mul(a/w)))");
  const auto link = [](const std::string& name, const std::string& input) {
    return info_of({.name = name, .op_type = "Op", .inputs = {input}, .float_ops = 1});
  };
  const ProfileTree cycle =
      Profiler(std::vector{link("y", "x"), link("x", "y"), link("self", "self")}).profile(View::graph);
  CHECK(outline_of(cycle.root) == "self x(y)");
  CHECK(cycle.root.total.float_ops == 3);

  std::vector<Info> chain;
  chain.reserve(30'000);
  for (int i = 0; i < 30'000; ++i) chain.push_back(link(std::to_string(i), std::to_string(i + 1)));
  const ProfileTree deep = Profiler(chain).profile(View::graph, {.max_depth = 1'000'000});
  CHECK(deep.at("29990").total.float_ops == 10);
  CHECK((ProfileTree(deep) == deep));
}

TEST_CASE("annotations and registered rules give tags, float ops and frames", "[profiler]") {
  Profiler profiler = sample_profiler();
  profiler.annotate("b/c/add", {.tags = {"hot"}, .float_ops = 7, .frames = {{"other.cpp", "f", 9}}});
  const ProfileTree tagged = profiler.profile(View::code, {.account_type_regexes = {"hot"}});
  CHECK(outline_of(tagged.root) == "other.cpp:9:f");
  CHECK(tagged.root.total.float_ops == 14);
  CHECK(tagged.root.total.static_float_ops == 7);
  CHECK_THROWS_AS(profiler.annotate("out", {.float_ops = -1}), ValueError);

  const auto custom = [](const char* name, const Shape& shape) {
    return info_of({.name = name, .op_type = "RuledByTest", .output_specs = {{.shape = shape}}});
  };
  register_float_ops("RuledByTest", [](const NodeInfo& node) { return 3 * node.output_specs[0].size(); });
  const ProfileTree ruled = Profiler(std::vector{custom("known", {4}), custom("open", {open_dim})}).profile();
  CHECK(ruled.at("known").self.float_ops == 12);
  CHECK_FALSE(ruled.at("known").float_ops_unknown);
  CHECK(ruled.at("open").float_ops_unknown);
}

TEST_CASE("a variable's value comes from a checkpoint, or else from the variable", "[profiler]") {
  const Variable live(tensor({1.5f, 2.0f}), {.name = "live"});
  const Variable saved(tensor({3, 4}), {.name = "saved"});
  Profiler profiler;
  record_step(profiler, [&] { return live + cast(saved, DType::float32); });
  profiler.attach_checkpoint({{"saved", tensor({7, 8})}});
  const ProfileOptions values{.account_type_regexes = {"Variable"}, .select = {ProfileColumn::tensor_value}};
  CHECK(table_of(profiler.profile(View::scope, values)) == "node name\n_ProfRoot\n  live\n[1.5 2]\n  saved\n[7 8]\n");
  CHECK_FALSE(profiler.profile().at("live").tensor_value.defined());
  CHECK(outline_of(profiler.profile(View::scope, {.account_type_regexes = {"_checkpoint_variables"}}).root) == "saved");
}

TEST_CASE("diff compares two trees by name", "[profiler]") {
  const ProfileTree before =
      Profiler(std::vector{op_info("a/x", 10), op_info("a/old", 1), op_info("same", 4)}).profile();
  const ProfileTree after = Profiler(std::vector{op_info("a/x", 15), op_info("new", 2), op_info("same", 4)}).profile();
  const ProfileDiff changes = diff(before, after);
  CHECK(changes.find("a")->change.float_ops == 4);
  CHECK_FALSE(changes.find("new")->before.has_value());
  CHECK(changes.find("absent") == nullptr);
  CHECK(to_string(changes) ==
        "node name | changes (before -> after)\n"
        "_ProfRoot (float_ops 15 -> 21 +40.0%)\n"
        "a (float_ops 11 -> 15 +36.4%)\n"
        "a/old (gone, float_ops 1 -> 0)\n"
        "a/x (float_ops 10 -> 15 +50.0%)\n"
        "new (new, float_ops 0 -> 2)\n");
  const ProfileTree code = sample_profiler().profile(View::code);
  CHECK(diff(code, code).find("main.cpp:2:main;b.cpp:20:b")->after->float_ops == 100);
  CHECK_ERROR(diff(before, code), ValueError, "scope", "code");
}

}  // namespace
}  // namespace tinyml::profiler_test
