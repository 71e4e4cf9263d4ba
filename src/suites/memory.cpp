// Suite `memory`: the resident memory after each stage of building and fitting a model.
#include "platform/process.hpp"
#include "suites/common.hpp"
#include "suites/suites.hpp"
#include "tinyml/bench/report.hpp"
#include "tinyml/core/allocator.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::cli {
namespace {

void measure_lstm_memory(bench::State& state) {
  set_seed(0);
  const bench::Stopwatch watch;
  double before = resident_memory().mebibytes;
  Config stages = Config::list();
  const auto end_stage = [&](const char* name) {
    const double after = resident_memory().mebibytes;
    stages.as_list().push_back(Config::object({{"stage", name},
                                               {"resident_mib", after},
                                               {"change_mib", after - before},
                                               {"live_bytes", memory_stats().live_bytes}}));
    state.set_counter(fmt::format("{}_mib", name), after);
    before = after;
  };

  const std::int64_t rows = state.quick() ? 64 : 2500;
  const Tensor x = random::integers({rows, 100}, 0, 1999);
  end_stage("x");
  const Tensor y = random::uniform({rows, 1});
  end_stage("y");
  const Sequential model(Input({.shape = {100}, .dtype = DType::int32}));
  model.add(layers::Embedding({.input_dim = 20000, .output_dim = 128}));
  end_stage("embedding");
  model.add(layers::LSTM({.units = 128, .dropout = 0.2, .recurrent_dropout = 0.2}));
  end_stage("lstm");
  model.add(layers::Dense({.units = 1, .activation = Activation::sigmoid}));
  end_stage("dense");
  model.compile({.optimizer = "sgd", .loss = "mse"});
  end_stage("compile");
  model.fit(x, y, {.batch_size = 512, .epochs = state.quick() ? 1 : 3, .verbose = 0});
  end_stage("fit");

  state.add_time(watch.elapsed(), watch.cpu_elapsed());
  state.set_counter("peak_resident_mib", resident_memory().peak_mebibytes);
  state.set_counter("live_bytes", static_cast<double>(memory_stats().live_bytes));
  state.set_extra("stages", stages);
  state.profile([&] { model.fit(x, y, {.batch_size = 512, .verbose = 0}); });
}

void measure_in_fresh_process(bench::State& state) {
  const ScratchFolder folder;
  const std::string report = folder.file("report.json").string();
  std::vector<std::string> arguments{"tinyml",
                                     "bench",
                                     "--benchmarks=^memory/lstm$",
                                     "--json=" + report,
                                     fmt::format("--threads={}", num_threads()),
                                     "--kernels=" + bench::context().at("kernels").as_string()};
  if (state.quick()) arguments.emplace_back("--quick");
  const std::optional<int> signal = detail::run_this_program(std::move(arguments));
  if (!signal) throw StateError("cannot start a fresh process; select this benchmark alone");
  if (*signal != 0) throw StateError("its process ended on signal {}", *signal);
  state.adopt(bench::read_json(report).at(0));
  state.profile([&] {
    bench::State again("memory/lstm", {.quick = state.quick()});
    measure_lstm_memory(again);
  });
}

}  // namespace

void add_memory_suite(bench::Suite& suite, const bool& in_fresh_process) {
  suite.add("memory/lstm", [&in_fresh_process](bench::State& state) {
    (in_fresh_process ? measure_lstm_memory : measure_in_fresh_process)(state);
  });
}

}  // namespace tinyml::cli
