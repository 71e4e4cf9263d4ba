// tinyml profile: opens a saved profile, or makes one of a model, and answers commands about it.
#include "profile.hpp"

#include <cstdio>
#include <optional>

#include "command_files.hpp"
#include "inputs/run_inputs.hpp"
#include "models.hpp"
#include "profile_session.hpp"
#include "prompt.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/arrays.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::cli {
namespace {

/// An .npz file names its arrays as the profile names its variables. Any other file is a model's.
void attach_checkpoint_file(Profiler& profiler, const std::string& path, const Model* model) {
  if (has_ending(path, ".npz")) return profiler.attach_checkpoint(io::read_npz(path));
  if (model != nullptr) load_weights(*model, path);
  const Model holder = model != nullptr ? *model : open_model(path, false);
  profiler.attach_checkpoint(holder.nodes());
}

Profiler profile_of_model(const Model& model, const ProfileArguments& arguments) {
  if (arguments.fit && !model.compiled()) model.compile({.optimizer = "sgd", .loss = "mse"});
  model.set_run_eagerly(arguments.run.eager);
  if (arguments.unfused) model.set_passes(Passes::unfused());
  const ProfilerOptions recording{.values = arguments.values ? RecordedValues::summaries : RecordedValues::none};
  Profiler profiler(recording);
  if (!arguments.checkpoint.empty()) attach_checkpoint_file(profiler, arguments.checkpoint, &model);
  const Tensors inputs = inputs_for_run(model, arguments.run, arguments.inputs).tensors;
  const Tensors targets = arguments.fit ? generated_targets(model, inputs) : Tensors();
  const auto run = [&] {
    if (arguments.fit) {
      model.train_on_batch(inputs, targets);
    } else {
      static_cast<void>(model.predict_all_on_batch(inputs));
    }
  };
  // The first run builds the graph, and the second settles the memory cache. They could hide where a NaN came from.
  for (int warm_up = arguments.values ? 0 : 2; warm_up > 0; --warm_up) run();
  for (std::int64_t step = 0; step < arguments.steps; ++step) {
    const Profiler::Step open = profiler.record();
    run();
  }
  profiler.set_machine(measure_machine());
  return profiler;
}

ProfileOptions options_from_flags(const ProfileArguments& arguments) {
  ProfileOptions options{.max_depth = 10, .output = {ProfileOutput::Format::text}};
  for (const auto& option : arguments.options) as_usage([&] { options.set(option.first, option.second); }, "--");
  return options;
}

/// Throws unless --save and --html can be written, and replace nothing that the command needs.
CommandFiles profile_files(const ProfileArguments& arguments, bool is_saved) {
  CommandFiles files;
  // A saved profile may be saved over itself, with annotations for example.
  if (!is_saved) {
    files.reads_model(arguments.run);
    files.reads_inputs(arguments.inputs);
  } else if (arguments.save.empty() || detail::real_path(arguments.save) != detail::real_path(arguments.run.model)) {
    files.reads("the profile", arguments.run.model);
  }
  files.reads("--baseline", arguments.baseline);
  files.reads_model("--checkpoint_path", arguments.checkpoint);
  files.reads("--op_log_path", arguments.annotations);
  files.writes("--save", arguments.save);
  files.writes("--html", arguments.html);
  for (const std::string& path : {arguments.save, arguments.html}) {
    if (!path.empty()) const detail::AtomicFile trial(path);
  }
  return files;
}

void run_prompt(ProfileSession& session) {
  while (const std::optional<std::string> line = read_line("profile> ", profile_completions)) {
    try {
      session.run(*line);
    } catch (const Error& error) {
      std::fflush(stdout);
      fmt::print(stderr, "tinyml: {}\n", error.what());
    }
  }
}

}  // namespace

void profile_command(const ProfileArguments& arguments) {
  const ProfileOptions options = options_from_flags(arguments);
  const std::string& file = arguments.run.model;
  const bool is_saved = Profiler::is_profile_file(file);
  const CommandFiles files = profile_files(arguments, is_saved);
  require_free_output(files, options.output);
  const Profiler baseline = arguments.baseline.empty() ? Profiler() : Profiler::from_file(arguments.baseline);
  if (is_saved && !arguments.run_flag.empty())
    throw UsageError(fmt::format("'{}' is a saved profile, so {} does not apply", file, arguments.run_flag));
  // It holds the variables' values.
  const Model model =
      is_saved ? Model() : open_model(file, arguments.fit, arguments.run.weights, arguments.run.signature);
  Profiler profiler = is_saved ? Profiler::from_file(file) : profile_of_model(model, arguments);
  if (is_saved && !arguments.checkpoint.empty()) attach_checkpoint_file(profiler, arguments.checkpoint, nullptr);
  if (!arguments.annotations.empty()) profiler.load_annotations(arguments.annotations);

  ProfileSession session(profiler, options, files);
  if (!arguments.command.empty()) session.run(arguments.command);
  if (!arguments.save.empty()) profiler.save(arguments.save);
  if (!arguments.html.empty()) {
    profiler.save_html_report(arguments.html, {.title = file,
                                               .step = options.step,
                                               .baseline = arguments.baseline.empty() ? nullptr : &baseline,
                                               .baseline_name = arguments.baseline});
  }
  if (arguments.command.empty() && arguments.save.empty() && arguments.html.empty()) run_prompt(session);
}

}  // namespace tinyml::cli
