#include "c/boundary.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::c {
namespace {

tinyml_model with_ports(const Model& model) {
  return {model, {model.input_specs(), model.input_names()}, {model.output_specs(), model.output_names()}};
}

void describe_port(const tinyml_model::Ports& ports, std::size_t index, tinyml_spec* spec, const char** name) {
  const tinyml_spec found = spec_at(ports.specs, index);
  if (spec != nullptr) *spec = found;
  if (name != nullptr) *name = ports.names[index].c_str();
}

}  // namespace
}  // namespace tinyml::c

using namespace tinyml;

tinyml_status tinyml_model_load(const char* path, tinyml_model** model) {
  return c::create(model, [&] { return c::with_ports(load_model(&c::required(path, "path"), {.compile = false})); });
}

tinyml_status tinyml_model_load_from_bytes(const void* bytes, size_t size, tinyml_model** model) {
  return c::create(model, [&] {
    const std::byte* start = &c::required(static_cast<const std::byte*>(bytes), "bytes");
    return c::with_ports(load_model_from_bytes({start, size}, {.compile = false}));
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
