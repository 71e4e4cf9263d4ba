// The flags of a benchmark program, and of `tinyml bench`. They are parsed here so that the library needs no CLI11.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <exception>

#include "bench/gates.hpp"
#include "tinyml/bench.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml {
namespace {

template <typename Number>
Number parse_flag_number(std::string_view flag, std::string_view text, std::string_view expected) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0 || !std::isfinite(number)) {
    throw ValueError("{} needs {}, got '{}'", flag, expected, text);
  }
  return number;
}

/// "NAME=lower" or "NAME=higher:0.05". The name may hold any character.
bench::CounterGate parse_counter_gate(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  const std::string_view rule = equals == std::string_view::npos ? "" : text.substr(equals + 1);
  const std::string_view better = rule.substr(0, rule.find(':'));
  if (better != "lower" && better != "higher")
    throw ValueError(
        "--counter needs NAME=lower or NAME=higher, whichever is better, and then perhaps :SHARE; got '{}'", text);
  bench::CounterGate gate{std::string(text.substr(0, equals)),
                          better == "lower" ? bench::Better::lower : bench::Better::higher};
  if (better.size() < rule.size())
    gate.threshold = parse_flag_number<double>("--counter", rule.substr(better.size() + 1), "a share, 0 or more");
  return gate;
}

}  // namespace

std::string detail::SuiteFlags::help_text() {
  return R"(  --benchmarks REGEX         Run the benchmarks whose names contain a match (default: all)
  --list                     Print their names instead of running them
  --min-time SECONDS         The least time to spend on each (default: 0.5)
  --json FILE                Write the results as Google Benchmark's JSON
  --html FILE                Write them as a page with charts
  --quick                    Only check that they run, with little data and few iterations
  --profile                  Profile one further call of each
  --compare OLD NEW          Compare two JSON reports instead, and fail on a slow-down or a missing benchmark
  --threshold SHARE          The slow-down that --compare allows (default: 0.1)
  --memory-threshold SHARE   The growth in peak memory that it allows (default: any)
  --counter NAME=lower|higher[:SHARE]
                             Which way a counter is better, and how much worse it may get (default: 0.1); repeats
)";
}

detail::SuiteFlags::SuiteFlags(const std::vector<std::string>& arguments) {
  std::vector<std::string_view> given;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    const std::string_view flag = argument.substr(0, argument.find('='));
    given.push_back(flag);
    const auto value = [&]() -> std::string_view {
      if (flag.size() < argument.size()) return argument.substr(flag.size() + 1);
      if (++i == arguments.size()) throw ValueError("{} needs a value", flag);
      return arguments[i];
    };
    if (argument == "--help" || argument == "-h") {
      help = true;
    } else if (argument == "--list") {
      list = true;
    } else if (flag == "--benchmarks") {
      run.benchmarks = value();
    } else if (flag == "--json") {
      run.json = value();
    } else if (flag == "--html") {
      run.html = value();
    } else if (argument == "--quick") {
      run.quick = true;
    } else if (argument == "--profile") {
      run.profile = true;
    } else if (flag == "--compare") {
      compared = {std::string(value())};
      if (++i == arguments.size()) throw ValueError("--compare needs two files");
      compared.emplace_back(arguments[i]);
    } else if (flag == "--threshold") {
      compare.threshold = parse_flag_number<double>(flag, value(), "a share, 0 or more");
    } else if (flag == "--memory-threshold") {
      compare.memory_threshold = parse_flag_number<double>(flag, value(), "a share, 0 or more");
    } else if (flag == "--counter") {
      compare.counters.push_back(parse_counter_gate(value()));
    } else if (flag == "--min-time") {
      run.min_time = bench::Seconds(parse_flag_number<double>(flag, value(), "a number of seconds, 0 or more"));
    } else if (flag == "--threads") {
      set_num_threads(parse_flag_number<int>(flag, value(), "a whole number, 0 or more"));
    } else if (flag == "--kernels") {
      const std::string_view name = value();
      if (name != "tuned" && name != "reference") throw ValueError("--kernels is tuned or reference, got '{}'", name);
      set_kernels(name == "tuned" ? Kernels::tuned : Kernels::reference);
    } else {
      throw ValueError("unknown argument '{}'; --help lists the flags", argument);
    }
  }
  for (const std::string_view flag : given) {
    const bool is_for_both = flag == "--compare" || flag == "--threads" || flag == "--kernels" || help;
    const bool is_limit = flag == "--threshold" || flag == "--memory-threshold" || flag == "--counter";
    if (!is_for_both && is_limit == compared.empty())
      throw ValueError("{} does not apply {} --compare", flag, compared.empty() ? "without" : "with");
  }
  bench::require_valid_gates(compare);
}

int bench::Suite::main(int argc, const char* const* argv) const {
  const std::string_view program = argc > 0 ? argv[0] : "benchmarks";
  int status_on_error = 2;
  try {
    const detail::SuiteFlags flags({argv + std::min(argc, 1), argv + argc});
    if (flags.help) {
      fmt::print(R"(Usage: {} [FLAGS]
{}  --threads N                Threads to use (default: all that the process may)
  --kernels tuned|reference  The fast kernels, or the plain reference (default: tuned)
  --help                     Print this help
)",
                 program, detail::SuiteFlags::help_text());
      return 0;
    }
    if (!flags.compared.empty()) {
      status_on_error = 1;
      const Comparison comparison = compare(read_json(flags.compared[0]), read_json(flags.compared[1]), flags.compare);
      fmt::print("{}", to_string(comparison));
      if (comparison.passed()) return 0;
      std::fflush(stdout);
      fmt::print(stderr, "{}: {}\n", program, detail::problems_in_a_line(comparison));
      return 1;
    }
    const std::vector<std::string> selected = names(flags.run.benchmarks);
    status_on_error = 1;
    if (flags.list) {
      for (const std::string& name : selected) fmt::print("{}\n", name);
      return 0;
    }
    const std::vector<Result> results = run(flags.run);
    const auto failures =
        std::count_if(results.begin(), results.end(), [](const Result& each) { return each.failed(); });
    if (failures > 0) fmt::print(stderr, "{}: {} of {} benchmarks failed\n", program, failures, selected.size());
    return failures > 0 ? 1 : 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", program, error.what());
    return status_on_error;
  }
}

}  // namespace tinyml
