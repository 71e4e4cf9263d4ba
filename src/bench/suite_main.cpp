// The command line of a user's benchmark program. It is parsed here so that the library needs no CLI11.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <exception>

#include "tinyml/bench.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::bench {
namespace {

constexpr std::string_view flags_help =
    R"(  --benchmarks REGEX         Run the benchmarks whose names contain a match (default: all)
  --list                     Print their names instead of running them
  --min-time SECONDS         The least time to spend on each (default: 0.5)
  --json FILE                Write the results as Google Benchmark's JSON
  --html FILE                Write them as a page with charts
  --quick                    Only check that they run, with little data and few iterations
  --profile                  Profile one further call of each
  --compare OLD NEW          Compare two JSON reports instead, and fail on a slow-down or a missing benchmark
  --threshold SHARE          The slow-down that --compare allows (default: 0.1)
  --threads N                Threads to use (default: all that the process may)
  --kernels tuned|reference  The fast kernels, or the plain reference (default: tuned)
  --help                     Print this help
)";

struct Flags {
  RunOptions run{.print = true};
  bool list = false;
  bool help = false;
  std::vector<std::string> compared{};
  CompareOptions compare{};
};

template <typename Number>
Number parse_flag_number(std::string_view flag, std::string_view text, std::string_view expected) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0 || !std::isfinite(number)) {
    throw ValueError("{} needs {}, got '{}'", flag, expected, text);
  }
  return number;
}

/// Also applies the flags that set the process's threads and kernels.
Flags parse_flags(int argc, const char* const* argv) {
  Flags flags;
  std::vector<std::string_view> given;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    const std::string_view flag = argument.substr(0, argument.find('='));
    given.push_back(flag);
    const auto value = [&]() -> std::string_view {
      if (flag.size() < argument.size()) return argument.substr(flag.size() + 1);
      if (++i == argc) throw ValueError("{} needs a value", flag);
      return argv[i];
    };
    if (argument == "--help" || argument == "-h") {
      flags.help = true;
    } else if (argument == "--list") {
      flags.list = true;
    } else if (flag == "--benchmarks") {
      flags.run.benchmarks = value();
    } else if (flag == "--json") {
      flags.run.json = value();
    } else if (flag == "--html") {
      flags.run.html = value();
    } else if (argument == "--quick") {
      flags.run.quick = true;
    } else if (argument == "--profile") {
      flags.run.profile = true;
    } else if (flag == "--compare") {
      flags.compared = {std::string(value())};
      if (++i == argc) throw ValueError("--compare needs two files");
      flags.compared.emplace_back(argv[i]);
    } else if (flag == "--threshold") {
      flags.compare.threshold = parse_flag_number<double>(flag, value(), "a share, 0 or more");
    } else if (flag == "--min-time") {
      flags.run.min_time = Seconds(parse_flag_number<double>(flag, value(), "a number of seconds, 0 or more"));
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
    const bool is_for_both = flag == "--compare" || flag == "--threads" || flag == "--kernels" || flags.help;
    if (!is_for_both && (flag == "--threshold") == flags.compared.empty())
      throw ValueError("{} does not apply {} --compare", flag, flags.compared.empty() ? "without" : "with");
  }
  return flags;
}

}  // namespace

int Suite::main(int argc, const char* const* argv) const {
  const std::string_view program = argc > 0 ? argv[0] : "benchmarks";
  int status_on_error = 2;
  try {
    const Flags flags = parse_flags(argc, argv);
    if (flags.help) {
      fmt::print("Usage: {} [FLAGS]\n{}", program, flags_help);
      return 0;
    }
    if (!flags.compared.empty()) {
      status_on_error = 1;
      const Comparison comparison = compare(read_json(flags.compared[0]), read_json(flags.compared[1]), flags.compare);
      fmt::print("{}", to_string(comparison));
      return comparison.passed() ? 0 : 1;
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

}  // namespace tinyml::bench
