// Builds an ONNX graph node by node, with names that it makes up.
#pragma once
#include "support/onnx_graphs.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {

class OnnxNodes {
 public:
  using Name = std::string;

  Name input(const Name& name, const Shape& shape, DType dtype = DType::float32) {
    graph.inputs.push_back({name, dtype, shape});
    return name;
  }
  Name operator()(const std::string& type, std::vector<Name> inputs, Config attributes = Config::object()) {
    const Name name = fmt::format("n{}", graph.nodes.size());
    graph.nodes.push_back({name, type, std::move(inputs), {name}, std::move(attributes)});
    return name;
  }
  Name constant(const Tensor& value) {
    graph.initializers.push_back({fmt::format("c{}", graph.initializers.size()), value});
    return graph.initializers.back().name;
  }
  Name integers(const std::vector<std::int64_t>& values) { return constant(tensor(values)); }
  Name integer(std::int64_t value) { return constant(scalar(value)); }
  Name real(float value) { return constant(scalar(value)); }

  /// As a scalar, and as a list of one.
  Name size(const Name& x, std::int64_t axis) { return (*this)("Gather", {(*this)("Shape", {x}), integer(axis)}); }
  Name sizes(const Name& x, std::int64_t axis) { return (*this)("Gather", {(*this)("Shape", {x}), integers({axis})}); }
  Name joined(std::vector<Name> parts, int axis = 0) {
    return (*this)("Concat", std::move(parts), Config::object({{"axis", axis}}));
  }
  Name range(const Name& start, const Name& end) { return (*this)("Range", {start, end, integer(1)}); }
  Name transposed(const Name& x, const Shape& order) {
    return (*this)("Transpose", {x}, Config::object({{"perm", order}}));
  }
  Name with_axes(const Name& x, const std::vector<std::int64_t>& axes) {
    return (*this)("Unsqueeze", {x, integers(axes)});
  }
  Name as_float(const Name& x) { return (*this)("Cast", {x}, Config::object({{"to", 1}})); }

  void output(const Name& name, const Name& value) {
    graph.nodes.push_back({name, "Identity", {value}, {name}});
    graph.outputs.push_back({name});
  }
  [[nodiscard]] Model load() const {
    const TempDirectory folder;
    return load_model(write_onnx(folder, graph));
  }

  detail::op_graph::OpGraph graph{"test"};
};

}  // namespace tinyml::testing
