#include <limits>

#include "c/boundary.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/profiler/profiler.hpp"

using namespace tinyml;

struct tinyml_profile {  // NOLINT(readability-identifier-naming)
  explicit tinyml_profile(const Profiler& profiler)
      : tree(profiler.profile(View::scope, {.max_depth = std::numeric_limits<std::int32_t>::max()})),
        nodes(tree.find_all(".*")) {}
  tinyml_profile(const tinyml_profile&) = delete;
  tinyml_profile& operator=(const tinyml_profile&) = delete;

  ProfileTree tree;
  std::vector<const ProfileNode*> nodes;
};

namespace {

Tensors borrowed_inputs(const TensorSpecs& specs, const tinyml_input* inputs) {
  Tensors tensors;
  for (const TensorSpec& spec : specs) {
    const tinyml_input& input = (&c::required(inputs, "inputs"))[tensors.size()];
    if (input.bytes != static_cast<std::size_t>(spec.bytes()))
      throw ValueError("inputs[{}]: expected {} bytes, got {}", tensors.size(), spec.bytes(), input.bytes);
    tensors.push_back(borrow({spec, detail::contiguous_strides(spec.shape), input.data}));
  }
  return tensors;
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
    const Tensors x = borrowed_inputs(c::from_c(specs, input_count), inputs);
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
  const tinyml_status status = c::guarded([&] {
    const ProfileNode& node = c::required(profile, "profile").tree.at(&c::required(name, "name"));
    copy_profile_values(node.self, own);
    copy_profile_values(node.total, total);
  });
  return status == TINYML_VALUE_ERROR && profile != nullptr && name != nullptr ? TINYML_NOT_FOUND : status;
}
