// The profiler's data model and text: on traces written by hand, and on the small models of tfprof's own tests.
#include "tinyml/profiler.hpp"

#include <catch2/catch.hpp>
#include <chrono>
#include <optional>
#include <thread>

#include "tinyml/core/creation.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/convolution.hpp"

namespace tinyml {
namespace {

using Catch::Contains;
using std::chrono::nanoseconds;
using Info = std::shared_ptr<const NodeInfo>;

Info op_info(const std::string& name, std::optional<std::int64_t> float_ops = 0) {
  return std::make_shared<const NodeInfo>(NodeInfo{.name = name, .op_type = "Op", .float_ops = float_ops});
}

Info variable_info(const std::string& name, const Shape& shape) {
  return std::make_shared<const NodeInfo>(NodeInfo{.name = name,
                                                   .op_type = "Variable",
                                                   .kind = NodeKind::variable,
                                                   .output_specs = {{.shape = shape}},
                                                   .trainable = true});
}

ProfileNode node_in(const ProfileTree& tree, std::string_view name) {
  const ProfileNode* node = tree.find(name);
  INFO(name << " in" << to_string(tree));
  REQUIRE(node != nullptr);
  return *node;
}

std::string table_of(const ProfileTree& tree) {
  const std::string text = fmt::format("{}", tree);
  REQUIRE(text.starts_with("\nDoc:\n"));
  return text.substr(text.find("\nProfile:\n") + 10);
}

Tensor halve(const Tensor& image, const Variable& filter) {
  return conv2d(image, filter, {.strides = {2, 2}, .padding = Padding::same});
}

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
  CHECK(node_in(tree, "a").self == ProfileValues{});
  CHECK(node_in(tree, "a/b").self.float_ops == 11);
  CHECK(node_in(tree, "a").total.float_ops == 16);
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
  const Execution run{.node = often,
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
  CHECK(node_in(mean, "often").self == ProfileValues{.exec_time = nanoseconds(1501),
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
  CHECK(node_in(mean, "once").self.float_ops == 3);
  CHECK(node_in(mean, "once").self.exec_micros == 1);
  CHECK(node_in(mean, "once").fused_into == "often");
  CHECK(node_in(mean, "never").self == ProfileValues{.definition_count = 1, .static_float_ops = 100});
  CHECK(node_in(mean, "never").devices.empty());
  CHECK(mean.arena_bytes == 640);

  CHECK(profiler.profile(View::scope, {.step = 9}).arena_bytes == 64);
  CHECK(node_in(profiler.profile(View::scope, {.step = 4}), "once").self.exec_micros == 0);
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

TEST_CASE("the small model has tfprof's numbers before and after a run", "[profiler]") {
  const Variable first(ones({3, 3, 3, 6}), {.name = "DW"});
  const Variable second(ones({2, 2, 6, 12}), {.name = "DW2"});
  const auto small = [&](const Tensor& image) { return halve(halve(image, first), second); };
  const GraphFunction graph([&](TensorSpan inputs) { return Tensors{small(inputs[0])}; });
  const Tensor image = zeros({2, 6, 6, 3});

  struct Source {
    std::vector<Info> all;
    [[nodiscard]] std::vector<Info> nodes() const { return all; }
  };
  Profiler profiler(Source{graph.nodes({&image.spec(), 1})});
  profiler.add_variable(Variable(scalar(1.0f), {.name = "ScalarW"}));
  const ProfileTree before = profiler.profile();
  CHECK(before.root.total.parameters == 451);
  CHECK(before.root.total.float_ops == 10440);

  const bool eagerly = GENERATE(false, true);
  CAPTURE(eagerly);
  {
    const auto step = profiler.record();
    const Tensor result = eagerly ? small(image) : graph.run(image)[0];
  }
  using enum ProfileColumn;
  const ProfileTree after = profiler.profile(View::scope, {.select = {params, float_ops, output_bytes}});
  CHECK_THAT(table_of(after), Contains("  Conv2D (0/0 params, 5.83k/5.83k flops, 432B/432B)\n"
                                       "  Conv2D_1 (0/0 params, 4.61k/4.61k flops, 384B/384B)\n"
                                       "  DW (3x3x3x6, 162/162 params, 0/0 flops, 648B/648B)\n"
                                       "  DW2 (2x2x6x12, 288/288 params, 0/0 flops, 1.15KB/1.15KB)\n"));
  CHECK_THAT(table_of(after), Contains("  ScalarW (1, 1/1 params, 0/0 flops, 0B/0B)\n"));
  const ProfileNode convolution = node_in(after, "Conv2D");
  CHECK(convolution.shapes == std::vector<Shape>{{2, 3, 3, 6}});
  CHECK(convolution.input_shapes == std::vector<Shape>{{2, 6, 6, 3}, {3, 3, 3, 6}});
  CHECK(convolution.self.residual_bytes >= 432);
  CHECK(convolution.self.residual_bytes <= convolution.self.peak_bytes);
  CHECK(convolution.self.peak_bytes <= convolution.self.requested_bytes);
  CHECK(before.root.total.run_count == 0);
}

TEST_CASE("a profile grows with partial runs, and traces of one step merge", "[profiler]") {
  const Variable first(ones({3, 3, 3, 6}), {.name = "DW"});
  const Variable second(ones({2, 3, 3, 6}), {.name = "DW2"});
  const auto splittable = function([&](const Tensor& image) {
    const Tensor left = halve(image, first);
    const Tensor right = halve(image, second);
    return Tensors{left, right, left + right};
  });
  Profiler profiler;
  const auto run = [&](int output, std::int64_t number) {
    {
      const auto step = profiler.record(number);
      const Tensors results = splittable.only({output})(zeros({2, 6, 6, 3}));
    }
    const ProfileValues total = profiler.profile().root.total;
    return std::vector{total.parameters, total.float_ops};
  };
  CHECK(profiler.profile().root.children.empty());
  CHECK(run(0, 1) == std::vector<std::int64_t>{162, 5832});
  CHECK(profiler.profile().find("DW2") == nullptr);
  CHECK(run(1, 2) == std::vector<std::int64_t>{270, 9720});
  CHECK(profiler.profile().find("Add") == nullptr);
  CHECK(run(2, 3) == std::vector<std::int64_t>{270, 9828});
  for (const char* name : {"Conv2D", "Conv2D_1", "Add"}) {
    const ProfileValues self = node_in(profiler.profile(), name).self;
    CHECK(self.exec_micros > 0);
    CHECK(self.run_count == 1);
  }
  CHECK(node_in(profiler.profile(View::scope, {.step = 2}), "Conv2D").self ==
        ProfileValues{.definition_count = 1, .static_float_ops = 5832});

  run(2, 1);
  const ProfileValues merged = node_in(profiler.profile(View::scope, {.step = 1}), "Conv2D").self;
  CHECK(merged.run_count == 2);
  CHECK(merged.float_ops == 11664);
  CHECK(merged.output_bytes == 864);
  CHECK(node_in(profiler.profile(), "Conv2D").self.output_bytes == 648);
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
  CHECK(node_in(outer.profile(), "Add").self.float_ops == 4);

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
  CHECK(node_in(outer.profile(), "Add").self.run_count == 1);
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
  CHECK(profiler.steps().size() == 2);
  CHECK(profiler.profile().root.children.empty());
}

}  // namespace
}  // namespace tinyml
