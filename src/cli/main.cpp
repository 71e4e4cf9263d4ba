// The tinyml program: its flags, and its exit codes. Only this file sees CLI11.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <exception>
#include <limits>

#include "commands.hpp"
#include "profile.hpp"
#include "strategy.hpp"
#include "tinyml/core/host.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/version.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr const char* model_help =
    "A .keras, .h5, .onnx or .tflite file, a TensorFlow.js model.json or its folder, Keras's JSON with --weights, or "
    "zoo:NAME";
constexpr const char* input_help =
    "A .npy, IDX, CSV, PNG, JPEG or WAV file, or a folder of images or sounds; one for each input, in order";

CLI::Validator positive_count() {
  return CLI::Range(std::int64_t{1}, std::int64_t{std::numeric_limits<int>::max()}).description("");
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& description) {
  CLI::App& command = *app.add_subcommand(name, description);
  const auto use_threads = [](int count) {
    set_num_threads(count);
    if (count == 1) stop_blas_threads();
  };
  command.add_option_function<int>("--threads", use_threads, "Threads to use (default: all that the process may)")
      ->check(CLI::Range(0, 1024));
  const auto use_kernels = [](const std::string& kind) {
    set_kernels(kind == "tuned" ? Kernels::tuned : Kernels::reference);
  };
  command.add_option_function<std::string>("--kernels", use_kernels, "The fast kernels (default), or the plain ones")
      ->check(CLI::IsMember({"tuned", "reference"}));
  command
      .add_option_function<std::string>("--instruction-set", set_instruction_set,
                                        "The vector instructions that the kernels use (default: the best)")
      ->check(CLI::IsMember(instruction_sets()));
  command.add_option_function<std::int64_t>("--seed", set_seed, "Makes new weights, shuffles and dropout repeatable");
  return command;
}

/// A flag that repeats, with one value each time, so that it never swallows the MODEL after it.
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                      const std::string& help) {
  const auto require_text = [](const std::string& value) { return value.empty() ? "must not be empty" : ""; };
  return command.add_option(flag, values, help)->allow_extra_args(false)->check(require_text);
}

template <typename Arguments>
void add_model_flags(CLI::App& command, Arguments& arguments) {
  command.add_option("--weights", arguments.weights,
                     "A file of weights to load into the model, such as one from the zoo, or PyTorch's as safetensors");
  command.add_option("--signature", arguments.signature,
                     "Which function of a .tflite file to load (default: the first)");
}

void add_run_flags(CLI::App& command, RunArguments& run) {
  add_model_flags(command, run);
  command
      .add_option_function<std::int64_t>(
          "--batch-size", [&](std::int64_t size) { run.batch_size = size; },
          "Samples in a batch (default: 32, or the size that the model fixes)")
      ->check(positive_count());
  command.add_flag("--eager", run.eager, "Run op by op, without graphs");
}

void add_strategy_flags(CLI::App& command, RunArguments& run) {
  command.add_option("--strategy", run.strategy,
                     "off (default), one_device, mirrored, or multi_worker_mirrored for the ranks of mpirun");
  command.add_option("--num-devices", run.num_devices, "The replicas of the strategy mirrored (default: 1)");
  command.get_option("--seed")->each([&](const std::string& /*seed*/) { run.seeded = true; });
}

void add_columns_flag(CLI::App& command, const std::string& flag, std::vector<io::CsvColumn>& columns,
                      const std::string& help) {
  const auto choose = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      int position = 0;
      const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), position);
      const bool is_number = error == std::errc() && end == name.data() + name.size();
      columns.push_back(is_number ? io::CsvColumn(position) : io::CsvColumn(name));
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, choose, help)->delimiter(',')->allow_extra_args(false);
}

void add_csv_flags(CLI::App& command, io::CsvOptions& csv) {
  add_columns_flag(command, "--columns", csv.columns,
                   "The columns of CSV inputs: names, or positions from 0, with commas (default: all)");
  const auto set_delimiter = [&](const std::string& text) {
    const bool tab = text == "tab" || text == "\\t";
    if (!tab && text.size() != 1) throw CLI::ValidationError("--delimiter", "must be one character, or 'tab'");
    csv.delimiter = tab ? '\t' : text.front();
  };
  command.add_option_function<std::string>(
      "--delimiter", set_delimiter, "What separates the fields of CSV files (default: as their first row shows)");
  command.add_flag_function(
      "--header,!--no-header", [&](std::int64_t count) { csv.header = count > 0; },
      "Whether the first row of CSV files holds names (default: if it has no number)");
  command
      .add_option_function<std::string>(
          "--decimal", [&](const std::string& mark) { csv.decimal = mark.front(); },
          "The decimal mark of CSV files (default: as their numbers show)")
      ->check(CLI::IsMember({".", ","}));
  command
      .add_option_function<std::string>(
          "--thousands", [&](const std::string& mark) { csv.thousands = mark.front(); },
          "The mark between the thousands of numbers in CSV files (default: none)")
      ->check(CLI::IsMember({".", ",", " ", "'"}));
  command.add_flag_function(
      "--skip-blank-rows,!--keep-blank-rows", [&](std::int64_t count) { csv.skip_blank_rows = count > 0; },
      "Whether rows of CSV files with only empty cells are passed over, or are missing values");
  command.add_option_function<double>(
      "--missing-value", [&](double value) { csv.missing_value = value; },
      "The number for empty cells of CSV files (default: they are errors)");
  command.add_option("--skip-rows", csv.skip_rows, "Lines to pass over at the start of CSV files")
      ->check(CLI::NonNegativeNumber);
}

void add_media_flags(CLI::App& command, MediaArguments& media) {
  const auto note = [](std::string& given, CLI::Option* flag) {
    return flag->group("Images and sounds")->each([&given, flag](const std::string& /*value*/) {
      given = flag->get_name();
    });
  };
  const auto for_images = [&](CLI::Option* flag) { return note(media.image_flag, flag); };
  for_images(command.add_option("--scale", media.scale, "Multiplies pixels, which are from 0 to 255; such as 1/255"));
  for_images(command.add_option("--mean", media.mean, "Is then subtracted: one number, or one for each channel"))
      ->delimiter(',')
      ->allow_extra_args(false);
  for_images(command.add_option("--std", media.stddev, "Then divides, likewise"))
      ->delimiter(',')
      ->allow_extra_args(false);
  for_images(command.add_flag("--bgr", media.bgr, "Put blue first"));
  const auto set_size = [&](const std::vector<std::int64_t>& sides) {
    if (sides.size() > 2) throw CLI::ValidationError("--image-size", "must be HEIGHTxWIDTH, or one number for both");
    media.image_size = {sides.front(), sides.back()};
  };
  for_images(command.add_option_function<std::vector<std::int64_t>>("--image-size", set_size,
                                                                    "HEIGHTxWIDTH, if the model leaves it open"))
      ->delimiter('x')
      ->allow_extra_args(false)
      ->check(positive_count());
  for_images(
      command.add_option("--interpolation", media.interpolation, "A Keras name, such as bicubic (default: bilinear)"));
  for_images(
      command.add_flag("--antialias", media.antialias, "Average over all pixels when shrinking, as Pillow does"));
  CLI::Option* crop = command.add_flag("--crop", media.crop,
                                       "Keep the proportions of images by cropping, and the start of long sounds");
  for_images(command.add_flag("--pad", media.pad, "Keep the proportions of images by padding"))
      ->excludes(note(media.media_flag, crop));
  const auto set_format = [&](const std::string& name) { media.channels_first = name == "channels_first"; };
  note(media.media_flag,
       command.add_option_function<std::string>("--data-format", set_format,
                                                "Where the model has the channels (default: as its input shows)"))
      ->check(CLI::IsMember({"channels_last", "channels_first"}));
  const auto set_rate = [&](std::int64_t rate) { media.sample_rate = rate; };
  note(media.sound_flag,
       command.add_option_function<std::int64_t>("--sample-rate", set_rate, "Resample sounds to the model's rate"))
      ->check(positive_count());
}

/// Returns the flags that it added.
std::vector<CLI::Option*> add_input_flags(CLI::App& command, InputArguments& inputs) {
  const std::ptrdiff_t earlier = std::ssize(command.get_options());
  add_list(command, "--size", inputs.sizes, "NAME=N: the size of an input axis that the model leaves open; repeats");
  command
      .add_option_function<std::int64_t>(
          "--open-size", [&](std::int64_t size) { inputs.open_size = size; },
          "The size of the other open axes (default: 64, if none has a size)")
      ->check(positive_count());
  CLI::Option* input = add_list(command, "--input", inputs.files,
                                fmt::format("{}, or NAME=FILE for some (default: generated)", input_help));
  const std::ptrdiff_t before_csv = std::ssize(command.get_options());
  add_csv_flags(command, inputs.csv);
  add_media_flags(command, inputs.media);
  const std::vector<CLI::Option*> all = command.get_options();
  std::for_each(all.begin() + before_csv, all.end(), [&](CLI::Option* flag) { flag->needs(input); });
  return {all.begin() + earlier, all.end()};
}

void add_summary(CLI::App& app, RunArguments& run) {
  CLI::App& command = add_command(app, "summary", "Print a model's layers, shapes and parameters");
  command.add_option("MODEL", run.model, model_help)->required();
  add_model_flags(command, run);
  command.callback([&] { summary_command(run); });
}

void add_predict(CLI::App& app, PredictArguments& arguments) {
  CLI::App& command = add_command(app, "predict", "Run a model on data files");
  command.add_option("MODEL", arguments.run.model, model_help)->required();
  add_list(command, "--input", arguments.inputs, input_help)->required();
  command.add_option("--output", arguments.output, "The folder for output_0.npy, output_1.npy, ...")->required();
  add_run_flags(command, arguments.run);
  add_strategy_flags(command, arguments.run);
  add_csv_flags(command, arguments.csv);
  add_media_flags(command, arguments.media);
  command.callback([&] { predict_command(arguments); });
}

void add_fit(CLI::App& app, FitArguments& arguments) {
  CLI::App& command = add_command(app, "fit", "Train a model on data files of any size, and save it");
  command.add_option("MODEL", arguments.run.model, model_help)->required();
  add_list(command, "--input", arguments.inputs, input_help)->required();
  add_list(command, "--target", arguments.targets,
           "A .npy, IDX or CSV file for each output (default: a folder's classes)");
  add_columns_flag(command, "--target-columns", arguments.csv.target_columns,
                   "The CSV columns that are the target, in --target or else in --input");
  command.add_option("--save", arguments.save, "The model file to write; its ending chooses the format")->required();
  command.add_option("--epochs", arguments.epochs, "Passes over the data (default: 1)")->check(positive_count());
  add_run_flags(command, arguments.run);
  command.add_flag("--no-shuffle", arguments.no_shuffle, "Keep the order of the files");
  command.add_option("--optimizer", arguments.optimizer, "A Keras name, such as adam (default: the saved one)");
  add_list(command, "--loss", arguments.losses, "A Keras name, such as mse; once, or for each output (default: saved)");
  command.add_option("--history", arguments.history, "A JSON file for each epoch's loss and metrics");
  command.add_option("--backup", arguments.backup, "A folder for a backup after each epoch, which a new run resumes");
  command.add_option("--profile", arguments.profile, "A file for the profile of steps 2 to 6, on all ranks");
  add_strategy_flags(command, arguments.run);
  add_csv_flags(command, arguments.csv);
  add_media_flags(command, arguments.media);
  command.callback([&] { fit_command(arguments); });
}

void add_convert(CLI::App& app, ConvertArguments& arguments) {
  CLI::App& command = add_command(app, "convert", "Write a model in another format");
  command.add_option("MODEL", arguments.model, model_help)->required();
  command.add_option("OUT", arguments.output, "The model file to write; its ending chooses the format")->required();
  add_model_flags(command, arguments);
  command.add_flag("--no-compile", arguments.no_compile, "Leave out the loss, the metrics and the optimizer");
  command.add_flag("--graph", arguments.graph, "For TensorFlow.js: write a graph model instead of a layers model");
  command.callback([&] { convert_command(arguments); });
}

void add_bench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = add_command(app, "bench", "Time the built-in benchmarks, or a model");
  command.allow_extras()->footer(detail::SuiteFlags::help_text());
  command.add_flag("--fit-arrays", arguments.fit_arrays, "Also time fit on arrays, for --fit and for suite peers");
  CLI::Option* data_root = command.add_option("--data_root", arguments.data_root,
                                              "A folder for suite layers' TensorFlow.js models and benchmarks.json");
  for (const std::string package : {"converter", "core", "data", "layers"}) {
    const auto keep = [&arguments, package](const std::string& hash) {
      arguments.commit_hashes.set("tfjs-" + package, hash);
    };
    command
        .add_option_function<std::string>("--hash_" + package, keep,
                                          "The commit of tfjs-" + package + ", to note in benchmarks.json")
        ->needs(data_root);
  }
  CLI::Option* model = command.add_option("--model", arguments.run.model, model_help)->excludes(data_root);
  add_run_flags(command, arguments.run);
  command.add_flag("--fit", arguments.fit, "Time a training step instead of a prediction");
  for (CLI::Option* flag : add_input_flags(command, arguments.inputs)) flag->needs(model);
  for (const char* flag : {"--batch-size", "--eager", "--fit", "--weights", "--signature"})
    command.get_option(flag)->needs(model);
  command.callback([&] {
    arguments.suite = as_usage([&] { return detail::SuiteFlags(command.remaining()); });
    bench_command(arguments);
  });
}

void add_profile(CLI::App& app, ProfileArguments& arguments) {
  CLI::App& command = add_command(app, "profile", "Show what each op of a model costs, once or at a prompt");
  command.add_option("FILE", arguments.run.model, fmt::format("A saved profile, or a model. {}", model_help))
      ->required();
  command.add_option("COMMAND", arguments.command, "Without one, or a file to write, a prompt opens")
      ->check(CLI::IsMember(profile_command_names()));
  add_run_flags(command, arguments.run);
  command.add_flag("--fit", arguments.fit, "Profile a training step instead of a prediction");
  command.add_flag("--unfused", arguments.unfused, "Give each op a kernel, and so a time, of its own");
  command.add_flag("--values", arguments.values, "Record the range of each node's values, and where NaN first appears");
  command.add_option("--steps", arguments.steps, "Runs to record, after two that warm up (default: 5)")
      ->check(positive_count());
  add_input_flags(command, arguments.inputs);
  command.add_option("--save", arguments.save, "Write the profile to this file");
  CLI::Option* html = command.add_option("--html", arguments.html, "Write a report to this file");
  command.add_option("--baseline", arguments.baseline, "A saved profile for the report to compare with")->needs(html);
  command.add_option("--checkpoint_path", arguments.checkpoint,
                     "A model, weights or .npz file with the variables' values");
  command.add_option("--op_log_path", arguments.annotations, "A file of annotations");
  for (const std::string& name : profile_option_names()) {
    const auto set = [&arguments, name](const std::string& value) { arguments.options.emplace_back(name, value); };
    const auto set_flag = [set](std::int64_t count) { set(count > 0 ? "true" : "false"); };
    (name == "account_displayed_op_only" ? command.add_flag_function("--" + name, set_flag)
                                         : command.add_option_function<std::string>("--" + name, set))
        ->group("Options of the views");
  }
  command.callback([&] {
    for (const char* flag : {"--weights", "--signature", "--batch-size", "--eager", "--fit", "--unfused", "--values",
                             "--steps", "--open-size", "--size", "--input"}) {
      if (command.count(flag) > 0) arguments.run_flag = flag;
    }
    profile_command(arguments);
  });
}

/// In reverse, as CLI11 takes them. An option of the views may have one dash, as it has at the prompt.
std::vector<std::string> program_arguments(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words.front() == "profile") {
    for (const std::string& name : profile_option_names())
      std::replace(words.begin(), words.end(), '-' + name, "--" + name);
  }
  return {words.rbegin(), words.rend()};
}

int report_failure(std::string_view message, int status) {
  let_rank_0_report();
  fmt::print(stderr, "tinyml: {}\n", message);
  return status;
}

int run_program(int argc, char** argv) {
  CLI::App app("Runs, trains, converts, profiles and times neural networks.", "tinyml");
  app.set_version_flag("--version", fmt::format("tinyml {}", library_version));
  app.require_subcommand(0, 1);
  RunArguments summary;
  PredictArguments predict;
  FitArguments fit;
  ConvertArguments convert;
  ProfileArguments profile;
  BenchArguments bench;
  add_summary(app, summary);
  add_predict(app, predict);
  add_fit(app, fit);
  add_convert(app, convert);
  add_profile(app, profile);
  add_bench(app, bench);

  try {
    app.parse(program_arguments(argc, argv));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    return report_failure(fmt::format("{} (see 'tinyml {}--help')", error.what(), command), exit_usage);
  } catch (const UsageError& error) {
    return report_failure(error.message(), exit_usage);
  } catch (const std::exception& error) {
    return report_failure(error.what(), exit_failure);
  }
  return std::fflush(stdout) == 0 ? 0 : report_failure("cannot write to standard output", exit_failure);
}

}  // namespace
}  // namespace tinyml::cli

int main(int argc, char** argv) { return tinyml::cli::run_program(argc, argv); }
