// Every kind of file that the library both writes and reads, each with two small contents that can be told apart.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "io/onnx/encode.hpp"
#include "io/onnx/export/export.hpp"
#include "support/data.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {

struct FileKind {
  std::string name;
  /// Writes content 0 or 1. The second is larger.
  std::function<void(const std::string& path, int content)> save;
  /// Numbers that depend on all of the content.
  std::function<std::vector<float>(const std::string& path)> read;
};

inline Model model_for_content(int content, std::int64_t inputs = 2) {
  const Model model = Sequential(Input({.shape = {inputs}}), layers::Dense({.units = 2 + content, .name = "dense"}),
                                 layers::LeakyReLU({.negative_slope = 0.375, .name = "leaky"}));
  for (const Variable& weight : model.weights()) weight.assign(uniform_data(weight.shape(), 1 + content));
  return model;
}

inline std::vector<float> predictions_of(const Model& model) {
  return model(uniform_data(model.input_specs().front().shape.with(0, 4), 9)).to_vector<float>();
}

inline std::vector<FileKind> file_kinds() {
  const auto read_model = [](const std::string& path) { return predictions_of(load_model(path)); };
  std::vector<FileKind> kinds;
  for (const std::string name : {"model.keras", "model.h5", "model.onnx", "model.json", "graph.json"}) {
    const auto save = [as_graph = name == "graph.json"](const std::string& path, int content) {
      save_model(model_for_content(content), path, {.as_graph = as_graph});
    };
    kinds.push_back({name, save, read_model});
  }
  const auto save_external = [](const std::string& path, int content) {
    detail::onnx::write_graph(detail::onnx::export_model(model_for_content(content, 512)), path, 0);
  };
  kinds.push_back({"external.onnx", save_external, read_model});

  const auto save_only_weights = [](const std::string& path, int content) {
    const Model model = model_for_content(0);
    model.weights().front().assign(full({2, 2}, content + 0.5));
    save_weights(model, path);
  };
  const auto read_weights = [model = model_for_content(0)](const std::string& path) {
    load_weights(model, path);
    return predictions_of(model);
  };
  for (const std::string name : {"only.weights.h5", "only.safetensors"})
    kinds.push_back({name, save_only_weights, read_weights});

  kinds.push_back({"array.npy",
                   [](const std::string& path, int content) { io::write_npy(path, uniform_data({3 + content, 2})); },
                   [](const std::string& path) { return io::read_data(path).to_vector<float>(); }});
  kinds.push_back({"saved.profile",
                   [](const std::string& path, int content) { Profiler(model_for_content(content)).save(path); },
                   [](const std::string& path) {
                     return std::vector{static_cast<float>(Profiler::from_file(path).profile().root.total.parameters)};
                   }});
  return kinds;
}

}  // namespace tinyml::testing
