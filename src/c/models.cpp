#include <fmt/ranges.h>

#include <algorithm>

#include "c/boundary.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::c {
namespace {

tinyml_model with_ports(const Model& model) {
  ModelMetadata metadata = model.metadata();
  for (const Config given = metadata.properties; const auto& [key, value] : given.as_object()) {
    if (!value.is_string()) metadata.properties.set(key, to_string(value));
  }
  return {model,
          {model.input_specs(), model.input_names()},
          {model.output_specs(), model.output_names()},
          std::move(metadata)};
}

/// `look_up` throws ValueError if the model lacks the name.
template <typename Result, typename LookUp>
tinyml_status find_named(const tinyml_model* model, const char* name, Result* result, const LookUp& look_up) {
  const tinyml_status status = guarded([&] {
    Result& found = required(result, "result");
    found = look_up(required(model, "model"), std::string_view(&required(name, "name")));
  });
  const bool asked = model != nullptr && name != nullptr && result != nullptr;
  return status == TINYML_VALUE_ERROR && asked ? TINYML_NOT_FOUND : status;
}

std::size_t port_index(const tinyml_model::Ports& ports, std::string_view role, std::string_view name) {
  const auto found = std::ranges::find(ports.names, name);
  if (found == ports.names.end())
    throw ValueError("the model has no {} '{}'; it has '{}'", role, name, fmt::join(ports.names, "', '"));
  return static_cast<std::size_t>(found - ports.names.begin());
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

tinyml_status tinyml_model_find_input(const tinyml_model* model, const char* name, size_t* index) {
  return c::find_named(model, name, index, [](const tinyml_model& in, std::string_view wanted) {
    return c::port_index(in.inputs, "input", wanted);
  });
}

tinyml_status tinyml_model_find_output(const tinyml_model* model, const char* name, size_t* index) {
  return c::find_named(model, name, index, [](const tinyml_model& in, std::string_view wanted) {
    return c::port_index(in.outputs, "output", wanted);
  });
}

tinyml_status tinyml_model_metadata(const tinyml_model* model, tinyml_metadata* metadata) {
  return c::guarded([&] {
    const ModelMetadata& own = c::required(model, "model").metadata;
    c::required(metadata, "metadata") = {own.format.c_str(), own.producer.c_str(), own.description.c_str(),
                                         own.domain.c_str(), own.version,          own.properties.as_object().size()};
  });
}

tinyml_status tinyml_model_property(const tinyml_model* model, size_t index, const char** key, const char** value) {
  return c::guarded([&] {
    const std::vector<Config::Entry>& entries = c::required(model, "model").metadata.properties.as_object();
    if (index >= entries.size()) throw IndexError("expected an index below {}, got {}", entries.size(), index);
    if (key != nullptr) *key = entries[index].key.c_str();
    if (value != nullptr) *value = entries[index].value.as_string().c_str();
  });
}

tinyml_status tinyml_model_find_property(const tinyml_model* model, const char* key, const char** value) {
  return c::find_named(model, key, value, [](const tinyml_model& in, std::string_view wanted) {
    const Config* found = in.metadata.properties.find(wanted);
    if (found == nullptr) throw ValueError("the model's metadata has no property '{}'", wanted);
    return found->as_string().c_str();
  });
}
