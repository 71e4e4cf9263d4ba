#include "c/boundary.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::c {
namespace {

void describe_port(const tinyml_model::Ports& ports, std::size_t index, tinyml_spec* spec, const char** name) {
  const tinyml_spec found = spec_at(ports.specs, index);
  if (spec != nullptr) *spec = found;
  if (name != nullptr) *name = ports.names[index].c_str();
}

}  // namespace
}  // namespace tinyml::c

using namespace tinyml;

tinyml_status tinyml_model_load(const char* path, tinyml_model** model) {
  return c::create(model, [&] {
    const Model loaded = load_model(&c::required(path, "path"), {.compile = false});
    return tinyml_model{
        loaded, {loaded.input_specs(), loaded.input_names()}, {loaded.output_specs(), loaded.output_names()}};
  });
}

void tinyml_model_free(tinyml_model* model) { delete model; }

size_t tinyml_model_input_count(const tinyml_model* model) { return model == nullptr ? 0 : model->inputs.specs.size(); }
size_t tinyml_model_output_count(const tinyml_model* model) {
  return model == nullptr ? 0 : model->outputs.specs.size();
}

tinyml_status tinyml_model_input(const tinyml_model* model, size_t index, tinyml_spec* spec, const char** name) {
  return c::guarded([&] { c::describe_port(c::required(model, "model").inputs, index, spec, name); });
}

tinyml_status tinyml_model_output(const tinyml_model* model, size_t index, tinyml_spec* spec, const char** name) {
  return c::guarded([&] { c::describe_port(c::required(model, "model").outputs, index, spec, name); });
}
