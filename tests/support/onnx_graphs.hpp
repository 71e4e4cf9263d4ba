// Small ONNX files, made by hand.
#pragma once
#include "io/onnx/encode.hpp"
#include "support/temp_directory.hpp"

namespace tinyml::testing {

inline std::string write_onnx(const TempDirectory& folder, const detail::op_graph::OpGraph& graph,
                              std::int64_t opset = 18) {
  const Config header = Config::object({{"ir_version", 8}, {"opset", opset}, {"metadata", Config::object()}});
  detail::onnx::write_graph({graph, "ONNX", header}, folder.file("model.onnx"));
  return folder.file("model.onnx");
}

inline detail::op_graph::OpGraph graph_from_x_to_y(const Shape& shape, std::vector<detail::op_graph::OpNode> nodes,
                                                   std::vector<detail::op_graph::Initializer> initializers = {}) {
  return {"test", {{"x", DType::float32, shape}}, {{"y"}}, std::move(initializers), std::move(nodes)};
}

/// A field of a protobuf message that is shorter than 128 bytes.
inline std::string proto_field(int number, const std::string& bytes) {
  const int tag = number << 3 | 2;
  return (tag < 128 ? std::string{static_cast<char>(tag)}
                    : std::string{static_cast<char>(tag | 128), static_cast<char>(tag >> 7)}) +
         static_cast<char>(bytes.size()) + bytes;
}

}  // namespace tinyml::testing
