// ONNX's convolutions and pools, with NaN in the input and with windows far larger than it.
#include "io/case_arrays.hpp"
#include "io/onnx/encode.hpp"
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

/// What a file with one node gives for `x`, with `filter` as its second input if that is defined.
Tensor window_node_result(const std::string& type, const Config& attributes, const Tensor& x,
                          const Tensor& filter = {}) {
  detail::op_graph::OpGraph graph{
      "test", {{"x", DType::float32, x.shape()}}, {{"y"}}, {}, {{"node", type, {"x"}, {"y"}, attributes}}};
  if (filter.defined()) {
    graph.initializers.push_back({"filter", filter});
    graph.nodes.front().inputs.emplace_back("filter");
  }
  const TempDirectory folder;
  const Config header = Config::object({{"ir_version", 9}, {"opset", 19}, {"metadata", Config::object()}});
  detail::onnx::write_graph({graph, "ONNX", header}, folder.file("model.onnx"));
  return load_model(folder.file("model.onnx")).predict(x);
}

}  // namespace

TEST_CASE("NaN reaches the same outputs of a convolution as in ONNX Runtime", "[onnx]") {
  const std::filesystem::path folder =
      std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/onnx_files/nan_in_convolution";
  const Tensors outputs = load_model(folder / "model.onnx").predict_all(testing::case_arrays(folder, "input"));
  REQUIRE(outputs.size() == 3);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    CHECK_THAT(outputs[i], AllClose(testing::case_array(folder, fmt::format("output_{}", i)), 0));
}

TEST_CASE("ONNX's windows may be far larger than the image", "[onnx]") {
  constexpr std::int64_t huge = 200000;
  const Tensor x = uniform_data({1, 2, 5, 5}, 1, 1, 2);
  const Shape pads = Shape::filled(4, huge);

  const Config dilated =
      Config::object({{"kernel_shape", Shape{3, 3}}, {"dilations", Shape{huge, huge}}, {"pads", pads}});
  for (const char* type : {"MaxPool", "AveragePool", "LpPool"})
    CHECK_THAT(window_node_result(type, dilated, x), AllClose(x));
  const Tensor filter = broadcast_to(reshape(eye(2, 2), {2, 2, 1, 1}), {2, 2, 3, 3}).contiguous();
  for (const char* type : {"Conv", "ConvTranspose"})
    CHECK_THAT(window_node_result(type, dilated, x, filter), AllClose(x));

  Config wide = Config::object({{"kernel_shape", Shape{2 * huge, 2 * huge}}, {"pads", pads}});
  const auto everywhere = [](const Tensor& value) { return broadcast_to(value, {1, 2, 6, 6}); };
  const Tensor means = everywhere(mean(x, {2, 3}, {.keepdims = true}));
  CHECK_THAT(window_node_result("MaxPool", wide, x), AllClose(everywhere(max(x, {2, 3}, {.keepdims = true}))));
  CHECK_THAT(window_node_result("AveragePool", wide, x), AllClose(means));
  wide.set("count_include_pad", 1);
  CHECK_THAT(window_node_result("AveragePool", wide, x) * (4.0 * huge * huge / 25), AllClose(means));
}

}  // namespace tinyml::testing
