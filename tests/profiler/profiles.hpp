// What the profiler's tests share: nodes written by hand, and ways to read a tree.
#pragma once
#include <catch2/catch.hpp>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "support/matchers.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::profiler_test {

using Catch::Contains;
using std::chrono::microseconds;
using std::chrono::nanoseconds;
using Info = std::shared_ptr<const NodeInfo>;
using Numbers = std::vector<std::int64_t>;

inline Info info_of(NodeInfo node) { return std::make_shared<const NodeInfo>(std::move(node)); }

inline Info op_info(const std::string& name, std::optional<std::int64_t> float_ops = 0) {
  return info_of({.name = name, .op_type = "Op", .float_ops = float_ops});
}

inline Info variable_info(const std::string& name, const Shape& shape) {
  return info_of({.name = name,
                  .op_type = "Variable",
                  .kind = NodeKind::variable,
                  .output_specs = {{.shape = shape}},
                  .trainable = true});
}

/// What follows the legend.
inline std::string table_of(ProfileTree tree, ProfileStyle style = ProfileStyle::tfprof) {
  tree.style = style;
  const std::string text = fmt::format("{}", tree);
  REQUIRE(text.starts_with("\nDoc:\n"));
  return text.substr(text.find("Profile:\n") + 9);
}

/// The names below a node, as "a(b c) d", without the phases.
inline std::string outline_of(const ProfileNode& node) {
  std::string text;
  for (const ProfileNode& child : node.children) {
    if (child.kind == NodeKind::phase) continue;
    text += (text.empty() ? "" : " ") + child.name + (child.children.empty() ? "" : "(" + outline_of(child) + ")");
  }
  return text;
}

/// Records `work` as the next step.
template <typename Work>
void record_step(Profiler& profiler, const Work& work) {
  const Profiler::Step step = profiler.record();
  static_cast<void>(work());
}

template <typename Work>
ProfileTree profile_of(const Work& work, View view = View::scope) {
  Profiler profiler;
  record_step(profiler, work);
  return profiler.profile(view);
}

/// A model that is large enough for the gaps between its ops to be small.
inline Model small_network() {
  const Sequential model(Input({.shape = {256}}),
                         layers::Dense({.units = 512, .activation = Activation::relu, .name = "hidden"}),
                         layers::Dense({.units = 4, .name = "last"}));
  model.compile({.optimizer = "adam", .loss = "mse"});
  return model;
}

/// The tree holds all the wall time of its steps. Each node that ran has at least a nanosecond, and means are rounded.
inline void check_adds_up(const ProfileTree& tree) {
  double wall = 0;
  for (const auto& [time, count] : tree.step_time.counts) wall += static_cast<double>(time.count() * count);
  const double slack = tree.folded_steps > 0 ? 0.02 : 0.001;
  CHECK(static_cast<double>(tree.root.total.exec_time.count()) ==
        Approx(wall / static_cast<double>(tree.step_time.steps))
            .epsilon(slack)
            .margin(2 * static_cast<double>(tree.find_all(".*").size())));
}

/// One step of a made-up model, with round numbers:
///
///   node     type      inputs     frames         us  bytes  float ops  runs
///   a/w      Variable             main:1 a:10     0     40          0     1   10 parameters
///   a/mul    Mul       a/w        main:1 a:11    30    400         70     1
///   b/c/add  Add       a/mul a/w  main:2 b:20    10    800        100     2   4 us more on an accelerator
///   b/mul    Mul       a/mul      main:2         20    100         20     1
///   out      Sum       the two above  main:3      5      8          1     1
///
/// Peak bytes are half of the requested ones, residual bytes a quarter, and output bytes an eighth.
inline Profiler sample_profiler() {
  const auto frames = [](int line, const char* inner = nullptr, int inner_line = 0) {
    std::vector<SourceFrame> path{{"/src/main.cpp", "main", line}};
    if (inner != nullptr) path.push_back({fmt::format("/src/{}.cpp", inner), inner, inner_line});
    return path;
  };
  const auto op = [](const char* name, const char* type, std::vector<std::string> inputs, std::vector<SourceFrame> path,
                     std::int64_t float_ops) {
    const std::vector<TensorSpec> specs(inputs.size(), {.shape = {2, 5}});
    return info_of({.name = name,
                    .op_type = type,
                    .inputs = std::move(inputs),
                    .input_specs = specs,
                    .frames = std::move(path),
                    .float_ops = float_ops});
  };
  NodeInfo weight = *variable_info("a/w", {2, 5});
  weight.frames = frames(1, "a", 10);
  Trace trace{.executions = {{.node = info_of(weight), .start = microseconds(1000)}}};
  const auto run = [&](const Info& node, int micros, std::int64_t bytes) {
    const nanoseconds start = trace.executions.back().start + trace.executions.back().duration;
    trace.executions.push_back({.node = node,
                                .start = start,
                                .duration = microseconds(micros),
                                .requested_bytes = bytes,
                                .peak_bytes = bytes / 2,
                                .residual_bytes = bytes / 4,
                                .output_bytes = bytes / 8});
  };
  run(op("a/mul", "Mul", {"a/w"}, frames(1, "a", 11), 70), 30, 400);
  for (int repeat = 0; repeat < 2; ++repeat) {
    run(op("b/c/add", "Add", {"a/mul", "a/w"}, frames(2, "b", 20), 50), 5, 400);
    trace.executions.back().gpu = 0;
    trace.executions.back().accelerator_start = trace.executions.back().start;
    trace.executions.back().accelerator_duration = microseconds(2);
  }
  run(op("b/mul", "Mul", {"a/mul"}, frames(2), 20), 20, 100);
  run(op("out", "Sum", {"b/mul", "b/c/add"}, frames(3), 1), 5, 8);
  Profiler profiler;
  profiler.add_step(0, trace);
  return profiler;
}

}  // namespace tinyml::profiler_test
