// The three models of tfprof's own tests, with the numbers that TensorFlow 2.19 gives for them.
#include "profiler/profiles.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::profiler_test {
namespace {

constexpr FunctionOptions unfused{.passes = Passes::unfused()};

Tensor small_normal(const Shape& shape) { return random::normal(shape, {.stddev = 0.001}); }
Variable named_weight(const char* name, const Shape& shape) { return Variable(small_normal(shape), {.name = name}); }
Tensor blank_image() { return zeros({2, 6, 6, 3}); }

Tensor halve(const Tensor& image, const Variable& filter) {
  return conv2d(image, filter, {.strides = {2, 2}, .padding = Padding::same});
}

struct SmallModel {
  Variable unused = named_weight("ScalarW", {});
  Variable first = named_weight("DW", {3, 3, 3, 6});
  Variable second = named_weight("DW2", {2, 2, 6, 12});

  Tensor operator()(const Tensor& image) const { return halve(halve(image, first), second); }
};

struct FullModel {
  FullModel() {
    for (int i = 0; i < 4; ++i) {
      const NameScope scope(fmt::format("inp_{}", i));
      const SmallModel& part = parts.emplace_back();
      weights.insert(weights.end(), {part.unused, part.first, part.second});
    }
    const NameScope scope("rnn/basic_rnn_cell");
    weights.push_back(kernel = named_weight("kernel", {64, 16}));
    weights.push_back(bias = named_weight("bias", {16}));
  }

  [[nodiscard]] Tensor loss(const Tensor& image) const {
    Tensors positions;
    for (const SmallModel& part : parts) {
      const NameScope scope(fmt::format("inp_{}", positions.size()));
      positions.push_back(reshape(part(image), {2, 1, 48}));
    }
    const Tensor sequence = swapaxes(concatenate(positions, 1, "concat"), 0, 1);
    const auto cell = [&](const Tensor& state, const Tensor& x) {
      const NameScope scope("rnn/basic_rnn_cell", {.absolute = true});
      const Tensor next = tanh(add(matmul(concatenate({x, state}, 1), kernel), bias, "BiasAdd"));
      return std::pair{next, next};
    };
    const Tensor average = mean(subtract(1, scan(cell, zeros({2, 16}), sequence).second, "sub"), {}, {}, "mean");
    const NameScope scope("L2Loss");
    return sum(square(average)) * 0.5;
  }

  [[nodiscard]] Tensor train(const Tensor& image) const {
    GradientTape tape;
    Tensor value = loss(image);
    const Tensors gradients = tape.gradient(value, weights);
    const NameScope scope("update");
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (gradients[i].defined()) weights[i].assign(sgd_update(weights[i], gradients[i], scalar(0.01f)));
    }
    return value;
  }

  std::vector<SmallModel> parts;
  Variable kernel, bias;
  Variables weights;
};

TEST_CASE("the small model has tfprof's numbers before and after a run", "[profiler]") {
  const SmallModel small;
  const Tensor image = blank_image();
  const GraphFunction graph([&](TensorSpan inputs) { return Tensors{small(inputs[0])}; }, unfused);
  Profiler profiler(graph.nodes({&image.spec(), 1}));
  profiler.add_variable(small.unused);
  const ProfileTree before = profiler.profile();

  const bool eagerly = GENERATE(false, true);
  CAPTURE(eagerly);
  record_step(profiler, [&] { return eagerly ? small(image) : graph.run(image)[0]; });
  using enum ProfileColumn;
  const ProfileTree after = profiler.profile(View::scope, {.show_name_regexes = {"Conv2D.*", "DW2?", "ScalarW"},
                                                           .account_displayed_op_only = true,
                                                           .select = {params, float_ops, output_bytes}});
  CHECK(table_of(after) ==
        "node name | # parameters | # float_ops | output bytes\n"
        "_ProfRoot (--/451 params, --/10.44k flops, --/2.62KB)\n"
        "  Conv2D (0/0 params, 5.83k/5.83k flops, 432B/432B)\n"
        "  Conv2D_1 (0/0 params, 4.61k/4.61k flops, 384B/384B)\n"
        "  DW (3x3x3x6, 162/162 params, 0/0 flops, 648B/648B)\n"
        "  DW2 (2x2x6x12, 288/288 params, 0/0 flops, 1.15KB/1.15KB)\n"
        "  ScalarW (1, 1/1 params, 0/0 flops, 0B/0B)\n");
  CHECK(after.root.total.float_ops == 10440);
  CHECK(after.at("Conv2D").self.float_ops == 5832);
  CHECK(after.at("Conv2D_1").self.float_ops == 4608);
  CHECK(after.at("DW2").self.output_bytes == 1152);
  CHECK(after.at("Conv2D_1").shapes == std::vector<Shape>{{2, 2, 2, 12}});
  if (!eagerly) CHECK(profiler.profile().at("Placeholder").self.output_bytes == 864);
  const ProfileNode& convolution = after.at("Conv2D");
  CHECK(convolution.shapes == std::vector<Shape>{{2, 3, 3, 6}});
  CHECK(convolution.input_shapes == std::vector<Shape>{{2, 6, 6, 3}, {3, 3, 3, 6}});
  CHECK(convolution.self.residual_bytes == 432);
  CHECK(convolution.self.residual_bytes <= convolution.self.peak_bytes);
  CHECK(convolution.self.peak_bytes <= convolution.self.requested_bytes);

  CHECK(before.root.total.parameters == 451);
  CHECK(before.root.total.float_ops == 10440);
  CHECK(before.root.total.run_count == 0);

  const ProfileTree by_data = profiler.profile(View::graph);
  const ProfileNode& last = by_data.at("Conv2D_1");
  CHECK(Numbers{last.total.parameters, last.total.float_ops} == Numbers{450, 10440});
  REQUIRE(last.children.front().name == "Conv2D");
  CHECK(Numbers{last.children.front().total.parameters, last.children.front().total.float_ops} == Numbers{162, 5832});
}

TEST_CASE("initializers cost nothing until their trace is merged in", "[profiler]") {
  const SmallModel small;
  const GraphFunction initialize(
      [&](TensorSpan) {
        const NameScope scope("DW/Initializer");
        small.first.assign(small_normal(small.first.shape()));
        return Tensors();
      },
      unfused);
  TraceRecorder recorder;
  static_cast<void>(initialize.run({}));
  const Trace initialization = recorder.finish();

  Profiler profiler(initialize.nodes({}));
  record_step(profiler, [&] { return small(blank_image()); });
  const ProfileValues before = profiler.profile().at("DW/Initializer").total;
  CHECK(Numbers{before.exec_micros, before.requested_bytes} == Numbers{0, 0});
  CHECK(profiler.coverage() < 1);
  CHECK(profiler.add_step(0, initialization) == 1);
  const ProfileValues after = profiler.profile().at("DW/Initializer").total;
  CHECK(after.exec_micros > 0);
  CHECK(after.requested_bytes >= 648);
}

TEST_CASE("the splittable model's profile grows with partial runs, and traces of one step merge", "[profiler]") {
  const Variable first = named_weight("DW", {3, 3, 3, 6});
  const Variable second = named_weight("DW2", {2, 3, 3, 6});
  const auto splittable = function(
      [&](const Tensor& image) {
        const Tensor left = halve(image, first);
        const Tensor right = halve(image, second);
        return Tensors{left, right, add(left, right, "add")};
      },
      unfused);
  Profiler profiler;
  const auto run = [&](int output, std::int64_t number) {
    const Profiler::Step step = profiler.record(number);
    const Tensors results = splittable.only({output})(blank_image());
  };
  const auto expect = [&](const std::string& found, const Numbers& totals) {
    const ProfileTree tree = profiler.profile(View::scope, ProfileOptions::time_and_memory(1, 0));
    CHECK(tree.find("_ProfRoot") == &tree.root);
    std::string names;
    for (const char* name : {"DW", "Conv2D", "DW2", "Conv2D_1", "add"}) {
      if (tree.find(name) == nullptr) continue;
      names += fmt::format("{} ", name);
      CHECK(tree.at(name).self.exec_micros > 0);
      CHECK(tree.at(name).self.run_count == 1);
    }
    CHECK(names == found);
    CHECK(Numbers{tree.root.total.parameters, tree.root.total.float_ops} == totals);
  };
  expect("", {0, 0});
  run(0, 1);
  expect("DW Conv2D ", {162, 5832});
  run(1, 2);
  expect("DW Conv2D DW2 Conv2D_1 ", {270, 9720});
  run(2, 3);
  expect("DW Conv2D DW2 Conv2D_1 add ", {270, 9828});

  const auto numbers = [tree = profiler.profile()](const char* name) {
    return Numbers{tree.at(name).self.parameters, tree.at(name).self.float_ops, tree.at(name).self.output_bytes};
  };
  CHECK(numbers("DW") == Numbers{162, 0, 648});
  CHECK(numbers("DW2") == Numbers{108, 0, 432});
  CHECK(numbers("Conv2D") == Numbers{0, 5832, 432});
  CHECK(numbers("Conv2D_1") == Numbers{0, 3888, 432});
  CHECK(numbers("add") == Numbers{0, 108, 432});
  CHECK(profiler.profile().at("add").shapes == std::vector<Shape>{{2, 3, 3, 6}});
  CHECK(profiler.profile(View::scope, {.step = 2}).at("Conv2D").self ==
        ProfileValues{.definition_count = 1, .static_float_ops = 5832});

  run(2, 1);
  const ProfileValues merged = profiler.profile(View::scope, {.step = 1}).at("Conv2D").self;
  CHECK(Numbers{merged.run_count, merged.float_ops, merged.output_bytes} == Numbers{2, 11664, 864});
  CHECK(profiler.profile().at("Conv2D").self.output_bytes == 648);
}

TEST_CASE("the full model has tfprof's numbers for a training step", "[profiler]") {
  const FullModel model;
  const auto train = function([&](const Tensor& image) { return model.train(image); }, unfused);
  const bool eagerly = GENERATE(false, true);
  CAPTURE(eagerly);
  Profiler profiler;
  for (const Variable& weight : model.weights) profiler.add_variable(weight);
  record_step(profiler, [&] { return eagerly ? model.train(blank_image()) : train(blank_image()); });
  const ProfileTree tree =
      profiler.profile(View::scope, {.select = {ProfileColumn::float_ops, ProfileColumn::occurrence}});
  INFO(to_string(tree));

  const auto sum_of = [&](const char* regex) {
    ProfileValues sums;
    for (const ProfileNode* node : tree.find_all(regex)) sums += node->self;
    return sums;
  };
  for (const ProfileNode* part : tree.find_all("inp_\\d")) {
    CHECK(part->total.parameters == 451);
    CHECK(tree.at(part->name + "/Reshape").self.output_bytes == 384);
  }
  CHECK(tree.at("rnn").total.parameters == 1040);
  CHECK(tree.at("rnn/basic_rnn_cell/kernel").self.parameters == 1024);
  CHECK(tree.at("rnn/basic_rnn_cell/bias").self.parameters == 16);
  CHECK(tree.root.total.parameters == 2844);
  const ProfileTree types = profiler.profile(View::op);
  CHECK(types.at("Variable").graph_nodes.size() == 14);
  CHECK(types.at("ApplyGradientDescent").graph_nodes.size() == 10);

  const ProfileValues convolutions = sum_of("inp_./Conv2D(_1)?");
  CHECK(Numbers{convolutions.definition_count, convolutions.float_ops} == Numbers{8, 41760});
  const ProfileValues product = tree.at("rnn/basic_rnn_cell/MatMul").self;
  CHECK(Numbers{product.run_count, product.static_float_ops, product.float_ops, product.output_bytes} ==
        Numbers{4, 4096, 16384, 512});
  CHECK(tree.at("rnn/basic_rnn_cell/BiasAdd").self.float_ops == 128);
  CHECK(tree.at("rnn/basic_rnn_cell/Tanh").self.output_bytes == 512);
  CHECK(tree.at("concat").self.output_bytes == 1536);
  CHECK(tree.at("concat").shapes == std::vector<Shape>{{2, 4, 48}});
  CHECK(tree.at("sub").self.float_ops == 128);
  CHECK(tree.at("mean").self.float_ops == 128);
  CHECK(tree.at("mean").self.output_bytes == 4);
  CHECK(tree.at("L2Loss").total.float_ops == 2);
  // Each gradient of a convolution costs what the convolution does, and the image needs none.
  CHECK(tree.at("gradients/inp_2/Conv2D_1_grad").total.float_ops == 2 * 4608);
  CHECK(tree.at("gradients/inp_2/Conv2D_grad").total.float_ops == 5832);
  CHECK_THAT(to_string(tree), !Contains("without a rule"));
}

TEST_CASE("the full model's parameters follow the filters as in tfprof", "[profiler]") {
  const FullModel model;
  Profiler profiler;
  for (const Variable& weight : model.weights) profiler.add_variable(weight);
  const auto query = [&](const char* option, const char* value, bool displayed_only) {
    ProfileOptions options = ProfileOptions::trainable_variables_parameter();
    options.set(option, value);
    options.account_displayed_op_only = displayed_only;
    return profiler.profile(View::scope, options);
  };
  const auto [option, value, parameters] =
      GENERATE(table<const char*, const char*, std::int64_t>({{"start_name_regexes", "inp_1", 451},
                                                              {"trim_name_regexes", "inp_.", 1040},
                                                              {"hide_name_regexes", ".*ScalarW", 2840},
                                                              {"show_name_regexes", ".*DW", 648},
                                                              {"min_params", "200", 2176}}));
  CHECK(query(option, value, true).root.total.parameters == parameters);
  CHECK(query(option, value, false).root.total.parameters == 2844);
  CHECK(outline_of(query("min_params", "200", true).root) ==
        "inp_0/DW2 inp_1/DW2 inp_2/DW2 inp_3/DW2 rnn/basic_rnn_cell/kernel");
  CHECK(table_of(query("max_depth", "1", false)) == "node name | # parameters\n_ProfRoot (--/2.84k params)\n");
  CHECK(outline_of(query("max_depth", "2", false).root) == "inp_0 inp_1 inp_2 inp_3 rnn");
}

}  // namespace
}  // namespace tinyml::profiler_test
