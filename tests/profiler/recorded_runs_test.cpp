// What is recorded of real runs: names, memory, regions, threads, and whole models.
#include <thread>

#include "profiler/profiles.hpp"
#include "tinyml/tinyml.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::profiler_test {
namespace {

Model small_classifier(const char* head = "head") {
  const Sequential model(
      Input({.shape = {8, 8, 1}}),
      layers::Conv2D({.filters = 4, .kernel_size = {3, 3}, .activation = Activation::relu, .name = "conv"}),
      layers::MaxPooling2D({.pool_size = {2, 2}}), layers::Flatten(), layers::Dropout({.rate = 0.5}),
      layers::Dense({.units = 3, .activation = Activation::softmax, .name = head}));
  model.compile({.optimizer = "adam", .loss = "categorical_crossentropy", .metrics = {"accuracy"}});
  return model;
}

std::string holders_of(const MemoryPeak& peak) {
  std::string text;
  for (const MemoryPeak::Holder& tensor : peak.tensors) text += fmt::format("{}={} ", tensor.creator, tensor.bytes);
  return text;
}

TEST_CASE("eager ops at one line differ by their attributes, shapes, names and scopes", "[profiler]") {
  const Tensor image = ones({1, 4, 4, 1});
  const ProfileTree tree = profile_of([&] {
    for (const char* scope : {"a", "b"}) {
      const NameScope named(scope);
      for (const std::int64_t size : {2, 3}) {
        for (const char* name : {"", "MaxPool_2"}) static_cast<void>(max_pool2d(image, {size, 1, Padding::same}, name));
      }
    }
    for (const std::int64_t size : {5, 6}) static_cast<void>(negative(ones({size})));
    return 0;
  });
  CHECK(outline_of(tree.at("b")) == "b/MaxPool b/MaxPool_1 b/MaxPool_2 b/MaxPool_2_1");
  CHECK(Numbers{tree.at("b/MaxPool").self.float_ops, tree.at("b/MaxPool_1").self.float_ops} == Numbers{64, 144});
  CHECK(Numbers{tree.at("Neg").self.float_ops, tree.at("Neg_1").self.float_ops} == Numbers{5, 6});
}

TEST_CASE("gradients are named after their ops and follow their call paths, eagerly as in a graph", "[profiler]") {
  const auto slope = grad([](const Tensor& x) {
    const ProfileFrame frame;
    Tensor y = x;
    for (int i = 0; i < 2; ++i) y = tanh(y);
    return sum(y);
  });
  const auto compiled = function([&](const Tensor& x) { return slope(x); }, {.passes = Passes::unfused()});
  const bool eagerly = GENERATE(false, true);
  Profiler profiler;
  record_step(profiler, [&] { return eagerly ? slope(ones({3})) : compiled(ones({3})); });
  const ProfileTree tree = profiler.profile();
  CHECK(tree.at("gradients/Tanh_grad/TanhGrad").self.float_ops == 3);
  CHECK(tree.at("gradients/Tanh_1_grad/TanhGrad").self.float_ops == 3);

  const ProfileTree code = profiler.profile(View::code, {.account_type_regexes = {"Tanh.*"}});
  REQUIRE(code.root.children.size() == 2);
  const ProfileNode& forward = code.root.children[0];
  CHECK_THAT(forward.name, Catch::StartsWith("recorded_runs_test.cpp:"));
  CHECK(outline_of(code.root) ==
        fmt::format("{0}({1}) {0} (gradient)({1} (gradient))", forward.name, forward.children.at(0).name));
  CHECK(forward.children[0].graph_nodes.size() == 2);
}

TEST_CASE("the high-water mark lists the tensors alive at it, eagerly and in a graph", "[profiler]") {
  const Variable gain(ones({10}), {.name = "gain"});
  const auto work = [&](const Tensor& x) {
    const Tensor kept = multiply(x, gain, "kept");
    const Tensor total = sum(tile(kept, {5, 1}, "wide"), 0, {}, "total");
    return add(kept, total, "result");
  };
  const auto compiled = function(work, {.passes = Passes::unfused()});
  const Tensor x = ones({100, 10});
  const bool eagerly = GENERATE(false, true);
  CAPTURE(eagerly);
  static_cast<void>(compiled(x));
  reset_peak_memory();
  const std::int64_t before = memory_stats().live_bytes;
  const ProfileTree tree = profile_of([&] { return eagerly ? work(x) : compiled(x); });
  const MemoryPeak& peak = tree.memory_peak;
  CHECK(peak.step == 0);
  CHECK(peak.bytes_before == before);
  CHECK_THAT(holders_of(peak), Catch::StartsWith("wide=20000 ") && Contains("kept=4000 ") && Contains("gain=40 ") &&
                                   Contains("total=40 "));
  CHECK(peak.other_bytes == before - 40 - (eagerly ? 0 : x.spec().bytes()));
  CHECK(peak.bytes <= memory_stats().peak_bytes);
  if (eagerly) CHECK(peak.bytes == memory_stats().peak_bytes);
  CHECK((tree.arena_bytes == 0) == eagerly);
}

TEST_CASE("an eager training step's high-water mark is the allocator's, from the first step on", "[profiler]") {
  const Model model = small_classifier();
  model.set_run_eagerly(true);
  const Tensor x = ones({16, 8, 8, 1});
  const Tensor y = ones({16, 3});
  for (int step = 0; step < 3; ++step) {
    reset_peak_memory();
    const MemoryPeak peak = profile_of([&] { return model.train_on_batch(x, y); }).memory_peak;
    CHECK(peak.bytes == memory_stats().peak_bytes);
    std::int64_t listed = peak.other_bytes;
    for (const MemoryPeak::Holder& tensor : peak.tensors) listed += tensor.bytes;
    CHECK(listed == peak.bytes);
  }
}

TEST_CASE("a failed allocation lists the live tensors, and the step goes on", "[profiler]") {
  const ProfileTree tree = profile_of([] {
    const Tensor large = negative(ones({1000}), "large");
    CHECK_ERROR(tile(large, {std::int64_t{1} << 40}), MemoryError, "4000 bytes from large");
    return negative(large, "later");
  });
  CHECK(outline_of(tree.root) == "large later");
  CHECK(tree.at("later").self.requested_bytes == 4000);
}

TEST_CASE("a region holds what runs inside it, and has the rest for itself", "[profiler]") {
  const Variable gain(ones({4}), {.name = "gain"});
  const auto compiled = function([&](const Tensor& x) { return x * gain; });
  Profiler profiler;
  const auto start = std::chrono::steady_clock::now();
  record_step(profiler, [&] {
    for (int repeat = 0; repeat < 2; ++repeat) {
      const NameScope scope("app");
      const ProfileRegion outer("serve");
      const Tensor input = ones({4});
      {
        const ProfileRegion inner("wait");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      static_cast<void>(negative(compiled(input)));
    }
    return 0;
  });
  const nanoseconds wall = std::chrono::steady_clock::now() - start;
  const ProfileTree tree = profiler.profile(View::scope, {.hide_name_regexes = {".*Placeholder"}});
  CHECK(outline_of(tree.root) == "app(app/serve(app/serve/Mul app/serve/Neg app/serve/wait)) gain");
  const ProfileNode& serve = tree.at("app/serve");
  CHECK(serve.op_type == "Region");
  CHECK(Numbers{serve.self.run_count, tree.at("app/serve/Neg").self.run_count} == Numbers{2, 2});
  CHECK(serve.self.requested_bytes == 32);
  CHECK(tree.at("app/serve/wait").self.exec_time >= microseconds(1990));
  CHECK(serve.total.exec_time <= wall);
  CHECK(outline_of(profiler.profile(View::graph).at("app/serve/Mul")) == "app/serve/Placeholder gain");
  CHECK_THROWS_AS(ProfileRegion(""), ValueError);
}

TEST_CASE("a training step has the same float ops eagerly and as a graph, and a warm one no allocation", "[profiler]") {
  const Model model = small_classifier();
  const Tensor x = ones({16, 8, 8, 1});
  const Tensor y = ones({16, 3});
  std::vector<Numbers> float_ops;
  for (const bool eagerly : {false, true}) {
    model.set_run_eagerly(eagerly);
    for (int warm_up = 0; warm_up < 3; ++warm_up) model.train_on_batch(x, y);
    const ProfileTree tree = profile_of([&] { return model.train_on_batch(x, y); });
    float_ops.push_back({tree.at("conv").total.float_ops, tree.at("head/MatMul").self.float_ops,
                         tree.at("gradients/conv").total.float_ops});
    CHECK(tree.heap_allocations == 0);
    CHECK(tree.at("conv/Conv2D").self.exec_time > nanoseconds(1));
    for (const ProfileNode* node : tree.find_all(".*")) CHECK_FALSE(node->float_ops_unknown);
  }
  CHECK(float_ops[0] == float_ops[1]);
  CHECK(float_ops[0][1] == 2 * 16 * 36 * 3);
}

TEST_CASE("threads profile different models at once", "[profiler]") {
  const std::vector<Model> models{small_classifier("first"), small_classifier("second")};
  models[1].set_run_eagerly(true);
  std::vector<Profiler> profilers(2);
  const auto serve = [&](std::size_t which) {
    for (int step = 0; step < 20; ++step)
      record_step(profilers[which], [&] { return models[which].predict(ones({2, 8, 8, 1})); });
  };
  std::thread other(serve, 1);
  serve(0);
  other.join();
  for (const std::size_t which : {0U, 1U}) {
    const ProfileTree tree = profilers[which].profile();
    CHECK(tree.at(which == 0 ? "first/MatMul" : "second/MatMul").time_statistics.steps == 20);
    CHECK(tree.find(which == 0 ? "second" : "first") == nullptr);
    CHECK(tree.at("conv/Conv2D").self.run_count == 1);
  }
  CHECK(profilers[0].trace(0).executions[0].thread != profilers[1].trace(0).executions[0].thread);
}

TEST_CASE("MobileNetV2's float ops are those that its layers' shapes give", "[profiler]") {
  const Model model = zoo::MobileNetV2({.input_shape = {32, 32, 3}, .alpha = 0.35, .classes = 10});
  const ProfileTree fixed = Profiler(model).profile();
  const ProfileTree measured = profile_of([&] { return model.predict(ones({1, 32, 32, 3})); });
  std::int64_t total = 0;
  std::int64_t previous_size = 0;
  for (const LayerHandle& layer : model.layers()) {
    const std::string kind(layer->class_name());
    const Shape shape = layer->output().shape().with(0, 1);
    const std::int64_t size = shape.elements();
    std::int64_t expected = 0;
    const bool is_product = kind == "Conv2D" || kind == "DepthwiseConv2D" || kind == "Dense";
    // Each weight of a kernel is multiplied and added once for each position of the output.
    if (is_product) expected = 2 * (size / shape.back()) * layer->weights()[0].size();
    if (kind == "Dense") expected += size + 5 * size;  // The bias and the softmax.
    if (kind == "BatchNormalization") expected = 3 * size + 4 * shape.back();
    if (kind == "ReLU" || kind == "Add") expected = size;
    if (kind == "GlobalAveragePooling2D") expected = previous_size;
    previous_size = size;
    total += expected;
    if (expected == 0) continue;
    CAPTURE(layer->name());
    CHECK(measured.at(layer->name()).total.float_ops == expected);
    if (is_product) CHECK(measured.at(layer->name()).total.exec_time > nanoseconds(20));
  }
  CHECK(measured.root.total.float_ops == total);
  CHECK(fixed.root.total.float_ops == total);
  CHECK(fixed.root.total.parameters == model.count_params());
}

TEST_CASE("an aggregate profiler holds one step, however many it has seen", "[profiler]") {
  Profiler profiler = Profiler::aggregate();
  const Tensor x = ones({4});
  for (int step = 0; step < 2000; ++step) record_step(profiler, [&] { return x + x; });
  CHECK(profiler.steps() == Numbers{1999});
  CHECK(profiler.profile().at("Add").time_statistics.steps == 2000);
  CHECK(profiler.profile().at("Add").self.float_ops == 4);
  CHECK(profiler.serialize().size() < 3000);
}

}  // namespace
}  // namespace tinyml::profiler_test
