#include <limits>

#include "c/boundary.hpp"
#include "c/runner_handle.hpp"
#include "tinyml/model/runner_profiler.hpp"
#include "tinyml/profiler/profiler.hpp"

using namespace tinyml;

struct tinyml_profile {  // NOLINT(readability-identifier-naming)
  static ProfileOptions any_depth() { return {.max_depth = std::numeric_limits<std::int32_t>::max()}; }

  explicit tinyml_profile(ProfileTree found) : tree(std::move(found)), nodes(tree.find_all(".*")) {}
  explicit tinyml_profile(const Profiler& profiler) : tinyml_profile(profiler.profile(View::scope, any_depth())) {}
  tinyml_profile(const tinyml_profile&) = delete;
  tinyml_profile& operator=(const tinyml_profile&) = delete;

  ProfileTree tree;
  std::vector<const ProfileNode*> nodes;
};

struct tinyml_runner_profiler {  // NOLINT(readability-identifier-naming)
  explicit tinyml_runner_profiler(std::unique_ptr<RunnerProfiler> made) : profiler(std::move(made)) {}

  std::unique_ptr<RunnerProfiler> profiler;
};

namespace {

template <typename Use>
tinyml_status with_node(const tinyml_profile* profile, const char* name, const Use& use) {
  const tinyml_status status =
      c::guarded([&] { use(c::required(profile, "profile").tree.at(&c::required(name, "name"))); });
  return status == TINYML_VALUE_ERROR && profile != nullptr && name != nullptr ? TINYML_NOT_FOUND : status;
}

void copy_profile_values(const ProfileValues& values, tinyml_profile_values* to) {
  if (to == nullptr) return;
  *to = {values.exec_time.count(), values.run_count,    values.requested_bytes, values.peak_bytes,
         values.residual_bytes,    values.output_bytes, values.parameters,      values.float_ops};
}

}  // namespace

tinyml_status tinyml_profile_record(const tinyml_model* model, const tinyml_spec* specs, const tinyml_input* inputs,
                                    size_t input_count, int32_t steps, tinyml_profile** profile) {
  return c::create(profile, [&] {
    if (steps < 1) throw ValueError("expected at least 1 step, got {}", steps);
    const Model& profiled = c::required(model, "model").model;
    const Tensors x = c::borrowed_inputs(c::from_c(specs, input_count), inputs);
    static_cast<void>(profiled.predict_all_on_batch(x));
    Profiler profiler = Profiler::aggregate();
    for (int32_t i = 0; i < steps; ++i) {
      const Profiler::Step step = profiler.record();
      static_cast<void>(profiled.predict_all_on_batch(x));
    }
    return profiler;
  });
}

tinyml_status tinyml_profile_load(const char* path, tinyml_profile** profile) {
  return c::create(profile, [&] { return Profiler::from_file(&c::required(path, "path")); });
}

void tinyml_profile_free(tinyml_profile* profile) { delete profile; }

size_t tinyml_profile_node_count(const tinyml_profile* profile) {
  return profile == nullptr ? 0 : profile->nodes.size();
}

const char* tinyml_profile_node_name(const tinyml_profile* profile, size_t index) {
  return index < tinyml_profile_node_count(profile) ? profile->nodes[index]->name.c_str() : nullptr;
}

tinyml_status tinyml_profile_find(const tinyml_profile* profile, const char* name, tinyml_profile_values* own,
                                  tinyml_profile_values* total) {
  return with_node(profile, name, [&](const ProfileNode& node) {
    copy_profile_values(node.self, own);
    copy_profile_values(node.total, total);
  });
}

tinyml_status tinyml_profile_find_times(const tinyml_profile* profile, const char* name, tinyml_profile_times* times) {
  if (times == nullptr) return c::guarded([&] { static_cast<void>(c::required(times, "times")); });
  return with_node(profile, name, [&](const ProfileNode& node) {
    const TimeStatistics& time = node.total_time_statistics;
    *times = {time.steps, time.min.count(), time.median.count(), time.p95.count(), time.p999.count(), time.max.count()};
  });
}

int64_t tinyml_profile_deadline_misses(const tinyml_profile* profile) {
  return profile == nullptr ? 0 : profile->tree.deadline_misses;
}

tinyml_status tinyml_runner_profiler_create(tinyml_runner* runner, int64_t deadline,
                                            tinyml_runner_profiler** profiler) {
  return c::create(profiler, [&] {
    return std::make_unique<RunnerProfiler>(c::required(runner, "runner").runner,
                                            RunnerProfilerOptions{std::chrono::nanoseconds(deadline)});
  });
}

void tinyml_runner_profiler_free(tinyml_runner_profiler* profiler) { delete profiler; }

tinyml_status tinyml_runner_profiler_read(const tinyml_runner_profiler* profiler, tinyml_profile** profile) {
  return c::create(profile, [&] { return c::required(profiler, "profiler").profiler->snapshot(); });
}

tinyml_status tinyml_runner_profiler_read_worst(const tinyml_runner_profiler* profiler, tinyml_profile** profile) {
  return c::create(profile, [&] {
    return c::required(profiler, "profiler").profiler->worst_run(View::scope, tinyml_profile::any_depth());
  });
}
