// Times each stage in the life of a model of 1,000 layers and of one of 10,000, on a stack of 512 KB. It fails if a
// layer of the deep one costs more than 2.5 times as much: linear growth gives 1, and quadratic growth 10.
#include <algorithm>
#include <ctime>
#include <map>

#include "depth/deep_model.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {
namespace {

/// The least processor time of each stage, in the order in which they first ran.
class StageTimes {
 public:
  void time(const std::string& stage, FunctionRef<void()> work) {
    const std::clock_t start = std::clock();
    work();
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    const auto [least, is_new] = seconds_.try_emplace(stage, seconds);
    if (is_new) stages_.push_back(stage);
    least->second = std::min(least->second, seconds);
  }
  [[nodiscard]] const std::vector<std::string>& stages() const { return stages_; }
  [[nodiscard]] double seconds(const std::string& stage) const { return seconds_.at(stage); }

 private:
  std::vector<std::string> stages_;
  std::map<std::string, double> seconds_;
};

void time_stages(int layer_count, StageTimes& times) {
  const TempDirectory folder;
  const Tensor x = ones({8, 4});
  Model model;
  times.time("build a Sequential", [&] { static_cast<void>(deep_model(layer_count, 2, true)); });
  times.time("build a functional model", [&] { model = deep_model(layer_count, 2, false); });
  for (const std::string name : {"model.keras", "model.h5", "model.json", "graph.json", "model.onnx"}) {
    times.time("save " + name, [&] { save_model(model, folder.file(name), {.as_graph = name == "graph.json"}); });
    times.time("load " + name, [&] { static_cast<void>(load_model(folder.file(name))); });
  }
  times.time("trace predict", [&] { static_cast<void>(model.predict_on_batch(x)); });
  model.compile({.optimizer = "adam", .loss = "mse"});
  times.time("trace a training step", [&] { model.train_on_batch(x, x); });

  Profiler profiler;
  times.time("profile: record", [&] {
    {
      const Profiler::Step step = profiler.record();
      model.train_on_batch(x, x);
    }
    static_cast<void>(profiler.coverage());
  });
  for (const View view : {View::scope, View::graph, View::op, View::code}) {
    times.time(fmt::format("profile: {} view", to_string(view)),
               [&] { static_cast<void>(to_string(profiler.profile(view))); });
  }
  times.time("profile: advise", [&] { static_cast<void>(profiler.advise()); });
  times.time("profile: save and load", [&] { static_cast<void>(Profiler::deserialize(profiler.serialize())); });
  times.time("destroy", [&] { model = Model(); });
}

}  // namespace
}  // namespace tinyml::testing

/// The argument is the number of turns, of which the quickest counts.
int main(int count, char** arguments) {
  using namespace tinyml::testing;
  const int turns = count > 1 ? std::max(std::stoi(arguments[1]), 1) : 3;
  tinyml::set_num_threads(1);
  StageTimes shallow;
  StageTimes deep;
  on_small_stack([&] {
    for (int turn = 0; turn < turns; ++turn) {
      time_stages(1000, shallow);
      time_stages(10'000, deep);
    }
  });
  bool linear = true;
  fmt::print("{:<26}{:>14}{:>14}{:>16}\n", "ms", "1,000 layers", "10,000 layers", "ratio per layer");
  for (const std::string& stage : shallow.stages()) {
    const double ratio = deep.seconds(stage) / shallow.seconds(stage) / 10;
    linear = linear && ratio <= 2.5;
    fmt::print("{:<26}{:>14.1f}{:>14.1f}{:>16.2f}\n", stage, shallow.seconds(stage) * 1e3, deep.seconds(stage) * 1e3,
               ratio);
  }
  return linear ? 0 : 1;
}
