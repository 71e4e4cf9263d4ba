// The commands of the tinyml program, and their arguments. `main.cpp` fills these from the command line.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inputs/media_arguments.hpp"
#include "tinyml/bench/suite.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/io/csv.hpp"

namespace tinyml::cli {

/// A mistake in the command line rather than in a file; the program exits with 2.
struct UsageError : Error {
  explicit UsageError(const std::string& message) : Error("UsageError", "{}", fmt::make_format_args(message)) {}
};

/// Calls `work`, whose ValueError is then bad usage. `prefix` goes before its message.
template <typename Work>
auto as_usage(const Work& work, const std::string& prefix = {}) {
  try {
    return work();
  } catch (const ValueError& error) {
    throw UsageError(prefix + std::string(error.message()));
  }
}

/// What the commands that run a model share.
struct RunArguments {
  std::string model{};
  std::optional<std::int64_t> batch_size{};
  bool eager = false;
  std::string weights{};  ///< A file whose weights replace the model's.
  std::string strategy = "off";
  int num_devices = 0;
  bool seeded = false;
  std::string signature{};  ///< Of a .tflite file.
};

/// What `profile` and `bench --model` run a model on.
struct InputArguments {
  std::vector<std::string> files{};  ///< FILE for each input in order, or NAME=FILE for some.
  std::vector<std::string> sizes{};  ///< NAME=N.
  std::optional<std::int64_t> open_size{};
  io::CsvOptions csv{};
  MediaArguments media{};
};

struct PredictArguments {
  RunArguments run{};
  std::vector<std::string> inputs{};
  std::string output{};
  io::CsvOptions csv{};
  MediaArguments media{};
};

struct FitArguments {
  RunArguments run{};
  std::vector<std::string> inputs{};
  std::vector<std::string> targets{};
  std::string save{};
  std::int64_t epochs = 1;
  bool no_shuffle = false;
  std::string optimizer{};
  std::vector<std::string> losses{};
  std::string history{};
  std::string backup{};
  std::string profile{};
  io::CsvOptions csv{};
  MediaArguments media{};
};

struct ConvertArguments {
  std::string model{};
  std::string output{};
  std::string weights{};
  bool no_compile = false;
  bool graph = false;
  std::string signature{};
};

struct BenchArguments {
  detail::SuiteFlags suite;
  RunArguments run{};  ///< With a model, that is timed instead of the suites.
  bool fit = false;
  InputArguments inputs{};
  std::string data_root{};
  Config commit_hashes = Config::object();
  bool fit_arrays = false;
};

void summary_command(const RunArguments& run);
void predict_command(const PredictArguments& arguments);
void fit_command(const FitArguments& arguments);
void convert_command(const ConvertArguments& arguments);
void bench_command(const BenchArguments& arguments);

}  // namespace tinyml::cli
