#include "profiler/output/write_output.hpp"

#include <cstdio>
#include <ostream>

#include "profiler/records/profile_data.hpp"
#include "tinyml/core/atomic_file.hpp"

namespace tinyml::detail {
namespace {

RecordedSteps whole_steps(const Profiler& profiler) {
  const ProfileData::Access records(profiler);
  if (records->steps.empty())
    throw ValueError("output: the timeline of the graph view needs a step, and there is none");
  RecordedSteps steps;
  for (const auto& [number, step] : records->steps) steps.emplace(number, records->recorded_run(number));
  return steps;
}

void write_timelines(const Profiler& profiler, const ProfileTree& tree, const ProfileOptions& options) {
  const std::string& path = options.output.path;
  const auto path_of = [&](std::int64_t step) { return fmt::format("{}_{}", path, step); };
  if (tree.view != View::graph) {
    return write_whole_file(options.step < 0 ? path : path_of(options.step), flame_timeline(tree));
  }
  RecordedSteps steps =
      options.step < 0 ? whole_steps(profiler) : RecordedSteps{{options.step, profiler.trace(options.step)}};
  const std::int64_t origin = origin_of(steps);
  if (options.step < 0) write_whole_file(path, execution_timeline(tree, steps, origin));
  while (!steps.empty()) {
    RecordedSteps one;
    one.insert(steps.extract(steps.begin()));
    write_whole_file(path_of(one.begin()->first), execution_timeline(tree, one, origin));
  }
}

void deliver_output(const ProfileOutput& output, std::string bytes) {
  if (output.text != nullptr) {
    *output.text = std::move(bytes);
  } else if (output.stream != nullptr) {
    if (!output.stream->write(bytes.data(), std::ssize(bytes)))
      throw FileError("cannot write the profile to the stream");
  } else if (!output.path.empty()) {
    write_whole_file(output.path, bytes);
  } else if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    throw FileError("cannot write the profile to standard output");
  }
}

}  // namespace

void write_whole_timeline(const Profiler& profiler, const ProfileTree& tree, const std::string& path) {
  const RecordedSteps steps = whole_steps(profiler);
  write_whole_file(path, execution_timeline(tree, steps, origin_of(steps)));
}

void write_output(const Profiler& profiler, const Answer& answer, const ProfileOptions& options) {
  using Format = ProfileOutput::Format;
  const ProfileOutput& output = options.output;
  switch (output.format) {
    case Format::none: return;
    case Format::text: return deliver_output(output, to_string(answer.tree));
    case Format::json: return deliver_output(output, tinyml::to_json(answer.tree));
    case Format::csv: return deliver_output(output, to_csv(answer.tree));
    case Format::folded: return deliver_output(output, to_folded_stacks(answer.tree));
    case Format::timeline: return write_timelines(profiler, answer.tree, options);
    case Format::pprof: return write_whole_file(output.path, pprof_profile(answer.samples, options.select.front()));
  }
}

}  // namespace tinyml::detail
