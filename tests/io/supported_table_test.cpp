// docs/supported.md is made from the tables in the code. With TINYML_UPDATE_DOCS set, this test writes it.
#include <fmt/ranges.h>

#include <algorithm>
#include <catch2/catch.hpp>

#include "io/onnx/export/export.hpp"
#include "io/onnx/rules/rules.hpp"
#include "io/tfjs/graph/graph_model.hpp"
#include "io/tfjs/layers_model.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/layers/registry.hpp"

namespace tinyml {
namespace {

std::string sorted_list(std::vector<std::string_view> names) {
  std::ranges::sort(names);
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string layers_section() {
  const std::vector<detail::LayerClass> classes = detail::builtin_layers();
  std::vector<std::string_view> names;
  names.reserve(classes.size());
  for (const detail::LayerClass& each : classes) names.push_back(each.name);
  return fmt::format("## Layers\n\nThe {} class names that Keras and TensorFlow.js layers files may use:\n\n{}\n",
                     names.size(), sorted_list(names));
}

std::string tfjs_sections() {
  const std::vector<detail::LayerClass> classes = detail::builtin_layers();
  std::vector<std::string_view> layers;
  for (const detail::LayerClass& each : classes) {
    if (detail::tfjs::has_layer_class(each.name)) layers.push_back(each.name);
  }
  return fmt::format(
      "## Layers that are written for TensorFlow.js\n\n[Model files](files.md#tensorflowjs) has the limits.\n\n{}\n\n"
      "## Ops of TensorFlow.js graph models that are read\n\n{}\n\n",
      sorted_list(layers), fmt::join(detail::tfjs::readable_graph_ops(), ", "));
}

std::string onnx_sections() {
  std::string rows;
  std::size_t count = 0;
  for (const detail::onnx::RuleFamily& family : detail::onnx::rule_families()) {
    std::vector<std::string_view> names;
    for (const detail::op_graph::OpRule& rule : family.rules) names.push_back(rule.type);
    rows += fmt::format("| {} | {} |\n", family.title, sorted_list(names));
    count += names.size();
  }
  return fmt::format(
      "## ONNX ops that are read\n\n{} ops; [ONNX](onnx.md) has the limits.\n\n| family | ops |\n|---|---|\n{}\n"
      "## Ops that are written to ONNX\n\nThese are tinyml's ops, under the names that profiles show. All other "
      "functions are made of them.\n\n{}\n",
      count, rows, sorted_list(detail::onnx::exported_ops()));
}

}  // namespace

TEST_CASE("the manual's table of supported layers and ops is that of the code", "[docs]") {
  const std::string path = TINYML_SOURCE_DIR "/docs/supported.md";
  const std::string text = fmt::format(
      "# Supported layers and ops\n\nThis page is generated from the code, by `TINYML_UPDATE_DOCS=1 ctest --test-dir "
      "build/release -R supported_table`.\n\n{}\n{}",
      layers_section(), tfjs_sections() + onnx_sections());
  if (std::getenv("TINYML_UPDATE_DOCS") != nullptr) {
    detail::write_whole_file(path, text);
  }
  INFO("run this test again with TINYML_UPDATE_DOCS=1");
  CHECK(testing::read_file(path) == text);
}

}  // namespace tinyml
