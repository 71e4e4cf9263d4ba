// Finds out why a training run is slow: the profile and the advisor both name the generator that starves it.
#include <chrono>
#include <thread>
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

/// Stands for reading and decoding an image.
tl::Example decode(std::int64_t index) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const float level = static_cast<float>(index % 10) / 10;
  return {.inputs = {tl::full({64}, level)}, .targets = {tl::full({1}, level)}};
}

int main() {
  const tl::Sequential model(tl::Input({.shape = {64}}),
                             tl::layers::Dense({.units = 32, .activation = tl::Activation::relu}),
                             tl::layers::Dense({.units = 1}));
  model.compile({.optimizer = "adam", .loss = "mse"});
  const tl::Dataset batches = tl::Dataset::from_function(160, decode, "decode").batch(8).prefetch();

  tl::callbacks::ProfileSteps profiled({.steps = {10, 11, 12, 13, 14}});
  model.fit(batches, {.verbose = 0, .callbacks = {profiled}});

  const tl::ProfileTree tree = profiled.profiler().profile(tl::View::scope, {.min_micros = 5});
  const tl::Advice advice = profiled.profiler().advise({"InputPipelineChecker"});
  fmt::print("{}{}", tree, advice);

  const std::string generator = "_data/prefetch/batch/decode";
  const std::vector<std::string>& reports = advice.at("InputPipelineChecker");
  const bool in_tree = tree.at(generator).total.exec_time > tree.root.total.exec_time / 2;
  return in_tree && reports.size() == 1 && reports.front().find(generator) != std::string::npos ? 0 : 1;
}
