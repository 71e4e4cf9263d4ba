// tinyml bench: the built-in suites, or one model.
#include <algorithm>
#include <cstdio>
#include <exception>

#include "command_files.hpp"
#include "commands.hpp"
#include "inputs/run_inputs.hpp"
#include "models.hpp"
#include "suites/suites.hpp"
#include "tinyml/bench.hpp"

namespace tinyml::cli {
namespace {

void time_model(bench::State& state, const BenchArguments& arguments, const ModelMeasures& measures) {
  const ModelTiming timing(state, measures);
  const Model model = open_model(arguments.run.model, arguments.fit, arguments.run.weights, arguments.run.signature);
  if (arguments.fit && !model.compiled()) model.compile({.optimizer = "sgd", .loss = "mse"});
  model.set_run_eagerly(arguments.run.eager);
  const auto [inputs, batch_size] = inputs_for_run(model, arguments.run, arguments.inputs);

  Config shapes = Config::list();
  for (const Tensor& input : inputs) shapes.as_list().emplace_back(input.shape());
  state.set_extra("model", arguments.run.model);
  state.set_extra("input_shapes", shapes);
  if (const std::vector<std::string>& files = arguments.inputs.files; !files.empty())
    state.set_extra("input_files", std::vector<Config>(files.begin(), files.end()));
  if (arguments.fit) {
    timing.training_step(model, inputs, generated_targets(model, inputs), batch_size);
  } else {
    timing.forward_pass(model, inputs, batch_size);
  }
}

void compare_reports(const BenchArguments& arguments) {
  if (arguments.fit_arrays || !arguments.data_root.empty() || !arguments.run.model.empty())
    throw UsageError("--fit-arrays, --data_root and --model do not apply with --compare");
  const bench::Comparison comparison =
      bench::compare(bench::read_json(arguments.suite.compared[0]), bench::read_json(arguments.suite.compared[1]),
                     arguments.suite.compare);
  fmt::print("{}", to_string(comparison));
  std::fflush(stdout);
  if (!comparison.passed()) throw StateError("{}", detail::problems_in_a_line(comparison));
}

void require_bench_outputs(const BenchArguments& arguments, const std::vector<std::string>& selected) {
  CommandFiles files;
  files.reads_model(arguments.run);
  files.reads_inputs(arguments.inputs);
  if (const std::filesystem::path root = arguments.data_root; !root.empty()) {
    files.writes("--data_root", root / "benchmarks.json");
    constexpr std::string_view exported = "layers/";
    for (const std::string& name : selected) {
      const std::filesystem::path folder = root / name.substr(name.find('/') + 1);
      // A link in the place of a model's folder is replaced itself.
      if (name.starts_with(exported) && !std::filesystem::is_symlink(folder)) files.writes("--data_root", folder);
    }
  }
  files.writes("--json", arguments.suite.run.json);
  files.writes("--html", arguments.suite.run.html);
}

}  // namespace

void bench_command(const BenchArguments& arguments) {
  if (!arguments.suite.compared.empty()) return compare_reports(arguments);
  if (arguments.fit_arrays && !arguments.run.model.empty() && !arguments.fit)
    throw UsageError("--fit-arrays with --model needs --fit");
  TfjsExport exported;
  bool runs_alone = false;
  ModelMeasures measures{.float_ops = arguments.suite.run.profile,
                         .fit_arrays = arguments.fit_arrays,
                         .fit_time = arguments.suite.run.quick ? bench::Seconds::zero() : arguments.suite.run.min_time};
  // Flags are checked against the model inside the benchmark, since the memory that loading it takes counts too.
  std::exception_ptr bad_usage;
  bench::Suite suite;
  if (arguments.run.model.empty()) {
    add_long_sequences_suite(suite);
    add_state_suite(suite);
    add_layers_suite(suite, exported);
    add_examples_suite(suite);
    add_cpu_suite(suite);
    add_optimizers_suite(suite);
    add_memory_suite(suite, runs_alone);
    add_micro_suite(suite);
    add_ops_suite(suite);
    add_components_suite(suite);
    add_saved_model_suite(suite);
    add_peers_suite(suite, measures);
    add_profiler_suite(suite);
    add_rnn_suite(suite);
  } else {
    suite.add(arguments.fit ? "model/train" : "model/predict", [&](bench::State& state) {
      try {
        time_model(state, arguments, measures);
      } catch (const UsageError&) {
        bad_usage = std::current_exception();
        throw;
      }
    });
  }

  const auto selected = as_usage([&] { return suite.names(arguments.suite.run.benchmarks); }, "--");
  if (arguments.suite.list) {
    for (const std::string& name : selected) fmt::print("{}\n", name);
    return;
  }
  require_bench_outputs(arguments, selected);
  runs_alone = selected.size() == 1;
  measures.resident_memory = runs_alone;
  exported = TfjsExport(arguments.data_root, arguments.commit_hashes);
  const std::vector<bench::Result> results = suite.run(arguments.suite.run);
  if (bad_usage) std::rethrow_exception(bad_usage);
  const auto first = std::ranges::find_if(results, &bench::Result::failed);
  if (first == results.end()) return;
  throw StateError("{} of {} benchmarks failed; {}: {}", std::ranges::count_if(results, &bench::Result::failed),
                   selected.size(), first->name, first->error);
}

}  // namespace tinyml::cli
