// Traces a NaN in a training run back to the op that made it, and to its line of source.
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

int main() {
  const tl::Variable level(tl::full({4}, 1.0f), {.name = "level"});
  const tl::optimizers::SGD optimizer({.learning_rate = 0.25});
  const auto train = tl::function([&](const tl::Tensor& x) {
    tl::GradientTape tape;
    const tl::Tensor root = tl::sqrt(level * x, "root");  // Sooner or later, a step takes the level below 0.
    const tl::Tensor loss = tl::sum(root);
    optimizer.apply(tape.gradient(loss, {level}), {level});
    return loss;
  });

  tl::Profiler profiler({.values = tl::RecordedValues::summaries});
  for (int step = 0; step < 10; ++step) {
    const auto recording = profiler.record();
    static_cast<void>(train(tl::ones({4})));
  }

  const std::optional<tl::BadValue> bad = profiler.profile().first_bad;
  if (!bad) return 1;
  fmt::print("{}\n{}", *bad, profiler.profile(tl::View::scope, {.step = bad->step, .select = {}, .phases = false}));
  return bad->node == "root" && bad->source.file.ends_with("find_nan.cpp") ? 0 : 1;
}
